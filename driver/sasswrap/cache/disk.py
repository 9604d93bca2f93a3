"""The file system as one call sees it. It looks at each path once, so all its answers agree with each other."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from sasswrap import files
from sasswrap.cache import key
from sasswrap.cache.store import Store
from sasswrap.counters import Uncacheable

BIG = 1 << 20
_SECOND = 1_000_000_000
_CLOCK_REALTIME_COARSE = 5  # This is the clock that stamps files.


class Status(NamedTuple):
    signature: str
    type: str
    """The letter that the watcher gives it. Like the signature, it is empty if nothing is there."""
    is_link: bool = False
    is_settled: bool = True
    """It last changed before the call began, so any later change will show in its signature."""
    size: int = 0


_NOTHING = Status("", "")


class Disk:
    def __init__(self, store: Store) -> None:
        self._store, self._began = store, time.clock_gettime_ns(_CLOCK_REALTIME_COARSE)
        self.digests: dict[tuple[str, str], str] = {}
        """These go by path and signature."""
        self._statuses: dict[str, Status] = {}
        self._names: dict[str, frozenset[str] | None] = {}
        self._written: set[str] = set()
        self._real_paths: dict[str, str] = {}

    def status(self, path: str) -> Status:
        if (known := self._statuses.get(path)) is None:
            known = self._statuses[path] = self._look_at(path)
        return known

    def _look_at(self, path: str) -> Status:
        try:
            found = os.lstat(path)
            if is_link := stat.S_ISLNK(found.st_mode):
                found = os.stat(path)
        except (OSError, ValueError):
            return _NOTHING
        mode, changed = found.st_mode, found.st_ctime_ns
        letter = ("x" if mode & 0o111 else "f") if stat.S_ISREG(mode) else "d" if stat.S_ISDIR(mode) else "o"
        # Some file systems count in steps of up to two seconds.
        is_settled = changed + (0 if changed % _SECOND else 2 * _SECOND) < self._began
        return Status(files.signature(found), letter, is_link, is_settled, found.st_size)

    def has_changed(self, path: str) -> bool:
        """Whether it has since the call began. This alone looks again."""
        return not (status := self.status(path)).is_settled or files.signature_of(path) != status.signature

    def forget(self, paths: Iterable[str]) -> None:
        """The call has written these files, which it may also know by other paths."""
        if names := {os.path.basename(path) for path in paths}:
            self._written |= {name.lower() for name in names}
            for path in [path for path in self._statuses if path.endswith(tuple(names))]:
                del self._statuses[path]

    def digest(self, path: str) -> str:
        """Nothing if no plain file is there. A big file's digest is kept in the store. Raises `Uncacheable`."""
        status = self.status(path)
        if digest := self.digests.get(identity := (path, status.signature)):
            return digest
        if status.type not in ("f", "x"):
            return ""
        name = key.of("digest", identity) if status.size > BIG and status.is_settled else None
        if name and (known := self._store.get(name)):
            self._store.touch(name)
            digest = known[0].decode()
        else:
            digest = files.digest_of(_pieces(path, status))
            if name:
                with suppress(OSError):
                    self._store.put(name, [digest.encode()])
        if status.is_settled:
            self.digests[identity] = digest
        return digest

    def lacks(self, folder: str, names: list[str]) -> bool:
        """Whether none of these leads to a file in the folder."""
        return not any(self.status(os.path.join(folder, name)).type for name in self.listed(folder, names))

    def listed(self, folder: str, names: list[str]) -> list[str]:
        """Those that the folder may have, if only as a dangling link. Some file systems ignore case."""
        if folder not in self._names:
            self.status(folder)  # A signature from before the listing cannot hide a later change.
            try:
                self._names[folder] = frozenset(map(str.lower, os.listdir(folder)))
            except (OSError, ValueError):
                self._names[folder] = None
        if (present := self._names[folder]) is not None:
            names = [name for name in names if name.lower() in present or name.lower() in self._written or name == ".."]
        return names

    def real_path(self, path: str) -> str:
        if (known := self._real_paths.get(path)) is None:
            folder, name = os.path.split(path)
            if name in ("", ".", "..") or self.status(path).is_link:
                known = os.path.realpath(path)
            else:
                known = os.path.join(self.real_path(folder or "."), name)
            self._real_paths[path] = known
        return known


def _pieces(path: str, status: Status) -> Iterator[bytes]:
    try:
        with open(path, "rb", buffering=0) as file:
            while status.size and (piece := file.read(min(status.size + 1, BIG))):
                yield piece
            if files.signature(os.fstat(file.fileno())) != status.signature:
                raise Uncacheable("input_changed", path)
    except OSError:
        raise Uncacheable("hidden_inputs", path) from None
