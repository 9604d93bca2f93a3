"""Any web server that takes GET and PUT."""

from __future__ import annotations

import requests

from sasswrap.cache.remote.server import CHUNK, Refused, gather


class Server:
    def __init__(self, url: str, token: str | None, timeout: float) -> None:
        folder, mark, query = url.partition("?")
        self._before, self._after, self._timeout = folder.rstrip("/") + "/", mark + query, timeout
        self._session = requests.Session()
        self._session.headers["Accept-Encoding"] = "identity"
        if token:

            def authorise(request: requests.PreparedRequest) -> requests.PreparedRequest:
                request.headers["Authorization"] = f"Bearer {token}"
                return request

            self._session.auth = authorise

    def _request(self, method: str, key: str, data: bytes | None = None) -> bytes | None:
        url = self._before + key + self._after
        # A redirect would let the server send us, and the entry, to any other.
        with self._session.request(
            method, url, data=data, timeout=self._timeout, allow_redirects=False, stream=True
        ) as response:
            if not 200 <= response.status_code < 300 and (response.status_code != 404 or method == "PUT"):
                raise Refused(f"HTTP status {response.status_code}")
            body = gather(response.iter_content(CHUNK))
            return body if response.ok else None

    def get(self, key: str) -> bytes | None:
        return self._request("GET", key)

    def put(self, key: str, data: bytes) -> None:
        self._request("PUT", key, data)

    def delete(self, key: str) -> None:
        self._request("DELETE", key)
