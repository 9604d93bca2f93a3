"""The cycles between a result of fixed latency and each instruction that uses it, along every path."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from math import inf

from sasswrap.ir.sass.analysis import registers
from sasswrap.ir.sass.analysis.facts import ALWAYS, NEGATED, Facts, Shape
from sasswrap.ir.sass.control import NO_BARRIER
from sasswrap.ir.sass.hazards import units
from sasswrap.ir.sass.hazards.code import Code, Hazard, Kind
from sasswrap.ir.sass.hazards.latencies import Latencies

CYCLES_TO_SET_A_BARRIER = 2


def hazards(code: Code, latencies: Latencies, slow: set[Shape], doubtful: set[int] | None = None) -> Iterator[Hazard]:
    """`doubtful` gets each result that is read sooner than is known to be safe, and not so soon as to be wrong."""
    for first, second, cycles, bits in close_pairs(code, latencies.longest, slow):
        result, use, shared = dependence(code.facts[first], code.facts[second], bits)
        if cycles < (needed := latencies.needed(result, use)):
            register = registers.names(shared)[0]
            reason = f"{register} takes {needed} cycles, and the stalls between them come to {cycles}"
            yield code.hazard(Kind.STALL, first, second, register, reason, needed - cycles)
        elif doubtful is not None and not use.endswith("write") and cycles < (latencies.enough(result, use) or inf):
            doubtful.add(first)


def barriers_not_yet_set(code: Code) -> Iterator[Hazard]:
    for index in code.setters():
        stall, write, read = code.stalls[index], code.write_barriers[index], code.read_barriers[index]
        wait = code.waits[index + 1] if index + 1 < len(code.waits) else 0
        if stall < CYCLES_TO_SET_A_BARRIER and (wait >> write | wait >> read) & 1:
            barrier = write if wait >> write & 1 else read
            reason = f"barrier {barrier} takes {CYCLES_TO_SET_A_BARRIER} cycles to be set, and the stall is {stall}"
            yield code.hazard(Kind.STALL, index, index + 1, f"SB{barrier}", reason, CYCLES_TO_SET_A_BARRIER - stall)


def close_pairs(code: Code, horizons: Mapping[str, int], slow: set[Shape]) -> Iterator[tuple[int, int, int, int]]:
    """Each result and use that are fewer cycles apart than the result's horizon: both, the cycles and the registers."""
    facts, stalls, turns = code.facts, code.stalls, code.turns
    touches = [one[0] | one[1] for one in facts]
    reaches = {shape: [] if shape in slow else _reaches(shape, horizons) for shape in code.shapes}
    for first, (one, barrier) in enumerate(zip(facts, code.write_barriers, strict=True)):
        if barrier != NO_BARRIER:
            continue
        for file, horizon in reaches[one[3]]:
            if not (bits := one[1] & file):
                continue
            index, cycles = first, stalls[first]
            forks: list[tuple[int, int, int]] = []
            soonest: dict[tuple[int, int], int] = {}
            while True:
                if cycles < horizon and bits and index not in turns:
                    index += 1
                else:
                    for target in turns[index] if cycles < horizon and bits else ():
                        if cycles < soonest.get((target, bits), horizon):
                            soonest[target, bits] = cycles
                            forks.append((target, cycles, bits))
                    if not forks:
                        break
                    index, cycles, bits = forks.pop()
                if touches[index] & bits:
                    other = facts[index]
                    if one[2] ^ other[2] != NEGATED or one[1] & other[0] & registers.PREDICATES:
                        yield first, index, cycles, touches[index] & bits
                    if other[2] in (ALWAYS, one[2]):
                        bits &= ~other[1]
                cycles += stalls[index]


def _reaches(shape: Shape, horizons: Mapping[str, int]) -> list[tuple[int, int]]:
    name, files = units.of(shape).name, {slot.runs.file for slot in shape.results} or {"P"}
    return [(registers.FILES[file], horizon) for file in files if (horizon := horizons.get(f"{name} {file}"))]


def dependence(first: Facts, second: Facts, bits: int) -> tuple[str, str, int]:
    """For registers of one file that `first` writes: the table's keys for their use, and those that they apply to."""
    result, user = f"{units.of(first.shape).name} {registers.file_of(bits)}", units.of(second.shape)
    if not (read := bits & second.reads):
        return result, f"{user.name} write", bits
    if second.guard != ALWAYS and (guard := read & registers.of_guard(second.guard)):
        return result, f"{user.name} guard", guard
    if user.accumulator and not any(
        slot.runs[second.word & slot.mask] & read for slot in second.shape.sources if slot is not user.accumulator
    ):
        return result, f"{user.name} addend", read
    return result, f"{user.name} read", read
