"""Looking for a program as the shell does."""

from __future__ import annotations

import os


def candidates(program: str, search_path: str) -> list[str]:
    """Where the shell would look for `program`, in order."""
    if os.sep in program:
        return [program]
    return [os.path.join(folder or ".", program) for folder in (search_path or os.defpath).split(os.pathsep)]


def is_program(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def find(program: str, search_path: str) -> str | None:
    return next(filter(is_program, candidates(program, search_path)), None)


def script_text(path: str) -> bytes:
    """The start of `path` if it is a script, else nothing."""
    try:
        with open(path, "rb") as file:
            return file.read(1 << 16) if file.read(2) == b"#!" else b""
    except OSError:
        return b""
