"""The modules that Python source may import, found without running it. Some imports happen only when a pass runs."""

from __future__ import annotations

import ast
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from sasswrap import files


def reachable(sources: Iterable[str], search_path: list[str], is_followed: Callable[[str], bool]) -> list[str]:
    """The files of those modules. Their own imports count too, where `is_followed` says so."""
    waiting = [path for path in sources if path.endswith(".py")]
    found = dict.fromkeys(waiting)
    for source in waiting:
        for path in _imported_by(source, search_path):
            if path not in found:
                found[path] = None
                waiting += [path] * is_followed(path)
    return list(found)


def _imported_by(source: str, search_path: list[str]) -> Iterator[str]:
    with suppress(OSError, SyntaxError, ValueError, RecursionError):
        for node in ast.walk(ast.parse(files.read(source))):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    yield from _files_of(alias.name, search_path)
            elif isinstance(node, ast.ImportFrom):
                folders = [os.path.normpath(source + "/.." * node.level)] if node.level else search_path
                for alias in node.names:
                    yield from _files_of(f"{node.module or ''}.{alias.name}".lstrip("."), folders)


def _files_of(name: str, folders: list[str]) -> list[str]:
    """Those of the module, and of each package above it."""
    parts = name.split(".")
    for folder in folders:
        stems = (os.path.join(folder, *parts[: depth + 1]) for depth in range(len(parts)))
        if found := [path for stem in stems for path in (f"{stem}.py", f"{stem}/__init__.py") if os.path.isfile(path)]:
            return found
    return []
