"""The `[cache]` and `[tools]` tables, with the variables that override them."""

from __future__ import annotations

import os
from collections.abc import Callable

from sasswrap.compilers.registry import TOOLS
from sasswrap.config.document import Document
from sasswrap.environment import parse_switch
from sasswrap.errors import Error

REMOTES = {
    "http": "http",
    "https": "http",
    "redis": "redis",
    "rediss": "redis",
    "s3": "s3",
    "grpc": "reapi",
    "grpcs": "reapi",
}
"""From a URL's scheme to its module in `cache.remote`, which is also the name of the extra that it needs."""


def _text(value: object) -> str:
    if not isinstance(value, str) or not value or "\0" in value:
        raise ValueError("a string")
    return value


def _texts(value: object) -> list[str]:
    return (
        [_text(item) for item in value]
        if isinstance(value, list)
        else list(filter(None, _text(value).split(os.pathsep)))
    )


def _switch(value: object) -> bool:
    if (result := parse_switch(str(value))) is None:
        raise ValueError("true or false")
    return result


def parse_size(value: object) -> int:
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


def _url(value: object) -> str:
    scheme, _, rest = _text(value).strip().partition("://")
    if scheme.lower() not in REMOTES or not rest.strip("/"):
        raise ValueError(f"a URL that starts with {', '.join(f'{name}://' for name in REMOTES)}")
    return f"{scheme.lower()}://{rest}"


def _seconds(value: object) -> float:
    text = str(value).strip().removesuffix("s")
    if not (text.isascii() and text.replace(".", "", 1).isdigit() and 0 < float(text) <= 3600):
        raise ValueError("a number of seconds, over 0 and up to 3600")
    return float(text)


def _properties(value: object) -> dict[str, str]:
    if isinstance(value, str):
        rows = [item.partition("=") for item in value.split(",") if item.strip()]
        value = {name.strip(): text.strip() if mark else None for name, mark, text in rows}
    if not isinstance(value, dict) or not all(
        name and isinstance(text, (str, int)) and f"{name}{text}".isprintable() for name, text in value.items()
    ):
        raise ValueError('names with their values, such as { Pool = "cuda" } or "Pool=cuda,OSFamily=linux"')
    return {name: str(text).lower() if isinstance(text, bool) else str(text) for name, text in value.items()}


KEYS: dict[str, Callable[[object], object]] = {
    "dir": _text,
    "max_size": parse_size,
    "read_only": _switch,
    "umask": _umask,
    "base_dir": _texts,
    "remote": _url,
    "remote_token": _text,
    "remote_read_only": _switch,
    "remote_timeout": _seconds,
    "remote_ca": _text,
    "remote_client_cert": _text,
    "remote_client_key": _text,
    "remote_execute": _switch,
    "remote_execute_timeout": _seconds,
    "remote_platform": _properties,
}
_FILES = ("remote_ca", "remote_client_cert", "remote_client_key")
_SECRET = ("remote", "remote_token")


class CacheSettings:
    dir: str
    max_size = 10 * 1000**3
    read_only = False
    umask: int | None = None
    remote: str | None = None
    remote_token: str | None = None
    remote_read_only = False
    remote_timeout = 5.0
    remote_ca: str | None = None
    remote_client_cert: str | None = None
    remote_client_key: str | None = None
    remote_execute = False
    remote_execute_timeout = 300.0

    def __init__(self, document: Document | None) -> None:
        self.base_dir: list[str] = []
        self.remote_platform: dict[str, str] = {}
        home = os.environ.get("XDG_CACHE_HOME", "")
        self.dir = os.path.join(home if os.path.isabs(home) else os.path.expanduser("~/.cache"), "sasswrap")
        if document:
            for key, value in document.section("cache", KEYS).items():
                try:
                    parsed = KEYS[key](value)
                    setattr(self, key, document.resolve(str(parsed)) if key in _FILES else parsed)
                except ValueError as wanted:
                    raise document.error(("cache", key), f"{key} must be {wanted}.") from None
            self.dir = document.resolve(self.dir)
            self.base_dir = list(map(document.resolve, self.base_dir))
        for key, parse in KEYS.items():
            if text := os.environ.get(name := f"SASSWRAP_CACHE_{key.upper()}"):
                try:
                    setattr(self, key, parse(text))
                except ValueError as wanted:
                    given = "" if key in _SECRET else f", not '{text}'"
                    raise Error(f"{name} must be {wanted}{given}.") from None
        self.dir, *self.base_dir = (os.path.abspath(os.path.expanduser(path)) for path in (self.dir, *self.base_dir))

    @property
    def uses_workers(self) -> bool:
        """A shared config may ask for them where the URL is left to a variable, or is that of another store."""
        return self.remote_execute and (self.remote or "").startswith("grpc")

    @property
    def client_certificate(self) -> tuple[str, str] | None:
        """The files of the certificate and of its key, which may be the same."""
        certificate = self.remote_client_cert
        return (certificate, self.remote_client_key or certificate) if certificate else None

    def unreadable_files(self) -> list[str]:
        """The keys that name a certificate or a key which cannot be read."""
        return [key for key in _FILES if (path := getattr(self, key)) and not os.access(path, os.R_OK)]

    @property
    def remote_shown(self) -> str | None:
        """The remote store's URL without what may be secret."""
        scheme, _, rest = (self.remote or "").partition("://")
        place = rest.rpartition("@")[2].partition("?")[0]
        is_unclear = "@" in rest.partition("?")[2]  # Either of the two marks may be part of a secret.
        return self.remote and f"{scheme}://{'...' if is_unclear else place}"


def tools(document: Document | None) -> dict[str, str]:
    """The real tools that the config names. A name without a slash is left for PATH."""
    if not document:
        return {}
    found = {}
    for name, value in document.section("tools", TOOLS).items():
        try:
            found[name] = document.resolve(value) if os.sep in _text(value) else value
        except ValueError:
            raise document.error(("tools", name), f"{name} must be the path of a program.") from None
    return found
