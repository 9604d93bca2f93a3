"""The results of a sweep: a row for each distinct set of figures, and which rows are worth timing."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sasswrap.engine.passes import Decline, ModulePass, Selection
from sasswrap.engine.pipeline import load_registry
from sasswrap.ir.figures import Figures
from sasswrap.ir.figures.occupancy import Occupancy
from sasswrap.ir.module import Module, Routine
from sasswrap.tuning.tables import Table

Setting = tuple[Table, ...]
"""The blocks that are tried together, without their selectors. With none, the kernel is as it is."""


class Counts(NamedTuple):
    registers: int | None
    spills: int | None
    """In 32-bit words stored."""
    shared: int | None
    occupancy: float | None
    """In percent."""
    instructions: int

    @classmethod
    def of(cls, figures: Figures, occupancy: Occupancy | None, instructions: int) -> Counts:
        used = (figures["registers"], figures["spills"], figures["static_shared"])
        return cls(*used, occupancy.percent if occupancy else None, instructions)

    def _costs(self) -> list[float]:
        costs = (*self[:3], None if self.occupancy is None else -self.occupancy, self.instructions)
        return [math.inf if cost is None else cost for cost in costs]

    def beats(self, other: Counts) -> bool:
        """Whether it is as good on every count, and better on one. Or else it alone can be launched."""
        if other.occupancy == 0 and self.occupancy:
            return True
        ours, theirs = self._costs(), other._costs()
        if ours[1] < theirs[1]:  # Registers that are saved by spilling are worth only the occupancy that they give.
            ours[0] = theirs[0]
        return self != other and all(a <= b for a, b in zip(ours, theirs, strict=True))


class Trial(NamedTuple):
    setting: Setting
    counts: Counts
    code: bytes


@dataclass
class Row:
    counts: Counts
    settings: list[Setting]
    """Each gives other code with these counts. The simplest is first."""
    kept: bool = False
    """No other row beats it on all counts."""


@dataclass
class Sweep:
    symbol: str
    arch: str
    threads: int | None
    """The block size that the occupancy is for. With none, each row has that of its best size."""
    rows: list[Row]
    """The first is the kernel as it is."""
    declined: list[tuple[Setting, str]] = field(default_factory=list)

    def worth_timing(self) -> list[Setting]:
        """The settings of the rows that are kept, and the cache hints, which change no count."""
        return [
            setting
            for row in self.rows
            for setting in row.settings
            if setting and (row.kept or setting[0]["name"] == "cache-hints")
        ]


def rows_of(trials: Iterable[Trial]) -> list[Row]:
    """Of settings that give the same code and counts, the first stays."""
    found: dict[Counts, dict[bytes, Setting]] = {}
    for trial in trials:
        found.setdefault(trial.counts, {}).setdefault(trial.code, trial.setting)
    plain, *others = (
        Row(counts, list(settings.values()), not any(other.beats(counts) for other in found))
        for counts, settings in found.items()
    )
    return [plain, *sorted(others, key=lambda row: (-(row.counts.registers or 0), row.counts.spills or 0))]


class BuiltInPasses:
    """Runs a block as a build would, without a config. It is safe in threads, which the engine is not."""

    def __init__(self, *names: str) -> None:
        registry = load_registry(None)
        self._classes: dict[str, Any] = {name: registry.get(name) for name in names}

    def run(self, block: Table, module: Module, functions: list[Routine]) -> dict[str, str]:
        """Edits the module. Returns why it has declined, for each function that it has."""
        options = {key: tuple(value) if isinstance(value, list) else value for key, value in block.items()}
        del options["name"]
        pass_: ModulePass = self._classes[block["name"]](**options)
        remarks = list(pass_.run(module, Selection(functions, [])))
        return {function.name: str(said) for function, said in remarks if isinstance(said, Decline)}
