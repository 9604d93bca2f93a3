"""The installed commands. Imports are put off, because a cache hit can afford almost none."""

from __future__ import annotations

import gc
import sys

from sasswrap import environment, files, process
from sasswrap.errors import Error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def nvcc() -> int:
    return _guarded(lambda: _wrap("nvcc", sys.argv[1:]))


def ptxas() -> int:
    return _guarded(lambda: _wrap("ptxas", sys.argv[1:]))


def hipcc() -> int:
    return _guarded(lambda: _wrap("hipcc", sys.argv[1:]))


def clang() -> int:
    return _guarded(lambda: _wrap("clang", sys.argv[1:]))


def glslc() -> int:
    return _guarded(lambda: _wrap("glslc", sys.argv[1:]))


def glslang() -> int:
    return _guarded(lambda: _wrap("glslang", sys.argv[1:]))


def slangc() -> int:
    return _guarded(lambda: _wrap("slangc", sys.argv[1:]))


def dxc() -> int:
    return _guarded(lambda: _wrap("dxc", sys.argv[1:]))


def main() -> int:
    """`sasswrap VERB ...`, or the launcher form `sasswrap COMPILER ARGS...`."""
    return _guarded(lambda: _dispatch(sys.argv[1:]))


def _dispatch(args: list[str]) -> int:
    from sasswrap import compilers

    if args and (name := compilers.name_of(args[0])):
        return _wrap(name, args[1:], launched=args[0])
    from sasswrap.cli import main as cli

    return cli.run(args)


def _wrap(name: str, args: list[str], launched: str | None = None) -> int:
    gc.set_threshold(100_000)  # Collecting would take a tenth of the time of the imports, and find nothing.
    from sasswrap.wrapper import main as wrapper

    status = wrapper.run(name, args, launched)
    if status == 0:
        process.leave()
    return status


def _guarded(command: Callable[[], int]) -> int:
    """Run a command, and turn what goes wrong into a paragraph and an exit status."""
    try:
        process.catch_signals()
        environment.undo_locale_coercion()
        status = command()
        if sys.stdout is not None:
            sys.stdout.flush()
    except process.Interrupted as interruption:
        process.die_by(interruption.number)
    except BrokenPipeError:
        import signal

        process.die_by(signal.SIGPIPE)
    except Error as error:
        return _fail(str(error), error.status)
    except OSError as error:
        subject = f"{error.filename}: " if error.filename else ""
        return _fail(f"{subject}{error.strerror or error}.", Error.status)
    if status < 0:  # The real tool died by a signal.
        process.die_by(-status)
    return status


def _fail(message: str, status: int) -> int:
    files.emit(2, files.encode(f"sasswrap: error: {message}\n"))
    return status
