"""The accessors of plugin.h that analyse a function. They count instructions by their indexes, not by offsets."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

from sasswrap.engine.passes import PassError
from sasswrap.ir.sass.analysis import facts, registers
from sasswrap.ir.sass.analysis.dataflow import ENTRY, DefUse, Liveness
from sasswrap.ir.sass.analysis.flow import Block, ControlFlow
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.instruction import Instruction

T = TypeVar("T")
_UNKNOWN = -1


class _Block(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_size_t) for name in ("first", "size")),
        *((name, ctypes.c_int32) for name in ("exits", "calls", "unknown")),
    )


class Analyses:
    _function: Function
    _instructions: list[Instruction]

    def _instruction(self, index: int) -> Instruction:
        if index >= len(self._instructions):
            raise PassError(f"it asked for instruction {index} of {len(self._instructions)}")
        return self._instructions[index]

    def _forget(self) -> None:
        self._made: dict[object, object] = {}

    def _the(self, analysis: Callable[[Function], T]) -> T:
        if analysis not in self._made:
            self._made[analysis] = analysis(self._function)
        return cast(T, self._made[analysis])

    def _block(self, number: int) -> Block:
        if number >= len(blocks := self._the(ControlFlow).blocks):
            raise PassError(f"it asked for block {number} of {len(blocks)}")
        return blocks[number]

    def flow_unknown(self) -> str | None:
        return self._the(ControlFlow).unknown

    def block_count(self) -> int:
        return len(self._the(ControlFlow).blocks)

    def block_of(self, index: int) -> int:
        return self._the(ControlFlow).block_at(self._instruction(index).offset).index

    def block(self, number: int, out: int, size: int) -> int:
        one = self._block(number)
        first = self._function._span.index(one.offsets[0])
        filled = _Block(first, len(one.offsets), one.exits, one.calls, bool(one.unknown))
        ctypes.memmove(out, ctypes.byref(filled), min(size, ctypes.sizeof(filled)))
        return 0

    def successors(self, number: int, out: Any, room: int) -> int:
        return _list(self._block(number).successors, out, room)

    def predecessors(self, number: int, out: Any, room: int) -> int:
        return _list(self._block(number).predecessors, out, room)

    def dominates(self, first: int, second: int) -> int:
        offsets = self._instruction(first).offset, self._instruction(second).offset
        return _answer(self._the(ControlFlow).dominates(*offsets))

    def reads(self, index: int) -> str | None:
        one = facts.of_word(self._function._isa.sm, self._instruction(index).word)
        return " ".join(registers.names(one.reads)) if one.shape.known else None

    def writes(self, index: int) -> str | None:
        one = facts.of_word(self._function._isa.sm, self._instruction(index).word)
        return " ".join(registers.names(one.writes)) if one.shape.known else None

    def definitions(self, index: int, register: bytes | None, out: Any, room: int) -> int:
        return self._places(self._the(DefUse).definitions(*self._question(index, register)), out, room)

    def uses(self, index: int, register: bytes | None, out: Any, room: int) -> int:
        return self._places(self._the(DefUse).uses(*self._question(index, register)), out, room)

    def live_before(self, index: int, register: bytes | None) -> int:
        return _answer(self._the(Liveness).is_live_before(*self._question(index, register)))

    def live_after(self, index: int, register: bytes | None) -> int:
        return _answer(self._the(Liveness).is_live_after(*self._question(index, register)))

    def _question(self, index: int, register: bytes | None) -> tuple[int, str]:
        return self._instruction(index).offset, (register or b"").decode(errors="replace")

    def _places(self, offsets: frozenset[int] | None, out: Any, room: int) -> int:
        if offsets is None:
            return _UNKNOWN
        return _list([at if at == ENTRY else self._function._span.index(at) for at in sorted(offsets)], out, room)


def _answer(answer: bool | None) -> int:
    return _UNKNOWN if answer is None else answer


def _list(numbers: Sequence[int], out: Any, room: int) -> int:
    for place, number in enumerate(numbers[:room]):
        out[place] = number
    return len(numbers)
