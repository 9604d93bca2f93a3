"""What a project holds, going by its files' names: the kinds of device code, and the build systems."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

_LANGUAGES = {
    "CUDA": ".cu",
    "PTX": ".ptx",
    "HIP": ".hip .hip.cpp .hip.cc",
    "GLSL": ".vert .frag .comp .geom .tesc .tese .mesh .task .rgen .rint .rahit .rchit .rmiss .rcall .glsl",
    "HLSL": ".hlsl",
    "Slang": ".slang",
}
_ENDINGS = {language: tuple(endings.split()) for language, endings in _LANGUAGES.items()}
_BUILD_FILES = {
    "cmake": ("CMakeLists.txt",),
    "meson": ("meson.build",),
    "scons": ("SConstruct", "Sconstruct", "sconstruct", "SConstruct.py"),
    "bazel": ("MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel"),
    "make": ("GNUmakefile", "Makefile", "makefile"),
}
"""By the names that `sasswrap env` has for them."""
_RUNTIME_HEADERS = {
    "HIP": re.compile(rb"#\s*include\s*[<\"]hip/hip_runtime"),
    "CUDA": re.compile(rb"#\s*include\s*[<\"]cuda(_runtime\w*)?\.h"),
}
_MAKEFILE = re.compile(r"(?i)(^|/)((gnu)?makefile[^/]*|[^/]*\.(mk|mak|make|inc|def|config))$")
_SETS_A_TOOLCHAIN = re.compile(rb"(?im)^\s*set\s*\(\s*CMAKE_TOOLCHAIN_FILE\s")
_PYTHON_MARKS = {
    "pytorch": re.compile(rb"torch\.utils(?:\.| import )cpp_extension"),
    "triton": re.compile(rb"^(?:import|from) triton\b", re.MULTILINE),
    "cupy": re.compile(rb"^(?:import|from) cupy\b", re.MULTILINE),
}
_NOT_THE_PROJECT = {"CMakeCache.txt", "meson-private", "pyvenv.cfg", "conda-meta"}
"""A folder with one of these in it is a build's or an environment's."""
_MAX_FILES = 200_000
_MAX_READ = 5_000


@dataclass
class Survey:
    sources: Counter[str] = field(default_factory=Counter)
    """The number of files in each language."""
    systems: list[str] = field(default_factory=list)
    folders: dict[str, str] = field(default_factory=dict)
    """Where each build system's top file is, from the top of the project."""
    makefiles: list[str] = field(default_factory=list)
    """The files that may be Makefiles, or parts of one."""
    names_a_toolchain: bool = False
    """Whether its CMake files choose a toolchain file, as those that use vcpkg do."""


def of(folder: str) -> Survey:
    found, paths = Survey(), list(islice(_files(folder), _MAX_FILES))
    unread = []
    for path in paths:
        if language := next((name for name, endings in _ENDINGS.items() if path.endswith(endings)), None):
            found.sources[language] += 1
        elif path.endswith((".py", ".cpp", ".cc", ".cxx", ".hpp")):
            unread.append(path)
    names = {name for own in _BUILD_FILES.values() for name in own}
    depths = {path: path.count(os.sep) for path in paths if os.path.basename(path) in names}
    top = min(depths.values(), default=0)
    for system, own in _BUILD_FILES.items():
        if mine := [path for path, depth in depths.items() if depth == top and os.path.basename(path) in own]:
            found.folders[system] = os.path.relpath(os.path.dirname(mine[0]), folder)
    found.systems, found.makefiles = list(found.folders), list(filter(_MAKEFILE.search, paths))
    scripts = (path for path in paths if path.endswith(("CMakeLists.txt", ".cmake")))
    found.names_a_toolchain = any(_SETS_A_TOOLCHAIN.search(_head(path)) for path in islice(scripts, _MAX_READ))
    for path in sorted(unread, key=lambda path: path.count(os.sep))[:_MAX_READ]:
        head = _head(path)
        if path.endswith(".py"):
            found.systems += [n for n, mark in _PYTHON_MARKS.items() if n not in found.systems and mark.search(head)]
        else:
            found.sources.update(language for language, header in _RUNTIME_HEADERS.items() if header.search(head))
    return found


def _files(folder: str) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        if parent != folder and _NOT_THE_PROJECT.intersection(folders + names):
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not name.startswith((".", "node_modules", "CMakeFiles")))
        yield from (os.path.join(parent, name) for name in names)


def _head(path: str) -> bytes:
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(8192)
    return b""
