"""The local store: checksummed, compressed entries in files. Whatever is wrong with one, it is a miss."""

from __future__ import annotations

import os

import lz4.block

from sasswrap import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sasswrap.config.settings import CacheSettings

_HEADER = b"sasswrap cache 1\n"
_CHECKSUM_SIZE = 40
ENTRIES = "entries"
REPORTS = "reports"


class Store:
    """An entry is a list of byte strings. It holds data alone: no code, and no path that is written to."""

    def __init__(self, settings: CacheSettings) -> None:
        self.settings = settings

    def _path(self, key: str) -> str:
        return os.path.join(self.settings.dir, ENTRIES, key[:2], key[2:])

    def get(self, key: str) -> list[bytes] | None:
        try:
            data = files.read(self._path(key))
        except OSError:
            return None
        start = len(_HEADER) + _CHECKSUM_SIZE
        if data[:start] != _HEADER + _checksum(key, data[start:]):
            return None
        return _split(lz4.block.decompress(data[start:]))

    def put(self, key: str, parts: list[bytes]) -> int:
        """The number of bytes by which the store grew. Raises OSError."""
        body = lz4.block.compress(b"".join(len(part).to_bytes(8, "little") + part for part in parts))
        return self.write(self._path(key), _HEADER + _checksum(key, body) + body)

    def touch(self, key: str) -> None:
        """Mark an entry as just used."""
        try:
            if not self.settings.read_only:
                os.utime(self._path(key))
        except OSError:
            pass

    def write(self, path: str, data: bytes) -> int:
        growth = len(data) - (os.path.getsize(path) if os.path.exists(path) else 0)
        self.make_folder(os.path.dirname(path))
        files.write(path, data, self.mode(0o666))
        return growth

    def mode(self, widest: int) -> int | None:
        """The permissions that `umask` asks for, or None to leave them to the process's own."""
        return None if self.settings.umask is None else widest & ~self.settings.umask

    def make_folder(self, folder: str) -> None:
        if not os.path.isdir(folder):
            self.make_folder(os.path.dirname(folder))
            try:
                os.mkdir(folder)
            except FileExistsError:
                return
            if (mode := self.mode(0o777)) is not None and folder.startswith(self.settings.dir):
                os.chmod(folder, mode | os.stat(folder).st_mode & 0o2000)


def _checksum(key: str, body: bytes) -> bytes:
    """It covers the key too, so that an entry under the wrong name is a miss."""
    return files.digest(key.encode() + body).encode()


def _split(data: bytes) -> list[bytes]:
    parts, position = [], 0
    while position < len(data):
        end = position + 8 + int.from_bytes(data[position : position + 8], "little")
        parts.append(data[position + 8 : end])
        position = end
    return parts
