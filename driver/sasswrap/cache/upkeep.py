"""Keeps the store within its size, checks it and empties it. Only sasswrap's own files are ever deleted."""

from __future__ import annotations

import fcntl
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from sasswrap import files
from sasswrap.cache import entry, stats
from sasswrap.cache.remote import pause
from sasswrap.cache.store import ENTRIES, REPORTS, Store

_PARTIAL = r"\.sasswrap-[0-9a-f]{16}"
_IN_ENTRIES = re.compile(rf"[0-9a-f]{{38}}|{_PARTIAL}")
_IN_REPORTS = re.compile(rf".*-[0-9a-f]{{16}}\.json|{_PARTIAL}", re.DOTALL)
_LOCK = "trim.lock"
_AT_THE_TOP = re.compile(rf"{stats.FILE}|{_LOCK}|{pause.PREFIX}[0-9a-f]{{8}}(-served)?|{_PARTIAL}")
_TRIM_TO = 0.9
_ABANDONED_SECONDS = 3600


class Item(NamedTuple):
    used: float
    size: int
    path: str


def _items_in(folder: str, names: re.Pattern[str]) -> Iterator[Item]:
    with suppress(OSError):
        for found in list(os.scandir(folder)):
            with suppress(OSError):
                if names.fullmatch(found.name) and found.is_file(follow_symlinks=False):
                    status = found.stat(follow_symlinks=False)
                    yield Item(status.st_mtime, status.st_size, found.path)


def _entries(store: Store) -> Iterator[Item]:
    for number in range(256):
        yield from _items_in(os.path.join(store.settings.dir, ENTRIES, f"{number:02x}"), _IN_ENTRIES)


def items(store: Store) -> list[Item]:
    return [*_entries(store), *_items_in(os.path.join(store.settings.dir, REPORTS), _IN_REPORTS)]


def _is_partial(item: Item) -> bool:
    return os.path.basename(item.path).startswith(".")


def trim(store: Store, limit: int) -> list[Item]:
    """Delete what was used longest ago, until at most `limit` bytes are left, and what killed calls left behind."""
    counted = stats.read(store).get(stats.BYTES, 0)
    present = sorted(items(store))
    size, removed = sum(item.size for item in present), []
    for item in present:
        if size > limit or (_is_partial(item) and time.time() - item.used > _ABANDONED_SECONDS):
            files.remove(item.path)
            if not os.path.lexists(item.path):
                size -= item.size
                removed.append(item)
    stats.add(store, {stats.BYTES: size - counted})
    return removed


def trim_unless_busy(store: Store) -> None:
    """Make some room, so that the next call need not. Of the calls in a parallel build, one does it."""
    with suppress(OSError), open(os.path.join(store.settings.dir, _LOCK), "ab") as lock:
        with suppress(OSError):
            os.fchmod(lock.fileno(), store.mode(0o666) or os.fstat(lock.fileno()).st_mode)
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        limit = store.settings.max_size
        while trim(store, int(limit * _TRIM_TO)) and stats.read(store).get(stats.BYTES, 0) > limit:
            pass  # The others added that much in the meantime.


class Verdict(NamedTuple):
    sound: int
    other_format: int
    damaged: list[str]


def verify(store: Store) -> Verdict:
    """Check every entry, and delete the damaged unless the store is read-only."""
    sound, other_format, damaged = 0, 0, []
    for item in (item for item in _entries(store) if not _is_partial(item)):
        try:
            data = files.read(item.path)
        except FileNotFoundError:
            continue
        except OSError:
            data = b""
        if entry.unpack("".join(item.path.split(os.sep)[-2:]), data) is not None:
            sound += 1
        elif re.match(re.escape(entry.FAMILY) + rb"\d+\n", data) and not data.startswith(entry.HEADER):
            other_format += 1
        else:
            damaged.append(item.path)
    if not store.settings.read_only:
        remove(store, damaged)
    return Verdict(sound, other_format, sorted(damaged))


def remove(store: Store, paths: list[str]) -> list[int]:
    """The sizes of those that were there. Raises OSError."""
    sizes = []
    for path in paths:
        with suppress(FileNotFoundError):
            size = os.lstat(path).st_size
            os.unlink(path)
            sizes.append(size)
    if sizes:
        stats.add(store, {stats.BYTES: -sum(sizes)})
    return sizes


def clear(store: Store) -> list[int]:
    """Delete every entry, record and counter. Returns the sizes of the first two. Raises OSError."""
    sizes = remove(store, [item.path for item in items(store)])
    for item in _items_in(store.settings.dir, _AT_THE_TOP):
        files.remove(item.path)
    return sizes
