"""`sasswrap inspect --cfg`: the control-flow graph of each SASS function, in DOT or JSON."""

from __future__ import annotations

import argparse

from sasswrap.binaries import control_flow
from sasswrap.cli import inputs
from sasswrap.cli.output import show
from sasswrap.containers.image import Place
from sasswrap.ir.sass.function import Function


def run(options: argparse.Namespace) -> int:
    records: list[dict[str, object]] = []

    def draw(function: Function, place: Place) -> None:
        if options.json:
            records.append({"image": place.label, "arch": function.arch} | control_flow.record(function, options.code))
        else:
            show(False, {}, control_flow.dot(function, options.code))

    skipped = control_flow.each_function(options.input, inputs.chosen(options), draw)
    document = {"input": options.input, "functions": records, "skipped": skipped}
    show(options.json, document, (f"// Not drawn: {reason}." for reason in skipped))
    return 0
