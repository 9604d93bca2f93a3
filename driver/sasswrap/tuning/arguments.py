"""The options that tune and bisect share."""

from __future__ import annotations

import argparse
import math
from collections.abc import Callable

from sasswrap.errors import Error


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
