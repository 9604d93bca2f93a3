"""What a kind of remote store must do."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, Protocol
from urllib.parse import unquote_to_bytes, urlsplit

from sasswrap.config.settings import CacheSettings

MAX_BYTES = 256 << 20
"""A larger entry is neither sent nor taken."""
CHUNK = 1 << 16
RETRIES = 2
"""How often a client repeats a request after an error that may pass."""


class Refused(Exception):
    """The server said no. Unlike a library's own errors, the message holds no secret."""


class Server(Protocol):
    """Its methods may block or raise anything. They are called from one thread, which nothing waits for too long."""

    def __init__(self, url: str, settings: CacheSettings) -> None: ...

    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, data: bytes) -> None: ...

    def delete(self, key: str) -> None: ...


class Login(NamedTuple):
    user: bytes
    password: bytes | None
    """This is None if the URL has one word before its `@`."""


def login_in(url: str) -> Login | None:
    parts = urlsplit(url)
    if parts.username is None:
        return None
    return Login(unquote_to_bytes(parts.username), None if parts.password is None else unquote_to_bytes(parts.password))


def authorization(url: str, token: str | None) -> str | None:
    """The value of the header of that name."""
    if token:
        return f"Bearer {token.strip()}"
    if login := login_in(url):
        import base64

        return "Basic " + base64.b64encode(b"%b:%b" % (login.user, login.password or b"")).decode()
    return None


def reason_for(error: Exception) -> str:
    """A library's message can quote the URL or a header, and so a secret."""
    return str(error) if isinstance(error, Refused) else type(error).__name__


def gather(chunks: Iterable[bytes]) -> bytes:
    data = bytearray()
    for chunk in chunks:
        data += chunk
        if len(data) > MAX_BYTES:
            raise Refused("an answer was too large")
    return bytes(data)
