"""The proof that a run of instructions means what it did: each read sees the same definition, and so does all after."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property, reduce
from itertools import zip_longest
from operator import or_
from typing import NamedTuple

from sasswrap.ir.sass.analysis import ordering, registers
from sasswrap.ir.sass.analysis.dataflow import Liveness, kills
from sasswrap.ir.sass.analysis.facts import Facts, Slot
from sasswrap.ir.sass.hazards.code import Code

Definition = tuple[int, int]
"""The instruction's index in the old code and the number of its result, or `_EARLIER` and the register."""
_EARLIER = -1
_GUARD_REGISTER = 0b111 << 12
_ALWAYS_LIVE = ~(registers.FILES["R"] | registers.FILES["P"])
"""Memory, and the uniform registers, which the threads on other paths see too."""
_WHAT_IT_DOES = {
    "data-flow": "changes the data flow",
    "memory-order": "changes the order of memory accesses or of other effects",
    "record": "leaves a record of the cubin on another instruction",
    "unproven": "cannot be shown to keep the meaning",
}


class Difference(NamedTuple):
    kind: str
    """`data-flow`, `memory-order`, `record` or `unproven`."""
    first: int
    second: int
    """Offsets in the new code."""
    register: str | None
    reason: str

    def describe(self) -> str:
        """What an edit with this difference does, to follow its subject."""
        return f"{_WHAT_IT_DOES[self.kind]}: {self.reason}"


class _Trace:
    """The definitions that each instruction of a run reads, by its index in the old code, and those at the end."""

    def __init__(self, run: Iterable[tuple[int, Facts, ordering.Role]]) -> None:
        self.inputs: dict[int, list[tuple[int, Definition]]] = {}
        self.last: dict[int, Definition] = {}
        for origin, one, role in run:
            results = _in_order(one, one.shape.results, one.writes | role.writes)
            # Where a result may not be written, the old value shows through.
            kept = [bit for bit in results if bit & registers.ALL & ~kills(one)]
            sources = _in_order(one, one.shape.sources, one.reads | role.reads) + kept
            sources += [] if one.shape.known else sorted(self.last)
            self.inputs[origin] = [(bit, self.of(bit)) for bit in sources]
            self.last.update((bit, (origin, number)) for number, bit in enumerate(results) if bit)

    def of(self, bit: int) -> Definition:
        return self.last.get(bit) or (_EARLIER, bit)


def _in_order(one: Facts, slots: list[Slot], bits: int) -> list[int]:
    """The registers in the order of the operands, with 0 for one such as RZ, and then those that have no name."""
    runs = [runs[one.word & mask] & bits for mask, runs, _ in slots]
    named = [bit for run in runs for bit in (registers.each(run) if run else (0,))]
    return [
        *named,
        *registers.each(bits & ~reduce(or_, runs, 0)),
        *registers.each(bits & registers.of_guard(one.guard)),
    ]


def _operation(one: Facts) -> tuple[int, bool]:
    """The word without the numbers of its registers, and whether it has a guard."""
    fields = reduce(or_, (slot.mask for slot in (*one.shape.sources, *one.shape.results)), _GUARD_REGISTER)
    return one.word & ~fields if one.shape.known else one.word, one.word & _GUARD_REGISTER == _GUARD_REGISTER


class Prover:
    def __init__(self, new: Code, old: Code) -> None:
        self._new, self._old = new, old

    @cached_property
    def _liveness(self) -> list[Liveness]:
        return [Liveness(self._new.function), Liveness(self._old.function)]

    def difference(self, run: range, origins: Sequence[int], order_alone: bool = False) -> Difference | None:
        """The first in a run within one block. `origins` has the index in the old code of each of its instructions.

        With `order_alone`, each instruction is taken to be what it was.
        """
        new, old = self._new, self._old
        now = [old.facts[origin] for origin in origins] if order_alone else new.facts[run.start : run.stop]
        places = dict(zip(origins, run, strict=True))
        for origin, one in zip(origins, now, strict=True):
            if one.word != old.facts[origin].word and _operation(one) != _operation(old.facts[origin]):
                return self._found(places[origin], None, 0, f"{{}} was {old.function._quote(old.offsets[origin])}")
        after = _Trace((origin, one, self._role(origin, one)) for origin, one in zip(origins, now, strict=True))
        before = _Trace((index, old.facts[index], self._role(index, old.facts[index])) for index in run)
        for origin in origins:
            inputs, had = after.inputs[origin], before.inputs[origin]
            for (bit, definition), (_, wanted) in zip_longest(inputs, had, fillvalue=(0, (_EARLIER, -1))):
                if definition != wanted:
                    other = places.get(max(definition[0], wanted[0]))
                    return self._found(places[origin], other, bit, "{} now sees another value in {register}")
        for bit in sorted(after.last.keys() | before.last.keys()):
            if after.of(bit) != before.of(bit) and (bit & _ALWAYS_LIVE or self._may_be_live(bit, run[-1])):
                writer = places[after.of(bit)[0] if bit in after.last else before.of(bit)[0]]
                return self._found(writer, None, bit, "after {}, {register} is left with another value")
        return None

    def reordered_access(self, run: range, origins: Sequence[int]) -> Difference | None:
        """The first two that have changed places against the memory order, whatever became of their operands."""
        latest: dict[tuple[int, bool], tuple[int, int]] = {}
        for index, origin in zip(run, origins, strict=True):
            if (one := self._new.facts[index]).shape.mnemonic != self._old.facts[origin].shape.mnemonic:
                continue
            role = self._role(origin, one)
            for space in registers.each((role.reads | role.writes) & ordering.MEMORY):
                writes = bool(role.writes & space)
                passed, other = max(latest.get((space, wrote), (-1, -1)) for wrote in (True, not writes))
                if passed > origin:
                    return self._found(index, other, space, "")
                latest[space, writes] = max(latest.get((space, writes), (-1, -1)), (origin, index))
        return None

    def _role(self, origin: int, one: Facts) -> ordering.Role:
        return ordering.PINNED if self._old.offsets[origin] in self._old.function._relocated else ordering.role(one)

    def _may_be_live(self, bit: int, index: int) -> bool:
        return any(liveness._after[index][1] & bit for liveness in self._liveness)

    def _found(self, index: int, other: int | None, bit: int, reason: str) -> Difference:
        offsets, quote = self._new.offsets, self._new.function._quote
        first, second = sorted((offsets[index], offsets[index if other is None else other]))
        if bit & ~registers.ALL and first != second:
            return Difference("memory-order", first, second, None, f"{quote(first)} and {quote(second)} changed places")
        register = registers.names(bit)[0] if bit & registers.ALL else None
        reason = reason.replace("{register}", register or "an operand").replace("{}", quote(offsets[index]), 1)
        return Difference("data-flow", first, second, register, reason)
