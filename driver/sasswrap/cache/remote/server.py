"""What a kind of remote store must do."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Protocol

MAX_BYTES = 256 << 20
"""A larger entry is neither sent nor taken."""
CHUNK = 1 << 16


class Refused(Exception):
    """The server said no. Unlike a library's own errors, the message holds no secret."""


class Server(Protocol):
    """Its methods may block or raise anything. They are called from one thread, which nothing waits for too long."""

    def __init__(self, url: str, token: str | None, timeout: float) -> None: ...

    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, data: bytes) -> None: ...

    def delete(self, key: str) -> None: ...


def gather(chunks: Iterable[bytes]) -> bytes:
    data = bytearray()
    for chunk in chunks:
        data += chunk
        if len(data) > MAX_BYTES:
            raise Refused("an answer was too large")
    return bytes(data)
