"""Calls a function on many tasks at once, each in a forked child.

A pool of the standard library has threads, and waits for ever on a worker that a signal kills while it answers.
"""

from __future__ import annotations

import os
import pickle
import selectors
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from sasswrap import files, process
from sasswrap.errors import Error

T = TypeVar("T")
R = TypeVar("R")


@dataclass
class _Child(Generic[T]):
    task: T
    pid: int
    pipe: int
    answer: list[bytes] = field(default_factory=list)
    status: int | None = None


def in_order(work: Callable[[T], R], tasks: Iterable[T], cores: int) -> Iterator[tuple[T, R]]:
    """Each task with its result. Tasks are taken as cores come free, and at most a few rounds ahead."""
    rest, children = iter(tasks), deque[_Child[T]]()
    with selectors.DefaultSelector() as running:
        try:
            while True:
                while len(running.get_map()) < cores and len(children) < 4 * cores and (task := next(rest, None)):
                    children.append(_start(work, task))
                    running.register(children[-1].pipe, selectors.EVENT_READ, children[-1])
                if not children:
                    return
                if children[0].status is None:
                    for key, _ in running.select():
                        _listen(key.data, running)
                elif (child := children.popleft()).status:
                    raise Error("a process that was reading the inputs has died. It may have run out of memory.")
                else:
                    yield child.task, pickle.loads(b"".join(child.answer))
        finally:
            for child in (child for child in children if child.status is None):
                os.close(child.pipe)
                with suppress(OSError):  # A signal's handler has ended the children already.
                    if not os.waitpid(child.pid, os.WNOHANG)[0]:
                        os.kill(child.pid, signal.SIGKILL)
                        os.waitpid(child.pid, 0)


def _start(work: Callable[[T], object], task: T) -> _Child[T]:
    ours, theirs = os.pipe()
    if pid := os.fork():
        os.close(theirs)
        return _Child(task, pid, ours)
    status = 1
    try:
        process.release_signals()
        os.close(ours)
        files.emit(theirs, pickle.dumps(work(task)))
        status = 0
    except Exception:
        import traceback

        traceback.print_exc()
    finally:
        os._exit(status)


def _listen(child: _Child[T], running: selectors.BaseSelector) -> None:
    child.answer.append(os.read(child.pipe, 1 << 20))
    if not child.answer[-1]:
        running.unregister(child.pipe)
        child.status = os.waitpid(child.pid, 0)[1]
        os.close(child.pipe)
