"""A cubin with every index and offset in it turned into a reference, so that parts can be added and taken out."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from sasswrap.containers.grafting.layout import Layout, NotUnderstood, Section

END = "end"
"""The key of the place after a section's last record."""


class Reference(NamedTuple):
    """To a section, or to a record of it. It is written as an index, or with `inside` as an offset."""

    section: str
    key: Hashable = None
    inside: int | None = None


class Field(NamedTuple):
    start: int
    size: int
    target: Reference


@dataclass(frozen=True)
class Record:
    """A symbol, a relocation, an attribute, a string, or all of a section that has no structure."""

    key: Hashable
    """The same for its counterpart in another cubin of the module."""
    owner: str | None
    """The function that it belongs to."""
    data: bytes
    """With zeros in its fields."""
    fields: tuple[Field, ...] = ()


@dataclass(frozen=True)
class Part:
    """A section."""

    header: Section
    owner: str | None
    records: Sequence[Record]
    name: Reference
    link: Reference | None
    info: Reference | None
    """It is added to what is left of that number in the header."""

    @property
    def key(self) -> str:
        return self.header.name


@dataclass(frozen=True)
class Module:
    layout: Layout
    """For its ELF header alone."""
    parts: Sequence[Part]

    @cached_property
    def by_name(self) -> dict[str, Part]:
        return {part.key: part for part in self.parts}

    @property
    def functions(self) -> set[str]:
        return {part.owner for part in self.parts if part.owner}


def record(key: Hashable, owner: str | None, data: bytes, *fields: Field) -> Record:
    blank = bytearray(data)
    for start, size, _ in fields:
        if start + size > len(data):
            raise NotUnderstood("one of its records is too short")
        blank[start : start + size] = bytes(size)
    return Record(key, owner, bytes(blank), fields)


def with_unique_keys(records: Iterable[Record]) -> list[Record]:
    seen, found = Counter[Hashable](), []
    for item in records:
        found.append(replace(item, key=(item.key, seen[item.key])))
        seen[item.key] += 1
    return found


def starts(records: Sequence[Record]) -> list[int]:
    """The offset of each, and then the end."""
    return list(accumulate((len(item.data) for item in records), initial=0))


class Table:
    """The records of one section, found by the numbers that refer to them."""

    def __init__(self, name: str, records: Sequence[Record]) -> None:
        self.name, self.records, self._starts = name, records, starts(records)

    def at_index(self, index: int) -> tuple[Reference, str | None]:
        if index >= len(self.records):
            raise NotUnderstood(f"it refers to an entry past the end of {self.name}")
        return Reference(self.name, self.records[index].key), self.records[index].owner

    def at_offset(self, offset: int) -> tuple[Reference, str | None]:
        index = bisect_right(self._starts, offset) - 1
        reference, owner = self.at_index(index)
        return reference._replace(inside=offset - self._starts[index]), owner
