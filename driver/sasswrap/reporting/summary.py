"""A build, summed up. The table, the JSON and the page all show this."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from sasswrap import counters
from sasswrap.binaries.selection import Filter
from sasswrap.engine.findings import Outcome, printable
from sasswrap.reporting import blocks, kernels, source_lines, verdict
from sasswrap.reporting.builds import Build
from sasswrap.reporting.kernels import Kernel
from sasswrap.reporting.records import Record

OVERHEAD = "other"
"""The time of a call that is in none of its steps: sasswrap's own, and that of tools which it does not time."""


class StepTime(NamedTuple):
    name: str
    seconds: float
    saved: float


class Summary:
    def __init__(self, build: Build, chosen: Filter | None = None) -> None:
        """`chosen` has the functions to list. The verdict is on all."""
        self.build = build
        ordered = sorted(build.records, key=lambda record: (not record.sources, record.sources, record.outputs))
        calls = [(record, kernels.gather(record.findings)) for record in ordered]
        self.blocks = blocks.tally(calls)
        self.verdict = verdict.judge(build, calls, self.blocks)
        self.calls = [(record, [k for k in found if not chosen or _is_chosen(k, chosen)]) for record, found in calls]
        self.kernels = [kernel for _, found in self.calls for kernel in found]

    def add_source_lines(self) -> None:
        for record, found in self.calls:
            source_lines.attach(record, found)

    def totals(self) -> dict[str, int]:
        cache = Counter(record.cache for record in self.build.records)
        named = [kernel for kernel in self.kernels if kernel.function is not None]
        # A whole image counts where it is flagged or declined. If it is rewritten, that repeats its functions.
        with_outcome, functions_with = map(_with_each_outcome, (self.kernels, named))
        return {
            "files": sum(len(record.products) for record in self.build.records),
            "calls": len(self.calls),
            "hits": cache[counters.HIT],
            "misses": cache[counters.MISS],
            "failed": cache["failed"],
            "kernels": len(named),
            "changed": functions_with[Outcome.REWROTE],
            "would_change": functions_with[Outcome.WOULD_REWRITE],
            "rewritten": sum(kernel.sites(Outcome.REWROTE) for kernel in self.kernels),
            "would_rewrite": sum(kernel.sites(Outcome.WOULD_REWRITE) for kernel in self.kernels),
            "flagged": with_outcome[Outcome.FLAGGED],
            "declined": with_outcome[Outcome.DECLINED],
        }

    def times(self) -> list[StepTime]:
        """What each kind of step took, and what the cache saved of it. The longest comes first."""
        spent: dict[str, list[float]] = {}
        for record in self.build.records:
            for step in record.steps:
                spent.setdefault(step.name, [0, 0])[step.reused] += step.seconds
            ran = sum(step.seconds for step in record.steps if not step.reused)
            spent.setdefault(OVERHEAD, [0, 0])[0] += max(0, record.seconds - ran)
        found = [StepTime(name, round(ran, 3), round(saved, 3)) for name, (ran, saved) in spent.items()]
        return sorted(found, key=lambda step: (-step.seconds, -step.saved))

    def placements(self) -> list[tuple[str, int]]:
        """Where the heavy steps ran under `remote_execute`, in words, each with its count."""
        found = (placement._replace(cause="") for record in self.build.records for placement in record.placements)
        return Counter(printable(str(placement)) for placement in found).most_common()

    def head(self) -> dict[str, object]:
        """The JSON document, but for its files."""
        times = self.times()
        return {
            "ok": not self.verdict.problems,
            "folder": self.build.folder,
            "problems": self.verdict.problems,
            "warnings": self.verdict.warnings,
            "left_out": self.build.gone + self.build.replaced,
            "unexplained": list(map(vars, self.build.unexplained)),
            "totals": self.totals(),
            "time": {
                "seconds": round(sum(record.seconds for record in self.build.records), 3),
                "saved": round(sum(step.saved for step in times), 3),
                "steps": [step._asdict() for step in times],
            },
            "placements": dict(self.placements()),
            "blocks": [work.record() for work in self.blocks],
        }

    def document(self) -> dict[str, object]:
        return self.head() | {"files": [_file(record, found) for record, found in self.calls]}


def _is_chosen(kernel: Kernel, chosen: Filter) -> bool:
    return chosen.wants_symbols(list(filter(None, (kernel.function, kernel.caller)))) and chosen.wants_arch(kernel.arch)


def _with_each_outcome(found: list[Kernel]) -> Counter[Outcome]:
    return Counter(outcome for kernel in found for outcome in {finding.outcome for finding in kernel.findings})


def _file(record: Record, found: list[Kernel]) -> dict[str, object]:
    return {
        "sources": record.sources,
        "outputs": record.outputs,
        "tool": record.tool,
        "configs": list(record.configs),
        "cache": record.cache,
        "error": record.error,
        "time": record.time,
        "seconds": record.seconds,
        "steps": [step._asdict() for step in record.steps],
        "placements": [placement._asdict() for placement in record.placements],
        "ptx": [ptx._asdict() for product in record.products for ptx in product.ptx],
        "kernels": [kernel.record() for kernel in found],
    }
