"""Cuts `.debug_frame` and the line tables into the pieces that belong to each function.

A piece's relocation tells its function, so `owners` has that by the offset that is relocated.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from sasswrap.containers.grafting.layout import NotUnderstood, Section
from sasswrap.containers.grafting.records import Field, Record, Reference, record, with_unique_keys

_DWARF_64 = b"\xff" * 4
_CIE_ID = b"\xff" * 8
_CIE_POINTER, _INITIAL_LOCATION = 12, 20
_SET_ADDRESS, _END_SEQUENCE = b"\x00\x09\x02", b"\x00\x01\x01"


def _number(data: bytes, start: int, size: int) -> int:
    return int.from_bytes(data[start : start + size], "little")


def frames(section: Section, owners: Mapping[int, str | None]) -> list[Record]:
    """ptxas writes a CIE before each FDE. A record is one such pair, which points to its own start."""
    data, found, counts = section.data, [], dict[str | None, int]()
    start = position = 0
    while position < len(data):
        end = position + _CIE_POINTER + _number(data, position + 4, 8)
        if data[position : position + 4] != _DWARF_64 or not position + _INITIAL_LOCATION <= end <= len(data):
            raise NotUnderstood(f"its section {section.name} has an entry of an unknown form")
        if data[position + _CIE_POINTER : position + _INITIAL_LOCATION] != _CIE_ID:
            owner = owners.get(position + _INITIAL_LOCATION)
            key = (owner, counts.setdefault(owner, 0))
            counts[owner] += 1
            cie = Reference(section.name, key, _number(data, position + _CIE_POINTER, 8) - start)
            found.append(record(key, owner, data[start:end], Field(position - start + _CIE_POINTER, 8, cie)))
            start = end
        position = end
    if start != len(data):
        raise NotUnderstood(f"its section {section.name} ends with a CIE")
    return found


def line_tables(section: Section, owners: Mapping[int, str | None]) -> list[Record]:
    """A record for each table's header, without its length, and one for each sequence."""
    return with_unique_keys(_line_records(section, owners))


def _line_records(section: Section, owners: Mapping[int, str | None]) -> Iterator[Record]:
    data, position = section.data, 0
    sequences = sorted(offset - len(_SET_ADDRESS) for offset in owners)
    while position < len(data):
        end, program = position + 4 + _number(data, position, 4), position + 10 + _number(data, position + 6, 4)
        cuts = [*(start for start in sequences if position < start < end), end]
        if end > len(data) or _number(data, position + 4, 2) not in (2, 3) or program > cuts[0]:
            raise NotUnderstood(f"its section {section.name} has a table of an unknown form")
        functions = {owners[start + len(_SET_ADDRESS)] for start in cuts[:-1]}
        owner = functions.pop() if len(functions) == 1 and end - position < len(data) else None
        yield Record(("header", owner), owner, bytes(4) + data[position + 4 : cuts[0]])
        for start, stop in pairwise(cuts):
            if not (data.startswith(_SET_ADDRESS, start) and data.endswith(_END_SEQUENCE, start, stop)):
                raise NotUnderstood(f"its section {section.name} has a sequence of an unknown form")
            owner = owners[start + len(_SET_ADDRESS)]
            yield Record(("sequence", owner), owner, data[start:stop])
        position = end


def with_lengths(records: Sequence[Record]) -> list[Record]:
    """Those of `line_tables`, with each header's length filled in."""
    found, length = [], 0
    for item in reversed(records):
        length += len(item.data)
        if not item.data.startswith(_SET_ADDRESS):
            item, length = replace(item, data=(length - 4).to_bytes(4, "little") + item.data[4:]), 0
        found.append(item)
    return found[::-1]
