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

_OUTER_CACHES = ("ccache", "sccache")


def find(name: str, launched: str | None, configured: str | None) -> str:
    """`launched` is the program named in the launcher form. A bare `nvcc` there is found as any other."""
    variable, search_path = f"SASSWRAP_{name.upper()}", os.environ.get("PATH", "")
    choices = {
        "the command line": launched != name and launched,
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
    usual = candidates(name, search_path) + [os.path.join(home, "bin", name) for home in _homes()]
    for path in filter(is_program, usual):
        if not _leads_back(path) and os.path.basename(os.path.realpath(path)) not in _OUTER_CACHES:
            return _at_home(name, path)
    raise Error(
        f"cannot find {name} on PATH, under CUDA_HOME, /usr/local/cuda or /opt/cuda, or among NVIDIA's wheels. "
        f"Set {variable} to its path, or install sasswrap with its `cuda` extra."
    )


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


def _homes() -> Iterator[str]:
    yield from filter(None, map(os.environ.get, ("CUDA_HOME", "CUDA_PATH")))
    yield from ("/usr/local/cuda", "/opt/cuda")
    for folder in filter(os.path.isabs, sys.path):
        yield os.path.join(folder, "nvidia", "cu13")
