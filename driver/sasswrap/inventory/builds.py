"""The entries of a build, read from its files or from a baseline."""

from __future__ import annotations

import gc
from collections.abc import Sequence
from dataclasses import dataclass, field

from sasswrap.binaries.selection import Filter
from sasswrap.errors import Error
from sasswrap.inventory import baseline, entries, sources
from sasswrap.inventory.entries import Entry
from sasswrap.inventory.scanning import Meter, Scan
from sasswrap.inventory.sources import Source


@dataclass
class Build:
    entries: list[Entry] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """A message for each file that could not be read."""
    has_baseline: bool = False

    @property
    def kernels(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.is_kernel]

    def require_the_only_file(self) -> None:
        """There is no rest to show if the one file that was named cannot be read."""
        if all(source.is_named for source in self.sources) and len(self.sources) < 2 and not self.has_baseline:
            fail_on(self.problems)


def read(inputs: Sequence[str], chosen: Filter, meter: Meter | None = None) -> Build:
    build = find(inputs, chosen)
    scan = Scan(build.sources, lambda found: entries.of_image(found, chosen), problems=build.problems)
    scan.run(build.entries.extend, meter)
    build.require_the_only_file()
    if build.sources:
        entries.settle(build.entries)
    return build


def find(inputs: Sequence[str], chosen: Filter) -> Build:
    """A build that has the entries of its baselines, and whose other sources are still to be read."""
    gc.set_threshold(1_000_000, 50, 100)  # The entries have no cycles, and would be searched for them again and again.
    chosen.wants_arch("")  # A bad --sm is an error once, and not once for each file.
    baselines = list(filter(baseline.is_baseline, inputs))
    build = Build(has_baseline=bool(baselines))
    if others := [path for path in inputs if path not in baselines]:
        build.sources = sources.find(others, build.problems)
    for path in baselines:
        build.entries += [e for e in baseline.read(path) if not (chosen.fn or chosen.sm) or _is_chosen(e, chosen)]
    return build


def _is_chosen(entry: Entry, chosen: Filter) -> bool:
    return chosen.wants_arch(entry.arch) and chosen.wants_symbols([entry.name])


def fail_on(problems: Sequence[str], consequence: str = "") -> None:
    if problems:
        raise Error(" ".join(filter(None, ("\n".join(dict.fromkeys(problems)), consequence))))
