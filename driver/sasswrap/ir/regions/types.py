"""The types of values, and their constants. A lane of an integer or bool is its bit pattern."""

from __future__ import annotations

import math
import re
import struct
from dataclasses import dataclass, field
from functools import lru_cache

from sasswrap.ir import fold

Lanes = tuple[int | float, ...]
LANE_NAMES = "xyzw"

_SCALAR = r"(?P<scalar>bool|[iu](?:8|16|32|64)|f(?:16|32|64))"
_SPELLINGS = [
    re.compile(pattern)
    for pattern in (
        rf"{_SCALAR}(?:[xv]?(?P<lanes>[2-4]))?",
        rf"{_SCALAR}<(?P<lanes>[2-4])>",
        rf"vec(?P<lanes>[2-4])<{_SCALAR}>",
        rf"vec<{_SCALAR}, *(?P<lanes>[2-4])>",
    )
]
_KINDS = {"b": "bool", "i": "int", "u": "uint", "f": "float"}
PACKING = {16: "<e", 32: "<f", 64: "<d"}


@dataclass(frozen=True)
class Type:
    kind: str
    """One of "bool", "int", "uint" and "float"."""
    bits: int
    lanes: int = 1
    spelling: str = field(default="", compare=False)

    def __str__(self) -> str:
        scalar = "bool" if self.kind == "bool" else f"{self.kind[0]}{self.bits}"
        return self.spelling or scalar + (f"x{self.lanes}" if self.lanes > 1 else "")

    def with_lanes(self, lanes: int) -> Type:
        return Type(self.kind, self.bits, lanes)

    @property
    def is_integer(self) -> bool:
        return self.kind in ("int", "uint")

    def lane(self, number: int | float) -> int | float:
        """A number, wrapped or rounded to this type."""
        if self.kind != "float":
            return fold.wrap(int(number), self.bits)
        try:
            return float(struct.unpack(PACKING[self.bits], struct.pack(PACKING[self.bits], number))[0])
        except OverflowError:
            return math.copysign(math.inf, number)

    def number(self, lane: int | float) -> int | float:
        """What a lane means."""
        if self.kind == "int":
            return fold.signed(int(lane), self.bits)
        return bool(lane) if self.kind == "bool" else lane

    def constant(self, value: object) -> Lanes | None:
        """A number for every lane or a list of one for each, or None if that does not fit."""
        given = value if isinstance(value, (list, tuple)) else [value] * self.lanes
        fitted = [fold.fit(item, self.kind, self.bits) for item in given]
        lanes = tuple(self.lane(item) for item in fitted if item is not None)
        return lanes if len(lanes) == len(given) == self.lanes else None

    def literal(self, lanes: Lanes) -> str:
        return f"{self}({', '.join(map(self._shortest, lanes))})"

    def _shortest(self, lane: int | float) -> str:
        if self.kind != "float":
            return str(self.number(lane)).lower()
        shorter = (float(f"{lane:.{digits}g}") for digits in range(1, 18))
        return repr(next((number for number in shorter if self.lane(number) == lane), lane))


BOOL = Type("bool", 1)
U32 = Type("uint", 32)


@lru_cache(maxsize=256)
def read_type(text: str) -> Type | None:
    for spelling in _SPELLINGS:
        if found := spelling.fullmatch(text):
            scalar = found["scalar"]
            return Type(_KINDS[scalar[0]], 1 if scalar == "bool" else int(scalar[1:]), int(found["lanes"] or 1), text)
    return None
