"""Finds the real tool behind a wrapper, and never the wrapper itself."""

from __future__ import annotations

import os
import sys

from sasswrap.errors import Error
from sasswrap.programs import candidates, is_program, script_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

INSIDE = "_SASSWRAP_INSIDE"
"""Lists the tools that a sasswrap further up has started. A wrapper that sees it stands aside."""

OUTER_CACHES = frozenset({"ccache", "sccache"})
_CUDA = (("CUDA_HOME", "CUDA_PATH"), ("/usr/local/cuda", "/opt/cuda"), "nvidia/cu13")
_ROCM = (("HIP_PATH", "ROCM_PATH"), ("/opt/rocm",), "_rocm_sdk_core")
_VULKAN = (("VULKAN_SDK",), (), "slangtorch")
_HOMES = {"nvcc": _CUDA, "ptxas": _CUDA, "hipcc": _ROCM, "clang": _ROCM}
"""The variables that name a toolkit, its usual folders, and its folder in a wheel."""
_PROGRAMS = {"clang": ("clang++", "amdclang++"), "glslang": ("glslang", "glslangValidator")}
_NUMBERED_CLANGS = range(30, 13, -1)
_SOURCES = {
    "nvcc": "sasswrap with its `cuda` extra",
    "ptxas": "sasswrap with its `cuda` extra",
    "hipcc": "ROCm or the package hipcc",
    "clang": "ROCm or the package clang",
    "glslc": "the Vulkan SDK or the package glslc",
    "glslang": "the Vulkan SDK or the package glslang-tools",
}


def find(name: str, launched: str | None, configured: str | None) -> str:
    """`launched` is the program named in the launcher form. A bare `nvcc` there is found as any other."""
    variable, search_path = f"SASSWRAP_{name.upper()}", os.environ.get("PATH", "")
    choices = {
        "the command line": (launched != name or name == "clang") and launched,
        variable: os.environ.get(variable),
        "[tools]": configured,
    }
    for origin, choice in choices.items():
        if not choice:
            continue
        if not (present := list(filter(is_program, candidates(choice, search_path)))):
            raise Error(f"{origin} names {choice} as {name}, and there is no such program. Correct the path.")
        if real := next((path for path in present if not _leads_back(path)), None):
            return _at_home(name, real)
        if choice != launched and INSIDE not in os.environ:
            raise Error(f"{origin} names {choice}, which is sasswrap itself. Name the real {name}.")
    for path in filter(is_program, places(name)):
        if not _leads_back(path) and os.path.basename(os.path.realpath(path)) not in OUTER_CACHES:
            return _at_home(name, path)
    variables, folders, _ = _HOMES.get(name, _VULKAN)
    raise Error(
        f"cannot find {name} on PATH, under {', '.join((*variables, *folders))}, or among the installed wheels. "
        f"Set {variable} to its path, or install {_SOURCES.get(name, 'the Vulkan SDK')}."
    )


def places(name: str) -> Iterator[str]:
    """Where a tool that nothing names is looked for, in order."""
    variables, folders, in_wheel = _HOMES.get(name, _VULKAN)
    programs, search_path = _PROGRAMS.get(name, (name,)), os.environ.get("PATH", "")
    for program in programs:
        yield from candidates(program, search_path)
    wheels = [os.path.join(folder, in_wheel) for folder in filter(os.path.isabs, sys.path)]
    for home in (*filter(None, map(os.environ.get, variables)), *folders, *wheels):
        yield from (os.path.join(home, "bin", program) for program in programs)
    for number in _NUMBERED_CLANGS if name == "clang" else ():
        yield from candidates(f"clang++-{number}", search_path)


def environment_for(tool: str) -> dict[str, str]:
    """A script might call a wrapper by a name that we cannot see, so it is told that one is already running."""
    return dict(os.environ) | (inside(tool) if script_text(tool) else {})


def inside(tool: str) -> dict[str, str]:
    return {INSIDE: os.pathsep.join(filter(None, (os.environ.get(INSIDE), os.path.realpath(tool))))}


def _leads_back(path: str) -> bool:
    real = os.path.realpath(path)
    return real in (
        os.path.realpath(sys.argv[0]),
        *os.environ.get(INSIDE, "").split(os.pathsep),
    ) or b"from sasswrap.entry import" in script_text(path)


def _at_home(name: str, path: str) -> str:
    """nvcc reads its profile from beside the path that started it, so a link from elsewhere is followed."""
    real = os.path.realpath(path)
    here, there = (os.path.exists(os.path.join(os.path.dirname(p), f"{name}.profile")) for p in (path, real))
    return real if there and not here else path
