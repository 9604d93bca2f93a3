"""`sasswrap sweep`: what each compiler setting would do to a kernel, with no GPU."""

from __future__ import annotations

import argparse
from collections.abc import Iterator

from sasswrap.binaries.selection import Filter
from sasswrap.cli import experiments, inputs, progress
from sasswrap.cli.output import show
from sasswrap.config.names import demangle
from sasswrap.reporting.wording import aligned
from sasswrap.tuning import tables
from sasswrap.tuning.kernels import Naming
from sasswrap.tuning.sweep import session
from sasswrap.tuning.sweep.blocks import blocks_of, title
from sasswrap.tuning.sweep.rows import Counts, Sweep

_LEGEND = "* No other row beats it on all counts. That says nothing of speed: time it, as `sasswrap tune` does."


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input", metavar="INPUT", help="PTX, a file that embeds it, LLVM IR, or a source of the last build"
    )
    inputs.add_filters(parser)
    experiments.add_threads(parser)
    parser.epilog = "Example: sasswrap sweep kernels.ptx --fn '*gemm*' --sm sm_90 --threads 256"


def run(options: argparse.Namespace) -> int:
    chosen, threads = Filter(options.fn, options.sm), options.threads and int(options.threads)
    sweeps, naming = session.of_file(options.input, options.config, chosen, threads, progress.tracker)
    document = {"input": options.input, "kernels": [_record(sweep, naming) for sweep in sweeps]}
    show(options.json, document, [*(line for sweep in sweeps for line in _lines(sweep, naming)), _LEGEND])
    return 0


def _record(sweep: Sweep, naming: Naming) -> dict[str, object]:
    rows = []
    for row in sweep.rows:
        first, *others = (blocks_of(setting, sweep, naming) for setting in row.settings)
        rows.append(row.counts._asdict() | {"kept": row.kept, "blocks": first, "alternatives": others})
    declined = [{"blocks": blocks_of(setting, sweep, naming), "reason": why} for setting, why in sweep.declined]
    return {"function": sweep.symbol, "arch": sweep.arch, "threads": sweep.threads, "rows": rows, "declined": declined}


def _lines(sweep: Sweep, naming: Naming) -> Iterator[str]:
    size = (
        f"{sweep.threads} threads" if sweep.threads else "at its best block size; --threads N also tries launch bounds"
    )
    yield f"{demangle(sweep.symbol)} on {sweep.arch}, {size}"
    table = [["", "row", *Counts._fields, "setting"]]
    for number, row in enumerate(sweep.rows):
        cells = ("?" if n is None else f"{n:g}%" if isinstance(n, float) else f"{n:,}" for n in row.counts)
        table.append(["*" * row.kept, str(number), *cells, title(row.settings[0])])
        table += [[*[""] * (len(row.counts) + 2), f"or {title(setting)}"] for setting in row.settings[1:]]
    yield from aligned(table, numeric=range(1, len(Counts._fields) + 2))
    first_for_each_reason = {why: setting for setting, why in reversed(sweep.declined)}
    yield from (f"  declined {title(setting)}: {why}" for why, setting in first_for_each_reason.items())
    for number, row in enumerate(sweep.rows):
        if row.kept and number:
            yield from ("", f"# row {number}")
            for block in blocks_of(row.settings[0], sweep, naming):
                yield from ("[[pass]]", *tables.pairs(block))
    yield ""
