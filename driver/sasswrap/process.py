"""Signals and child processes: whatever stops sasswrap stops everything that it started."""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NoReturn

STOP_SIGNALS = tuple(
    signal.Signals[f"SIG{name}"] for name in ("HUP", "INT", "QUIT", "TERM", "USR1", "USR2", "ALRM", "XCPU")
)
_GRACE_SECONDS = 1.0
_PR_SET_CHILD_SUBREAPER = 36


class Interrupted(BaseException):
    """A signal arrived, and the children are already gone. Unwinding removes the temporary files."""

    def __init__(self, number: int) -> None:
        self.number = number


def catch_signals() -> None:
    """Turn the stop signals into `Interrupted`, except those that the caller ignores, as nohup does."""
    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # If the caller ignores it, no child leaves an exit status.
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])  # The launcher holds it back while Python starts.


def open_standard_streams() -> None:
    """If the caller closed one, the next file to be opened would take its number."""
    while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(spare, True)
    os.close(spare)


def release_signals() -> None:
    """Undo `catch_signals`."""
    for number in STOP_SIGNALS:
        if signal.getsignal(number) is _interrupt:
            signal.signal(number, signal.SIG_DFL)


def _interrupt(number: int, _frame: object) -> None:
    for other in STOP_SIGNALS:
        signal.signal(other, signal.SIG_IGN)
    stop_children()
    raise Interrupted(number)


def start_thread(work: Callable[[], object]) -> int | None:
    """The process does not wait for it. It takes no signal, so each one wakes the main thread or waits for it.

    Returns the kernel's id for it.
    """
    import threading

    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        (thread := threading.Thread(target=work, daemon=True)).start()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
    return thread.native_id


def die_by(number: int) -> NoReturn:
    """End by a signal, so that make and the shell see an interruption and not a failure."""
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
    os._exit(128 + number)


def become(command: list[str], env: dict[str, str]) -> NoReturn:
    """Replace this process with `command`."""
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and exec would keep that.
        signal.signal(number, signal.SIG_DFL)
    os.execvpe(command[0], command, env)


def stop_children() -> None:
    """End every descendant, and wait until all are gone.

    They stay in the caller's process group, where job control and a kill of the group reach them. So they
    are found by descent, and orphans are adopted to keep them in sight.
    """
    import ctypes

    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    start = time.monotonic()
    while (alive := _descendants(os.getpid())) and (waited := time.monotonic() - start) < 5 * _GRACE_SECONDS:
        for pid in alive:
            with suppress(OSError):
                os.kill(pid, signal.SIGTERM if waited < _GRACE_SECONDS else signal.SIGKILL)
        time.sleep(0.01)
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        pass


def kill_tree(pid: int) -> None:
    """End one child and its descendants at once. The caller waits for the child."""
    for victim in (pid, *_descendants(pid)):
        with suppress(OSError):
            os.kill(victim, signal.SIGKILL)


def _status(pid: int) -> tuple[str, str, int] | None:
    """The name, state and parent of a process, from a line like `42 (cc1plus) R 41 ...`."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            head, _, tail = os.fsdecode(file.read()).rpartition(") ")
        state, parent = tail.split()[:2]
    except (OSError, ValueError):
        return None
    return head.partition("(")[2], state, int(parent)


def _descendants(root: int) -> list[int]:
    children: dict[int, list[int]] = {}
    for name in os.listdir("/proc"):
        if name.isdigit() and (status := _status(int(name))) and status[1] != "Z":
            children.setdefault(status[2], []).append(int(name))
    found = [root]
    for pid in found:
        found += children.get(pid, [])
    return found[1:]


def callers(depth: int = 3) -> Iterator[str]:
    """The names of the nearest ancestors, parent first."""
    pid = os.getppid()
    for _ in range(depth):
        if not (status := _status(pid)):
            return
        name, _, pid = status
        yield name
