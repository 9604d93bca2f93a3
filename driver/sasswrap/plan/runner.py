"""Runs a plan's steps, up to `jobs` at a time, from one thread so that a signal stops it anywhere."""

from __future__ import annotations

import os
import selectors
import subprocess
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Protocol

from sasswrap import files, process
from sasswrap.plan.model import Plan, Step
from sasswrap.plan.recipe import Outdated

Transcript = list[tuple[int, bytes]]
"""What went to stdout (1) and stderr (2), in order."""

_BRIEF_SECONDS = 0.008  # A program that ends this soon would be kept waiting by work done in the meantime.


class Memory(Protocol):
    """Stands in for the programs whose results it has."""

    def recall(self, step: Step) -> Transcript | None:
        """Write the step's outputs and return its messages, or make it ready to run and return None."""

    def remember(self, step: Step, said: Transcript, seconds: float) -> None:
        """The step ran, and succeeded."""

    def use_spare_time(self) -> bool:
        """Do a little of the work that can wait. False if there is none."""


def run(
    plan: Plan,
    transcript: Transcript | None = None,
    memory: Memory | None = None,
    complete: Callable[[], object] = lambda: None,
) -> int:
    """The exit status. After a failure no more steps start, and those running finish.

    `complete` may add steps. To save time it is called while the first one runs, if the plan allows that.
    """
    try:
        return _Runner(plan, transcript, memory).run(complete)
    except Exception:
        process.stop_children()
        raise
    finally:
        for path in plan.leftovers:
            files.remove(path)


@dataclass
class _Child:
    step: Step
    process: subprocess.Popen[bytes]
    open_streams: int
    said: Transcript = field(default_factory=list)
    started: float = field(default_factory=time.monotonic)


class _Runner:
    def __init__(self, plan: Plan, transcript: Transcript | None, memory: Memory | None) -> None:
        self._plan, self._transcript, self._memory = plan, transcript, memory
        self._selector = selectors.DefaultSelector()
        self._running = 0
        self._started: set[Step] = set()
        self._done: set[Step] = set()
        self._status = 0
        self._failed: Step | None = None
        self._has_run_a_program = False
        self._unsaid: Transcript = []

    def run(self, complete: Callable[[], object]) -> int:
        self._say(2, self._plan.preface)
        if self._memory and self._plan.can_start_unfinished():
            self._start(self._plan.steps[0])
        complete()
        try:
            self._run_the_rest()
        except Outdated:
            self._unsaid.clear()
            raise
        finally:
            self._speak()
        if not self._failed:
            return 0
        status, last_words = (self._failed.on_failure or self._plan.on_failure)(self._status)
        files.emit(2, last_words)
        return status

    def _run_the_rest(self) -> None:
        waiting = [step for step in self._plan.steps if step not in self._started]
        while self._running or (waiting := self._still_wanted(waiting)):
            # Until a program has run, the plan may yet be dropped, and the next would say it all again.
            if self._has_run_a_program:
                self._speak()
            ready = next((step for step in self._still_wanted(waiting) if self._done.issuperset(step.after)), None)
            if ready and self._running < self._plan.jobs:
                waiting.remove(ready)
                self._start(ready)
            else:
                self._listen()

    def _still_wanted(self, waiting: list[Step]) -> list[Step]:
        return [step for step in waiting if step.regardless] if self._status else waiting

    def _say(self, stream: int, data: bytes) -> None:
        self._unsaid.append((stream, data))
        if data and self._transcript is not None:
            self._transcript.append((stream, data))

    def _speak(self) -> None:
        while self._unsaid:
            files.emit(*self._unsaid.pop(0))

    def _finish(self, step: Step, status: int, said: Transcript | None = None) -> None:
        if status > 0 and step.retry and (command := step.retry()):
            step.work, step.recipe, step.retry = command, None, None
            self._start(step)
            return
        for stream, data in said or ():
            self._say(stream, data)
        self._done.add(step)
        if status and not self._failed:
            self._status, self._failed = status, step

    def _start(self, step: Step) -> None:
        self._started.add(step)
        self._say(2, step.announcement)
        if callable(step.work):
            self._finish(step, 0, [(1, step.work() or b"")])
            return
        if self._memory and (said := self._memory.recall(step)) is not None:
            self._finish(step, 0, said)
            return
        self._has_run_a_program = True
        env = self._plan.env if step.env is None else step.env
        # Descriptors stay open, because make's job server reaches the tools through them.
        if step.interactive or (
            self._plan.jobs == 1 and not (self._memory and step.recipe) and not (step.stdout or step.retry)
        ):
            self._speak()
            self._finish(step, subprocess.Popen(step.work, env=env, close_fds=False).wait())
            return
        out, err = _channel(1), _channel(2)
        try:
            with open(step.stdout, "wb") if step.stdout else nullcontext(out[1]) as stdout:
                started = subprocess.Popen(step.work, env=env, close_fds=False, stdout=stdout, stderr=err[1])
        finally:
            os.close(out[1])
            os.close(err[1])
        child = _Child(step, started, open_streams=2)
        self._selector.register(out[0], selectors.EVENT_READ, (child, 1))
        self._selector.register(err[0], selectors.EVENT_READ, (child, 2))
        self._running += 1

    def _listen(self) -> None:
        """Collect output. A step's is passed on when it ends, so that parallel steps do not interleave."""
        ready = self._selector.select(_BRIEF_SECONDS)
        if not ready and not (self._memory and self._memory.use_spare_time()):
            ready = self._selector.select()
        for key, _ in ready:
            child, stream = key.data
            try:
                data = os.read(key.fd, 1 << 16)
            except OSError:  # How a terminal reports its end.
                data = b""
            if data:
                child.said.append((stream, data))
                continue
            self._selector.unregister(key.fd)
            os.close(key.fd)
            child.open_streams -= 1
            if not child.open_streams:
                status = child.process.wait()
                self._running -= 1
                if self._memory and status == 0:
                    self._memory.remember(child.step, child.said, time.monotonic() - child.started)
                self._finish(child.step, status, child.said)


def _channel(stream: int) -> tuple[int, int]:
    """Ends to read and write. A terminal stands in for a terminal, so that compilers keep their colours."""
    if not os.isatty(stream):
        return os.pipe()
    import fcntl
    import termios
    import tty

    try:
        reader, writer = os.openpty()
    except OSError:
        return os.pipe()
    tty.setraw(writer)
    fcntl.ioctl(writer, termios.TIOCSWINSZ, fcntl.ioctl(stream, termios.TIOCGWINSZ, bytes(8)))
    return reader, writer
