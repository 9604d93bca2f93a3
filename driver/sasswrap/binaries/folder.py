"""A folder with a file for each function."""

from __future__ import annotations

import os
from urllib.parse import quote

from sasswrap import files
from sasswrap.containers import walk

_MAX_NAME = 220


class Folder:
    """With several architectures in the input, each gets a folder of its own."""

    def __init__(self, path: str, source: str) -> None:
        archs = set()
        walk.scan(source, lambda image, _: archs.add(image.arch) if image.kind in ("cubin", "amdgpu") else None)
        self._path, self._by_arch = path, len(archs) > 1
        self._seen: dict[str, int] = {}

    def stem(self, arch: str, symbol: str) -> str:
        """A path that no other function has, to add a suffix to. Its folder exists."""
        stem = os.path.join(self._path, _file_name(arch) if self._by_arch else "", _file_name(symbol))
        self._seen[stem] = number = self._seen.get(stem, 0) + 1
        os.makedirs(os.path.dirname(stem), exist_ok=True)
        return stem + (f"~{number}" if number > 1 else "")


def _file_name(symbol: str) -> str:
    """A name from a binary must not steer the path, nor be too long for one."""
    name = quote(symbol, safe="$").replace("~", "%7E")
    name = "%2E" + name[1:] if name.startswith(".") else name or "%"
    return name if len(name) <= _MAX_NAME else f"{name[: _MAX_NAME - 17]}-{files.digest(symbol.encode())[:16]}"
