"""The latencies of one architecture, from the tables that tools/sass_latencies.py learns from compiled code."""

from __future__ import annotations

import json
import os
from functools import cache

from sasswrap import files
from sasswrap.ir.sass import isa
from sasswrap.ir.sass.analysis.facts import Shape
from sasswrap.ir.sass.hazards import units
from sasswrap.ir.sass.hazards.code import Code

FORMAT = 1
ANY = "*"
_SHORTEST_TO_A_READ = 4


def horizon(result: str) -> int:
    """The cycles for which the uses of a result are followed when the tables are learned. None takes longer."""
    name = result.partition(" ")[0].partition(".")[0]
    return 48 if name.endswith("MMA") else 12 if result.endswith(" R") and name[0] != "D" else 20


def table_path(sm: int) -> str:
    return os.path.join(isa.TABLES, f"sm_{sm}.latencies.zst")


@cache
def load(sm: int) -> Latencies:
    import zstandard

    table = json.loads(zstandard.decompress(files.read(table_path(sm))))
    return Latencies(set(table["variable"]), set(table["either"]), table["fixed"])


class Latencies:
    def __init__(self, variable: set[str], either: set[str], fixed: dict[str, dict[str, list[int]]]) -> None:
        self.variable = variable
        """The units whose results and sources need barriers."""
        self.either = either
        """Those that need them only in code that must also run on a smaller chip."""
        self.fixed = fixed
        """By `UNIT FILE` of a result and by `UNIT ROLE` of its use: the cycles that are needed, and the fewest seen."""
        self.longest = {result: max(needed for needed, _ in uses.values()) for result, uses in fixed.items()}
        self.timed = {result.partition(" ")[0] for result in fixed}

    def slow_shapes(self, code: Code) -> set[Shape]:
        """Those that need barriers in this function."""
        slow = {shape for shape in code.shapes if units.of(shape).name in self.variable}
        if doubtful := {shape for shape in code.shapes if units.of(shape).name in self.either}:
            queues = {units.of(shape).write_queue for shape in doubtful & code.barrier_setters()}
            slow.update(shape for shape in doubtful if units.of(shape).write_queue in queues)
        return slow

    def needed(self, result: str, use: str) -> int:
        """Fewer cycles than this are too few."""
        uses = self.fixed.get(result, {})
        user, _, role = use.partition(" ")
        cycles = (uses.get(use) or uses.get(f"{ANY} {role}") or [0])[0]
        # PyTorch's kernels come closer in these two cases than any library that the tables were learned from.
        if role == "write" and result.startswith(("DADD", "DFMA", "DMUL")):
            return 0
        if result in ("ISETP P", "PLOP3 P"):  # No use takes longer than a guard. Two rare ones were only seen padded.
            return min(cycles, self.fixed["ISETP P"][f"{ANY} guard"][0])
        if result == "CS2R R" and user == "STL":  # The device runtime comes closer here.
            return min(cycles, 5)
        return cycles - (user in units.TRANSCENDENTAL and result == "HADD2.F32 R" and cycles > 0)

    def ceiling(self, result: str) -> int:
        """Enough for any use. Compiled code shows that well for the commonest results alone."""
        name, _, file = result.partition(" ")
        if file != "R" or not units.SIMPLE.fullmatch(name.partition(".")[0]):
            return horizon(result)
        return max(self.longest.get(result, 0), self.longest["IMAD R"]) + 1

    def safe(self, result: str, use: str, is_wide: bool, reads_all_of_it: bool) -> int:
        """Enough for one use. The parts of a wide result arrive at different times, and the tables have the first."""
        seen, ceiling = self.enough(result, use), self.ceiling(result)
        if seen is None or (is_wide and not reads_all_of_it) or use.partition(" ")[0] in units.UNEVEN:
            return ceiling
        if is_wide and "WIDE" in result and use.endswith("read"):
            seen = max(seen, self.longest[result]) if result.endswith(" R") else ceiling
        return min(max(seen, _SHORTEST_TO_A_READ * result.endswith(" R")), ceiling)

    def enough(self, result: str, use: str) -> int | None:
        """Compiled code has no more cycles than this somewhere. None if it never has such a use."""
        return self.fixed.get(result, {}).get(use, [None])[-1]
