"""`sasswrap crosscheck`: the proof that the encoder gives each instruction's bytes from its fields alone."""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterator

from sasswrap import files
from sasswrap.cli import inputs
from sasswrap.cli.output import count, show
from sasswrap.containers.image import Image, Place
from sasswrap.errors import CheckFailed
from sasswrap.ir.sass import crosscheck
from sasswrap.ir.sass.crosscheck import Tally
from sasswrap.ir.sass.mlir.parser import Text
from sasswrap.ir.sass.module import SassModule

_MOST_FUNCTIONS_LISTED = 20
_MOST_MISMATCHES_LISTED = 20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help=f"MLIR text, or {inputs.HELP}")
    inputs.add_filters(parser)
    parser.epilog = "Example: sasswrap crosscheck keep/sgemm.transformed.mlir"


def run(options: argparse.Namespace) -> int:
    found: list[tuple[str, str, Tally]] = []

    def see(module: SassModule, image: Image, _: Place) -> bool:
        chosen = [function for function in module.functions if inputs.wants(options, function)]
        found.extend((image.arch, f.name, crosscheck.of_function(f, not module.uneditable)) for f in chosen)
        return bool(chosen)

    if re.match(rb'(\xef\xbb\xbf)?(\s|//.*\n)*("|module\b)', files.load(options.input)[:4096]):
        for function in Text(inputs.read_text(options.input), options.input).functions():
            if inputs.wants_arch(options, function.arch) and inputs.wants(options, function):
                found.append((function.arch, function.name, crosscheck.of_text(function)))
    else:
        inputs.each_cubin(options.input, options, see)
    total, by_arch = Tally(), dict[str, Tally]()
    for arch, _, tally in found:
        total.add(tally)
        by_arch.setdefault(arch, Tally()).add(tally)
    mismatches = [
        {"arch": arch, "function": name, "offset": offset, "message": message}
        for arch, name, tally in found
        for offset, message in tally.mismatches
    ]
    document = {"ok": not mismatches, **vars(total), "mismatches": mismatches}
    document["architectures"] = {
        arch: vars(tally) | {"mismatches": len(tally.mismatches)} for arch, tally in by_arch.items()
    }

    def lines() -> Iterator[str]:
        for one in mismatches[:_MOST_MISMATCHES_LISTED]:
            yield f"crosscheck: {one['arch']} {one['function']}+{one['offset']:#x}: {one['message']}"
        if len(found) <= _MOST_FUNCTIONS_LISTED:
            yield from (_line(f"{arch} {name}", tally) for arch, name, tally in found)
        else:
            yield from (_line(arch, tally) for arch, tally in by_arch.items())
        if len(found) != 1:
            yield _line(count(len(found), "function"), total)

    show(options.json, document, lines())
    return CheckFailed.status if mismatches else 0


def _line(subject: str, tally: Tally) -> str:
    wrong = f"{len(tally.mismatches):,} mismatch{'' if len(tally.mismatches) == 1 else 'es'}"
    return (
        f"crosscheck: {subject}: {tally.reencoded:,}/{tally.instructions:,} instructions re-encode exactly ({wrong}); "
        f"{count(tally.carried_bits, 'bit')} carried unexplained, {count(tally.carriers, 'instruction')} not identified"
    )
