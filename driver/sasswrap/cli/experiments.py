"""What tune and bisect share: some options, and telling how it goes."""

from __future__ import annotations

import argparse
import math
from collections.abc import Callable
from contextlib import suppress

from sasswrap import files
from sasswrap.cli import progress
from sasswrap.engine.findings import printable
from sasswrap.errors import Error


def say(text: str) -> None:
    with suppress(OSError):  # The tree must be put right even if the terminal is gone.
        progress.make_way()
        files.emit(2, files.encode(f"sasswrap: {printable(text)}\n"))


def add_build(parser: argparse.ArgumentParser, command: str) -> None:
    parser.add_argument("--build", required=True, metavar="CMD", help="a shell command that builds through sasswrap")
    parser.add_argument(
        "--timeout",
        type=number("seconds", 0.001, 1e8, "s"),
        metavar="SECONDS",
        help=f"count a longer run of the {command} as a failure (default: ten times its first, and a minute)",
    )


def number(what: str, least: float, most: float, suffix: str = "") -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            value = float(text.strip().removesuffix(suffix))
        except ValueError:
            value = math.nan
        if not least <= value <= most:
            raise argparse.ArgumentTypeError(f"must be {what} from {least:,} to {most:,.0f}, not {text!r}")
        return value

    return parse


def require_commands(options: argparse.Namespace, *names: str) -> None:
    for name in names:
        if not getattr(options, name).strip():
            raise Error(f"--{name} is empty. Give it a shell command.")


def add_threads(parser: argparse.ArgumentParser) -> None:
    size, meaning = (
        number("a block size", 1, 1024),
        "the block size of the launches, so that launch bounds can be tried",
    )
    parser.add_argument("--threads", type=size, metavar="N", help=meaning)
