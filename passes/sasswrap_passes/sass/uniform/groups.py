"""Finds the closed groups: values that can be made on the uniform datapath, and read from there by all their users."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from sasswrap.api import Function, Instruction, Operand
from sasswrap.api.analysis import DefUse
from sasswrap.api.uniformity import Uniformity
from sasswrap_passes.sass.uniform import spelling

_STACK_POINTER = 1
_ZERO = 255
_ANY_PAIR = 4  # Stands for the uniform registers of a value until it has its own.


@dataclass(eq=False)
class Value:
    """Results that share readers, and so must share a register. It is one register, or an aligned pair."""

    writers: set[int] = field(default_factory=set)
    readers: set[tuple[int, int]] = field(default_factory=set)
    """The offset of each, and the index of its operand."""
    is_pair: bool = False


class Plan:
    """Begins with each value that might move, and drops those that cannot until the rest can move together."""

    def __init__(self, function: Function, uniformity: Uniformity) -> None:
        self._function = function
        self._operands: dict[int, dict[int, Value]] = defaultdict(dict)
        """For an offset, the value of each operand that moves."""
        self._writers: dict[int, Value] = {}
        for value in _values(function, uniformity):
            self._writers |= dict.fromkeys(value.writers, value)
            for offset, index in (*((writer, 0) for writer in value.writers), *value.readers):
                self._operands[offset][index] = value
        self._settle(self._operands, choose=False)
        self._settle(self._operands, choose=True)

    def _settle(self, offsets: Iterable[int], choose: bool) -> None:
        """Without `choose`, an instruction that could take one of its values but not all keeps them for now."""
        waiting = sorted(offsets, reverse=True)
        while waiting:
            offset = waiting.pop()
            if not (moving := self._operands[offset]) or self.text(offset):
                continue
            if offset in self._writers:
                waiting += self._drop(self._writers[offset])
                continue
            instruction = self._function.at(offset)
            values = list(dict.fromkeys(moving[index] for index in sorted(moving)))
            fitting = [
                one for one in values if spelling.as_consumer(instruction, self._renaming(offset, {one: _ANY_PAIR}))
            ]
            kept = [max(fitting, key=lambda one: len(self._with_sources(one)))] if choose and fitting else fitting
            for value in values:
                waiting += [] if value in kept else self._drop(value)

    def _drop(self, value: Value) -> list[int]:
        """The offsets of the instructions that this concerns."""
        places = sorted((*((writer, 0) for writer in value.writers), *value.readers), reverse=True)
        for offset, index in places:
            del self._operands[offset][index]
        for writer in value.writers:
            del self._writers[writer]
        return [offset for offset, _ in places]

    def _with_sources(self, value: Value) -> set[Value]:
        found, waiting = {value}, [value]
        while waiting:
            sources = {source for writer in waiting.pop().writers for source in self._operands[writer].values()}
            waiting += sources - found
            found |= sources
        return found

    def _renaming(self, offset: int, homes: dict[Value, int]) -> dict[int, int]:
        operands = self._function.at(offset).operands
        moving = ((index, value) for index, value in self._operands[offset].items() if value in homes)
        return {index: homes[value] + value.is_pair * (int(operands[index].value or 0) % 2) for index, value in moving}

    def text(self, offset: int, homes: dict[Value, int] | None = None) -> str | None:
        """What the instruction becomes if each value lives from its home on, or None if it cannot."""
        renaming = self._renaming(offset, homes or dict.fromkeys(self._operands[offset].values(), _ANY_PAIR))
        spell = spelling.as_producer if offset in self._writers else spelling.as_consumer
        return spell(self._function.at(offset), renaming)

    def groups(self) -> Iterator[list[Value]]:
        """Values that are made from one another, in the order of the code. Each group can move without the others."""
        seen: set[Value] = set()
        for _, first in sorted(self._writers.items()):
            if first in seen:
                continue
            seen.add(first)
            group = [first]
            for value in group:
                for offset in offsets_of([value]):
                    group += dict.fromkeys(one for one in self._operands[offset].values() if one not in seen)
                    seen.update(self._operands[offset].values())
            yield group


def offsets_of(values: list[Value]) -> list[int]:
    """Of the instructions that write or read them."""
    return sorted({offset for value in values for offset in (*value.writers, *(at for at, _ in value.readers))})


def _values(function: Function, uniformity: Uniformity) -> list[Value]:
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
    shared = _relied_on(function)
    for one in function.select(spelling.PRODUCERS):
        if not uniformity.is_converged(one.offset) or one.guard or not one.editable:
            continue
        result = one.operands[0]
        if result.kind != "register" or result.value in (_STACK_POINTER, _ZERO) or result.width not in (1, 2):
            continue
        if one.mnemonic in ("LDC", "S2R") and (one.write_barrier == 7 or shared & {one.mnemonic, one.write_barrier}):
            continue
        if uniformity.is_uniform_after(one.offset, f"R{result.value}"):
            yield one


def _relied_on(function: Function) -> set[str | int]:
    """Barriers whose count matters, and slow instructions of which one has no barrier but that of the next."""
    counted = {one for wait in function.select("DEPBAR") for one in wait.operands if one.kind == "barrier"}
    unguarded = function.select(("LDC", "S2R"), write_barrier=7)
    return {int(barrier.value or 0) for barrier in counted} | {
        one.mnemonic or "" for one in unguarded if one.operands[0].value != _STACK_POINTER
    }


class _Links:
    """Def-use, by operands. None stands for a link that is unknown, or that leads where no value can move."""

    def __init__(self, function: Function) -> None:
        self._function, self._links = function, DefUse(function)

    def readers(self, writer: Instruction) -> list[tuple[Instruction, int]] | None:
        found = []
        for name in names(writer.operands[0]):
            if (offsets := self._links.uses(writer.offset, name)) is None:
                return None
            for reader in map(self._function.at, sorted(offsets)):
                if reader.mnemonic not in spelling.CONSUMERS or not reader.editable:
                    return None
                reading = [(at, one) for at, one in enumerate(reader.operands) if one.direction != "write"]
                places = [(index, operand) for index, operand in reading if name in names(operand)]
                if not places or any(one.kind != "register" or one.direction != "read" for _, one in places):
                    return None
                found += [(reader, index) for index, _ in places]
        return found

    def writers(self, reader: Instruction, index: int) -> set[int] | None:
        found: set[int] = set()
        for name in names(reader.operands[index]):
            if (offsets := self._links.definitions(reader.offset, name)) is None:
                return None
            found |= offsets
        return found


def names(operand: Operand) -> list[str]:
    ordinary = (one for one in operand.registers if one.file == "R" and one.number != _ZERO)
    return [f"R{one.number + index}" for one in ordinary for index in range(one.width or 1)]
