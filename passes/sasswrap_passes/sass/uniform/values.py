"""Finds the values that might move: each is proven uniform wherever it is written, and all its readers are known."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from sasswrap.api import Function, Instruction, Operand
from sasswrap.api.analysis import DefUse
from sasswrap.api.uniformity import Uniformity
from sasswrap_passes.sass.uniform import spelling
from sasswrap_passes.sass.uniform.timing import NO_BARRIER

_STACK_POINTER = 1
_ZERO = 255
_MOST_READERS = 64  # Each costs a walk over the value's life, and time must grow in step with the kernel.


@dataclass(eq=False)
class Value:
    """Results that share readers, and so must share a register. It is one register, or an aligned pair."""

    writers: set[int] = field(default_factory=set)
    readers: set[tuple[int, int]] = field(default_factory=set)
    """The offset of each, and the index of its operand."""
    is_pair: bool = False

    @property
    def places(self) -> list[tuple[int, int]]:
        """Its readers, and the first operand of each writer."""
        return sorted((*((writer, 0) for writer in self.writers), *self.readers))


def find_values(function: Function, uniformity: Uniformity) -> list[Value]:
    """Those of which every writer is a candidate, and every reader is known and of a kind that could follow."""
    candidates = {one.offset: one for one in _candidates(function, uniformity)}
    if not candidates:
        return []
    links = _Links(function)
    found, seen = [], set[int]()
    for first in candidates:
        value, waiting, is_closed = Value(), [first], first not in seen
        while waiting and is_closed:
            if (writer := waiting.pop()) in value.writers:
                continue
            readers = links.readers(candidates[writer]) if writer in candidates and writer not in seen else None
            is_closed = readers is not None
            value.writers.add(writer)
            for reader, index in readers or ():
                writers = links.writers(reader, index) if (reader.offset, index) not in value.readers else set()
                if not (is_closed := writers is not None):
                    break
                value.readers.add((reader.offset, index))
                value.is_pair |= 2 in (reader.operands[index].width, candidates[writer].operands[0].width)
                waiting += writers or ()
        seen |= value.writers
        found += [value] * (is_closed and bool(value.readers))
    return found


def _candidates(function: Function, uniformity: Uniformity) -> Iterator[Instruction]:
    """The instructions that give a register one value, for the whole warp and for certain."""
    relied_on = _relied_on(function)
    for one in function.select(spelling.PRODUCERS):
        if not uniformity.is_converged(one.offset) or one.guard or not one.editable:
            continue
        result = one.operands[0]
        if result.kind != "register" or result.value in (_STACK_POINTER, _ZERO) or result.width not in (1, 2):
            continue
        if one.mnemonic in ("LDC", "S2R") and (
            one.write_barrier == NO_BARRIER or relied_on & {one.mnemonic, one.write_barrier}
        ):
            continue
        if uniformity.is_uniform_after(one.offset, f"R{result.value}"):
            yield one


def _relied_on(function: Function) -> set[str | int]:
    """Barriers whose count matters, and slow instructions of which one has no barrier but that of the next."""
    counted = {one for wait in function.select("DEPBAR") for one in wait.operands if one.kind == "barrier"}
    unguarded = function.select(("LDC", "S2R"), write_barrier=NO_BARRIER)
    in_order = {one.mnemonic or "" for one in unguarded if one.operands[0].value != _STACK_POINTER}
    return {*(int(barrier.value or 0) for barrier in counted), *in_order}


class _Links:
    """Def-use, by operands. None stands for a link that is unknown, or that leads where no value can move."""

    def __init__(self, function: Function) -> None:
        self._function, self._links = function, DefUse(function)

    def readers(self, writer: Instruction) -> list[tuple[Instruction, int]] | None:
        found = []
        for name in _names(writer.operands[0]):
            if (offsets := self._links.uses(writer.offset, name)) is None or len(offsets) > _MOST_READERS:
                return None
            for reader in map(self._function.at, sorted(offsets)):
                if reader.mnemonic not in spelling.CONSUMERS or not reader.editable:
                    return None
                reading = [(at, one) for at, one in enumerate(reader.operands) if one.direction != "write"]
                places = [(index, operand) for index, operand in reading if name in _names(operand)]
                if not places or any(one.kind != "register" or one.direction != "read" for _, one in places):
                    return None
                found += [(reader, index) for index, _ in places]
        return found

    def writers(self, reader: Instruction, index: int) -> set[int] | None:
        found: set[int] = set()
        for name in _names(reader.operands[index]):
            if (offsets := self._links.definitions(reader.offset, name)) is None:
                return None
            found |= offsets
        return found


def _names(operand: Operand) -> list[str]:
    ordinary = (one for one in operand.registers if one.file == "R" and one.number != _ZERO)
    return [f"R{one.number + index}" for one in ordinary for index in range(one.width or 1)]
