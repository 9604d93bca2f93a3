"""The counters, in one small file that is rewritten under a lock."""

from __future__ import annotations

import fcntl
import os

from sasswrap.cache.store import Store

FILE = "stats"
BYTES = "bytes"
"""A running estimate of the store's size, which a trim corrects."""


def read(store: Store) -> dict[str, int]:
    try:
        with open(os.path.join(store.settings.dir, FILE), "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            return _parse(file.read())
    except OSError:
        return {}


def add(store: Store, amounts: dict[str, int]) -> dict[str, int]:
    """The new totals. Counting never fails a build."""
    if store.settings.read_only:
        return {}
    try:
        store.make_folder(store.settings.dir)
        with open(os.open(os.path.join(store.settings.dir, FILE), os.O_RDWR | os.O_CREAT, 0o666), "r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            totals = _parse(file.read())
            if not totals and (mode := store.mode(0o666)) is not None:
                os.fchmod(file.fileno(), mode)
            for name, amount in amounts.items():
                totals[name] = max(0, totals.get(name, 0) + amount)
            file.seek(0)
            file.write("".join(f"{name} {total}\n" for name, total in totals.items()).encode())
            file.truncate()
    except OSError:
        return {}
    return totals


def _parse(data: bytes) -> dict[str, int]:
    rows = (line.partition(b" ") for line in data.split(b"\n"))
    return {
        name.decode(): int(total)
        for name, _, total in rows
        if name.isascii() and total[:20].isdigit() and not total[20:]
    }
