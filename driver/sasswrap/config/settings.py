"""The `[cache]` and `[tools]` tables, with the variables that override them."""

from __future__ import annotations

import os

from sasswrap.config.document import Document
from sasswrap.environment import parse_switch
from sasswrap.errors import Error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

TOOLS = ("nvcc", "ptxas", "hipcc", "clang", "glslc", "glslang", "slangc", "dxc")


def _text(value: object) -> str:
    if not isinstance(value, str) or not value or "\0" in value:
        raise ValueError("a string")
    return value


def _texts(value: object) -> list[str]:
    return [_text(item) for item in value] if isinstance(value, list) else _text(value).split(os.pathsep)


def _switch(value: object) -> bool:
    if (result := parse_switch(str(value))) is None:
        raise ValueError("true or false")
    return result


def _size(value: object) -> int:
    text = str(value).upper().replace(" ", "").removesuffix("B")
    base, text = 1024 if text.endswith("I") else 1000, text.removesuffix("I")
    power = "KMGT".find(text[-1:] or "?") + 1
    number = text[:-1] if power else text
    if not (number.isascii() and number.replace(".", "", 1).isdigit() and len(number) < 30):
        raise ValueError('a size such as "500M", "10G" or "2GiB"')
    return int(float(number) * base**power)


def _umask(value: object) -> int:
    text = value.removeprefix("0o") if isinstance(value, str) else ""
    if type(value) is int and 0 <= value <= 0o777:
        return value
    if not text or text.strip("01234567") or int(text, 8) > 0o777:
        raise ValueError('an octal mask such as "002"')
    return int(text, 8)


_CACHE_KEYS: dict[str, Callable[[object], object]] = {
    "dir": _text,
    "max_size": _size,
    "read_only": _switch,
    "umask": _umask,
    "base_dir": _texts,
    "remote": _text,
    "remote_read_only": _switch,
}


class CacheSettings:
    dir: str
    max_size = 10 * 1000**3
    read_only = False
    umask: int | None = None

    def __init__(self, document: Document | None) -> None:
        home = os.environ.get("XDG_CACHE_HOME", "")
        self.dir = os.path.join(home if os.path.isabs(home) else os.path.expanduser("~/.cache"), "sasswrap")
        if document and document.may_set("cache"):
            for key, value in document.table(("cache",), document.root.get("cache", {}), _CACHE_KEYS).items():
                try:
                    setattr(self, key, _CACHE_KEYS[key](value))
                except ValueError as wanted:
                    raise document.error(("cache", key), f"{key} must be {wanted}.") from None
            self.dir = document.resolve(self.dir)
        for key, parse in _CACHE_KEYS.items():
            if text := os.environ.get(name := f"SASSWRAP_CACHE_{key.upper()}"):
                try:
                    setattr(self, key, parse(text))
                except ValueError as wanted:
                    raise Error(f"{name} must be {wanted}, not '{text}'.") from None
        self.dir = os.path.abspath(os.path.expanduser(self.dir))


def tools(document: Document | None) -> dict[str, str]:
    """The real tools that the config names. A name without a slash is left for PATH."""
    if not document or not document.may_set("tools"):
        return {}
    found = {}
    for name, value in document.table(("tools",), document.root.get("tools", {}), TOOLS).items():
        try:
            found[name] = document.resolve(value) if os.sep in _text(value) else value
        except ValueError:
            raise document.error(("tools", name), f"{name} must be the path of a program.") from None
    return found
