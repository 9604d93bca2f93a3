"""All the hazards of a function, and the stall that two instructions need between them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache, reduce
from operator import itemgetter, or_
from typing import NamedTuple

from sasswrap.containers.cubin import Cubin
from sasswrap.ir.sass.analysis import facts, registers
from sasswrap.ir.sass.analysis.facts import Flow, Shape
from sasswrap.ir.sass.control import NO_BARRIER
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.hazards import barriers, latencies, reuse, stalls, units
from sasswrap.ir.sass.hazards.code import Code, Hazard, Kind
from sasswrap.ir.sass.instruction import Instruction
from sasswrap.ir.sass.operand import ZERO

_RESERVED_REGISTERS = 2
_ASYNCHRONOUS = ("LDGSTS", "LDGDEPBAR", "ARRIVES", "SYNCS", "UTMA", "UBLK", "UTC", "STAS", "REDAS", "LDTM", "STTM")


class Verdict(NamedTuple):
    hazards: list[Hazard]
    checked: int
    """The instructions of which the registers, the timing, the predecessors and the successors are all known."""


def find_hazards(function: Function) -> list[Hazard]:
    """In the order of their second instructions."""
    return examine(Code(function)).hazards


def examine(code: Code, strict: bool = False) -> Verdict:
    """NVIDIA's hand-assembled code takes liberties that ptxas does not. With `strict` they count there too."""
    strict = strict or not is_hand_assembled(code.function._cubin)
    table = latencies.load(code.sm)
    slow = table.slow_shapes(code)
    unchecked = set(_not_modelled(code, table, slow))
    found = [
        *barriers.hazards(code, slow, strict),
        *stalls.hazards(code, table, slow, unchecked),
        *stalls.barriers_not_yet_set(code),
        *reuse.hazards(code, idle_flags=strict),
        *registers_beyond(code),
    ]
    return Verdict(in_order(found), len(code.facts) - len(unchecked))


def in_order(found: list[Hazard]) -> list[Hazard]:
    """By their second instructions, with the worst of each kind for each pair."""
    worst = {hazard[:3]: hazard for hazard in sorted(found, key=lambda hazard: hazard.missing)}
    return sorted(worst.values(), key=lambda hazard: (hazard.second, hazard.first, hazard.kind))


@lru_cache(maxsize=1)
def is_hand_assembled(cubin: Cubin) -> bool:
    note = cubin._by_name.get(".note.nv.tkinfo")
    return note is not None and b"nvasm" in bytes(cubin._elf.contents(note))


def _not_modelled(code: Code, table: latencies.Latencies, slow: set[Shape]) -> Iterator[int]:
    """The instructions at which a fault would go unseen."""
    flow, waits_for_copies = code.flow, any(shape.mnemonic == "LDGDEPBAR" for shape in code.shapes)
    unsure = {shape for shape in code.shapes - slow if not _is_understood(shape, table)}
    # What these start or wait for is in memory, or goes on in the caller.
    unseen = {shape for shape in code.shapes if _is_asynchronous(shape, waits_for_copies)}
    unseen |= {shape for shape in code.shapes if shape.flow is Flow.RETURN and code.function.caller}
    if unsure or unseen:
        for index, (one, barrier) in enumerate(zip(code.facts, code.write_barriers, strict=True)):
            if one[3] in unseen or (one[3] in unsure and (barrier == NO_BARRIER or not one.shape.known)):
                yield index
    for block in flow.blocks if flow.unknown else ():
        if block.index not in flow.reachable:  # What is in flight after an indirect branch is not known.
            yield from flow._indexes(block)


def _is_asynchronous(shape: Shape, waits_for_copies: bool) -> bool:
    return shape.mnemonic.startswith(_ASYNCHRONOUS) or (waits_for_copies and shape.mnemonic == "DEPBAR")


def _is_understood(shape: Shape, table: latencies.Latencies) -> bool:
    if not shape.known or shape.flow is Flow.UNKNOWN:
        return False
    return not (shape.results or shape.predicates) or units.of(shape).name in table.timed


def registers_beyond(code: Code) -> Iterator[Hazard]:
    count = code.function.resources.registers
    if any(shape.mnemonic == "USETMAXREG" for shape in code.shapes):  # It changes its own allocation.
        asked = (one.statement().operands[-1].value for one in code.facts if one.shape.mnemonic == "USETMAXREG")
        count = max(count, *(int(number or 0) for number in asked))
    elif not code.function._section.is_kernel and code.function._cubin.final:
        return  # After a link, the count that matters is that of each kernel that calls it.
    usable = max(count - _RESERVED_REGISTERS, 0)
    beyond = registers.run("R", usable, ZERO)
    if beyond & reduce(or_, map(itemgetter(0), code.facts), reduce(or_, map(itemgetter(1), code.facts), 0)):
        for index, one in enumerate(code.facts):
            if bits := (one.reads | one.writes) & beyond:
                register = registers.names(bits)[-1]
                reason = f"{register} is beyond the function's {count} registers, of which it may name {usable}"
                yield code.hazard(Kind.REGISTER, index, index, register, reason)


def required_stall(producer: Instruction, consumer: Instruction) -> int | None:
    """The sum of the stalls, from the producer's up to that before the consumer, that ptxas has been seen to trust.

    It is 0 if the consumer reads nothing that the producer writes. It is None if no stall is known to be enough:
    for a carrier, for a result that needs a barrier, and for a pair of units that compiled code does not show.
    """
    sm = producer._function._isa.sm
    first, second = facts.of_word(sm, producer.word), facts.of_word(sm, consumer.word)
    if not first.shape.known or not second.shape.known:
        return None
    table, cycles = latencies.load(sm), [0]
    for file in registers.FILES.values():
        if bits := first.writes & second.reads & file:
            enough = table.enough(*stalls.dependence(first, second, bits)[:2])
            if enough is None or producer.write_barrier != NO_BARRIER:
                return None
            cycles.append(enough)
    return max(cycles)
