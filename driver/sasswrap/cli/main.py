"""Picks the verb, and loads that one alone."""

from __future__ import annotations

import argparse
import importlib
from collections.abc import Collection

from sasswrap import __version__
from sasswrap.cli import progress, terminal
from sasswrap.cli.verbs import GROUPS, VERBS
from sasswrap.compilers.registry import TOOLS
from sasswrap.errors import Error, suggest

_EPILOG = """\
To cache a build and run passes in it, put sasswrap-nvcc where nvcc was:
  sasswrap init
  make NVCC=sasswrap-nvcc
  sasswrap report

`sasswrap nvcc -c kernel.cu` works too, as with ccache.
`sasswrap VERB --help` ends with an example.
"""


def run(args: list[str]) -> int:
    if args[:1] == ["help"]:
        args = [*args[1:2], "--help"]
    if args and args[0] not in VERBS and not args[0].startswith("-"):
        raise Error(f"unknown verb or compiler {args[0]!r}. {suggest(args[0], [*VERBS, *TOOLS])}")
    parser = parsers(args[:1])[0]
    if not args:
        parser.exit(Error.status, parser.format_help())
    options = parser.parse_args(args)
    terminal.mode = options.color
    with progress.following(args):
        status: int = options.run(options)
    return status


def _description() -> str:
    lines = ["Cache, check and patch the device code that GPU compilers emit."]
    for job, verbs in GROUPS.items():
        lines += ["", f"{job}:", *(f"  {name:<12}{summary}" for name, summary in verbs.items())]
    return "\n".join(lines)


def parsers(loaded: Collection[str]) -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    """The command's own, and each verb's. Only the verbs in `loaded` are imported and get their options."""
    parser = argparse.ArgumentParser(
        prog="sasswrap",
        usage="sasswrap VERB [ARG ...]\n       sasswrap COMPILER [ARG ...]",
        description=_description(),
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"sasswrap {__version__}")
    verbs = parser.add_subparsers(prog="sasswrap", metavar="VERB", required=True, help=argparse.SUPPRESS)
    for name, summary in VERBS.items():
        verb = verbs.add_parser(
            name,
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
