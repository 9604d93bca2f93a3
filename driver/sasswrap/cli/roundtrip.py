"""`sasswrap roundtrip`: the proof that lifting to text and lowering again gives the same bytes."""

from __future__ import annotations

import argparse

from sasswrap.binaries.encoding import round_trip
from sasswrap.cli import inputs
from sasswrap.cli.output import count, show
from sasswrap.errors import CheckFailed


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help=inputs.HELP)
    inputs.add_filters(parser)
    parser.epilog = "Example: sasswrap roundtrip libkernels.so"


def run(options: argparse.Namespace) -> int:
    result = round_trip(options.input, inputs.chosen(options))
    summary = (
        f"roundtrip: {options.input}: {result.functions - len(result.problems):,}/{result.functions:,} functions "
        f"come back byte for byte ({count(result.instructions, 'instruction')})"
    )
    show(options.json, {"ok": not result.problems, **vars(result)}, [*result.problems, summary])
    return CheckFailed.status if result.problems else 0
