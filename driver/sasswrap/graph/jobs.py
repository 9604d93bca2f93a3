"""How many commands may run at once: what the job server of Make or Ninja grants, or else a fixed number."""

from __future__ import annotations

import os
import re
import signal
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sasswrap import process
from sasswrap.errors import Error


def _open_server() -> int | None:
    """A descriptor of our own, so that it can be non-blocking. Make names its own even where it has closed them."""
    found = re.findall(r"--jobserver-(?:auth|fds)=((?:\\.|\S)+)", os.environ.get("MAKEFLAGS", "").partition(" -- ")[0])
    with suppress(OSError, ValueError, IndexError, OverflowError):
        if found[-1].startswith("fifo:"):
            path = re.sub(r"\\(.)", r"\1", found[-1].removeprefix("fifo:"))
        else:
            reader, writer = map(int, found[-1].split(","))
            if not (os.path.sameopenfile(reader, writer) and os.get_inheritable(reader)):
                return None
            path = f"/proc/self/fd/{reader}"
        if stat.S_ISFIFO(os.stat(path).st_mode):
            return os.open(path, os.O_RDWR | os.O_NONBLOCK)
    return None


def asked_for() -> int | None:
    if not (text := os.environ.get("SASSWRAP_JOBS", "").strip()):
        return None
    if not (text.isascii() and text.isdigit() and len(text) < 9 and int(text)):
        raise Error(f"SASSWRAP_JOBS is '{text}'. Set it to a number from 1 up.")
    return int(text)


class Slots:
    """One command may always run, on the token that started this process."""

    def __init__(self, threads: int) -> None:
        self.server = _open_server()
        self._limit = threads if threads > 1 else asked_for() or 1
        self._tokens = b""

    def has_room(self, running: int) -> bool:
        """Whether one more may start. It takes a token if that needs one."""
        if self.server is None:
            return running < self._limit
        if running > len(self._tokens):
            with _no_signals(), suppress(BlockingIOError):
                self._tokens += os.read(self.server, 1)
        return running <= len(self._tokens)

    def keep_for(self, running: int) -> None:
        """Give back the tokens that this many commands do not need."""
        if self.server is not None and (spare := self._tokens[max(0, running - 1) :]):
            with _no_signals():
                self._tokens = self._tokens.removesuffix(spare)
                os.write(self.server, spare)

    def close(self) -> None:
        self.keep_for(0)
        if self.server is not None:
            os.close(self.server)


@contextmanager
def _no_signals() -> Iterator[None]:
    """A token that is taken and not yet counted would be lost to the whole build."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, process.STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
