"""`sasswrap verify`: illegal instructions and scheduling hazards in the SASS of any file."""

from __future__ import annotations

import argparse
import gc
from collections import Counter
from collections.abc import Iterator

from sasswrap.cli import inputs
from sasswrap.cli.output import count, show
from sasswrap.containers.image import Image, Place
from sasswrap.errors import CheckFailed, Error
from sasswrap.ir.sass import audit
from sasswrap.ir.sass.module import SassModule

_MOST_LISTED = 50


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", nargs="+", help=inputs.HELP)
    inputs.add_filters(parser)
    parser.epilog = "Example: sasswrap verify app --sm sm_90 --fn '*gemm*'"


def run(options: argparse.Namespace) -> int:
    findings: list[dict[str, object]] = []
    by_arch: dict[str, Counter[str]] = {}
    skipped: Counter[str] = Counter()

    def see(module: SassModule, image: Image, place: Place) -> bool:
        chosen = [function for function in module.functions if inputs.wants(options, function)]
        for function in chosen:
            if module.uneditable:
                skipped[module.uneditable] += len(function)
                continue
            found, checked = audit.of_function(function)
            tally = by_arch.setdefault(image.arch, Counter())
            tally.update(functions=1, instructions=len(function), checked=checked, findings=len(found))
            where = {"image": place.label, "arch": image.arch, "function": function.name}
            findings.extend(where | finding._asdict() for finding in found)
        return bool(chosen)

    gc.set_threshold(100_000)  # The facts of millions of words are tuples with no cycles among them.
    for path in options.input:
        before = sum(tally["functions"] for tally in by_arch.values())
        inputs.each_cubin(path, options, see)
        if skipped and before == sum(tally["functions"] for tally in by_arch.values()):
            raise Error(f"nothing in {path} can be verified: {next(reversed(skipped))}. Build it for sm_70 to sm_121.")
    total = sum(by_arch.values(), Counter[str]())

    def lines() -> Iterator[str]:
        yield from (f"{one['image']} ({one['arch']}): {one['message']}" for one in findings[:_MOST_LISTED])
        if len(findings) > _MOST_LISTED:
            yield f"... and {len(findings) - _MOST_LISTED:,} more, which --json lists"
        yield from (_line(arch, tally) for arch, tally in by_arch.items())
        yield from (f"verify: {count(size, 'instruction')} left out: {reason}" for reason, size in skipped.items())
        if len(by_arch) != 1:
            yield _line("in all", total)

    document = {"ok": not findings, **_figures(total), "findings": findings, "left_out": skipped}
    show(options.json, document | {"architectures": {arch: _figures(t) for arch, t in by_arch.items()}}, lines())
    return CheckFailed.status if findings else 0


def _figures(tally: Counter[str]) -> dict[str, float]:
    share = tally["checked"] / tally["instructions"] if tally["instructions"] else 1.0
    return {name: tally[name] for name in ("functions", "instructions", "checked", "findings")} | {"share": share}


def _line(subject: str, tally: Counter[str]) -> str:
    percent = int(_figures(tally)["share"] * 10_000) / 100
    return (
        f"verify: {subject}: {count(tally['findings'], 'finding')} in {count(tally['functions'], 'function')}; "
        f"{tally['checked']:,} of {count(tally['instructions'], 'instruction')} checked ({percent:g}%)"
    )
