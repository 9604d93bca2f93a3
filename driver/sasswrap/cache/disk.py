"""Reads the file system for one call, and reads nothing twice while it stays unchanged."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from sasswrap import files
from sasswrap.cache import key, manifest
from sasswrap.cache.store import Store
from sasswrap.counters import Uncacheable

BIG = 1 << 20
_SECOND = 1_000_000_000


class Status(NamedTuple):
    signature: str
    """Empty if nothing is there."""
    settled: bool
    """It last changed before the call began."""
    is_file: bool = False
    size: int = 0


class Disk:
    def __init__(self, store: Store, started_ns: int, scratch: str) -> None:
        self._store, self._started_ns = store, started_ns
        self.scratch = scratch
        self.digests: dict[tuple[str, ...], str] = {}
        """By path and signature."""
        self._listings: dict[tuple[str, str], frozenset[str] | None] = {}

    def status(self, path: str) -> Status:
        try:
            status = link = os.lstat(path)
            if stat.S_ISLNK(link.st_mode):
                status = os.stat(path)
        except (OSError, ValueError):
            return Status("", True)
        settled = self._is_settled(status) and self._is_settled(link)
        return Status(files.signature(status), settled, stat.S_ISREG(status.st_mode), status.st_size)

    def _is_settled(self, status: os.stat_result) -> bool:
        """Some file systems count in steps of up to two seconds."""
        return status.st_ctime_ns + (0 if status.st_ctime_ns % _SECOND else 2 * _SECOND) < self._started_ns

    def read(self, path: str, status: Status) -> bytes:
        return b"".join(self._pieces(path, status))

    def _pieces(self, path: str, status: Status) -> Iterator[bytes]:
        if not status.is_file:
            raise Uncacheable("special_file" if status.signature else "input_changed")
        try:
            with open(path, "rb", buffering=0) as file:
                while status.size and (piece := file.read(min(status.size + 1, BIG))):
                    yield piece
                if files.signature(os.fstat(file.fileno())) != status.signature:
                    raise Uncacheable("input_changed")
        except OSError:
            raise Uncacheable("hidden_inputs") from None

    def digest(self, path: str, status: Status, mask: Callable[[bytes], bytes] | None = None) -> str:
        """Of the contents, or of what `mask` makes of them. A big file's digest is kept in the store."""
        identity = (path, status.signature, "masked") if mask else (path, status.signature)
        if identity in self.digests:
            return self.digests[identity]
        name = key.of("digest", identity) if status.size > BIG and status.settled else None
        if name and (known := self._store.get(name)):
            self._store.touch(name)
            digest = known[0].decode()
        else:
            digest = files.digest_of([mask(self.read(path, status))] if mask else self._pieces(path, status))
            if name:
                with suppress(OSError):
                    self._store.put(name, [digest.encode()])
        if status.settled:
            self.digests[identity] = digest
        return digest

    def listing(self, folder: str, status: Status) -> frozenset[str] | None:
        if not status.settled or (folder, status.signature) not in self._listings:
            self._listings[folder, status.signature] = manifest.listing(folder)
        return self._listings[folder, status.signature]
