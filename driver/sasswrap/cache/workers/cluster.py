"""One call's use of the workers. Whatever they do, the call waits a bounded time and then runs the command here."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from sasswrap import files, process, programs
from sasswrap.cache.remote.pause import Pause
from sasswrap.cache.remote.server import Refused, reason_for
from sasswrap.cache.session import Session
from sasswrap.cache.workers import packing
from sasswrap.cache.workers.audit import TOO_LONG, Returned, audit
from sasswrap.cache.workers.packing import Lessons, Parcel
from sasswrap.counters import Placement, StaysLocal
from sasswrap.graph.actions import Command, Portable
from sasswrap.graph.child import Child
from sasswrap.watch.trace import Trace

if TYPE_CHECKING:
    from sasswrap.cache.remote.channel import Channel

_TICK_SECONDS = 0.25
_LONGEST_CAUSE = 300


class _RemoteChild(Child):
    """Its one stream carries nothing, and ends when the outcome is there. `conclude` is then called with that."""

    is_local = False

    def __init__(
        self, command: Command, conclude: Callable[[Returned | Exception, float], tuple[Trace, Returned] | None]
    ) -> None:
        self._conclude = conclude
        self._outcomes: list[Returned | Exception] = []
        self._lock = threading.Lock()
        super().__init__(command)

    def _launch(self) -> None:
        reader, self._writer = os.pipe()
        self.streams = {reader: 0}

    @property
    def is_settled(self) -> bool:
        return bool(self._outcomes)

    def settle(self, outcome: Returned | Exception) -> None:
        """Any thread may call this. The first outcome counts."""
        with self._lock:
            if not self._outcomes:
                self._outcomes.append(outcome)
                os.close(self._writer)

    def read(self, ready: Collection[int]) -> None:
        for descriptor in self.streams.keys() & ready:
            self._close(descriptor)

    def wait(self) -> None:
        self.seconds = time.monotonic() - self.started
        if accepted := self._conclude(self._outcomes[0], self.seconds):
            self._trace, returned = accepted
            self.messages = [message for message in ((1, returned.stdout), (2, returned.stderr)) if message[1]]
        self.must_run_again = not accepted


class _ObservedChild(Child):
    def __init__(self, command: Command, when_ended: Callable[[Child], None]) -> None:
        self._when_ended = when_ended
        super().__init__(command)

    def wait(self) -> None:
        super().wait()
        self._when_ended(self)


class Cluster:
    """`outputs` are the call's own."""

    def __init__(self, session: Session, outputs: list[str]) -> None:
        self._session, self._outputs, self._settings = session, outputs, session.store.settings
        self._pause = Pause(session.store, "execute")
        self._pause.prolong()
        self._returned: dict[Command, StaysLocal] = {}
        self._children: list[_RemoteChild] = []
        self._channel: Channel | None = None
        self._connecting = threading.Lock()

    def start(self, command: Command) -> Child:
        if command.uncacheable or not (portable := command.portable()):
            return Child(command)
        try:
            if command in self._returned:
                raise self._returned.pop(command)
            if portable.obstacle:
                raise StaysLocal(*portable.obstacle)
            if self._pause.reason:
                raise StaysLocal("server", self._pause.reason)
            parcel = packing.pack(command, portable, self._session.store, self._session.scratch)
        except StaysLocal as why:
            return self._start_here(command, portable, why)
        child = _RemoteChild(command, partial(self._conclude, parcel, portable))
        self._children.append(child)
        process.start_thread(partial(self._ship, child, parcel))
        if len(self._children) == 1:
            process.start_thread(self._keep_watch)
        return child

    def _start_here(self, command: Command, portable: Portable, why: StaysLocal) -> Child:
        self._session.tally.placements.append(Placement(command.name, why.reason, why.cause[:_LONGEST_CAUSE]))
        if why.reason not in ("differs", "failed") or portable.rehearsals:
            return Child(command)
        return _ObservedChild(command, lambda child: self._session.later(partial(self._learn_from, child)))

    def _learn_from(self, child: Child) -> None:
        if child.status == 0 and (trace := child.trace(self._session.scratch, self._outputs)):
            if any(process.is_interpreter for process in trace.processes):
                return
            read = trace.contents.keys() - trace.dated - set(child.command.inputs)
            program = programs.find(child.command.argv[0], child.env.get("PATH", "")) or ""
            Lessons(self._session.store, program).learn(filter(os.path.isabs, read), trace.variables)

    def _connect(self) -> Channel:
        with self._connecting:
            if not self._channel:
                from sasswrap.cache.remote.channel import Channel

                self._channel = Channel(self._settings.remote or "", self._settings)
            return self._channel

    def _ship(self, child: _RemoteChild, parcel: Parcel) -> None:
        try:
            channel = self._connect()
            from sasswrap.cache.workers import shipping

            child.settle(shipping.ship(parcel, channel, self._session.store))
        except ImportError:
            child.settle(Refused("sasswrap's `reapi` extra is not installed"))
        except Exception as error:
            child.settle(error)

    def _keep_watch(self) -> None:
        """A server that hangs looks like one that is busy, until it is asked something easy."""
        settings, asked, silences = self._settings, time.monotonic(), 0
        while silences < 2 and self._pause.reason != TOO_LONG:
            time.sleep(_TICK_SECONDS)
            for child in self._children:
                if time.monotonic() - child.started > settings.remote_execute_timeout:
                    child.settle(Refused(TOO_LONG))
            waiting = [child.started for child in self._children if not child.is_settled]
            if waiting and time.monotonic() - max(asked, waiting[0]) > settings.remote_timeout * (not silences):
                silences += 1
                with suppress(Exception):
                    self._connect().ask_for_capabilities()
                    silences = 0
                asked = time.monotonic()
        if silences > 1:
            self._pause.begin("it stopped answering")
        for child in self._children:
            child.settle(StaysLocal("server", self._pause.reason or ""))
        if self._channel:
            self._channel.close()

    def _conclude(
        self, parcel: Parcel, portable: Portable, outcome: Returned | Exception, seconds: float
    ) -> tuple[Trace, Returned] | None:
        """Write a worker's outputs if they can stand for this machine's, and else note why not."""
        command = parcel.command
        if isinstance(outcome, Returned):
            self._pause.note_served(seconds)
        elif not isinstance(outcome, StaysLocal):
            reason = self._pause.reason or reason_for(outcome)
            # If later steps have come back, this one is long and the cluster is not slow.
            if not (reason == TOO_LONG and self._pause.was_overtaken(seconds)):
                self._pause.begin(reason)
            outcome = StaysLocal("server", reason)
        try:
            if isinstance(outcome, StaysLocal):
                raise outcome
            trace = audit(parcel, outcome, self._session.scratch, self._outputs)
            if portable.speaks_by_locale and (outcome.stdout or outcome.stderr):
                raise StaysLocal("messages", "they depend on the locale")
            for path, data in outcome.outputs.items():
                _write(path, data, trace)
        except StaysLocal as why:
            self._returned[command] = why
        except (OSError, ValueError, LookupError) as error:  # The tool has its own words for a file it cannot write.
            self._returned[command] = StaysLocal("worker_failed", type(error).__name__)
        else:
            self._session.tally.placements.append(Placement(command.name))
            return trace, outcome
        return None


def _write(path: str, data: bytes, trace: Trace) -> None:
    """The trace gets the file's signature, as from a tool, so that nothing is kept if another call writes over it."""
    files.write_output(path, data)
    signature = files.signature_of(path)
    is_ours = os.path.isfile(path) and files.read(path) == data
    trace.changes.note("w", os.path.abspath(path), "f" + signature * is_ours)
