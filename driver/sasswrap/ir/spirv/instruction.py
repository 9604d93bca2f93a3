"""One SPIR-V instruction. It is never changed, so copies of a module share it: an edit puts another in its place."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Mapping
from functools import cache

from sasswrap.ir.spirv import grammar

UNKNOWN = "Unknown"
"""The `op` of an opcode that the grammar lacks. Its first operand is that opcode."""


class Instruction:
    __slots__ = ("id_positions", "op", "operands", "result", "type")

    op: str
    """Its name without `Op`, such as `Load`."""
    type: int
    """0 if it has none, and so for `result`."""
    result: int
    operands: tuple[int, ...]
    """The remaining words."""
    id_positions: tuple[int, ...] | None
    """Which operands are ids. None if the grammar cannot tell."""

    def __init__(
        self, op: str, type: int = 0, result: int = 0, operands: Iterable[int] = (), width: int = 1, set_name: str = ""
    ) -> None:
        """`width` is the number of words in each case of a `Switch`; `set_name` is the set of an `ExtInst`."""
        self.op, self.type, self.result, self.operands = op, type, result, tuple(operands)
        if op == UNKNOWN:
            self.id_positions = None
        elif op in ("Constant", "SpecConstant"):
            self.id_positions = ()
        elif len(self.operands) <= grammar.plain_operands(opcode := grammar.OPCODES[op]):
            self.id_positions = _fixed_positions(opcode, len(self.operands))
        else:
            self.id_positions = _positions(grammar.fields(opcode, self.operands, width, set_name))

    @property
    def ids(self) -> list[int]:
        """The operands that are ids; or all of them, if that is not known."""
        operands = self.operands
        return list(operands) if self.id_positions is None else [operands[at] for at in self.id_positions]

    def renamed(self, new_ids: Mapping[int, int]) -> Instruction:
        """With the ids among its operands replaced. It is the same object if none is."""
        if new_ids.keys().isdisjoint(self.operands):
            return self
        operands = list(self.operands)
        for at in self.id_positions or ():
            operands[at] = new_ids.get(operands[at], operands[at])
        return self.with_operands(operands)

    def with_operands(self, operands: Iterable[int]) -> Instruction:
        """With other operands, which have their ids in the same places."""
        made = Instruction.__new__(Instruction)
        made.op, made.type, made.result, made.id_positions = self.op, self.type, self.result, self.id_positions
        made.operands = tuple(operands)
        return self if made.operands == self.operands else made

    def string(self, start: int = 0) -> str:
        """The string that begins at this operand."""
        return string_bytes(self.operands[start:]).decode(errors="replace")

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """Of a `Phi`: each value, with the block that it comes from."""
        return list(zip(self.operands[::2], self.operands[1::2], strict=True))

    @property
    def cases(self) -> list[tuple[int, int]]:
        """Of a `Switch`: the bits of each case, with its target."""
        places = (self.id_positions or ())[1:]
        return [
            (join_words(self.operands[last + 1 : at]), self.operands[at])
            for last, at in zip(places, places[1:], strict=False)  # noqa: RUF007
        ]

    def words(self) -> list[int]:
        if self.op == UNKNOWN:
            return [len(self.operands) << 16 | self.operands[0], *self.operands[1:]]
        if self.result:
            words = [0, self.type, self.result, *self.operands] if self.type else [0, self.result, *self.operands]
        else:
            words = [0, *self.operands]
        words[0] = len(words) << 16 | grammar.OPCODES[self.op]
        return words

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Instruction) and self.words() == other.words()

    def __hash__(self) -> int:
        return hash((self.op, self.result, self.operands))

    def __repr__(self) -> str:
        return f"Instruction({self.op!r}, {self.type}, {self.result}, {self.operands})"


def phi(type_id: int, result: int, pairs: Iterable[tuple[int, int]]) -> Instruction:
    return Instruction("Phi", type_id, result, [word for pair in pairs for word in pair])


def join_words(words: Iterable[int]) -> int:
    return sum(word << 32 * place for place, word in enumerate(words))


def split_words(bits: int, count: int) -> list[int]:
    return [bits >> 32 * place & 0xFFFFFFFF for place in range(count)]


def string_bytes(words: tuple[int, ...]) -> bytes:
    return struct.pack(f"<{len(words)}I", *words).partition(b"\0")[0]


def string_words(text: str) -> tuple[int, ...]:
    data = text.encode()
    return struct.unpack(f"<{len(data) // 4 + 1}I", data + bytes(4 - len(data) % 4))


def _positions(fields: list[grammar.Field] | None) -> tuple[int, ...] | None:
    return None if fields is None else tuple(start for kind, start, _ in fields if kind == "i")


@cache
def _fixed_positions(opcode: int, count: int) -> tuple[int, ...] | None:
    return _positions(grammar.fields(opcode, [0] * count))
