"""The local store: a file for each entry."""

from __future__ import annotations

import os

from sasswrap import files
from sasswrap.cache import entry
from sasswrap.config.settings import CacheSettings

ENTRIES = "entries"
REPORTS = "reports"


class Store:
    def __init__(self, settings: CacheSettings) -> None:
        self.settings = settings
        self.growth = 0
        """The bytes that this process has added."""

    def path(self, key: str) -> str:
        return f"{self.settings.dir}/{ENTRIES}/{key[:2]}/{key[2:]}"

    def get(self, key: str) -> list[bytes] | None:
        try:
            return entry.unpack(key, files.read(self.path(key)))
        except OSError:
            return None

    def put(self, key: str, parts: list[bytes]) -> None:
        """Raises OSError."""
        if not self.settings.read_only:
            self.write(self.path(key), entry.pack(key, parts))

    def touch(self, key: str) -> bool:
        """Mark an entry as just used, and tell whether it is there."""
        try:
            if not self.settings.read_only:
                os.utime(self.path(key))
                return True
        except OSError:
            pass
        return os.path.isfile(self.path(key))

    def write(self, path: str, data: bytes) -> None:
        try:
            before = os.stat(path).st_size
        except OSError:
            before = 0
            self.make_folder(os.path.dirname(path))
        files.replace(path, data, self.mode(0o666))
        self.growth += len(data) - before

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
