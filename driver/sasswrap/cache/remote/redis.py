"""Redis, and servers that speak its protocol."""

from __future__ import annotations

from typing import cast

from redis import Redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from sasswrap.cache.remote.server import MAX_BYTES

_PREFIX = "sasswrap:"


class Server:
    def __init__(self, url: str, token: str | None, timeout: float) -> None:
        # The one retry is for a connection that the server closed while a compiler ran.
        self._client = Redis.from_url(
            url, password=token, socket_timeout=timeout, socket_connect_timeout=timeout, retry=Retry(NoBackoff(), 1)
        )

    def get(self, key: str) -> bytes | None:
        return cast(bytes, self._client.getrange(_PREFIX + key, 0, MAX_BYTES)) or None

    def put(self, key: str, data: bytes) -> None:
        self._client.set(_PREFIX + key, data)

    def delete(self, key: str) -> None:
        self._client.delete(_PREFIX + key)
