"""`sasswrap lift`: SASS as MLIR text, and the other kinds of image as their own text."""

from __future__ import annotations

import argparse
import tempfile
from typing import cast

from sasswrap import files
from sasswrap.cli import inputs
from sasswrap.cli.output import count, show
from sasswrap.containers import walk
from sasswrap.containers.image import Image, Place
from sasswrap.engine import run as engine
from sasswrap.errors import Error
from sasswrap.ir.kinds import KINDS
from sasswrap.ir.module import TextModule
from sasswrap.ir.sass.mlir import printer
from sasswrap.ir.sass.module import SassModule


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help=inputs.ANY_HELP)
    parser.add_argument("-o", "--output", default="-", metavar="FILE", help="where the text goes (default: stdout)")
    inputs.add_filters(parser)
    parser.epilog = "Example: sasswrap lift kernel.cubin --fn 'gemm*' -o kernel.mlir"


def run(options: argparse.Namespace) -> int:
    if options.output == "-" and options.json:
        raise Error("the text and the JSON cannot both go to stdout. Name a file with -o.")
    inputs.refuse_to_overwrite(options.output, options.input)
    sizes: list[int] = []
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", errors="surrogateescape") as text:

        def see(module: SassModule, image: Image, _: Place) -> bool:
            chosen = [(function, function) for function in module.functions if inputs.wants(options, function)]
            if chosen or not options.fn:
                text.writelines(printer.module_text(chosen, module.arch, not module.uneditable))
            sizes.extend(len(function) for function, _ in chosen)
            return bool(chosen)

        def see_other(image: Image, place: Place) -> None:
            if image.kind in KINDS and image.kind not in ("cubin", "ptx") and inputs.wants_arch(options, image.arch):
                module = cast(TextModule, engine.lift(image, place))
                chosen = [function for function in module.functions if inputs.wants(options, function)]
                text.writelines([f"{function.text.rstrip()}\n" for function in chosen] if options.fn else [module.text])
                sizes.extend(map(len, chosen))

        walk.scan(options.input, see_other)
        if not text.tell():
            inputs.each_cubin(options.input, options, see)
        text.flush()
        if options.output == "-":
            files.emit(1, files.load(text.name))
            return 0
        files.write(options.output, files.load(text.name))
    lifted = f"{count(len(sizes), 'function')}, {count(sum(sizes), 'instruction')}"
    summary = f"{options.input}: lifted {lifted} to {options.output}"
    show(options.json, {"output": options.output, "functions": len(sizes), "instructions": sum(sizes)}, [summary])
    return 0
