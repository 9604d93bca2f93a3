"""Finds the real tool behind a wrapper, and never the wrapper itself."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import suppress

from sasswrap import environment
from sasswrap.compilers.registry import OTHER, TOOLS
from sasswrap.errors import Error
from sasswrap.programs import candidates, is_program, script_text

INSIDE = "_SASSWRAP_INSIDE"
"""Lists the tools that a sasswrap further up has started. A wrapper that sees it stands aside."""

OUTER_CACHES = frozenset({"ccache", "sccache"})
_NUMBERED_CLANGS = range(30, 13, -1)
_LAUNCHER_BYTES = 1 << 18


def find(name: str, launched: str | None, configured: str | None, tried: list[str] | None = None) -> str:
    """`launched` is the program named in the launcher form, where a bare `nvcc` is found as any other.

    `tried` gains each path that was looked at.
    """
    tried = [] if tried is None else tried
    variable, search_path = f"SASSWRAP_{name.upper()}", os.environ.get("PATH", "")
    choices = {
        "the command line": (launched != name or name == "clang") and launched,
        variable: os.environ.get(variable),
        "[tools]": configured,
    }
    for origin, choice in choices.items():
        if not choice:
            continue
        tried += candidates(choice, search_path)
        if not (present := list(filter(is_program, candidates(choice, search_path)))):
            role = "" if name == OTHER else f" as {name}"
            raise Error(f"{origin} names {choice}{role}, and there is no such program. Correct the path.")
        if real := next((path for path in present if not _leads_back(path)), None):
            return _at_home(name, real)
        if name == OTHER or (choice != launched and INSIDE not in os.environ):
            raise Error(f"{origin} names {choice}, which is sasswrap itself. Name the real {name}.")
    for path in places(name):
        tried.append(path)
        if is_program(path) and not _leads_back(path) and os.path.basename(os.path.realpath(path)) not in OUTER_CACHES:
            return _at_home(name, path)
    variables, folders, _ = TOOLS[name].toolkit
    raise Error(
        f"cannot find {name} on PATH, under {', '.join((*variables, *folders))}, or among the installed wheels. "
        f"Set {variable} to its path, or install {TOOLS[name].source}."
    )


def places(name: str) -> Iterator[str]:
    """Where a tool that nothing names is looked for, in order."""
    variables, folders, in_wheel = TOOLS[name].toolkit
    programs, search_path = TOOLS[name].programs or (name,), os.environ.get("PATH", "")
    for program in programs:
        yield from candidates(program, search_path)
    wheels = [os.path.join(folder, in_wheel) for folder in filter(os.path.isabs, sys.path)]
    for home in (*filter(None, map(os.environ.get, variables)), *folders, *wheels):
        yield from (os.path.join(home, "bin", program) for program in programs)
    for number in _NUMBERED_CLANGS if name == "clang" else ():
        yield from candidates(f"clang++-{number}", search_path)


def environment_for(tool: str) -> dict[str, str]:
    return environment.with_variables(variables_for(tool))


def variables_for(tool: str) -> tuple[tuple[str, str], ...]:
    """A script might call a wrapper by a name that we cannot see, so it is told that one is already running."""
    return tuple(inside(tool).items()) if script_text(tool) else ()


def inside(tool: str) -> dict[str, str]:
    return {INSIDE: os.pathsep.join(filter(None, (os.environ.get(INSIDE), os.path.realpath(tool))))}


def _leads_back(path: str) -> bool:
    """Whether a program is one of sasswrap's commands, of this release or the first, or a tool that is running."""
    if os.path.realpath(path) in os.environ.get(INSIDE, "").split(os.pathsep):
        return True
    with suppress(OSError), open(path, "rb") as file:
        start = file.read(_LAUNCHER_BYTES)
        return b"sasswrap launcher:" in start or b"from sasswrap.entry import" in start
    return False


def _at_home(name: str, path: str) -> str:
    """nvcc reads its profile from beside the path that started it, so a link from elsewhere is followed."""
    real = os.path.realpath(path)
    here, there = (os.path.exists(os.path.join(os.path.dirname(p), f"{name}.profile")) for p in (path, real))
    return real if there and not here else path
