"""`sasswrap roundtrip`: the proof that lifting to text and lowering again gives the same bytes."""

from __future__ import annotations

import argparse

from sasswrap.cli import inputs
from sasswrap.cli.output import count, show
from sasswrap.containers.image import Image, Place
from sasswrap.errors import CheckFailed
from sasswrap.ir.sass.mlir import lowering
from sasswrap.ir.sass.module import SassModule


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help=inputs.HELP)
    inputs.add_filters(parser)
    parser.epilog = "Example: sasswrap roundtrip libkernels.so"


def run(options: argparse.Namespace) -> int:
    sizes: list[int] = []
    problems: list[str] = []

    def see(module: SassModule, image: Image, place: Place) -> bool:
        chosen = [function for function in module.functions if inputs.wants(options, function)]
        for function in chosen:
            sizes.append(len(function))
            if reason := lowering.why_no_round_trip(function, not module.uneditable):
                problems.append(f"{place.label} {image.arch} {function.name}: {reason}")
        return bool(chosen)

    inputs.each_cubin(options.input, options, see)
    summary = (
        f"roundtrip: {options.input}: {len(sizes) - len(problems):,}/{len(sizes):,} functions come back byte for byte "
        f"({count(sum(sizes), 'instruction')})"
    )
    document = {"ok": not problems, "functions": len(sizes), "instructions": sum(sizes), "problems": problems}
    show(options.json, document, [*problems, summary])
    return CheckFailed.status if problems else 0
