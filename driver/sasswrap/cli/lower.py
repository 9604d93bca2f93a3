"""`sasswrap lower`: MLIR text, with its hand edits, back into the file that it was lifted from."""

from __future__ import annotations

import argparse

from sasswrap.cli import inputs
from sasswrap.cli.output import count, show
from sasswrap.containers import walk
from sasswrap.containers.image import Image, Place
from sasswrap.errors import Error
from sasswrap.ir.kinds import KINDS
from sasswrap.ir.sass.mlir.lowering import Lowering
from sasswrap.ir.sass.mlir.parser import Text


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", metavar="FILE", help="text from `sasswrap lift`, or from `apply --keep-mlir`")
    parser.add_argument("--into", required=True, metavar="INPUT", help="the file that was lifted")
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help="where the result goes")
    parser.epilog = "Example: sasswrap lower kernel.mlir --into kernel.cubin -o edited.cubin"


def run(options: argparse.Namespace) -> int:
    inputs.refuse_to_overwrite(options.output, options.text)
    lowering = Lowering(Text(inputs.read_text(options.text), options.text))

    def visit(image: Image, place: Place) -> bytes | None:
        if image.kind != "cubin" or (data := lowering.into(inputs.lift(image, place))) == image.data:
            return None
        if KINDS[image.kind].lost_at_link(image):
            raise Error(
                f"{place.label} is relocatable {image.arch} code, and the device link undoes edits to that. "
                "Edit the linked file."
            )
        return data

    data, _ = walk.rewrite(options.into, visit)
    lowering.check_all_used(options.into)
    inputs.write_like(options.output, data, options.into)
    changes = [{"arch": arch, "function": name, "offsets": offsets} for arch, name, offsets in lowering.changes]
    edited = sum(len(offsets) for *_, offsets in lowering.changes)
    summary = f"{options.text}: lowered {count(lowering.functions, 'function')}, {count(edited, 'instruction')} edited"
    summary += f"; wrote {options.output}"
    show(options.json, {"output": options.output, "functions": lowering.functions, "changes": changes}, [summary])
    return 0
