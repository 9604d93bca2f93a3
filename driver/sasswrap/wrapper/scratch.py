"""The folder for a call's temporary files.

Its name reaches debug info, so the same sources get the same name and builds repeat. A lock on it, which the
compilers inherit, tells one that is in use from one that a killed call left behind.
"""

from __future__ import annotations

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from sasswrap import files, process

_TRIES = 8
_CLEAR_OF_MAKES_DESCRIPTORS = 100


@contextmanager
def folder(sources: list[str]) -> Iterator[str]:
    # nvcc puts temporary paths in shell commands, in comma-separated lists and in C strings.
    parent = os.path.abspath(tempfile.gettempdir())
    if not parent.isprintable() or set(parent) & set("\"'\\$`,"):
        parent = "/tmp"
    for attempt in range(_TRIES):
        name = files.digest(ascii([attempt, list(map(os.path.basename, sources))]).encode())[:8]
        if (lock := _claim(path := os.path.join(parent, f"sasswrap-{name}"))) is not None:
            break
    else:
        path = tempfile.mkdtemp(prefix="sasswrap-", dir=parent)
    try:
        yield path
    finally:
        try:
            shutil.rmtree(path, ignore_errors=True)
        except process.Interrupted:  # Only the first signal is heeded, so this time it finishes.
            shutil.rmtree(path, ignore_errors=True)
            raise
        if lock is not None:
            os.close(lock)


def _claim(path: str) -> int | None:
    """A descriptor that holds the lock on an empty, private folder at `path`."""
    with suppress(OSError):
        os.mkdir(path, 0o700)
    with suppress(OSError), ExitStack() as stack:
        stack.callback(os.close, opened := os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW))
        try:
            fcntl.flock(opened, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            if not isinstance(error, BlockingIOError):  # A file system without locks.
                os.rmdir(path)
            raise
        status = os.fstat(opened)
        if os.path.samestat(status, os.lstat(path)) and status.st_uid == os.geteuid() and not status.st_mode & 0o077:
            for item in list(os.scandir(path)):
                (shutil.rmtree if item.is_dir(follow_symlinks=False) else os.unlink)(item.path)
            return fcntl.fcntl(opened, fcntl.F_DUPFD, min(_CLEAR_OF_MAKES_DESCRIPTORS, os.sysconf("SC_OPEN_MAX") // 2))
    return None
