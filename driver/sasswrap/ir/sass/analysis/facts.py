"""What each word reads and writes, named or not, and where it sends control. Every analysis starts here."""

from __future__ import annotations

import re
from enum import Enum
from functools import cache
from typing import NamedTuple

from sasswrap.ir.sass import control, isa
from sasswrap.ir.sass.analysis import registers
from sasswrap.ir.sass.form import WORD_SIZE, Field, Form
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.operand import REGISTER_FILES, TRUE
from sasswrap.ir.sass.statement import Statement

ALWAYS, NEVER = TRUE, TRUE + 8
NEGATED = 8
_UNIFORM_GUARD = 16
_MOST_REMEMBERED = 1 << 18
_WITHOUT_CONTROL = ((1 << 128) - 1 & ~control.MASK).to_bytes(WORD_SIZE, "little")
_WORDS = re.compile(b".{%d}" % WORD_SIZE, re.DOTALL)
_PREDICATE_SETS = {"PR": "P", "UPR": "UP"}
# From sm_80 to sm_89 these name the uniform registers of their descriptor in bits that do not print.
_DESCRIPTOR_AT = {"LD": 32, "LDG": 32} | dict.fromkeys(("ST", "STG", "ATOM", "ATOMG", "RED", "LDGSTS"), 64)


class Flow(Enum):
    NEXT = "next"
    BRANCH = "branch"
    CALL = "call"
    RETURN = "return"
    EXIT = "exit"
    UNKNOWN = "unknown"


_FLOWS = {"BRA": Flow.BRANCH, "CALL": Flow.CALL, "RET": Flow.RETURN, "EXIT": Flow.EXIT, "KILL": Flow.EXIT}
_FLOWS |= dict.fromkeys(("BRX", "BRXU", "JMP", "JMX", "JMXU", "RTT"), Flow.UNKNOWN)


class _Runs(dict[int, int]):
    """The registers that a field names, by its bits."""

    def __init__(self, field: Field, width: int, zero: int) -> None:
        self.file, self._field, self._width, self._zero = field.kind, field, width, zero

    def __missing__(self, bits: int) -> int:
        self[bits] = registers.run(self.file, int(self._field.get(bits, self._zero)), self._width)
        return self[bits]


@cache
def _runs(kind: str, base: int, runs: tuple[tuple[int, int, int], ...], width: int, zero: int) -> _Runs:
    return _Runs(Field(kind, base, runs), width, zero)


class Slot(NamedTuple):
    mask: int
    runs: _Runs
    operand: int


class Shape:
    """All that words have in common when they differ only in registers and numbers."""

    def __init__(self, form: Form | None, flow: Flow) -> None:
        self.form, self.flow = form, flow
        self.mnemonic = form.mnemonic if form else ""
        self.modifiers: tuple[str, ...] = ()
        self.known = False
        """Whether its slots are all that it touches."""
        self.sources: list[Slot] = []
        self.results: list[Slot] = []
        self.predicates = 0
        """All that it may move to or from a register."""
        self.uniform_guard = False
        self.target: Field | None = None
        self.reusable: list[list[Slot]] = [[], [], []]
        """For each reuse flag, the source that it marks, if any."""

    @classmethod
    def of(cls, form: Form, statement: Statement, word: int) -> Shape:
        shape = cls(form, _FLOWS.get(form.mnemonic, Flow.NEXT))
        shape.modifiers = form.modifiers.table[word & form.modifiers.mask]
        shape.uniform_guard = "UPT" in form._guard_bits
        # nvdisasm's life ranges, from which the widths were learned, are wrong for a multicast load of 8-bit floats.
        shape.known = not (form.mnemonic == "LDGMC" and any(word[:4] in ("E4M3", "E5M2") for word in shape.modifiers))
        for index, (layout, operand) in enumerate(zip(form.operands, statement.operands, strict=True)):
            if operand.source in _PREDICATE_SETS:
                shape.predicates = registers.FILES[_PREDICATE_SETS[operand.source]]
            fields = (field for field in layout.fields if field.kind in REGISTER_FILES)
            for field, (_, _, width, direction) in zip(fields, operand.registers, strict=True):
                if direction == "read-write" and field.kind == "P":  # nvdisasm's mark for a load's zero-fill switch.
                    direction = "read"
                shape.known &= bool(width and direction)
                runs = tuple((start, ones.bit_length(), weight) for start, ones, weight in field.runs)
                slot = Slot(field.mask, _runs(field.kind, field.base, runs, width or 0, form.zero), index)
                shape.sources += [slot] * (direction in ("read", "read-write"))
                shape.results += [slot] * (direction in ("write", "read-write"))
        if (start := _DESCRIPTOR_AT.get(form.mnemonic)) and form.hidden >> start & 0x3F == 0x3F:
            runs = ((start, 6, 1),)
            shape.sources.append(Slot(0x3F << start, _runs("UR", 0, runs, 2, form.zero), len(form.operands)))
        if form.has_target and statement.operands[-1].kind == "target":
            shape.target = form.operands[-1].fields[0]
        for flag, marked in enumerate(form.reuse[:3]):
            shape.reusable[flag] = [s for s in shape.sources if s.operand == marked and s.runs.file == "R"]
        return shape


class Facts(NamedTuple):
    reads: int
    """With the guard."""
    writes: int
    guard: int
    """The predicate's number, plus 8 if it is negated, plus 16 if it is uniform."""
    shape: Shape
    word: int
    """Without its control code."""

    def statement(self) -> Statement:
        statement = self.shape.form and self.shape.form.decode(self.word, 0)
        assert statement
        return statement

    def target(self, address: int) -> int | None:
        """Where it branches to, if the word alone says that."""
        return address + int(self.shape.target.get(self.word, 0)) if self.shape.target else None


class _Known(dict[bytes, Facts]):
    """The facts of one architecture's words, by their bytes without the control code."""

    def __init__(self, sm: int) -> None:
        self._isa = isa.load(sm)
        self._shapes: dict[int, Shape] = {}
        self._deciding: dict[int, int] = {}

    def __missing__(self, key: bytes) -> Facts:
        word = int.from_bytes(key, "little")
        deciding = self._deciding.get(word & isa.OPCODE_MASK) or self._deciding_bits(word & isa.OPCODE_MASK)
        shape = self._shapes.get(word & deciding) or self._shape(word, deciding)
        reads = writes = 0
        if (guard := key[1] >> 4) != NEVER:
            for mask, runs, _ in shape.sources:
                reads |= runs[word & mask]
            for mask, runs, _ in shape.results:
                writes |= runs[word & mask]
            if shape.predicates:
                moved = _moved_predicates(shape, word)
                reads, writes = (reads | moved, writes) if shape.results else (reads, moved)
            if guard != ALWAYS and shape.form:
                reads |= 1 << (guard & TRUE) + registers.FIRST_BIT["UP"] * shape.uniform_guard
                guard += _UNIFORM_GUARD * shape.uniform_guard
        self[key] = facts = tuple.__new__(Facts, (reads, writes, guard, shape, word))
        return facts

    def _deciding_bits(self, opcode: int) -> int:
        bits = isa.OPCODE_MASK
        for form in self._isa.forms(opcode):
            bits |= form.mask | form.modifiers.mask | form.accesses.mask
            for mask in (*(operand.templates.mask for operand in form.operands), *(mask for mask, _ in form.excluded)):
                bits |= mask
        self._deciding[opcode] = bits
        return bits

    def _shape(self, word: int, deciding: int) -> Shape:
        if found := self._isa.decode(word, 0):
            shape = Shape.of(*found, word)
        else:  # The opcode alone can show that a carrier is no branch.
            forms = self._isa.forms(word & isa.OPCODE_MASK)
            shape = Shape(None, Flow.NEXT if forms and not any(f.mnemonic in _FLOWS for f in forms) else Flow.UNKNOWN)
        self._shapes[word & deciding] = shape
        return shape

    def trim(self) -> None:
        for memory in (self, self._shapes):
            if len(memory) > _MOST_REMEMBERED:
                memory.clear()


def _moved_predicates(shape: Shape, word: int) -> int:
    """For `R2P PR, R0, 0x3` and `P2R R0, PR, RZ, 0x3`, those in the mask."""
    last = Facts(0, 0, ALWAYS, shape, word).statement().operands[-1]
    if last.kind != "immediate":
        return shape.predicates
    return int(last.value or 0) * (shape.predicates & -shape.predicates) & shape.predicates


_known = cache(_Known)


def of_code(sm: int, code: bytes) -> list[Facts]:
    known = _known(sm)
    known.trim()
    fields = int.from_bytes(code, "little") & int.from_bytes(_WITHOUT_CONTROL * (len(code) // WORD_SIZE), "little")
    return list(map(known.__getitem__, _WORDS.findall(fields.to_bytes(len(code), "little"))))


def of_word(sm: int, word: int) -> Facts:
    return _known(sm)[(word & ~control.MASK).to_bytes(WORD_SIZE, "little")]


def of_function(function: Function) -> list[Facts]:
    return of_code(function._isa.sm, function.code)
