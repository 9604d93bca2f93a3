"""Redis, and servers that speak its protocol. It needs no command but AUTH, SELECT, GET, SET and DEL."""

from __future__ import annotations

from typing import Any, cast

from redis import ConnectionPool, Redis
from redis.backoff import ExponentialBackoff
from redis.connection import parse_url
from redis.retry import Retry

from sasswrap.cache.remote.server import RETRIES, gather, login_in
from sasswrap.config.settings import CacheSettings

_PREFIX = "sasswrap:"


class Server:
    def __init__(self, url: str, settings: CacheSettings) -> None:
        options: dict[str, Any] = {
            "password": settings.remote_token and settings.remote_token.strip("\r\n"),
            "socket_timeout": settings.remote_timeout,
            "socket_connect_timeout": settings.remote_timeout,
            "retry": Retry(ExponentialBackoff(base=0.05), RETRIES),
            # A proxy such as twemproxy hangs up on HELLO and CLIENT SETINFO.
            "protocol": 2,
            "lib_name": None,
            "lib_version": None,
        }
        if url.startswith("rediss:"):
            certificate, key = settings.client_certificate or (None, None)
            options |= {"ssl_ca_certs": settings.remote_ca, "ssl_certfile": certificate, "ssl_keyfile": key}
            options["ssl_check_hostname"] = True
        options |= parse_url(url)  # type: ignore[no-untyped-call]
        if (login := login_in(url)) and login.password is None and not options["password"]:
            options |= {"username": None, "password": login.user}  # This is how ccache and redis-cli read it.
        self._client = Redis(connection_pool=ConnectionPool(**options))

    def get(self, key: str) -> bytes | None:
        data = cast("bytes | None", self._client.get(_PREFIX + key))
        return data and gather([data])

    def put(self, key: str, data: bytes) -> None:
        self._client.set(_PREFIX + key, data)

    def delete(self, key: str) -> None:
        self._client.delete(_PREFIX + key)
