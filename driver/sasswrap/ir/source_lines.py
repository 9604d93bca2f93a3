"""The source line of each instruction of a cubin that was built with -lineinfo or -G."""

from __future__ import annotations

import io
import os
from bisect import bisect_right
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

from sasswrap.containers import elf
from sasswrap.containers.cubin import Code, Cubin
from sasswrap.errors import Damaged
from sasswrap.ir.figures import nvidia

_SET_ADDRESS, _END_SEQUENCE = b"\0\x09\2", b"\0\1\1"
_SECTION_SHIFT = 32


class Line(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class LineTable:
    """Only the sequences of the functions that are asked about are decoded. A table that is damaged tells nothing."""

    def __init__(self, cubin: Cubin) -> None:
        self._cubin = cubin
        self._rows: dict[int, tuple[list[int], list[Line | None]]] = {}
        self._stream, self._sequences = io.BytesIO(), dict[int, list[tuple[Any, int, int]]]()
        if (section := cubin.section(".debug_line")) and cubin.elf.is_64_bit:
            from elftools.common.exceptions import DWARFError, ELFError

            self._malformed = (DWARFError, ELFError, Damaged, LookupError, ValueError, ArithmeticError, AssertionError)
            try:
                self._index(section)
            except self._malformed:
                self._sequences.clear()

    def __bool__(self) -> bool:
        return bool(self._sequences)

    def at(self, code: Code, offset: int) -> Line | None:
        if code.section not in self._sequences:
            return None
        if code.section not in self._rows:
            try:
                self._rows[code.section] = self._decode(code.section)
            except self._malformed:
                self._rows[code.section] = ([], [])
        offsets, lines = self._rows[code.section]
        return lines[index - 1] if (index := bisect_right(offsets, offset)) else None

    def count(self, code: Code, offsets: Iterable[int]) -> list[dict[str, object]]:
        """For each line, how many of these instructions are its own."""
        found: dict[Line, int] = {}
        for line in filter(None, (self.at(code, offset) for offset in offsets)):
            found[line] = found.get(line, 0) + 1
        return [line._asdict() | {"instructions": found[line]} for line in sorted(found)]

    def spills(self, code: Code, span: range) -> list[dict[str, object]]:
        """For each line that spills in a part of a section, its bytes of stores and loads. The most come first."""
        found: dict[Line, list[int]] = {}
        for access in (nvidia.reader(self._cubin).spills(code) if self else None) or ():
            if span.start <= access.offset < span.stop and (line := self.at(code, access.offset)):
                found.setdefault(line, [0, 0])[not access.is_store] += access.size
        ordered = sorted(found.items(), key=lambda item: (-sum(item[1]), item[0]))
        return [line._asdict() | {"spill_stores": stores, "spill_loads": loads} for line, (stores, loads) in ordered]

    def _index(self, section: elf.Section) -> None:
        """Each address is relocated to hold its section's number, as all sections of a cubin start at 0."""
        from elftools.common.utils import struct_parse

        file, data = self._cubin.elf, bytearray(self._cubin.elf.contents(section))
        homes: dict[int, int] = {}
        for name, layout in ((".rel.debug_line", "<QII"), (".rela.debug_line", "<QIIq")):
            for at, _, symbol, *addend in file.records(table, layout) if (table := self._cubin.section(name)) else ():
                _, _, _, home, value, _ = self._cubin.symbols[0][symbol]
                if data[max(0, at - 3) : at] == _SET_ADDRESS and at + 8 <= len(data):
                    value += addend[0] if addend else int.from_bytes(data[at : at + 8], "little")
                    data[at : at + 8] = (home << _SECTION_SHIFT | value).to_bytes(8, "little")
                    homes[at - 3] = home
        self._stream, places, unit = io.BytesIO(data), sorted(homes), 0
        while unit < len(data):
            header = struct_parse(_structs().Dwarf_lineprog_header, self._stream, unit)
            start, end = unit + 10 + header.header_length, unit + 4 + header.unit_length
            inside = places[bisect_right(places, start - 1) : bisect_right(places, end - 1)]
            starts = [start, *(at for at in inside if at > start and data[at - 3 : at] == _END_SEQUENCE)]
            for first, last in pairwise([*starts, min(end, len(data))]):
                for home in {
                    homes[at] for at in inside[bisect_right(inside, first - 1) : bisect_right(inside, last - 1)]
                }:
                    self._sequences.setdefault(home, []).append((header, first, last))
            unit = end

    def _decode(self, section: int) -> tuple[list[int], list[Line | None]]:
        from elftools.dwarf.lineprogram import LineProgram

        rows: dict[int, Line | None] = {}
        for header, start, end in self._sequences[section]:
            folders = ["", *map(os.fsdecode, header.include_directory)]
            names = (os.path.join(folders[one.dir_index], os.fsdecode(one.name)) for one in header.file_entry)
            paths = ["", *map(os.path.normpath, names)]
            for state in (e.state for e in LineProgram(header, self._stream, _structs(), start, end).get_entries()):
                if state and state.address >> _SECTION_SHIFT == section:
                    offset = state.address & (1 << _SECTION_SHIFT) - 1
                    if state.end_sequence:
                        rows.setdefault(offset, None)
                    else:  # Of the rows for one address, the last is the innermost inlined function's.
                        rows[offset] = Line(paths[state.file], state.line) if state.line else None
        return sorted(rows), [rows[offset] for offset in sorted(rows)]


def _structs() -> Any:
    from elftools.dwarf.structs import DWARFStructs

    return DWARFStructs(little_endian=True, dwarf_format=32, address_size=8)
