"""All that a SPIR-V module holds, and its words. The checks of an edit work on this."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

from sasswrap.ir.spirv import binary
from sasswrap.ir.spirv.declarations import DECORATIONS, MEMBER_DECORATIONS, NAMES
from sasswrap.ir.spirv.function import Definitions
from sasswrap.ir.spirv.instruction import Instruction

_ABOUT_FIRST_OPERAND = frozenset((*NAMES, *DECORATIONS, *MEMBER_DECORATIONS))


class Contents(Definitions):
    def __init__(self, header: tuple[int, ...], byte_order: str, outside: list[Instruction], bound: int) -> None:
        super().__init__(outside, bound)
        self.header, self._byte_order = header, byte_order
        self.functions = []
        self._unseen: frozenset[int] = frozenset()
        """Ids with a name or a decoration but, as read, no definition: an unknown instruction may hold that."""

    @property
    def version(self) -> tuple[int, int]:
        return self.header[1] >> 16 & 0xFF, self.header[1] >> 8 & 0xFF

    def __iter__(self) -> Iterator[Instruction]:
        return chain(self.outside_functions(), *self.functions)

    def defined_ids(self) -> list[int]:
        ids = [item.result for item in self.outside_functions()]
        for function in self.functions:
            ids += [item.result for item in (*function.head, *function.body(), *function.tail)]
            ids += [block.label for block in function.blocks]
        return list(filter(None, ids))

    def _described(self) -> set[int]:
        found: set[int] = set()
        for item in (*self.debug, *self.annotations):
            if item.op in _ABOUT_FIRST_OPERAND or item.op == "GroupDecorate":
                found.update(item.operands[: None if item.op == "GroupDecorate" else 1])
        return found

    def tidy(self) -> None:
        """Drop the names and decorations of what is gone."""
        if not (gone := self._described().difference(self.defined_ids(), self._unseen)):
            return
        for section in (self.debug, self.annotations):
            section[:] = [
                Instruction(item.op, operands=[id_ for id_ in item.operands if id_ not in gone])
                if item.op == "GroupDecorate"
                else item
                for item in section
                if item.op not in _ABOUT_FIRST_OPERAND or gone.isdisjoint(item.operands[:1])
            ]
        self.index()

    def lower(self) -> bytes:
        self.tidy()
        return binary.pack((*self.header[:3], self.bound, self.header[4]), self, self._byte_order)
