"""`sasswrap verify`: illegal instructions and scheduling hazards in the SASS of any file."""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Iterator

from sasswrap.binaries.verification import Verification
from sasswrap.cli import inputs
from sasswrap.cli.output import count, show
from sasswrap.errors import CheckFailed

_MOST_LISTED = 50


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", nargs="+", help=inputs.HELP)
    inputs.add_filters(parser)
    parser.epilog = "Example: sasswrap verify app --sm sm_90 --fn '*gemm*'"


def run(options: argparse.Namespace) -> int:
    result = Verification(inputs.chosen(options))
    for path in options.input:
        result.add_file(path)
    findings, by_arch, skipped, total = result.findings, result.by_arch, result.left_out, result.total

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
