"""An operand: a template such as `-|<R>|.H0_H0` or `desc[<UR>][<R>.64<O>]`, and a number for each of its slots."""

from __future__ import annotations

import math
import re
from functools import cache, lru_cache
from typing import Literal, NamedTuple

from sasswrap.ir.sass import floats

ZERO = 255
"""The number of RZ, and of URZ whatever its encoding."""
TRUE = 7
"""The number of PT and UPT."""
Direction = Literal["read", "write", "read-write"]
Atom = int | str
"""A number, or the spelling of a float."""

# R, UR, P and UP are the register files, and B and SB barriers. I is an integer, T a branch target, F a float,
# and O an offset, which is left out when it is 0.
_SLOT = re.compile(r"<([A-Z]+)>")
_NUMBER = r"-?(?:0[xX][0-9a-fA-F]+|[1-9]\d*|0)"
_ATOM = re.compile(
    rf"(?<![\w.])(?:(?P<file>U?R)(?P<register>\d+|Z)|(?P<flag>U?P)(?P<predicate>[0-6]|T)|(?P<kind>S?B)(?P<barrier>\d+))\b"
    rf"|(?<=[\w])(?:\+|(?=-))(?P<offset>{_NUMBER})(?=\])|(?<![\w.])(?P<integer>-?0[xX][0-9a-fA-F]+)\b"
)
_FLOAT = re.compile(rf"({floats.PATTERN})((?:\.[A-Z]\w*)*)")
_KINDS = {
    "R": "register",
    "UR": "uniform-register",
    "P": "predicate",
    "UP": "uniform-predicate",
    "B": "barrier",
    "SB": "barrier",
    "I": "immediate",
    "T": "target",
    "F": "float",
}
REGISTER_FILES = ("R", "UR", "P", "UP")
LAST = {"R": ZERO, "UR": ZERO, "P": TRUE, "UP": TRUE}


class Register(NamedTuple):
    """`width` registers in a row, from `number` on."""

    file: str
    number: int
    width: int | None
    direction: Direction | None


Access = tuple[int | None, Direction | None]


@cache
def slots(template: str) -> tuple[str, ...]:
    return tuple(_SLOT.findall(template))


def _spell(slot: str, atom: Atom) -> str:
    if isinstance(atom, str):
        return atom
    if slot in "IT":
        return f"{atom:#x}"
    if slot == "O":
        return f"+{atom:#x}" if atom else ""
    return f"{slot}{'ZT'[atom == TRUE] if atom == LAST.get(slot) else atom}"


class Operand:
    """It cannot be changed: `replace` and `Operand.parse` make others."""

    __slots__ = ("_accesses", "_atoms", "_source", "_template")

    def __init__(self, template: str, atoms: tuple[Atom, ...], accesses: tuple[Access, ...] = ()) -> None:
        self._template, self._atoms, self._accesses = template, atoms, accesses
        self._source: str | None = None

    @staticmethod
    @lru_cache(maxsize=1 << 15)
    def parse(text: str) -> Operand:
        """From nvdisasm's spelling. Whether any instruction can take the result shows when it is assigned."""
        return _parse(text)

    @property
    def source(self) -> str:
        """The text, with the bits of a NaN, so that it parses to the same operand."""
        if self._source is None:
            atoms = iter(self._atoms)
            self._source = _SLOT.sub(lambda slot: _spell(slot[1], next(atoms)), self._template)
        return self._source

    def __str__(self) -> str:
        return floats.without_payloads(self.source).replace(".REUSE", ".reuse")

    def __repr__(self) -> str:
        return f"Operand.parse({self.source!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Operand) and self.source == other.source

    def __hash__(self) -> int:
        return hash(self.source)

    @property
    def kind(self) -> str:
        if "[" in self._template:
            return "constant" if re.match(r"[-~|]*cx?\[", self._template) else "address"
        return _KINDS[slots(self._template)[0]] if self._atoms else "name"

    @property
    def _value_index(self) -> int | None:
        return (len(self._atoms) - 1 if "[" in self._template else 0) if self._atoms else None

    @property
    def value(self) -> int | float | None:
        """The register's number, the immediate, the target, or the offset in an address or a constant bank."""
        atom = None if self._value_index is None else self._atoms[self._value_index]
        return floats.number(atom) if isinstance(atom, str) else atom

    @property
    def bank(self) -> int | None:
        return int(self._atoms[0]) if re.match(r"[-~|]*c\[<I>", self._template) else None

    @property
    def negated(self) -> bool:
        """Whether it has a `-`, `~` or `!`."""
        return self._template[:1] in ("-", "~", "!")

    @property
    def absolute(self) -> bool:
        return "|" in self._template

    @property
    def registers(self) -> tuple[Register, ...]:
        """Those that it names, as in both of `desc[UR4][R2.64]`."""
        accesses = self._accesses or ((None, None),) * len(self._atoms)
        rows = zip(slots(self._template), self._atoms, accesses, strict=True)
        return tuple(Register(slot, int(atom), *access) for slot, atom, access in rows if slot in REGISTER_FILES)

    @property
    def width(self) -> int | None:
        """How many registers it takes. For an address, how many its base takes. None if that is not known."""
        registers = sorted(self.registers, key=lambda register: register.file != "R")
        return registers[0].width if registers else 0

    @property
    def direction(self) -> Direction | None:
        """What happens to its registers. None if that is not known."""
        return self.registers[0].direction if self.registers else "read"

    def replace(self, *, value: int | float | None = None, negated: bool | None = None) -> Operand:
        template, atoms = self._template, list(self._atoms)
        if value is not None:
            if self._value_index is None or (isinstance(value, float) and self.kind != "float"):
                raise ValueError(f"the operand {self} cannot have the value {value}")
            atoms[self._value_index] = _float_text(value) if self.kind == "float" else int(value)
        if negated is not None and negated != self.negated:
            template = ("!" if self.kind.endswith("predicate") else "-") + template if negated else template[1:]
        return Operand(template, tuple(atoms))


def _float_text(value: float) -> str:
    sign = "+" if math.copysign(1, value) > 0 else "-"
    return repr(value) if math.isfinite(value) else f"{sign}{'INF' if math.isinf(value) else 'QNAN'}"


def _parse(text: str) -> Operand:
    text = re.sub(r"\s+(?=[\[\]+])|(?<=[\[+])\s+", "", " ".join(text.split()))
    if "<" in text:
        return Operand(text.replace("<", "(").replace(">", ")"), ())
    if real := _FLOAT.fullmatch(text):
        return Operand(f"<F>{real[2]}", (real[1],))
    text = re.sub(r"(?<=\[)(\d+)(?=\])", lambda decimal: hex(int(decimal[1])), text)
    text = re.sub(r"\[(U?R[\w.]*(?:\+UR\w+)?)\]", r"[\1+0x0]", text)
    atoms: list[Atom] = []

    def slot(match: re.Match[str]) -> str:
        number = match["register"] or match["predicate"] or match["barrier"] or match["offset"] or match["integer"]
        is_index = not (match["offset"] or match["integer"])
        atoms.append({"Z": ZERO, "T": TRUE}.get(number) or int(number, 10 if is_index else 0))
        return f"<{match['file'] or match['flag'] or match['kind'] or ('O' if match['offset'] else 'I')}>"

    return Operand(_ATOM.sub(slot, text), tuple(atoms))
