"""Which registers an instruction touches, where each value comes from and goes, and what is live.

A register is named by a string: `R4`, `UR5`, `P0` or `UP1`. None always means that the answer is not known.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from sasswrap.ir.sass.analysis import facts, registers
from sasswrap.ir.sass.analysis.facts import ALWAYS, NEVER, Facts, Flow
from sasswrap.ir.sass.analysis.flow import Block, ControlFlow
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.instruction import Instruction

ENTRY = -1
"""Among definitions, the value that the register had when the function was entered."""


class Effects(NamedTuple):
    reads: frozenset[str]
    """With the guard, each register of a wide operand, and what it reads without naming it."""
    writes: frozenset[str]
    always: bool
    """False if a thread may keep the old values, as under a guard."""


def effects(instruction: Instruction) -> Effects | None:
    """None for a carrier. Those of a call leave out what the callee does."""
    one = facts.of_word(instruction._function._isa.sm, instruction.word)
    if not one.shape.known:
        return None
    return Effects(_names(one.reads), _names(one.writes), one.guard == ALWAYS and kills(one) == one.writes)


def _names(bits: int) -> frozenset[str]:
    return frozenset(registers.names(bits))


def kills(one: Facts) -> int:
    """The registers whose old values are gone after an instruction, in every thread."""
    if one.guard != ALWAYS:
        return 0
    masked_by_a_value = one.shape.predicates and not one.shape.results and one.writes == one.shape.predicates
    return 0 if masked_by_a_value and len(one.statement().operands) > 2 else one.writes


class _Analysis:
    def __init__(self, function: Function) -> None:
        self.flow = flow = ControlFlow(function)
        self._facts = flow._facts
        self._opaque = {index for index, one in enumerate(self._facts) if not one.shape.known}
        """The instructions at which any register may be read or written."""
        for block in flow.blocks:
            last = flow._indexes(block)[-1]
            returns = self._facts[last].shape.flow is Flow.RETURN and self._facts[last].guard != NEVER
            if block.calls or block.unknown or returns:
                self._opaque.add(last)


class DefUse(_Analysis):
    """Links between the instructions of the function as it is now, by their offsets."""

    def definitions(self, offset: int, register: str) -> frozenset[int] | None:
        """The instructions whose result `register` may hold just before the one at `offset`, and perhaps `ENTRY`."""
        flow, bit, start = self.flow, registers.named(register), self.flow.block_at(offset)
        if flow.unknown:
            return None
        found, seen = set(), set[int]()
        waiting = [(start, range(flow._indexes(start).start, flow._index(offset)))]
        while waiting:
            block, indexes = waiting.pop()
            for index in reversed(indexes):
                if index in self._opaque and self._facts[index].shape.flow is not Flow.RETURN:
                    return None
                if self._facts[index].writes & bit:
                    found.add(flow._span[index])
                    if kills(self._facts[index]) & bit:
                        break
            else:
                if not block.index:
                    found.add(ENTRY)
                waiting += self._unseen(flow.reachable.intersection(block.predecessors), seen)
        return frozenset(found)

    def uses(self, offset: int, register: str) -> frozenset[int] | None:
        """The instructions that may read what `register` holds just after the one at `offset`."""
        flow, bit, start = self.flow, registers.named(register), self.flow.block_at(offset)
        found, seen = set(), set[int]()
        if flow._index(offset) in self._opaque and (start.unknown or start.exits) and offset == start.offsets[-1]:
            return None
        waiting = [(start, range(flow._index(offset) + 1, flow._indexes(start).stop))]
        while waiting:
            block, indexes = waiting.pop()
            for index in indexes:
                if index in self._opaque:
                    return None
                if self._facts[index].reads & bit:
                    found.add(flow._span[index])
                if self._facts[index].writes & bit and kills(self._facts[index]) & bit:
                    break
            else:
                waiting += self._unseen(block.successors, seen)
        return frozenset(found)

    def _unseen(self, numbers: Iterable[int], seen: set[int]) -> list[tuple[Block, range]]:
        fresh = [self.flow.blocks[number] for number in numbers if number not in seen]
        seen.update(block.index for block in fresh)
        return [(block, self.flow._indexes(block)) for block in fresh]


class Liveness(_Analysis):
    """A register is live where some path reads its value, and dead where every path is known not to."""

    def __init__(self, function: Function) -> None:
        super().__init__(function)
        blocks = self.flow.blocks
        self._before = [(0, 0)] * len(self._facts)
        """The registers that are live, and those that may be."""
        self._after = list(self._before)
        waiting = dict.fromkeys(range(len(blocks)))
        while waiting:
            block = blocks[waiting.popitem()[0]]
            if self._settle(block):
                waiting.update(dict.fromkeys(block.predecessors))

    def _settle(self, block: Block) -> bool:
        """Whether anything has changed at its start."""
        indexes = self.flow._indexes(block)
        old, live = self._before[indexes[0]], 0
        possible = registers.ALL if indexes[-1] in self._opaque and (block.unknown or block.exits) else 0
        for successor in block.successors:
            more_live, more_possible = self._before[self.flow._starts[successor]]
            live, possible = live | more_live, possible | more_possible
        for index in reversed(indexes):
            one = self._facts[index]
            self._after[index] = live, possible
            if index in self._opaque:
                live, possible = one.reads, registers.ALL
            else:
                kept = ~kills(one)
                live, possible = live & kept | one.reads, possible & kept | one.reads
            self._before[index] = live, possible
        return (live, possible) != old

    def live_before(self, offset: int) -> frozenset[str] | None:
        """None if that is in doubt for any register. `is_live_before` may still know of one."""
        return _whole(self._before[self.flow._index(offset)])

    def live_after(self, offset: int) -> frozenset[str] | None:
        return _whole(self._after[self.flow._index(offset)])

    def is_live_before(self, offset: int, register: str) -> bool | None:
        return _one(self._before[self.flow._index(offset)], register)

    def is_live_after(self, offset: int, register: str) -> bool | None:
        return _one(self._after[self.flow._index(offset)], register)


def _whole(state: tuple[int, int]) -> frozenset[str] | None:
    return _names(state[0]) if state[0] == state[1] else None


def _one(state: tuple[int, int], register: str) -> bool | None:
    bit = registers.named(register)
    return True if state[0] & bit else None if state[1] & bit else False
