"""Picks the verb, and loads that one alone."""

from __future__ import annotations

import argparse
import importlib
from collections.abc import Collection

from sasswrap import __version__
from sasswrap.cli import progress, terminal
from sasswrap.cli.verbs import VERBS
from sasswrap.compilers.registry import TOOLS
from sasswrap.errors import Error, suggest

_EPILOG = """\
To patch as you build, put sasswrap-nvcc where nvcc was and add a sasswrap.toml:
  sasswrap init
  make CC=sasswrap-nvcc
  sasswrap report

`sasswrap nvcc -c kernel.cu` is the launcher form, as with ccache. `sasswrap VERB --help` has an example of each verb.
"""


def run(args: list[str]) -> int:
    if args[:1] == ["help"]:
        args = [*args[1:2], "--help"]
    if args and args[0] not in VERBS and not args[0].startswith("-"):
        raise Error(f"unknown verb or compiler {args[0]!r}. {suggest(args[0], [*VERBS, *TOOLS])}")
    options = parsers(args[:1])[0].parse_args(args)
    terminal.mode = options.color
    with progress.following(args):
        status: int = options.run(options)
    return status


def parsers(loaded: Collection[str]) -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    """The command's own, and each verb's. Only the verbs in `loaded` are imported and get their options."""
    parser = argparse.ArgumentParser(
        prog="sasswrap",
        description="Patch, check and cache the device code that GPU compilers emit.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"sasswrap {__version__}")
    verbs = parser.add_subparsers(title="verbs", metavar="VERB", required=True)
    for name, summary in VERBS.items():
        verb = verbs.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            formatter_class=argparse.RawDescriptionHelpFormatter,  # An example stays on one line, to be copied.
        )
        if name in loaded:
            module = importlib.import_module(f"sasswrap.cli.{name}")
            module.configure(verb)
            verb.add_argument(
                "--config", "--sasswrap-config", metavar="FILE", help="the config, in place of the search"
            )
            verb.add_argument("--json", action="store_true", help="print the results as JSON")
            verb.add_argument(
                "--color", choices=terminal.MODES, default="auto", help="auto is on a terminal, unless NO_COLOR is set"
            )
            verb.set_defaults(run=module.run)
    return parser, verbs.choices
