"""One command as a running process, under the watcher."""

from __future__ import annotations

import errno
import math
import os
import select
import shlex
import signal
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from typing import Any

from sasswrap import environment, files, programs
from sasswrap.errors import Error
from sasswrap.graph.actions import Command
from sasswrap.graph.model import Answer, Question
from sasswrap.watch.report import Report
from sasswrap.watch.trace import Trace

Messages = list[tuple[int, bytes]]
"""What went to stdout (1) and stderr (2), in order."""
_IGNORED = (signal.SIGPIPE, signal.SIGXFSZ)
_LAST_WORDS_SECONDS = 1.0


def environment_of(command: Command) -> dict[str, str]:
    return environment.with_variables(command.env)


class Child:
    """Descriptors stay open, because Make's job server reaches the tools through them."""

    is_local = True
    must_run_again = False
    """It ran on another machine, and nothing has come of that."""

    def __init__(self, command: Command) -> None:
        self.command, self.env = command, environment_of(command)
        self.streams: dict[int, int] = {}
        """From each descriptor that is still open to the stream that it stands for."""
        self.messages: Messages = []
        self.status = 0
        self.seconds = 0.0
        self.before = {path: files.signature_of(path) for path in command.outputs}
        self.report: Report | None = None
        self._trace: Trace | None = None
        self.started = time.monotonic()
        self._launch()

    def _launch(self) -> None:
        command = self.command
        with suppress(OSError):
            self.report = Report() if command.watched else None
        ends = {} if command.interactive else {stream: _channel(stream, command) for stream in (1, 2)}
        self._deadline = math.inf
        try:
            moves: list[tuple[Any, ...]] = [(os.POSIX_SPAWN_DUP2, end[1], stream) for stream, end in ends.items()]
            no_input = [(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)] * isinstance(command, Question)
            self._pid = self._spawn(moves + no_input)
        finally:
            for _, writer in ends.values():
                os.close(writer)
        self.streams = {reader: stream for stream, (reader, _) in ends.items()}

    def _spawn(self, redirections: list[tuple[Any, ...]]) -> int:
        def start(program: str, *argv: str) -> int:
            if self.report:
                self.report.expect(program)
            env = self.report.environment(self.env) if self.report else self.env
            # Python ignores these signals, and its children would too.
            return os.posix_spawn(program, argv, env, file_actions=redirections, setsigdef=_IGNORED)

        name, *args = self.command.argv
        program = programs.find(name, self.env.get("PATH", "")) or name
        try:
            return start(program, name, *args)
        except OSError as error:
            if error.errno not in (errno.ENOEXEC, errno.ENOENT, errno.EACCES) or self.command.interactive:
                raise
        # The shell runs a script with no first line, and has the words that nvcc would give for a missing program.
        return start("/bin/sh", "sh", "-c", f'{shlex.quote(name)} "$@"', "sh", *args)

    def read(self, ready: Collection[int]) -> None:
        """Take what these descriptors have. A program that it left running can hold its streams open for ever."""
        is_overdue = time.monotonic() > self._deadline
        for descriptor in list(self.streams):
            if descriptor in ready:
                self._read_from(descriptor)
            elif is_overdue:
                self._close(descriptor)
                if self.report:
                    self.report.note_escape("a program that was left running")
        if self._deadline == math.inf and os.waitid(os.P_PID, self._pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            self._deadline = time.monotonic() + _LAST_WORDS_SECONDS

    def _read_from(self, descriptor: int) -> None:
        try:
            data = os.read(descriptor, 1 << 16)
        except OSError:  # This is how a terminal reports its end.
            data = b""
        if data:
            self.messages.append((self.streams[descriptor], data))
        else:
            self._close(descriptor)

    def _close(self, descriptor: int) -> None:
        del self.streams[descriptor]
        os.close(descriptor)

    def wait(self) -> None:
        self.status = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        self.seconds = time.monotonic() - self.started
        self.messages = [(n, b"".join(data for _, data in run)) for n, run in groupby(self.messages, itemgetter(0))]
        if self.command.stdout:
            files.write(self.command.stdout, self.said(1))
            self.messages = [message for message in self.messages if message[0] != 1]

    def finish(self) -> None:
        """Read all that it says, and wait for it."""
        while self.streams:
            self.read(readable(self.streams))
        self.wait()

    def said(self, stream: int) -> bytes:
        return b"".join(data for number, data in self.messages if number == stream)

    def trace(self, scratch: str, outputs: Collection[str] = ()) -> Trace | None:
        """What was seen, or None if it was not watched."""
        if report := self.report:
            self.report, self._trace = None, Trace(report.events(), scratch, self.env, outputs)
            report.close()
        return self._trace

    def wrote(self, path: str) -> bool:
        """Whether one of its outputs is a file that it has written."""
        return os.path.isfile(path) and files.signature_of(path) != self.before[path]

    def refuse_cut_files(self, scratch: str) -> None:
        """Tools ignore a failed write. What one leaves in a temporary file must not go on into an output."""
        if self.report and self.report.has_cut_file:
            inside = os.path.realpath(scratch)
            cut = [path for head, path, _ in self.report.events() if head[0] == "C" and path.startswith(inside)]
        else:
            cut = [] if self.report or os.statvfs(scratch).f_bavail else list(self.command.outputs)
        if cut:
            raise Error(
                f"{self.command.name} could not write all of {os.path.basename(cut[0])} in {os.path.dirname(scratch)}. "
                "Make room there, or set TMPDIR to another folder."
            )


def readable(descriptors: Iterable[int], milliseconds: int = 250) -> list[int]:
    poll = select.poll()
    for descriptor in descriptors:
        poll.register(descriptor, select.POLLIN)
    return [descriptor for descriptor, _ in poll.poll(milliseconds)]


def ask_afresh(question: Question, scratch: str = "\0") -> tuple[Answer, Trace | None]:
    (child := Child(question)).finish()
    trace = child.trace(scratch)
    return question.tidy(Answer(child.status, *map(os.fsdecode, (child.said(1), child.said(2)))), trace), trace


def _channel(stream: int, command: Command) -> tuple[int, int]:
    """Ends to read and write. A terminal stands in for a terminal, so that compilers keep their colours."""
    if isinstance(command, Question) or (stream == 1 and command.stdout) or not os.isatty(stream):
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
