"""Runs a plugin's code in a child process, so that a crash or a hang is an error with a name."""

from __future__ import annotations

import os
import pickle
import select
import signal
import sys
import tempfile
import warnings
from collections.abc import Callable
from typing import IO, NoReturn, TypeVar, cast

from sasswrap import process
from sasswrap.engine import modules
from sasswrap.errors import Error

T = TypeVar("T")
Progress = Callable[[str], None]
"""Tells what the child is about to work on, and gives it the full time again."""

_PR_SET_PDEATHSIG = 1
_LAST_WORDS = 300


class Died(Exception):
    """The child gave no result. `subject` is what it last said that it was working on."""

    def __init__(self, how: str, subject: str) -> None:
        super().__init__(how)
        self.subject = subject


def call(work: Callable[[Progress], T], seconds: float) -> T:
    """The child is a fork, so it starts at once with all that is loaded, and what it changes is gone with it."""
    reader, writer = os.pipe()
    with open(reader, "rb", buffering=0) as pipe, tempfile.TemporaryFile() as output:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # About threads, which the child does not need.
            pid = os.fork()
        if pid == 0:
            _serve(work, writer, output.fileno())
        os.close(writer)
        subject = ""
        try:
            while message := _receive(pipe, seconds):
                kind, value = message
                if kind == "progress":
                    subject = cast(str, value)
                    continue
                os.waitpid(pid, 0)
                if kind == "error":
                    raise cast(Error, value)
                result, imported = cast(tuple[T, dict[str, str]], value)
                modules.in_children.update(imported)
                return result
        except TimeoutError:
            process.stop_children()
            how = f"it hangs: there was no result after {seconds:g} seconds. If it is only slow, raise plugin_timeout"
            raise Died(how, subject) from None
        os.kill(pid, signal.SIGKILL)  # In case it only closed the pipe.
        raise Died(_epitaph(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), output), subject)


def _receive(pipe: IO[bytes], seconds: float) -> tuple[str, object] | None:
    def read(size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            if not select.select([pipe], [], [], seconds)[0]:
                raise TimeoutError
            if not (piece := pipe.read(min(size - len(data), 1 << 20))):
                break
            data += piece
        return bytes(data)

    try:
        return cast(tuple[str, object], pickle.loads(read(int.from_bytes(read(8), "little"))))
    except (EOFError, pickle.UnpicklingError):
        return None


def _epitaph(status: int, output: IO[bytes]) -> str:
    how = (
        f"it crashed with {signal.strsignal(-status)} (signal {-status})"
        if status < 0
        else f"it exited with status {status}"
    )
    output.seek(max(0, output.seek(0, os.SEEK_END) - _LAST_WORDS))
    said = " ".join(output.read().decode(errors="replace").split())
    return f"{how}, after printing: {said}" if said else how


def _serve(work: Callable[[Progress], object], writer: int, output: int) -> NoReturn:
    try:
        import ctypes
        import resource

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core file would land in the user's build folder.
        process.release_signals()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(output, 1)
        os.dup2(output, 2)
        pipe, known = open(writer, "wb"), set(sys.modules)  # noqa: SIM115

        def send(kind: str, value: object) -> None:
            data = pickle.dumps((kind, value))
            pipe.write(len(data).to_bytes(8, "little") + data)
            pipe.flush()

        try:
            result = work(lambda subject: send("progress", subject))
        except Error as error:
            send("error", error)
        else:
            paths = {name: getattr(sys.modules[name], "__file__", None) for name in set(sys.modules) - known}
            send("result", (result, {name: path for name, path in paths.items() if path}))
    except BaseException as error:
        os.write(2, f"{type(error).__name__}: {error}".encode(errors="replace"))
    finally:
        os._exit(1)
