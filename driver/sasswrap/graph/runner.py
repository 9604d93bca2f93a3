"""Runs a graph's actions side by side, from one thread so that a signal stops it anywhere.

What is written and said is the same as if they had run one by one.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field

from sasswrap import files
from sasswrap.graph.actions import Action, Command
from sasswrap.graph.child import Child, Messages, readable
from sasswrap.graph.jobs import Slots
from sasswrap.graph.model import Graph

_BRIEF_MILLISECONDS = 8  # A program that ends this soon would be kept waiting by work done in the meantime.


class Executor:
    """The runner asks this before it does anything. The cache, and then the patcher, each put theirs in front."""

    def recall(self, command: Command) -> Messages | None:
        """Supply the command's outputs and return its messages, or get ready for it to run and return None."""
        return None

    def remember(self, child: Child) -> None:
        """A command has run, and succeeded."""

    def perform(self, action: Action) -> Messages:
        """Do an action that is no command."""
        return [(1, action.perform() or b"")]

    def use_spare_time(self) -> bool:
        """Do a little of the work that can wait. False if there is none."""
        return False


@dataclass
class _Ended:
    messages: Messages = field(default_factory=list)
    status: int = 0
    command: Command | None = None


class Runner:
    """`outputs` are the call's own. With `streams`, messages are passed on as they come, and else by `speak`.

    `launch` may start a command on another machine, where it takes no slot.
    """

    def __init__(
        self,
        executor: Executor,
        scratch: str,
        outputs: list[str],
        streams: bool = False,
        launch: Callable[[Command], Child] = Child,
    ) -> None:
        self._launch = launch
        self._returned: dict[int, Command] = {}
        self.executor, self._scratch, self._outputs, self._streams = executor, scratch, frozenset(outputs), streams
        self.messages: Messages = []
        self._spoken = self._collected = 0
        self._announced = -1
        self._actions: tuple[Action, ...] = ()
        self._started: set[int] = set()
        self._running: dict[int, Child] = {}
        self._ended: dict[int, _Ended] = {}

    def begin(self, graph: Graph) -> None:
        """Start the graph's first command, if no patching could change it. `run` takes a graph that begins alike."""
        self._actions = graph.actions
        for number, action in enumerate(graph.actions):
            if type(action) is not Action and not (isinstance(action, Command) and not (action.split or action.links)):
                return
            self._start(number)
            if isinstance(action, Command):
                return

    def run(self, graph: Graph) -> int:
        """The exit status. After a failure no later action starts, and those that are running finish."""
        self._actions, slots = graph.actions, Slots(graph.jobs)
        prerequisites = graph.prerequisites(self._outputs)
        try:
            while True:
                ready = self._next(prerequisites)
                needs_slot = ready is not None and isinstance(graph.actions[ready], Command)
                local = sum(child.is_local for child in self._running.values())
                if ready is not None and (not needs_slot or slots.has_room(local)):
                    self._start(ready)
                elif self._running:
                    slots.keep_for(local)
                    self._listen(slots.server if needs_slot else None)
                else:
                    break
        finally:
            slots.close()
            for path in graph.leftovers:
                files.remove(path)
        return self._conclude()

    def _first_failure(self) -> int:
        return min((number for number, ended in self._ended.items() if ended.status), default=len(self._actions))

    def _next(self, prerequisites: list[set[int]]) -> int | None:
        failure = self._first_failure()
        for number, action in enumerate(self._actions):
            if number in self._started:
                continue
            if number < failure and self._ended.keys() >= prerequisites[number]:
                return number
            if number > failure and action.after_failure and not self._running:
                return number
        return None

    def _start(self, number: int) -> None:
        self._started.add(number)
        action = self._actions[number]
        if number in self._returned:
            self._running[number] = self._launch(self._returned.pop(number))
            return
        if not _is_wanted(action):
            self._end(number, _Ended())
            return
        if self._streams and number == self._collected and action.announcement:
            self._say([(2, os.fsencode(action.announcement))])
            self._announced = number
        for path in action.outputs:
            if path.startswith(self._scratch):
                os.makedirs(os.path.dirname(path), exist_ok=True)
        if isinstance(action, Command):
            self._start_command(number, action.substituted())
        else:
            self._end(number, _Ended(self.executor.perform(action)))

    def _start_command(self, number: int, command: Command) -> None:
        if (messages := self.executor.recall(command)) is not None:
            self._end(number, _Ended(messages))
            return
        if command.interactive:
            self.speak()
        self._running[number] = self._launch(command)

    def _listen(self, server: int | None) -> None:
        descriptors = [descriptor for child in self._running.values() for descriptor in child.streams]
        descriptors += [] if server is None else [server]
        if all(child.streams for child in self._running.values()):
            ready = readable(descriptors, _BRIEF_MILLISECONDS)
            while not ready and self.executor.use_spare_time():
                ready = readable(descriptors, 0)
            ready = ready or readable(descriptors)
            for child in self._running.values():
                child.read(ready)
        for number in [number for number, child in self._running.items() if not child.streams]:
            self._finish(number, self._running.pop(number))

    def _finish(self, number: int, child: Child) -> None:
        child.wait()
        if child.must_run_again:  # It waits for a slot like any other.
            self._returned[number] = child.command
            self._started.remove(number)
            return
        if child.status > 0 and (retry := child.command.retry) and _is_wanted(retry):
            self._start_command(number, retry)
            return
        if child.status == 0:
            child.refuse_cut_files(self._scratch)
            self.executor.remember(child)
        self._end(number, _Ended(child.messages, child.status, child.command))

    def _end(self, number: int, ended: _Ended) -> None:
        self._ended[number] = ended
        while self._collected in self._ended and self._collected <= self._first_failure():
            self._collect(self._collected)
            self._collected += 1

    def _collect(self, number: int) -> None:
        action = self._actions[number]
        is_due = number != self._announced and _is_wanted(action)
        self._say([(2, os.fsencode(action.announcement * is_due)), *self._ended[number].messages])

    def _conclude(self) -> int:
        if (number := self._first_failure()) == len(self._actions):
            return 0
        for later in range(number + 1, len(self._actions)):
            if self._actions[later].after_failure:
                self._collect(later)
        failed = self._ended[number]
        assert failed.command
        for path in failed.command.removes_on_failure:
            files.remove(path)
        status, last_words = failed.command.failure(failed.status)
        self._say([(2, os.fsencode(last_words))])
        return status

    def _say(self, messages: Messages) -> None:
        self.messages += [message for message in messages if message[1]]
        if self._streams:
            self.speak()

    def speak(self) -> None:
        while self._spoken < len(self.messages):
            stream, data = self.messages[self._spoken]
            self._spoken += 1
            files.emit(1, data) if stream == 1 else files.tell(data)


def _is_wanted(action: Action) -> bool:
    return os.path.exists(action.only_if or "/") and not os.path.exists(action.unless or "")
