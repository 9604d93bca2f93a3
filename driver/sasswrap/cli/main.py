"""Picks the verb, and loads that one alone."""

from __future__ import annotations

import argparse
import importlib
import os
import shutil

from sasswrap import __version__, process
from sasswrap.errors import Error, suggest

VERBS = {
    "apply": "run the passes on a finished file, or check that they have been run",
    "inspect": "list the images in a file, their functions and their resources",
    "diff": "show what changed between two files, or save it as a patch",
    "lift": "write SASS as MLIR text",
    "lower": "put MLIR text, with its hand edits, back into a file",
    "roundtrip": "check that lifting and lowering give the same bytes",
    "crosscheck": "check that each instruction can be encoded from its fields alone",
    "harvest": "write each function's code to a file of its own",
    "passes": "list the passes and their options",
    "env": "print where the plugin header and the CMake package are",
    "cache": "show what the cache did and why, or trim, check or empty it",
}
_HOST_COMPILERS = ("cc", "c++", "gcc", "g++", "clang", "clang++")

_EPILOG = """\
To patch as you build, put sasswrap-nvcc where nvcc was and add a sasswrap.toml:
  make CC=sasswrap-nvcc
  sasswrap nvcc -c kernel.cu     (the launcher form, as with ccache)
"""


def run(args: list[str]) -> int:
    if args and args[0] not in VERBS and not args[0].startswith("-"):
        _launch_other(args)
    parser = argparse.ArgumentParser(
        prog="sasswrap",
        description="Patch, check and cache the device code that GPU compilers emit.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"sasswrap {__version__}")
    verbs = parser.add_subparsers(title="verbs", metavar="VERB", required=True)
    for name, summary in VERBS.items():
        verb = verbs.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if args[:1] == [name]:
            module = importlib.import_module(f"sasswrap.cli.{name}")
            module.configure(verb)
            verb.add_argument(
                "--config", "--sasswrap-config", metavar="FILE", help="the config, in place of the search"
            )
            verb.add_argument("--json", action="store_true", help="print the results as JSON")
            verb.set_defaults(run=module.run)
    options = parser.parse_args(args)
    status: int = options.run(options)
    return status


def _launch_other(args: list[str]) -> None:
    """A launcher is often set for every language. A host compiler with no device code to make runs as it is."""
    name = os.path.basename(args[0])
    is_host_compiler = any(word in _HOST_COMPILERS for word in name.split("-"))
    makes_device_code = any(
        word.endswith((".cu", ".hip")) or word in ("cuda", "hip", "-xcuda", "-xhip") for word in args[1:]
    )
    if is_host_compiler and not makes_device_code:
        if not shutil.which(args[0]):
            raise Error(f"cannot find {args[0]}. Check the path.")
        process.become(args, dict(os.environ))
    if is_host_compiler or os.sep in args[0] or (name.endswith(("cc", "glslc")) and shutil.which(name)):
        raise Error(f"cannot wrap {args[0]} here: this version patches what nvcc and ptxas compile. Run it by itself.")
    raise Error(f"unknown verb or compiler {name!r}. {suggest(name, [*VERBS, 'nvcc', 'ptxas'])}")
