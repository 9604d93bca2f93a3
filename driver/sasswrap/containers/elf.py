"""The section table of an ELF file, checked against the file's size. Serves cubins and host files."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import NamedTuple

from sasswrap.errors import Damaged

MAGIC = b"\x7fELF"
ET_REL, ET_EXEC = 1, 2
SHT_NULL, SHT_PROGBITS, SHT_STRTAB, SHT_RELA, SHT_NOBITS, SHT_REL, SHT_SYMTAB_SHNDX = 0, 1, 3, 4, 8, 9, 18
_SHT_LOPROC = 0x70000000
SHN_XINDEX = 0xFFFF

# By class, which is 1 for 32 bits and 2 for 64.
_HEADERS = {1: "16xHH8xIII2xHHHHH", 2: "16xHH12xQQI2xHHHHH"}
_SECTIONS = {1: "II8xIIII8x", 2: "II16xQQII16x"}
_BYTE_ORDERS = {1: "<", 2: ">"}


class Section(NamedTuple):
    name: str
    type: int
    offset: int
    size: int
    link: int
    info: int


class Elf:
    """Raises `Damaged` unless every header lies inside the data.

    A library has thousands of cubins with thousands of sections. pyelftools takes longer over their headers than
    a pass takes over their code, so the two tables are unpacked here.
    """

    def __init__(self, data: bytes | memoryview) -> None:
        self.view = memoryview(data)
        try:
            word_class, order = self.view[4], _BYTE_ORDERS[self.view[5]]
            header: tuple[int, ...] = struct.unpack_from(order + _HEADERS[word_class], self.view)
        except (IndexError, KeyError, struct.error):
            raise Damaged("its ELF headers cannot be read") from None
        self.type, _, segments, start, self.flags, segment_size, segment_count, stride, count, names = header
        self.abi_version = self.view[8]
        self.is_64_bit = word_class == 2
        self._order = order
        if segment_count:
            self._require(segments, segment_count * segment_size, "the segment table")
        layout = struct.Struct(order + _SECTIONS[word_class])
        if start and stride != layout.size:
            raise Damaged(f"its section headers are {stride} bytes long")
        self.table = start
        self._segments_end = segments + segment_count * segment_size if segment_count else 0
        self._stride = stride
        self.sections = self._read_sections(layout, start, count, names) if start else []

    def _require(self, offset: int, size: int, what: str) -> None:
        if offset + size > len(self.view):
            raise Damaged(f"{what} ends at byte {offset + size:,} of {len(self.view):,}")

    def _read_sections(self, layout: struct.Struct, start: int, count: int, names_index: int) -> list[Section]:
        self._require(start, layout.size, "the section table")
        first = Section(*layout.unpack_from(self.view, start))  # It holds the numbers that the header has no room for.
        count, names_index = count or first.size, first.link if names_index == SHN_XINDEX else names_index
        self._require(start, count * layout.size, "the section table")
        rows = list(layout.iter_unpack(self.view[start : start + count * layout.size]))
        if not rows:
            return []
        if names_index >= count or rows[names_index][1] != SHT_STRTAB:
            raise Damaged("it has no table of section names")
        _, _, offset, size, _, _ = rows[names_index]
        self._require(offset, size, "the table of section names")
        names = bytes(self.view[offset : offset + size])
        if not (names.isascii() and names.endswith(b"\0") and max(rows)[0] < size):
            return [Section(string_at(names, row[0]), *row[1:]) for row in rows]
        text, new = names.decode(), tuple.__new__  # The same, in half the time.
        return [new(Section, (text[at : text.find("\0", at)], a, b, c, d, e)) for at, a, b, c, d, e in rows]

    def header_of(self, index: int) -> int:
        """Where the header of a section is."""
        return self.table + index * self._stride

    def flags_of(self, index: int) -> int:
        """The flags of a section."""
        word = self._order + ("Q" if self.is_64_bit else "I")
        return int(struct.unpack_from(word, self.view, self.header_of(index) + 8)[0])

    def contents(self, section: Section) -> memoryview:
        self._require(section.offset, section.size, f"section {section.name}")
        return self.view[section.offset : section.offset + section.size]

    def check_extents(self) -> None:
        """Require the contents of every section of a standard type to be there."""
        size = len(self.view)
        for section in self.sections:
            if section.offset + section.size > size and _has_contents(section.type):
                self.contents(section)

    def extent(self) -> int:
        """Where its last table or section ends."""
        ends = (s.offset + s.size for s in self.sections if s.type != SHT_NOBITS)
        return min(len(self.view), max(64, self._segments_end, self.header_of(len(self.sections)), *ends))

    def records(self, section: Section, layout: str) -> Iterator[tuple[int, ...]]:
        """The entries of a table section, each unpacked by the struct format `layout`."""
        if section.size % struct.calcsize(layout):
            raise Damaged(f"section {section.name} ends inside an entry")
        return struct.iter_unpack(layout, self.contents(section))

    def section_at(self, index: int) -> Section:
        if index >= len(self.sections):
            raise Damaged(f"it refers to section {index} of {len(self.sections)}")
        return self.sections[index]


def _has_contents(section_type: int) -> bool:
    return SHT_NULL < section_type < _SHT_LOPROC and section_type != SHT_NOBITS


def string_at(table: bytes, offset: int) -> str:
    end = table.find(b"\0", offset)
    if end < 0:
        raise Damaged("a name lies outside its string table")
    return table[offset:end].decode(errors="backslashreplace")
