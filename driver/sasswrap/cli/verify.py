"""`sasswrap verify`: illegal instructions and scheduling hazards in the SASS of any file, or in an edit of it."""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Iterator

from sasswrap.binaries.verification import Verification
from sasswrap.cli import inputs
from sasswrap.cli.output import count, show
from sasswrap.errors import CheckFailed, Error

_MOST_LISTED = 50


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", nargs="+", help=inputs.HELP)
    parser.add_argument("--against", metavar="OLD", help="prove that INPUT has the data flow and memory order of OLD")
    inputs.add_filters(parser)
    parser.epilog = "Example: sasswrap verify app --sm sm_90 --fn '*gemm*'"


def run(options: argparse.Namespace) -> int:
    result = Verification(inputs.chosen(options))
    is_pair = options.against is not None
    if is_pair and options.input[1:]:
        raise Error("--against compares one file with another. Name one INPUT.")
    for path in options.input:
        if is_pair:
            result.add_pair(path, options.against)
        else:
            result.add_file(path)
    line, more = (_pair_line, ("changed", "moves")) if is_pair else (_line, ())
    findings, by_arch, skipped, total = result.findings, result.by_arch, result.left_out, result.total

    def lines() -> Iterator[str]:
        yield from (f"{one['image']} ({one['arch']}): {one['message']}" for one in findings[:_MOST_LISTED])
        if len(findings) > _MOST_LISTED:
            yield f"... and {len(findings) - _MOST_LISTED:,} more, which --json lists"
        yield from (line(arch, tally) for arch, tally in by_arch.items())
        yield from (f"verify: {count(size, 'instruction')} left out: {reason}" for reason, size in skipped.items())
        if len(by_arch) != 1:
            yield line("in all", total)

    document = {"ok": not findings, **_figures(total, *more), "findings": findings, "left_out": skipped}
    document["architectures"] = {arch: _figures(tally, *more) for arch, tally in by_arch.items()}
    show(options.json, document, lines())
    return CheckFailed.status if findings else 0


def _figures(tally: Counter[str], *more: str) -> dict[str, float]:
    share = tally["checked"] / tally["instructions"] if tally["instructions"] else 1.0
    return {name: tally[name] for name in ("functions", "instructions", "checked", "findings", *more)} | {
        "share": share
    }


def _line(subject: str, tally: Counter[str]) -> str:
    percent = int(_figures(tally)["share"] * 10_000) / 100
    return (
        f"verify: {subject}: {count(tally['findings'], 'finding')} in {count(tally['functions'], 'function')}; "
        f"{tally['checked']:,} of {count(tally['instructions'], 'instruction')} checked ({percent:g}%)"
    )


def _pair_line(subject: str, tally: Counter[str]) -> str:
    return (
        f"verify: {subject}: {count(tally['findings'], 'finding')} in {count(tally['functions'], 'function')}, "
        f"of which {tally['changed']:,} changed; {count(tally['moves'], 'move')} proven"
    )
