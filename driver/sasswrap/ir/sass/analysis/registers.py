"""Sets of registers as the bits of one integer."""

from __future__ import annotations

import re
from collections.abc import Iterator

from sasswrap.ir.sass.operand import LAST

FIRST_BIT = {"P": 0, "UP": 8, "R": 16, "UR": 272}
FILES = {file: (1 << LAST[file]) - 1 << first for file, first in FIRST_BIT.items()}
"""Without RZ, URZ, PT and UPT, which hold nothing."""
PREDICATES = FILES["P"] | FILES["UP"]
ALL = sum(FILES.values())
_NAMES = {first + number: f"{file}{number}" for file, first in FIRST_BIT.items() for number in range(LAST[file])}


def run(file: str, number: int, width: int = 1) -> int:
    return (1 << width) - 1 << FIRST_BIT[file] + number & FILES[file]


def of_guard(guard: int) -> int:
    """The predicate of a guard, given as its number, plus 8 if it is negated, plus 16 if it is uniform."""
    return run("UP" if guard >> 4 else "P", guard & 7)


def named(name: str) -> int:
    """From `R4`, `UR5`, `P0` or `UP1`."""
    if not (match := re.fullmatch(r"(U?[RP])(\d{1,3})", name)) or not (bit := run(match[1], int(match[2]))):
        raise ValueError(f"{name!r} is no register that holds a value. Name one such as R4, UR5, P0 or UP1")
    return bit


def each(bits: int) -> Iterator[int]:
    """Each register as a set of its own."""
    while bits:
        yield (lowest := bits & -bits)
        bits ^= lowest


def names(bits: int) -> list[str]:
    return [_NAMES[one.bit_length() - 1] for one in each(bits)]


def file_of(bits: int) -> str:
    """That of the first."""
    return "P" if bits & 0xFF else "UP" if bits & 0xFF00 else "R" if bits & FILES["R"] else "UR"
