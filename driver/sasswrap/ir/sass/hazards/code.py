"""A function as the verifier sees it, and what it finds there."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from enum import Enum
from functools import cache
from itertools import compress, count
from operator import itemgetter
from typing import NamedTuple

from sasswrap.ir.sass import control
from sasswrap.ir.sass.analysis.facts import ALWAYS, Shape
from sasswrap.ir.sass.analysis.flow import ControlFlow
from sasswrap.ir.sass.form import WORD_SIZE
from sasswrap.ir.sass.function import Function

ALL_BARRIERS = 0b111111
DRAIN = 255
"""In place of a stall: the next instruction waits until all before it are done."""
_UNSCHEDULED = 0.8
_FENCES = ("ERRBAR", "CGAERRBAR", "USETMAXREG")
"""In scheduled code ptxas relies on a stall of 0 after these alone, so elsewhere it counts as no cycles."""


class Kind(str, Enum):
    WRITE_BARRIER = "write-barrier"
    READ_BARRIER = "read-barrier"
    STALL = "stall"
    REUSE = "reuse"
    REGISTER = "register"
    UNWRITTEN = "unwritten"


class Hazard(NamedTuple):
    kind: Kind
    first: int
    """The offset of the instruction that the other must wait for, or that has the reuse flag."""
    second: int
    """The same as `first` where one instruction is at fault alone."""
    register: str
    reason: str
    missing: int = 0
    """For a stall, how many cycles."""

    def describe(self, function: Function) -> str:
        pair = ", then ".join(map(function._quote, dict.fromkeys((self.first, self.second))))
        return f"{self.kind.value} hazard in {function.name}: {pair}: {self.reason}"


def _column(code: bytes, field: control.Field) -> bytearray:
    """A control field of each instruction."""
    bytes_ = range(field.start // 8, (field.start + field.width + 7) // 8)
    parts = (code[byte::WORD_SIZE].translate(_values(field, byte)) for byte in bytes_)
    return bytearray(sum(int.from_bytes(part, "little") for part in parts).to_bytes(len(code) // WORD_SIZE, "little"))


@cache
def _values(field: control.Field, byte: int) -> bytes:
    """What each value of one byte of a word adds to a field."""
    return bytes(field.get(value << 8 * byte) for value in range(256))


def _is_unscheduled(stalls: bytearray) -> bool:
    """Code from -G or -O0 sets no barriers. It has stall 0 throughout, which waits for everything."""
    return stalls.count(0) > _UNSCHEDULED * len(stalls) and stalls[0] == 0


class Code:
    """Instructions go by their indexes here."""

    def __init__(self, function: Function, earlier: Code | None = None) -> None:
        """`earlier` is the function before an edit, which tells whether it is scheduled and saves most of the work."""
        self.function: Function = function
        self.offsets: range = function._span
        self.sm = function._isa.sm
        if earlier and (earlier.offsets, earlier.function._relocated) == (function._span, function._relocated):
            flow = earlier.flow.after_edit(function, function._changes_since(earlier.function))
        else:
            flow = ControlFlow(function)
        self.flow: ControlFlow = flow
        self.facts = flow._facts
        self.shapes = set(map(itemgetter(3), self.facts))
        code = function.code
        self.stalls = _column(code, control.STALL)
        self.drains: bool = earlier.drains if earlier else _is_unscheduled(self.stalls)
        if self.drains:
            self.stalls = self.stalls.replace(b"\0", bytes([DRAIN]))
        else:
            for zero in re.finditer(b"\0", bytes(self.stalls)):
                self.stalls[zero.start()] = DRAIN * (self.facts[zero.start()].shape.mnemonic in _FENCES)
        self.write_barriers = _column(code, control.WRITE_BARRIER)
        self.read_barriers = _column(code, control.READ_BARRIER)
        self.waits = _column(code, control.WAIT_MASK)
        self.reuses = _column(code, control.REUSE)
        self.turns: dict[int, list[int]] = {}
        """For the last instruction of each block, those that are known to run right after it."""
        starts = flow._starts
        for block in flow.blocks:
            last = starts[block.index + 1] - 1
            successors = block.successors
            if block.calls and self.facts[last].guard == ALWAYS:
                successors = [number for number in successors if number != block.index + 1]
            self.turns[last] = [starts[number] for number in successors]

    def setters(self) -> list[int]:
        """The instructions that set a barrier."""
        both = int.from_bytes(self.write_barriers, "little") & int.from_bytes(self.read_barriers, "little")
        return [match.start() for match in re.finditer(b"[^\7]", both.to_bytes(len(self.facts), "little"))]

    def barrier_setters(self) -> set[Shape]:
        return {self.facts[index].shape for index in self.setters()}

    def indexes_of(self, shapes: Container[Shape]) -> Iterator[int]:
        return compress(count(), map(shapes.__contains__, map(itemgetter(3), self.facts)))

    def barriers_set_by(self, index: int) -> int:
        """As a wait mask."""
        return (1 << self.write_barriers[index] | 1 << self.read_barriers[index]) & ALL_BARRIERS

    def hazard(self, kind: Kind, first: int, second: int, register: str, reason: str, missing: int = 0) -> Hazard:
        return Hazard(kind, self.offsets[first], self.offsets[second], register, reason, missing)
