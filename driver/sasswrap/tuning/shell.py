"""Runs the user's commands, and times them."""

from __future__ import annotations

import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass

from sasswrap import process
from sasswrap.engine.findings import printable

_SHOWN_LINES = 6
_SHOWN_CHARACTERS = 1000


@dataclass(frozen=True)
class Run:
    status: int | None
    """None if it ran out of time."""
    seconds: float
    stdout: str
    stderr: str

    @property
    def failure(self) -> str:
        """How it failed, to follow "it", or nothing."""
        if self.status is None:
            return f"did not finish in {self.seconds:.3g} s"
        if self.status == 0:
            return ""
        how = f"exited with {self.status}" if self.status > 0 else f"died of signal {-self.status}"
        lines = (self.stderr.strip() or self.stdout.strip()).splitlines()[-_SHOWN_LINES:]
        said = " | ".join(line.strip() for line in lines)[-_SHOWN_CHARACTERS:]
        return how + (f" ({printable(said)})" if said else "")


class _Late(Exception):
    pass


def _give_up(*_: object) -> None:
    raise _Late


def run(command: str, env: Mapping[str, str], timeout: float | None = None) -> Run:
    # Files, as a daemon that the command starts would hold a pipe open. An alarm, as `wait` with a timeout polls.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        signal.signal(signal.SIGALRM, _give_up)
        start = time.perf_counter()
        child = subprocess.Popen(command, shell=True, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=err)
        try:
            signal.setitimer(signal.ITIMER_REAL, timeout or 0)
            status = child.wait()
            seconds = time.perf_counter() - start
            signal.setitimer(signal.ITIMER_REAL, 0)
        except _Late:
            status, seconds = None, timeout or 0
            process.stop_children()
            child.wait()
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
        out.seek(0)
        err.seek(0)
        return Run(status, seconds, *(file.read().decode(errors="backslashreplace") for file in (out, err)))


def patience(seconds: float) -> float:
    """How long to wait for a command that should take `seconds`. A wrong edit can hang a kernel."""
    return 60 + 10 * seconds
