"""One call's use of a remote store. Whatever the server does, the call waits a bounded time and then goes on."""

from __future__ import annotations

import importlib
import logging
import time
import warnings
from collections.abc import Callable
from functools import cached_property
from queue import Empty, SimpleQueue
from typing import Any

from sasswrap import files, process
from sasswrap.cache import entry
from sasswrap.cache.remote.pause import Pause
from sasswrap.cache.remote.server import MAX_BYTES, Refused, Server, reason_for
from sasswrap.cache.store import Store
from sasswrap.config.settings import REMOTES, CacheSettings

_TOO_SLOW = "it was too slow"
_NO_ANSWER = Refused(_TOO_SLOW)
_PROBE = files.digest(b"sasswrap probe")
_KEPT_IN_HAND = 2 / 3
_SHARE_OF_COMPILE_TIME = 0.25
_LONGEST_STEP_SECONDS = 20  # The server tells how long a step took, so that cannot be taken on trust.


class _KeyRefused(Exception):
    """The server has failed for one key, and works for another."""


class Connection:
    """A server as a store of entries. It blocks."""

    def __init__(self, connect: Callable[[], Server]) -> None:
        self._connect = connect
        self.faults = 0
        """The entries that were damaged or refused."""

    @cached_property
    def _server(self) -> Server:
        return self._connect()

    def get(self, key: str) -> list[bytes] | None:
        try:
            data = self._server.get(key)
        except Exception:
            self._server.get(_PROBE)  # If this fails too, the fault is the server's and not the key's.
            data = b""
        parts = None if data is None else entry.unpack(key, data)
        self.faults += data is not None and parts is None
        return parts

    def put(self, key: str, parts: list[bytes]) -> None:
        """Raises `_KeyRefused`, so that no index is sent for a blob that is not there."""
        if len(data := entry.pack(key, parts)) > MAX_BYTES:
            raise _KeyRefused
        try:
            self._server.put(key, data)
        except Exception:
            self._server.put(_PROBE, entry.pack(_PROBE, []))
            raise _KeyRefused from None

    def delete(self, keys: list[str]) -> None:
        for key in keys:
            try:
                self._server.delete(key)
            except Exception:  # Some servers, such as bazel-remote, never delete. An empty entry is a miss too.
                self._server.put(key, entry.pack(key, []))


class _Worker:
    """Runs jobs in order on a thread of its own. After a failure of the server it runs no more."""

    def __init__(self, connect: Callable[[], Server]) -> None:
        self.connection = Connection(connect)
        self.jobs: SimpleQueue[Callable[[Connection], Any]] = SimpleQueue()
        self.results: SimpleQueue[Any] = SimpleQueue()
        self._thread = process.start_thread(self._work)

    def seconds_held_up(self) -> float:
        """How long the thread has waited for a processor, as it does on a machine that a build keeps busy."""
        try:
            return int(files.read(f"/proc/self/task/{self._thread}/schedstat").split()[1]) / 1e9
        except (OSError, ValueError, IndexError):
            return 0

    def _work(self) -> None:
        while True:
            try:
                self.results.put(self.jobs.get()(self.connection))
            except _KeyRefused:
                self.connection.faults += 1
                self.results.put(False)
            except Exception as error:
                self.results.put(error)
                return


class Remote:
    def __init__(self, store: Store) -> None:
        self._settings = settings = store.settings
        self._reading, self._writing = Pause(store, "read"), Pause(store, "write")
        self._workers: dict[Pause, _Worker] = {}
        self._allowance = settings.remote_timeout
        self._unsent = 0
        self.writes = self.errors = 0
        self.warning: str | None = None
        """For a fault that only the user can mend."""

    @property
    def trouble(self) -> str | None:
        """Why the server is being left alone."""
        if self._reading.reason:
            return f"is not used for now: {self._reading.reason}"
        return self._writing.reason and f"is not written to for now: {self._writing.reason}"

    def allow_for(self, seconds: float) -> None:
        """A step that takes this long is worth some more waiting."""
        self._allowance += _SHARE_OF_COMPILE_TIME * min(seconds, _LONGEST_STEP_SECONDS)

    def get(self, key: str) -> list[bytes] | None:
        started = self._submit(self._reading, lambda connection: connection.get(key))
        return self._wait(self._reading) if started else None

    def send(self, job: Callable[[Connection], None]) -> None:
        """Have a write done while the compile goes on."""
        if not (self._settings.read_only or self._settings.remote_read_only):
            self._unsent += self._submit(self._writing, job)

    def finish(self, was_useful: bool) -> None:
        """Wait for the writes. A server that gave nothing and took long over that would do the same to each file."""
        if not (was_useful or self._reading.reason) and self._allowance < _KEPT_IN_HAND * self._settings.remote_timeout:
            self._fail(self._reading, _TOO_SLOW)
        while self._unsent and not (self._reading.reason or self._writing.reason):
            self.writes += self._wait(self._writing) is not False and not self._writing.reason
            self._unsent -= 1
        self.errors += sum(worker.connection.faults for worker in self._workers.values())
        self.prolong_pauses()

    def prolong_pauses(self) -> None:
        self._reading.prolong()
        self._writing.prolong()

    def _submit(self, use: Pause, job: Callable[[Connection], Any]) -> bool:
        if use.reason or self._reading.reason:
            return False
        if use not in self._workers:
            settings, url = self._settings, self._settings.remote or ""
            kind = REMOTES[url.partition("://")[0]]
            if unreadable := settings.unreadable_files():
                self.warning = f"needs the file that `{unreadable[0]}` names, which cannot be read"
                self._fail(self._reading, f"the file of `{unreadable[0]}` cannot be read")
                return False
            # A library's advice and its log must not show among the compiler's messages.
            warnings.simplefilter("ignore")
            logging.getLogger().addHandler(logging.NullHandler())
            try:
                server: type[Server] = importlib.import_module(f"sasswrap.cache.remote.{kind}").Server
            except ImportError:
                self.warning = f"needs sasswrap's `{kind}` extra. Install that, or remove `remote`"
                self._fail(self._reading, f"sasswrap's `{kind}` extra is not installed")
                return False
            self._workers[use] = _Worker(lambda: server(url, settings))
        self._workers[use].jobs.put(job)
        return True

    def _wait(self, use: Pause) -> Any:
        """The time that this machine had no processor to spare is not held against the server."""
        worker = self._workers[use]
        while True:
            start, held_up = time.monotonic(), worker.seconds_held_up()
            try:
                result = worker.results.get(timeout=max(0, self._allowance))
            except Empty:
                result = _NO_ANSWER
            self._allowance -= max(0, time.monotonic() - start - max(0, worker.seconds_held_up() - held_up))
            if result is not _NO_ANSWER or self._allowance <= 0:
                return self._fail(use, reason_for(result)) if isinstance(result, Exception) else result

    def _fail(self, use: Pause, reason: str) -> None:
        self.errors += 1
        use.begin(reason)


def try_out(settings: CacheSettings) -> str | None:
    """Why a build would leave the server alone. This neither heeds nor begins a build's pause."""
    import copy
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        own = copy.copy(settings)
        own.dir, own.read_only, own.remote_read_only = folder, False, settings.read_only or settings.remote_read_only
        remote = Remote(Store(own))
        remote.get(_PROBE)
        remote.send(lambda connection: connection.put(_PROBE, []))
        remote.finish(was_useful=True)
        return remote.trouble and remote.trouble.replace(" for now", "", 1)
