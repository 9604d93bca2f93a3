"""Where Python starts: it picks the wrapper or the verb, and turns what goes wrong into a message."""

from __future__ import annotations

import gc
import os
import signal
import sys
from collections.abc import Callable

from sasswrap import environment, files, process
from sasswrap.compilers import registry
from sasswrap.errors import Error


def from_launcher(key: str, command: str, called_as: str, *args: str) -> int:
    """The launcher looked for a replay of this call under `key`, and found none."""
    tool = command.partition("-")[2] or registry.name_of(called_as)
    return _guarded(lambda: _wrap(tool, list(args), None, key) if tool else _dispatch(list(args), key))


def main() -> int:
    """`python -m sasswrap`."""
    return _guarded(lambda: _dispatch(sys.argv[1:], ""))


def _dispatch(args: list[str], key: str) -> int:
    """`sasswrap VERB ...`, or the launcher form `sasswrap COMPILER ARGS...`."""
    if args[:1] == ["--serve-rtc"]:  # The hooks in a program that uses NVRTC start this.
        gc.set_threshold(1_000_000)
        from sasswrap.rtc import server

        return server.run(args[1:])
    from sasswrap.cli import verbs

    if args and verbs.names_a_program(args):
        return _wrap(registry.name_of(args[0]) or registry.OTHER, args[1:], args[0], key)
    from sasswrap.cli import main as cli

    return cli.run(args)


def _wrap(name: str, args: list[str], launched: str | None, key: str) -> int:
    gc.set_threshold(1_000_000)  # Collecting would take a tenth of the time of the imports, and find nothing.
    from sasswrap.wrapper import main as wrapper

    status = wrapper.run(name, args, launched, key)
    if status == 0:
        os._exit(0)  # Taking the interpreter apart would add a tenth to a rebuild, and nothing is left to flush.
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
        process.die_by(signal.SIGPIPE)
    except Error as error:
        return _fail(str(error), error.status)
    except OSError as error:
        if isinstance(error, IsADirectoryError) and error.filename:
            return _fail(f"{error.filename} is a folder, where a file is needed.", Error.status)
        subject = f"{error.filename}: " if error.filename else ""
        return _fail(f"{subject}{error.strerror or error}.", Error.status)
    if status < 0:  # The real tool died by a signal.
        process.die_by(-status)
    return status


def _fail(message: str, status: int) -> int:
    files.tell(files.encode(f"sasswrap: error: {message}\n"))
    return status
