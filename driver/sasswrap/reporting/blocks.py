"""What became of each block of the configs, over a whole build."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from sasswrap.engine.findings import Finding, Outcome
from sasswrap.reporting.kernels import Kernel
from sasswrap.reporting.records import Block, Record


@dataclass
class Work:
    block: Block
    findings: list[Finding] = field(default_factory=list)
    reached_a_link: bool = False

    @property
    def title(self) -> str:
        block = self.block
        return f"block {block.block}, pass {block.name}" + ("" if block.id == block.name else f" ({block.id})")

    @property
    def outcomes(self) -> Counter[Outcome]:
        return Counter(finding.outcome for finding in self.findings)

    @property
    def is_idle(self) -> bool:
        return all(finding.outcome is Outcome.UNDECIDED for finding in self.findings)

    @property
    def awaits_a_link(self) -> bool:
        return Outcome.DEFERRED in self.outcomes and not self.reached_a_link

    @property
    def sites(self) -> int:
        return sum(finding.rewritten for finding in self.findings)

    def record(self) -> dict[str, object]:
        outcomes = {outcome.value: total for outcome, total in self.outcomes.items()}
        return self.block._asdict() | {"matched": not self.is_idle, "sites": self.sites, "outcomes": outcomes}


def tally(calls: list[tuple[Record, list[Kernel]]]) -> list[Work]:
    """The blocks of each config as it was last built with. Earlier findings go to the block with their id and mode."""
    found: dict[tuple[str, str, str, int], Work] = {}
    latest: dict[str, str | None] = {}
    for record, kernels in sorted(calls, key=lambda call: -call[0].time):
        mine: dict[tuple[int, str], list[Work]] = {}
        namesakes: Counter[object] = Counter()
        for block in record.blocks:
            namesakes[name := (block.config, block.id, block.mode)] += 1
            key, digest = (*name, namesakes[name]), record.configs.get(block.config)
            if latest.setdefault(block.config, digest) == digest:
                found.setdefault(key, Work(block))
            if key in found:
                mine.setdefault((block.block, block.id), []).append(found[key])
        for finding in (finding for kernel in kernels for finding in kernel.findings):
            for work in mine.get((finding.block, finding.id), []):
                work.findings.append(finding)
                work.reached_a_link |= record.links and finding.outcome not in (Outcome.DEFERRED, Outcome.UNDECIDED)
    return sorted(found.values(), key=lambda work: work.block)
