"""A form while it is being learned."""

from __future__ import annotations

import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from sasswrap.ir.sass.form import GUARD_MASK, Field, Form

BITS = (*range(16, 105), 126, 127)
"""All but the opcode, the guard and the control code."""
_ALL = 0xFFFF | sum(1 << bit for bit in BITS)


def bits_of(mask: int) -> list[int]:
    return [1 << bit for bit in range(mask.bit_length()) if mask >> bit & 1]


def values_under(mask: int) -> Iterator[int]:
    value = 0
    yield value
    while value := (value - mask) & mask:
        yield value


@dataclass
class Table:
    mask: int = 0
    entries: dict[int, str] = field(default_factory=dict)

    def row(self) -> list[Any]:
        shift = (self.mask & -self.mask).bit_length() - 1 if self.mask else 0
        return [self.mask, [key >> shift for key in self.entries], list(self.entries.values())]


@dataclass
class Draft:
    seed: int
    """A word of this form, with a legal control code."""
    zero: int
    mnemonic: str
    guard: str
    modifiers: Table
    templates: list[Table]
    fields: list[list[Field]]
    silent: int = 0
    """Bits that change nothing in the seed's text. They are fixed unless they are also carried."""
    carried: int = 0
    excluded: list[tuple[int, int]] = field(default_factory=list)
    accesses: Table = field(default_factory=Table)
    reuse: list[int | None] = field(default_factory=list)
    barriers: int = 0
    specific: bool = False

    @property
    def all_fields(self) -> list[Field]:
        """Those that have bits."""
        return [one for some in self.fields for one in some if one.mask]

    @property
    def explained(self) -> int:
        mask = GUARD_MASK
        for part in (self.modifiers, *self.templates):
            mask |= part.mask
        for one in self.all_fields:
            mask |= one.mask
        return mask

    def row(self) -> dict[str, Any]:
        fields = [
            [[f.kind, f.base, [[start, ones.bit_length(), weight] for start, ones, weight in f.runs]] for f in some]
            for some in self.fields
        ]
        return {
            "mnemonic": self.mnemonic,
            "mask": _ALL & ~self.explained & ~self.carried,
            "bits": self.seed & _ALL & ~self.explained,
            "carried": self.carried,
            "guard": self.guard,
            "modifiers": self.modifiers.row(),
            "operands": [[table.row(), some] for table, some in zip(self.templates, fields, strict=True)],
            "excluded": self.excluded,
            "accesses": self.accesses.row(),
            "reuse": self.reuse,
            "barriers": self.barriers,
            "specific": self.specific,
        }

    def form(self) -> Form:
        return Form(self.row(), self.zero)

    def with_(self, mask: int, bits: int) -> int:
        return self.seed & ~mask | bits

    def random_words(self, chance: random.Random) -> Iterator[int]:
        """Words of this form with the seed's modifiers. Their numbers are often 0 or all ones."""
        masks = [one.mask for one in self.all_fields] + [GUARD_MASK, self.carried & self.silent]
        tables = [(table.mask, list(table.entries)) for table in self.templates if table.mask]
        while True:
            word, noise = self.seed, chance.getrandbits(128)
            for mask in masks:
                word = word & ~mask | mask & (0, -1, -1, noise, noise, noise, noise, noise)[chance.getrandbits(3)]
            for mask, keys in tables:
                word = word & ~mask | chance.choice(keys)
            if not self.is_excluded(word):
                yield word

    def is_excluded(self, word: int) -> bool:
        return any(word & mask == bits for mask, bits in self.excluded)
