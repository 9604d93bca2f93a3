"""`sasswrap lift`: SASS as MLIR text, and the other kinds of image as their own text."""

from __future__ import annotations

import argparse
import tempfile

from sasswrap import files
from sasswrap.binaries.text import lift
from sasswrap.cli import inputs
from sasswrap.cli.output import count, show
from sasswrap.errors import Error


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help=inputs.ANY_HELP)
    parser.add_argument("-o", "--output", default="-", metavar="FILE", help="where the text goes (default: stdout)")
    inputs.add_filters(parser)
    parser.epilog = "Example: sasswrap lift kernel.cubin --fn 'gemm*' -o kernel.mlir"


def run(options: argparse.Namespace) -> int:
    if options.output == "-" and options.json:
        raise Error("the text and the JSON cannot both go to stdout. Name a file with -o.")
    inputs.refuse_to_overwrite(options.output, options.input)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", errors="surrogateescape") as text:
        sizes = lift(options.input, inputs.chosen(options), text)
        if options.output == "-":
            files.emit(1, files.load(text.name))
            return 0
        files.write(options.output, files.load(text.name))
    lifted = f"{count(len(sizes), 'function')}, {count(sum(sizes), 'instruction')}"
    summary = f"{options.input}: lifted {lifted} to {options.output}"
    show(options.json, {"output": options.output, "functions": len(sizes), "instructions": sum(sizes)}, [summary])
    return 0
