"""A function as the verifier sees it, and what it finds there."""

from __future__ import annotations

import struct
from enum import Enum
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
    byte, shift = divmod(field.start, 8)
    if shift + field.width > 8:
        ones = (1 << field.width) - 1
        return bytearray([pair >> shift & ones for (pair,) in struct.iter_unpack(f"<{byte}xH{14 - byte}x", code)])
    return bytearray(code[byte::WORD_SIZE].translate(_VALUES[field]))


_VALUES = {f: bytes(f.get(value << f.start // 8 * 8) for value in range(256)) for f in control.FIELDS.values()}


def is_unscheduled(code: bytes) -> bool:
    """Code from -G or -O0 sets no barriers. It has stall 0 throughout, which waits for everything."""
    stalls = _column(code, control.STALL)
    return stalls.count(0) > _UNSCHEDULED * len(stalls) and stalls[0] == 0


class Code:
    """Instructions go by their indexes here."""

    def __init__(self, function: Function, drains: bool | None = None) -> None:
        self.function, self.offsets, self.sm = function, function._span, function._isa.sm
        self.flow = flow = ControlFlow(function)
        self.facts = flow._facts
        self.shapes = {one[3] for one in self.facts}
        code = function.code
        self.stalls = _column(code, control.STALL)
        self.drains = is_unscheduled(code) if drains is None else drains
        if self.drains:
            self.stalls = self.stalls.replace(b"\0", bytes([DRAIN]))
        elif fences := {shape for shape in self.shapes if shape.mnemonic in _FENCES}:
            rows = zip(self.stalls, self.facts, strict=True)
            self.stalls = bytearray(stall or DRAIN * (one[3] in fences) for stall, one in rows)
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

    def barrier_setters(self) -> set[Shape]:
        rows = zip(self.facts, self.write_barriers, self.read_barriers, strict=True)
        return {one[3] for one, write, read in rows if write + read < 2 * control.NO_BARRIER}

    def barriers_set_by(self, index: int) -> int:
        """As a wait mask."""
        return (1 << self.write_barriers[index] | 1 << self.read_barriers[index]) & ALL_BARRIERS

    def hazard(self, kind: Kind, first: int, second: int, register: str, reason: str, missing: int = 0) -> Hazard:
        return Hazard(kind, self.offsets[first], self.offsets[second], register, reason, missing)
