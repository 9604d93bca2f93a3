"""What a kind of remote store must do."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple, Protocol
from urllib.parse import unquote_to_bytes, urlsplit

from sasswrap.config.settings import CacheSettings

MAX_BYTES = 256 << 20
"""A larger entry is neither sent nor taken."""
CHUNK = 1 << 16
RETRIES = 2
"""How often a client repeats a request after an error that may pass."""
_ADVICE = {
    "hostname mismatch|address mismatch|not in peer certificate|hostname verification": (
        "its certificate is for another host"
    ),
    "certificate.verify.failed": "its certificate is not trusted; see `remote_ca`",
    "certificate.required": "it wants a client certificate; see `remote_client_cert`",
    "wrong.version.number|record.layer.failure": "it does not speak TLS",
    "connection refused": "the connection was refused",
    "name or service not known|name resolution|errors resolving|failed to resolve": "its name cannot be resolved",
    "port could not be cast|port out of range|invalid ipv6 url|invalidurl": (
        "the URL is malformed; write a / or # in a password as %2F or %23"
    ),
    "maxmemory": "it is full; give it `maxmemory-policy allkeys-lru`",
}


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
        if not (token.isascii() and token.strip().isprintable()):
            raise Refused("`remote_token` has a line break or a character that is not ASCII")
        return f"Bearer {token.strip()}"
    if login := login_in(url):
        import base64

        return "Basic " + base64.b64encode(b"%b:%b" % (login.user, login.password or b"")).decode()
    return None


def reason_for(error: Exception) -> str:
    """A library's message can quote the URL or a header, and so a secret."""
    name = type(error).__name__
    return str(error) if isinstance(error, Refused) else name + advice_for(f"{name} {error}")


def advice_for(message: str) -> str:
    """Our own words for a common cause that a library's message names, to be appended to a reason."""
    found = (advice for pattern, advice in _ADVICE.items() if re.search(pattern, message, re.IGNORECASE))
    return next((f": {advice}" for advice in found), "")


def gather(chunks: Iterable[bytes]) -> bytes:
    data = bytearray()
    for chunk in chunks:
        data += chunk
        if len(data) > MAX_BYTES:
            raise Refused("an answer was too large")
    return bytes(data)
