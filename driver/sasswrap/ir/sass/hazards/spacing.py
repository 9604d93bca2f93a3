"""Whether an edit keeps the cycles that the compiler left between instructions that depend on each other.

`stalls` finds what is known to be too close. This asks for the opposite: two instructions may come closer than they
were only as far as is known to be safe.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache
from heapq import heappop, heappush
from typing import NamedTuple

from sasswrap.ir.sass.analysis import ordering, registers
from sasswrap.ir.sass.analysis.facts import Facts, Flow, Shape
from sasswrap.ir.sass.control import NO_BARRIER
from sasswrap.ir.sass.hazards import latencies, stalls, units
from sasswrap.ir.sass.hazards.code import DRAIN, Code, Hazard, Kind
from sasswrap.ir.sass.hazards.versions import Versions

ENTRY = -1
"""In place of an index: the caller, whose last results may still be on their way."""
_AFTER_UNKNOWN_CODE = 20
_TO_AN_ACCESS = {ordering.Kind.FENCE: 6, ordering.Kind.PINNED: 12}
"""The cycles from an instruction to the next that is not arithmetic. ptxas leaves 6 after a `BAR`."""
_TO_A_FENCE = 4
_TO_OVERWRITE_A_RESULT = 3
_TO_OVERWRITE_A_SOURCE = 4
"""For a predicate or a uniform register. An ordinary register has been read before any later result arrives."""
_TO_OVERWRITE_AN_ADDRESS = 12
"""For a uniform register that an instruction with no fixed latency reads."""
_GENERAL, _UNIFORM = registers.FILES["R"], registers.FILES["UR"]


class Shortfall(NamedTuple):
    first: int
    second: int
    cycles: int
    needed: int
    bits: int
    """The registers between the two, if any."""


class Spacing:
    def __init__(self, versions: Versions) -> None:
        """`versions.new` may be edited between two questions, as long as its blocks stay."""
        self._versions, flow = versions, versions.new.flow
        self._table = latencies.load(versions.new.sm)
        self._slow = self._table.slow_shapes(versions.old) | self._table.slow_shapes(versions.new)
        self._longest = max([_AFTER_UNKNOWN_CODE, *(_reach(self._table, shape) for shape in versions.new.shapes)])
        starts = flow._starts
        self._after = {starts[b.index + 1] - 1: [starts[n] for n in b.successors] for b in flow.blocks} | {ENTRY: [0]}
        self._before = {starts[b.index]: [starts[n + 1] - 1 for n in b.predecessors] for b in flow.blocks}
        self._before[0] += [ENTRY] * (not versions.new.function.is_kernel)

    def shortfalls(self, seams: Iterable[int]) -> Iterator[Shortfall]:
        """Those across the seams. A *seam* is an instruction that may follow the one before it sooner than it did."""
        new, old, origins = self._versions.new, self._versions.old, self._versions.origins
        rewritten = self._versions.rewritten
        for first in self._shortly_before(seams):
            reach, origin = self._reach_at(new, first), ENTRY if first == ENTRY else origins[first]
            had = None
            for second, cycles in self._shortly_after(new, first, reach).items():
                safe, bits = self._safe(new, first, second)
                if cycles >= safe:
                    continue
                had = self._shortly_after(old, origin, reach) if had is None else had
                if first in rewritten or second in rewritten:  # A dependence that is new is for `stalls` to judge.
                    safe = min(safe, self._safe(old, origin, origins[second])[0] * (origins[second] in had))
                if cycles < (needed := min(safe, had.get(origins[second], safe))):
                    yield Shortfall(first, second, cycles, needed, bits)

    def _shortly_before(self, seams: Iterable[int]) -> list[int]:
        code = self._versions.new
        waiting, seen, found = [(0, seam) for seam in sorted(seams) if seam < len(code.facts)], set(), set()
        while waiting:
            cycles, index = heappop(waiting)
            if index in seen or index == ENTRY:
                continue
            seen.add(index)
            for earlier in self._before.get(index, (index - 1,)):
                distance = cycles + (earlier != ENTRY and code.stalls[earlier])
                if distance < self._reach_at(code, earlier):
                    found.add(earlier)
                if distance < self._longest:
                    heappush(waiting, (distance, earlier))
        return sorted(found)

    def _shortly_after(self, code: Code, first: int, reach: int) -> dict[int, int]:
        """The fewest cycles to each instruction that can follow within `reach`."""
        soonest: dict[int, int] = {}
        waiting = [(first, first != ENTRY and code.stalls[first])]
        while waiting:
            index, cycles = waiting.pop()
            for later in self._after.get(index, (index + 1,)):
                if cycles < soonest.get(later, reach):
                    soonest[later] = cycles
                    waiting.append((later, cycles + code.stalls[later]))
        return soonest

    def _reach_at(self, code: Code, index: int) -> int:
        return _AFTER_UNKNOWN_CODE if index == ENTRY else _reach(self._table, code.facts[index].shape)

    def _safe(self, code: Code, first: int, second: int) -> tuple[int, int]:
        """The cycles that are known to be enough between two instructions, and the registers that need them."""
        if first == ENTRY:
            return _AFTER_UNKNOWN_CODE, 0
        a, b = code.facts[first], code.facts[second]
        if not a.shape.known or (a.shape.flow is Flow.CALL and code.flow.block_at(code.offsets[first]).calls):
            return _AFTER_UNKNOWN_CODE, 0
        kind, other = ordering.role(a).kind, ordering.role(b).kind
        found = [(0, 0)]
        is_wall = other in _TO_AN_ACCESS and b.shape.flow not in (Flow.BRANCH, Flow.EXIT)
        is_affected = other is not ordering.Kind.ARITHMETIC or a.reads & b.writes
        if kind in _TO_AN_ACCESS and a.shape.flow is Flow.NEXT and is_affected:
            found.append((_TO_AN_ACCESS[kind], 0))
        if is_wall and kind is not ordering.Kind.ARITHMETIC:
            found.append((_TO_A_FENCE, 0))
        reads_all = is_wall and other is ordering.Kind.PINNED
        if reads_all or a.writes & (b.reads | b.writes) or a.reads & b.writes:
            is_fixed = a.shape not in self._slow and code.write_barriers[first] == NO_BARRIER
            found += self._for_results(a, b, reads_all) if is_fixed else ()
            found += self._for_sources(a, b, is_fixed)
        return max(found)

    def _for_results(self, a: Facts, b: Facts, reads_all: bool) -> Iterator[tuple[int, int]]:
        unit = units.of(a.shape)
        for name, file in registers.FILES.items():
            if not (written := a.writes & file):
                continue
            ceiling = self._table.ceiling(f"{unit.name} {name}")
            if reads_all:
                yield ceiling, written
            if read := written & b.reads:
                result, use, _ = stalls.dependence(a, b, read)
                is_wide = written.bit_count() > 1 and not written & registers.PREDICATES
                yield self._table.safe(result, use, is_wide, read == written), read
            if (overwritten := written & b.writes) and unit.name == units.of(b.shape).name:
                yield self._table.needed(f"{unit.name} {name}", f"{unit.name} write"), overwritten
            elif overwritten:
                yield _TO_OVERWRITE_A_RESULT if unit.is_simple and file == _GENERAL else ceiling, overwritten

    def _for_sources(self, a: Facts, b: Facts, is_fixed: bool) -> Iterator[tuple[int, int]]:
        overwritten, unit = a.reads & b.writes, units.of(a.shape)
        if bits := overwritten & ~_GENERAL:
            yield _TO_OVERWRITE_AN_ADDRESS if bits & _UNIFORM and not is_fixed else _TO_OVERWRITE_A_SOURCE, bits
        if (bits := overwritten & _GENERAL) and is_fixed and not unit.is_simple and a.writes:
            yield self._table.ceiling(f"{unit.name} {registers.file_of(a.writes)}"), bits


@lru_cache(maxsize=1 << 16)
def _reach(table: latencies.Latencies, shape: Shape) -> int:
    """No instruction needs to be farther than this from one of this shape."""
    unit, files = units.of(shape), {slot.runs.file for slot in shape.results} | ({"P"} if shape.predicates else set())
    cycles = [table.ceiling(f"{unit.name} {file}") for file in files]
    cycles.append(_TO_OVERWRITE_A_SOURCE if unit.is_simple else _TO_OVERWRITE_AN_ADDRESS)
    return max(*cycles, _AFTER_UNKNOWN_CODE * (not shape.known or shape.flow is Flow.CALL))


def hazards(versions: Versions) -> Iterator[Hazard]:
    new, old, origins = versions.new, versions.old, versions.origins
    seams = []
    for index in versions.changed:
        origin = origins[index]
        if index in versions.rewritten or origin != (origins[index - 1] + 1 if index else 0):
            seams.append(index)
        if index in versions.rewritten or list(origins[index + 1 : index + 2]) != [origin + 1]:
            seams += [*new.turns.get(index, []), index + 1]
        stall, had = new.stalls[index], old.stalls[origin]
        if stall < had:
            seams += [*new.turns.get(index, []), index + 1]
        if stall < had and index not in versions.rewritten and _is_delicate(new, index):
            reason = f"the compiler gave it a stall of {had % DRAIN}, and no other is known to be enough"
            yield new.hazard(Kind.STALL, index, index, "", reason, had - stall)
    for first, second, cycles, needed, bits in Spacing(versions).shortfalls(seams) if seams else ():
        register = registers.names(bits)[0] if bits else ""
        reason = f"{register or 'it'} is not known to take under {needed} cycles, and the stalls come to {cycles}"
        yield new.hazard(Kind.STALL, second if first == ENTRY else first, second, register, reason, needed - cycles)


def _is_delicate(code: Code, index: int) -> bool:
    """Nothing is known of the time that a fence or a pinned instruction needs."""
    is_reached = code.flow.unknown or code.flow.block_at(code.offsets[index]).index in code.flow.reachable
    return bool(is_reached) and ordering.role(code.facts[index]).kind in _TO_AN_ACCESS
