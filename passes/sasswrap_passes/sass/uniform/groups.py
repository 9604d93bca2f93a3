"""Finds the closed groups: values that can be made on the uniform datapath, and read from there by all their users."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from sasswrap.api import Function
from sasswrap_passes.sass.uniform import spelling
from sasswrap_passes.sass.uniform.values import Value

_ANY_PAIR = 4  # Stands for the uniform registers of a value until it has its own.


class Plan:
    """Begins with each value that might move, and drops those that cannot until the rest can move together."""

    def __init__(self, function: Function, values: list[Value]) -> None:
        self._function = function
        self._operands: dict[int, dict[int, Value]] = defaultdict(dict)
        """For an offset, the value of each operand that moves."""
        self._writers: dict[int, Value] = {}
        for value in values:
            self._writers |= dict.fromkeys(value.writers, value)
            for offset, index in value.places:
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
        for offset, index in value.places:
            del self._operands[offset][index]
        for writer in value.writers:
            del self._writers[writer]
        return offsets_of([value])[::-1]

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
    return sorted({offset for value in values for offset, _ in value.places})
