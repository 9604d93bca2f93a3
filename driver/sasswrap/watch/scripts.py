"""What a script depends on that the watcher cannot see, because its interpreter does not ask the C library."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from functools import lru_cache

from sasswrap import files

CHANGING = frozenset({"RANDOM", "SRANDOM", "EPOCHSECONDS", "EPOCHREALTIME"})
"""A shell makes these up each time."""
_MAX_BYTES = 1 << 20
_LIBRARY = r"/(lib|lib64|share)/(.*/)?(perl|python|ruby)"


def is_library(path: str) -> bool:
    return bool(re.search(_LIBRARY, path))


@lru_cache(maxsize=4096)
def text_of(path: str) -> str:
    """Nothing for a program, or for a file too big to be a script."""
    with suppress(OSError):
        if os.path.getsize(path) < _MAX_BYTES and not (data := files.read(path)).startswith(b"\x7fELF"):
            return data.decode("latin-1")
    return ""


def variables(paths: list[str], args: list[str]) -> set[str]:
    """Each word that could be a variable's name. In an interpreter's own library, those are the ones in capitals."""
    own = "\n".join([*args, *(text_of(path) for path in paths if not is_library(path))])
    libraries = "\n".join(text_of(path) for path in paths if is_library(path))
    found = {"BASH_ENV", "BASHOPTS", "SHELLOPTS", *re.findall(r"[A-Za-z_]\w*", own, re.ASCII)}
    return found | set(re.findall(r"[A-Z][A-Z0-9_]+", libraries)) - CHANGING


def prefixes(paths: list[str]) -> set[str]:
    """A word that ends in an underscore may be the start of many names, as in `FLAGS_$arch` and `${!FLAGS_@}`."""
    text = "\n".join(text_of(path) for path in paths if not is_library(path))
    return set(re.findall(r"\b[A-Za-z]\w*_\b", text, re.ASCII))


def imported_names(paths: list[str]) -> set[str] | None:
    """The files that Python may have looked for in the folders that it listed. None if a script lists some itself."""
    text = "\n".join(text_of(path) for path in paths if not is_library(path))
    if re.search(r"\b(listdir|scandir|[ir]?glob|iterdir|os\.walk)\b", text):
        return None
    statements = " ".join(re.findall(r"\b(?:import|from|import_module|__import__)\b.*", text))
    names = {*re.findall(r"\w+", statements), *(os.path.basename(path)[:-3] for path in paths if path.endswith(".py"))}
    return {name + ending for name in names for ending in (".py", "/__init__.py")}
