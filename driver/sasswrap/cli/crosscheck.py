"""`sasswrap crosscheck`: the proof that the encoder gives each instruction's bytes from its fields alone."""

from __future__ import annotations

import argparse
from collections.abc import Iterator

from sasswrap.binaries.encoding import cross_check
from sasswrap.cli import inputs
from sasswrap.cli.output import count, show
from sasswrap.errors import CheckFailed
from sasswrap.ir.sass.crosscheck import Tally

_MOST_FUNCTIONS_LISTED = 20
_MOST_MISMATCHES_LISTED = 20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help=f"MLIR text, or {inputs.HELP}")
    inputs.add_filters(parser)
    parser.epilog = "Example: sasswrap crosscheck keep/sgemm.transformed.mlir"


def run(options: argparse.Namespace) -> int:
    result = cross_check(options.input, inputs.chosen(options))
    found, by_arch, total = result.functions, result.by_arch, result.total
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
