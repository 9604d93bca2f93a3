"""Picks the verb, and loads that one alone."""

from __future__ import annotations

import argparse
import importlib
from collections.abc import Collection
from contextlib import suppress

from sasswrap import __version__
from sasswrap.cli import progress, terminal
from sasswrap.cli.arguments import Parser
from sasswrap.cli.verbs import GROUPS, VERBS
from sasswrap.compilers.registry import TOOLS
from sasswrap.errors import Error, near

_EPILOG = """\
To cache a build and run passes in it, put sasswrap-nvcc where nvcc was:
  sasswrap init
  make NVCC=sasswrap-nvcc
  sasswrap report

`sasswrap nvcc -c kernel.cu` works too, as with ccache.
`sasswrap VERB --help` ends with an example.
"""
# What people type who know ccache or sccache, or who leave out a verb.
_ELSEWHERE = {
    **dict.fromkeys(("stats", "-s", "--show-stats"), "cache stats"),
    **dict.fromkeys(("clear", "-C", "--clear"), "cache clear"),
    **dict.fromkeys(("trim", "--cleanup"), "cache trim"),
    **dict.fromkeys(("version", "-V"), "--version"),
    "explain": "cache explain",
    **{system: f"env {system}" for system in ("make", "cmake", "meson", "scons", "bazel")},
}


def run(args: list[str]) -> int:
    if args[:1] == ["help"]:
        args = [*args[1:2], "--help"]
    parser, verbs = parsers(args[:1])
    if not args:
        parser.exit(Error.status, parser.format_help())
    if args[0] not in verbs:
        if args[0].startswith("-"):
            with suppress(Error):
                parser.parse_known_args(args[:1])  # This exits after --help and --version.
        raise Error(_no_verb(args))
    options = verbs[args[0]].parse_all(args[1:])
    terminal.mode = options.color
    with progress.following(args):
        status: int = options.run(options)
    return status


def _no_verb(args: list[str]) -> str:
    word = args[0]
    problem = f"unknown {'option' if word.startswith('-') else 'verb or compiler'} {word!r}."
    if word in _ELSEWHERE:
        return f"{problem} For that, run `sasswrap {_ELSEWHERE[word]}`."
    if word.startswith("-") and (verb := next((later for later in args if later in VERBS), None)):
        return f"the verb comes first, and then its options: `sasswrap {verb} {word} ...`."
    if meant := near(word, [*VERBS, *TOOLS, "--help", "--version"]):
        return f"{problem} Did you mean '{meant}'?"
    return f"{problem} `sasswrap --help` lists the verbs. The compilers are {', '.join(TOOLS)}."


def _description() -> str:
    lines = ["Cache, check and patch the device code that GPU compilers emit."]
    for job, verbs in GROUPS.items():
        lines += ["", f"{job}:", *(f"  {name:<12}{summary}" for name, summary in verbs.items())]
    return "\n".join(lines)


def parsers(loaded: Collection[str]) -> tuple[Parser, dict[str, Parser]]:
    """The command's own, and each verb's. Only the verbs in `loaded` are imported and get their options."""
    parser = Parser(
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
                "--config", "--sasswrap-config", metavar="FILE", help="use this config, and not the nearest"
            )
            verb.add_argument("--json", action="store_true", help="print the results as JSON")
            verb.add_argument(
                "--color", choices=terminal.MODES, default="auto", help="auto is on a terminal, unless NO_COLOR is set"
            )
            verb.set_defaults(run=module.run)
    return parser, verbs.choices
