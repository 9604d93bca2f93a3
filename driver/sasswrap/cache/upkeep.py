"""Keeps the store within its size, and empties it. Only sasswrap's own files are ever deleted."""

from __future__ import annotations

import glob
import os
from typing import NamedTuple

from sasswrap import files
from sasswrap.cache import stats
from sasswrap.cache.store import ENTRIES, REPORTS, Store

_HEX = "[0-9a-f]"
_ENTRY = os.path.join(ENTRIES, _HEX * 2, _HEX * 38)
_OTHERS = (os.path.join(REPORTS, f"*-{_HEX * 16}.json"), os.path.join(ENTRIES, _HEX * 2, ".sasswrap-*"))
_TRIM_TO = 0.9


class Item(NamedTuple):
    used: float
    size: int
    path: str


def items(store: Store) -> list[Item]:
    found = []
    for pattern in (_ENTRY, *_OTHERS):
        for path in glob.iglob(os.path.join(glob.escape(store.settings.dir), pattern)):
            try:
                status = os.stat(path)
            except OSError:
                continue
            found.append(Item(status.st_mtime, status.st_size, path))
    return found


def trim(store: Store) -> None:
    """Delete what was used longest ago, until there is some room again."""
    present = sorted(items(store), reverse=True)
    size = sum(item.size for item in present)
    while present and size > store.settings.max_size * _TRIM_TO:
        oldest = present.pop()
        files.remove(oldest.path)
        size -= oldest.size
    stats.add(store, {stats.BYTES: size - stats.read(store).get(stats.BYTES, 0)})


def clear(store: Store) -> list[Item]:
    """Delete every entry, record and counter, and return what was there. Raises OSError."""
    present = items(store)
    for path in (*(item.path for item in present), os.path.join(store.settings.dir, stats.FILE)):
        try:
            os.unlink(path)
        except FileNotFoundError:
            pass
    return present
