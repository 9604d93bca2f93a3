"""The process in which users' code runs: under the watcher, under a time limit, and with its prints kept away.

A crash or a hang there is an error with a name. `plugin_server` is the other end.
"""

from __future__ import annotations

import os
import select
import signal
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from sasswrap import files, process
from sasswrap.watch.report import Report
from sasswrap.watch.trace import Trace

if TYPE_CHECKING:
    import subprocess

_LAST_WORDS = 300
_START_SECONDS = 120
_BOOTSTRAP = "import sys; sys.path[:] = sys.argv[3:]; from sasswrap.engine import plugin_server; plugin_server.serve()"


class Died(Exception):
    """The process gave no result. `subject` is what it last said that it was working on."""

    def __init__(self, how: str, subject: str) -> None:
        super().__init__(how)
        self.subject = subject


def build_path() -> list[str]:
    """sasswrap itself ignores PYTHONPATH, which is the build's. Plugins see it."""
    return [os.path.abspath(folder) for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep) if folder]


def installed_folders() -> tuple[str, ...]:
    named = set(build_path())
    return tuple(f"{folder}/" for folder in sys.path if folder.endswith("-packages") and folder not in named)


class PluginHost:
    """It starts when it is first needed, and ends with this process."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._child: subprocess.Popen[bytes] | None = None
        self._report: Report | None = None
        self._is_ready = False
        self._ready_at = 0

    @property
    def has_started(self) -> bool:
        return self._child is not None

    def start(self) -> None:
        import subprocess

        if self._child:
            return
        with suppress(OSError):
            self._report = Report()
        (theirs, self._requests), (self._replies, also_theirs) = os.pipe(), os.pipe()
        self._printed = files.in_memory("sasswrap-plugin")
        self._child = subprocess.Popen(
            [sys.executable, "-E", "-c", _BOOTSTRAP, str(theirs), str(also_theirs), *filter(None, sys.path)],
            env=self._report.environment(os.environ) if self._report else None,
            stdin=subprocess.DEVNULL,
            stdout=self._printed,
            stderr=self._printed,
            pass_fds=(theirs, also_theirs),
        )
        os.close(theirs)
        os.close(also_theirs)

    def call(self, name: str, *args: object, is_timed: bool = True) -> Any:
        """Call a method of the server. Raises what that raised, or `Died`."""
        import pickle

        self.start()
        if not self._is_ready:
            self._result(_START_SECONDS)
            self._is_ready, self._ready_at = True, self._report.size if self._report else 0
        os.ftruncate(self._printed, 0)
        os.lseek(self._printed, 0, os.SEEK_SET)
        with suppress(BrokenPipeError), open(self._requests, "wb", closefd=False) as pipe:
            pickle.dump((name, args), pipe)
        return self._result(self._seconds if is_timed else None)

    def _result(self, seconds: float | None) -> Any:
        import pickle

        assert self._child
        subject = ""
        try:
            while True:
                kind, value = pickle.loads(self._read(int.from_bytes(self._read(8, seconds), "little"), seconds))
                if kind != "progress":
                    break
                subject = value
        except TimeoutError:
            process.kill_tree(self._child.pid)
            how = f"it hangs: there was no result after {seconds:g} seconds. If it is only slow, raise plugin_timeout"
            raise Died(how, subject) from None
        except (EOFError, pickle.UnpicklingError):
            with suppress(Exception):
                self._child.wait(1)
            process.kill_tree(self._child.pid)  # It may only have closed the pipe.
            kind, value = "died", self._child.wait()
        if kind == "died":
            raise Died(self._epitaph(value), subject)
        if kind == "raised":
            raise value
        return value

    def _read(self, size: int, seconds: float | None) -> bytes:
        data, poll = bytearray(), select.poll()
        poll.register(self._replies, select.POLLIN)
        while len(data) < size:
            if not poll.poll(seconds and seconds * 1000):
                raise TimeoutError
            if not (piece := os.read(self._replies, min(size - len(data), 1 << 20))):
                raise EOFError
            data += piece
        return bytes(data)

    def _epitaph(self, status: int) -> str:
        crashed = status < 0 and f"it crashed with {signal.strsignal(-status)} (signal {-status})"
        how = crashed or f"it exited with status {status}"
        end = os.pread(self._printed, _LAST_WORDS, max(0, os.fstat(self._printed).st_size - _LAST_WORDS))
        said = " ".join(end.decode(errors="replace").split())
        return f"{how}, after printing: {said}" if said else how

    def trace(self, left_out: tuple[str, ...]) -> Trace | None:
        """What it has been seen to do since it was ready, but for its own use of the paths under `left_out`."""
        if not self._is_ready:
            return None
        if not self._report:
            return Trace([("E0", "", "no watcher")], "\0", os.environ)
        start = next((event for event in self._report.events() if event[0][0] == "P"), ("E0", "", "no start"))
        own = start[0][1:]
        events = self._report.events(self._ready_at)
        kept = [event for event in events if event[0][1:] != own or not event[1].startswith(left_out)]
        trace = Trace([start, *kept], "\0", os.environ)
        # A pass has no outputs but its result, so what it keeps for itself, such as a log, is no input either.
        for path in list(filter(trace.changes.were_made_to, {*trace.contents, *trace.types, *trace.absent})):
            trace.forget(path)
        return trace

    def close(self) -> None:
        if self._child:
            process.kill_tree(self._child.pid)
            self._child.wait()
            for descriptor in (self._requests, self._replies, self._printed):
                os.close(descriptor)
            self._child = None
        if self._report:
            self._report.close()
            self._report = None

    def __del__(self) -> None:
        with suppress(Exception):
            self.close()
