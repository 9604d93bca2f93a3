"""How the last compile of each file ended, for `sasswrap cache explain`."""

from __future__ import annotations

import os
from typing import NamedTuple

from sasswrap.cache import key
from sasswrap.cache.store import Store

_MAX_TARGETS = 4


class Latest(NamedTuple):
    outcome: bytes = b""
    details: bytes = b""
    """This is JSON: why it missed, and what ran."""
    target: bytes = b""
    snapshot: bytes = b""
    """The key of the entry that tells what went into it."""


class History:
    """One file's last compile, and a snapshot for each of the last few targets that it was built into."""

    def __init__(self, store: Store, path: str) -> None:
        self._store = store
        self.key, self._targets_key = (key.of(name, os.path.abspath(path)) for name in ("latest", "targets"))
        self.latest = Latest(*(store.get(self.key) or [])[: len(Latest._fields)])
        parts = store.get(self._targets_key) or []
        self.snapshots = dict(zip(parts[::2], parts[1::2], strict=False))
        if self.latest.snapshot:
            self.snapshots = {self.latest.target: b""} | self.snapshots | {self.latest.target: self.latest.snapshot}

    def snapshot_for(self, outputs: list[str]) -> str:
        """That of the last compile into the same outputs, or else of the last."""
        return (self.snapshots.get(target(outputs)) or next(iter(self.snapshots.values()), b"")).decode()

    def add(self, latest: Latest) -> None:
        """Raises OSError."""
        if latest != self.latest:
            self._store.put(self.key, list(latest))
        if latest.snapshot:
            newest = {latest.target: latest.snapshot}
            kept = list((newest | self.snapshots | newest).items())[:_MAX_TARGETS]
            self._store.put(self._targets_key, [part for pair in kept for part in pair])


def target(outputs: list[str]) -> bytes:
    return key.of(os.getcwd(), outputs).encode()
