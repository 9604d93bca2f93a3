"""The process environment as the user gave it, and sasswrap's own switches in it."""

from __future__ import annotations

import os
from collections.abc import Iterable

from sasswrap.errors import Error


def parse_switch(text: str) -> bool | None:
    """What a yes-or-no word means, or None if it is neither."""
    word = text.strip().lower()
    if word in ("1", "true", "yes", "on"):
        return True
    return False if word in ("", "0", "false", "no", "off") else None


def switch(name: str) -> bool:
    """Whether the variable `name` is turned on."""
    value = parse_switch(os.environ.get(name, ""))
    if value is None:
        raise Error(f"{name} is '{os.environ[name]}'. Set it to 1 or 0.")
    return value


def with_variables(more: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The environment for a program. Python refuses to pass on a variable that has no name."""
    return {name: value for name, value in os.environ.items() if name} | dict(more)


def skipped_blocks() -> list[str]:
    """The ids and pass names in SASSWRAP_SKIP."""
    return os.environ.get("SASSWRAP_SKIP", "").replace(",", " ").split()


def undo_locale_coercion() -> None:
    """Take back the LC_CTYPE that Python exports in the C locale: it changes the quotes in gcc's messages."""
    if os.environ.get("LC_CTYPE") not in ("C.UTF-8", "C.utf8", "UTF-8"):
        return
    try:
        with open("/proc/self/environ", "rb") as file:
            inherited = file.read().split(b"\0")
    except OSError:
        return
    del os.environ["LC_CTYPE"]
    for entry in inherited:
        if entry.startswith(b"LC_CTYPE="):
            os.environb[b"LC_CTYPE"] = entry.partition(b"=")[2]


def data_folder() -> str:
    """For what must outlast the cache, which may be deleted at any time."""
    data = os.environ.get("XDG_DATA_HOME", "")
    return os.path.join(data if os.path.isabs(data) else os.path.expanduser("~/.local/share"), "sasswrap")
