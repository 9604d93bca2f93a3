"""`sasswrap lower`: MLIR text, with its hand edits, back into the file that it was lifted from."""

from __future__ import annotations

import argparse

from sasswrap.binaries.text import lower
from sasswrap.cli import inputs
from sasswrap.cli.output import count, show


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", metavar="FILE", help="text from `sasswrap lift`, or from `apply --keep-mlir`")
    parser.add_argument("--into", required=True, metavar="INPUT", help="the file that was lifted")
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help="where the result goes")
    parser.epilog = "Example: sasswrap lower kernel.mlir --into kernel.cubin -o edited.cubin"


def run(options: argparse.Namespace) -> int:
    inputs.refuse_to_overwrite(options.output, options.text)
    data, lowering = lower(options.text, options.into)
    inputs.write_like(options.output, data, options.into)
    changes = [{"arch": arch, "function": name, "offsets": offsets} for arch, name, offsets in lowering.changes]
    edited = sum(len(offsets) for *_, offsets in lowering.changes)
    summary = f"{options.text}: lowered {count(lowering.functions, 'function')}, {count(edited, 'instruction')} edited"
    summary += f"; wrote {options.output}"
    meanings = [
        {"arch": arch, "function": name, "kind": difference.kind, "message": f"the edit {difference.describe()}"}
        for arch, name, difference in lowering.differences
    ]
    document = {"output": options.output, "functions": lowering.functions, "changes": changes, "data_flow": meanings}
    show(options.json, document, [*(f"{one['arch']} {one['function']}: {one['message']}" for one in meanings), summary])
    return 0
