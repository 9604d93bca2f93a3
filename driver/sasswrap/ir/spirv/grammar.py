"""Which of an instruction's words are ids, strings, numbers and enumerants.

A row of the table is `NUMBER:NAME:OPERANDS`. An operand is the name of an enumeration, or a letter: `t` the result's
type, `r` the result, `i` an id, `l` a whole number, `f` a float, `w` any other word, `s` a string, `n` a number as wide
as its type, `e` the number of an extended instruction, `o` an opcode. `?` marks it optional, `*` repeated, `+` a pair.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from sasswrap.ir.spirv import table

Rows = dict[int, tuple[str, str]]
Field = tuple[str, int, int]
"""An operand's kind, and where its words start and end."""

MASKS = frozenset(table.MASKS.split())


@cache
def _rows(text: str) -> Rows:
    return {int(number): (name, layout) for number, name, layout in (row.split(":") for row in text.split())}


INSTRUCTIONS = _rows(table.INSTRUCTIONS)
OPCODES = {name: opcode for opcode, (name, _) in INSTRUCTIONS.items()}


def enumerants(kind: str) -> Rows:
    return _rows(table.ENUMERATIONS[kind])


def extended(set_name: str) -> Rows:
    if set_name.startswith("NonSemantic.Shader.DebugInfo."):  # A later version only adds to it.
        set_name = "NonSemantic.Shader.DebugInfo.100"
    return _rows(table.SETS.get(set_name, ""))


@cache
def enumerant(kind: str, name: str) -> int:
    """The number of, say, the `StorageClass` called `Function`."""
    return {known: number for number, (known, _) in enumerants(kind).items()}[name]


def op_name(opcode: int) -> str:
    """Empty for an unknown opcode."""
    return INSTRUCTIONS.get(opcode, ("", ""))[0]


def ops_of(*classes: str) -> frozenset[str]:
    """The instructions that the specification lists under these headings, such as `Derivative` and `Non-Uniform`."""
    return frozenset(op for name in classes for op in table.CLASSES[name].split())


@cache
def shape(opcode: int) -> tuple[bool, bool, str]:
    """Whether it has a type, whether it has a result, and the layout of the rest."""
    kinds = INSTRUCTIONS[opcode][1].split(",")
    return "t" in kinds, "r" in kinds, ",".join(kind for kind in kinds if kind not in ("t", "r"))


@cache
def plain_operands(opcode: int) -> int:
    """With up to this many operands, their number alone tells where the ids are."""
    plain = ("", "i", "l", "i+i", "i+l", "StorageClass", "SelectionControl", "FunctionControl")
    return next((at for at, kind in enumerate(shape(opcode)[2].split(",")) if kind.rstrip("?*") not in plain), 1 << 16)


def required_operands(opcode: int) -> int:
    return sum(kind[-1] not in "?*" for kind in _stack(shape(opcode)[2]))


def fields(opcode: int, operands: Sequence[int], width: int = 1, set_name: str = "") -> list[Field] | None:
    """None if the words do not fit the grammar. `width` is that of an `n`, in words."""
    found: list[Field] = []
    pending, at = _stack(shape(opcode)[2]), 0
    while pending:
        kind = pending.pop()
        if kind[-1] in "?*":
            if at < len(operands):
                pending += [kind] * (kind[-1] == "*") + kind[:-1].split("+")[::-1]
            continue
        end = _string_end(operands, at) if kind == "s" else at + (width if kind == "n" else 1)
        if end > len(operands):
            return None
        if kind in ("e", "o"):
            if (layout := _inner_layout(kind, operands[at], set_name)) is None:
                return None
            pending = _stack(layout)
        elif len(kind) > 1:
            if (layout := _parameters(kind, operands[at])) is None:
                return None
            pending += _stack(layout)
        found.append((kind, at, end))
        at = end
    return found if at == len(operands) else None


def bits_of(mask: int) -> list[int]:
    return [1 << bit for bit in range(mask.bit_length()) if mask >> bit & 1]


def _stack(layout: str) -> list[str]:
    return layout.split(",")[::-1] if layout else []


def _string_end(operands: Sequence[int], at: int) -> int:
    while at < len(operands) and operands[at] >> 24:
        at += 1
    return at + 1


def _inner_layout(kind: str, number: int, set_name: str) -> str | None:
    if kind == "o":
        return shape(number)[2] if number in INSTRUCTIONS else None
    if set_name.startswith("NonSemantic."):  # The extension allows these nothing but ids.
        return "i*"
    row = extended(set_name).get(number)
    return row and row[1]


@cache
def _parameters(kind: str, value: int) -> str | None:
    rows = enumerants(kind)
    chosen = bits_of(value) if kind in MASKS else [value]
    if any(part not in rows for part in chosen):
        return None if any(layout for _, layout in rows.values()) else ""
    return ",".join(filter(None, (rows[part][1] for part in chosen)))
