"""Picks the verb, and loads that one alone."""

from __future__ import annotations

import argparse
import importlib
from collections.abc import Collection

from sasswrap import __version__
from sasswrap.cli import progress, terminal

VERBS = {
    "apply": "run the passes on a finished file, or check that they have been run",
    "inspect": "list the images in a file, their functions and their resources",
    "diff": "show what changed between two files, or save it as a patch",
    "lift": "write SASS as MLIR text",
    "lower": "put MLIR text, with its hand edits, back into a file",
    "roundtrip": "check that lifting and lowering give the same bytes",
    "crosscheck": "check that each instruction can be encoded from its fields alone",
    "verify": "check SASS for scheduling hazards, or prove that an edit keeps its meaning",
    "harvest": "write each function's code to a file of its own",
    "passes": "list the passes and their options",
    "init": "write a first config for a project",
    "env": "print the settings for a build system or a JIT compiler",
    "doctor": "show the tools and the config in force, and prove that a compile is intercepted",
    "report": "show what the last build did",
    "sweep": "show what each compiler setting would do to a kernel, with no GPU",
    "tune": "find the passes or the schedule that make a benchmark faster",
    "bisect": "find the block and the kernel whose edit breaks a test",
    "cache": "show what the cache did and why, or trim, check or empty it",
    "completion": "print the script that completes sasswrap's commands in bash, zsh or fish",
}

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
        from sasswrap.cli import launch

        launch.other(args, VERBS)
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
