"""Any web server that takes GET and PUT."""

from __future__ import annotations

import requests
from requests.adapters import HTTPAdapter, Retry

from sasswrap.cache.remote.server import CHUNK, RETRIES, Refused, authorization, gather
from sasswrap.config.settings import CacheSettings

_PASSING = (408, 429, 500, 502, 503, 504)
# A bucket answers 403 for a missing key to a reader who may not list it.
_MISSING = {"GET": (403, 404, 410), "DELETE": (404, 410), "PUT": ()}
_BAZEL_KEY_LENGTH = 64


class Server:
    def __init__(self, url: str, settings: CacheSettings) -> None:
        folder, mark, query = url.partition("?")
        self._before, self._after, self._settings = folder.rstrip("/") + "/", mark + query, settings
        self._key_length = _BAZEL_KEY_LENGTH if self._before.endswith("/ac/") else 0
        self._session = requests.Session()
        self._session.headers["Accept-Encoding"] = "identity"
        self._session.cert = settings.client_certificate
        retry = Retry(
            RETRIES,
            status_forcelist=_PASSING,
            backoff_factor=0.1,
            raise_on_status=False,
            respect_retry_after_header=False,
        )
        self._session.mount(f"{url.partition('://')[0]}://", HTTPAdapter(max_retries=retry))
        if header := authorization(url, settings.remote_token):  # With this set, requests reads no netrc file.

            def authorise(request: requests.PreparedRequest) -> requests.PreparedRequest:
                request.headers["Authorization"] = header
                return request

            self._session.auth = authorise

    def _request(self, method: str, key: str, data: bytes | None = None) -> bytes | None:
        with self._session.request(
            method,
            self._before + key.ljust(self._key_length, "0") + self._after,
            data=data,
            timeout=self._settings.remote_timeout,
            verify=self._settings.remote_ca,
            allow_redirects=False,  # A redirect would let the server send us, and the entry, to any other.
            stream=True,
        ) as response:
            if not 200 <= response.status_code < 300 and response.status_code not in _MISSING[method]:
                raise Refused(f"HTTP status {response.status_code}")
            body = gather(response.iter_content(CHUNK))
            return body if response.ok else None

    def get(self, key: str) -> bytes | None:
        return self._request("GET", key)

    def put(self, key: str, data: bytes) -> None:
        self._request("PUT", key, data)

    def delete(self, key: str) -> None:
        self._request("DELETE", key)
