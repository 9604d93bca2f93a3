"""A cubin as a list of sections, and the file that ptxas lays out from such a list."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sasswrap.containers import cubin, elf
from sasswrap.errors import Damaged, Error

SHF_WRITE, SHF_ALLOC, SHF_EXECINSTR, SHF_INFO_LINK, SHF_MERCURY = 1, 2, 4, 0x40, 0x10000000
_SHT_CUDA_RESERVED_SHARED = 0x70000015
_SHN_LORESERVE = 0xFF00
_PT_LOAD, _PT_PHDR = 1, 6
_PF_X, _PF_W, _PF_R = 1, 2, 4
_HEADER = struct.Struct("<32sQQIHHHHHH")
_SECTION = struct.Struct("<IIQQQQIIQQ")
_SEGMENT = struct.Struct("<IIQQQQQQ")


class NotUnderstood(Error):
    """A cubin has something that could go wrong if the file were laid out anew. The message says what."""


@dataclass(frozen=True)
class Section:
    name: str
    name_offset: int
    type: int
    flags: int
    link: int
    info: int
    alignment: int
    entry_size: int
    data: bytes = field(repr=False)
    size: int
    """In memory. It is more than the length of `data` for a section with no contents."""
    twin: str | None = None
    """An earlier section whose bytes in the file this one shares."""
    gap: int = 0
    """Zeros before it beyond what its alignment needs."""
    spare_memory: int = 0
    """What the segment that it starts claims beyond its sections."""
    is_size_only: bool = False
    """Only some versions of ptxas give reserved shared memory bytes in the file."""

    @property
    def has_contents(self) -> bool:
        return self.type not in (elf.SHT_NULL, elf.SHT_NOBITS) and not self.is_size_only


@dataclass(frozen=True)
class Layout:
    identity: bytes
    """The start of the ELF header, up to the offsets of the tables."""
    flags: int
    constants_with_code: bool
    """Up to sm_89, one segment holds both."""
    table_alignment: int
    sections: list[Section]


class _Segment(NamedTuple):
    first: int
    flags: int
    offset: int
    file_size: int
    memory_size: int


def read(data: bytes) -> Layout:
    """Raises `NotUnderstood` unless `write` gives back these very bytes."""
    parsed = cubin.Cubin(data)
    if not parsed.known_layout:
        raise NotUnderstood("its version of the ELF ABI is not known")
    if not parsed.final:
        raise NotUnderstood("it is relocatable code")
    identity, segments_at, sections_at, flags, _, _, segment_count, _, count, _ = _HEADER.unpack_from(data)
    if not 0 < count < _SHN_LORESERVE:
        raise NotUnderstood("it has too many sections")
    if not segment_count or segments_at + segment_count * _SEGMENT.size > len(data):
        raise Damaged("its segment table is missing")
    segments = list(_SEGMENT.iter_unpack(data[segments_at : segments_at + segment_count * _SEGMENT.size]))
    sections = list(_read_sections(data, sections_at))
    layout = Layout(identity, flags, bool(segments[0][1] & _PF_X), math.gcd(sections_at, 8), sections)
    claimed = [row[6] for row in segments if row[2] != segments_at]
    for segment, size in zip(_segments(layout, _offsets(layout.sections)[0]), claimed, strict=False):
        spare = size - segment.memory_size
        layout.sections[segment.first] = replace(layout.sections[segment.first], spare_memory=max(0, spare))
    if write(layout) != data:
        raise NotUnderstood("it is not laid out as ptxas does it")
    return layout


def _read_sections(data: bytes, table: int) -> Iterator[Section]:
    position, places = _HEADER.size, dict[tuple[int, int], str]()
    listed = elf.Elf(data).sections
    for index, name in enumerate(section.name for section in listed):
        row = _SECTION.unpack_from(data, table + index * _SECTION.size)
        name_offset, kind, flags, _, offset, size, link, info, alignment, entry_size = row
        section = Section(name, name_offset, kind, flags, link, info, alignment, entry_size, b"", size)
        if kind == _SHT_CUDA_RESERVED_SHARED:
            starts = (table, *(later.offset for later in listed[index + 1 :]))
            section = replace(section, is_size_only=any(offset <= start < offset + size for start in starts))
        if max(offset + size * section.has_contents, alignment) > len(data):
            raise Damaged(f"section {name} lies outside the file")
        if section.has_contents:
            section = replace(section, data=data[offset : offset + size])
        if index and offset < position:
            if (offset, size) not in places:
                raise NotUnderstood(f"its section {name} is out of order")
            section = replace(section, twin=places[offset, size])
        elif index:
            section = replace(section, gap=0 if offset == _aligned(position, alignment) else offset - position)
            position, places[offset, size] = offset + len(section.data), name
        yield section


def _aligned(position: int, alignment: int) -> int:
    return position + -position % max(1, alignment)


def _offsets(sections: list[Section]) -> tuple[list[int], int]:
    """Where each section starts, and where the last ends."""
    offsets, by_name, position = [0], dict[str, int](), _HEADER.size
    for section in sections[1:]:
        if section.twin is None:
            by_name[section.name] = _aligned(position + section.gap, section.alignment)
            position = by_name[section.name] + len(section.data)
        offsets.append(by_name[section.twin or section.name])
    return offsets, position


def _is_loaded(section: Section) -> bool:
    return section.flags & (SHF_ALLOC | SHF_MERCURY) == SHF_ALLOC


def _segments(layout: Layout, offsets: list[int]) -> list[_Segment]:
    """One for each run of loaded sections that have the same permissions."""
    found: list[_Segment] = []
    for index, (section, offset) in enumerate(zip(layout.sections, offsets, strict=True)):
        if not _is_loaded(section):
            continue
        is_code = section.flags & SHF_EXECINSTR or layout.constants_with_code
        flags = _PF_R | (_PF_W if section.flags & SHF_WRITE else _PF_X if is_code else 0)
        if not found or found[-1].flags != flags or not _is_loaded(layout.sections[index - 1]):
            found.append(_Segment(index, flags, offset, 0, 0))
        last = found[-1]
        file_size = offset + len(section.data) - last.offset
        unfilled = _aligned(last.memory_size - last.file_size, section.alignment) + section.size - len(section.data)
        found[-1] = last._replace(file_size=file_size, memory_size=file_size + unfilled)
    return found


def write(layout: Layout) -> bytes:
    offsets, end = _offsets(layout.sections)
    data = bytearray(_aligned(end, layout.table_alignment))
    sections_at = len(data)
    for s, offset in zip(layout.sections, offsets, strict=True):
        data[offset : offset + len(s.data)] = s.data
        data += _SECTION.pack(
            s.name_offset, s.type, s.flags, 0, offset, s.size, s.link, s.info, s.alignment, s.entry_size
        )
    loads = [
        (_PT_LOAD, flags, offset, 0, 0, file_size, memory_size + layout.sections[first].spare_memory, 8)
        for first, flags, offset, file_size, memory_size in _segments(layout, offsets)
    ]
    segments_at, size = len(data), (len(loads) + 2) * _SEGMENT.size
    table = (_PF_R | _PF_X * layout.constants_with_code, segments_at, 0, 0, size, size, 8)
    loads.insert(len(loads) if layout.constants_with_code else 0, (_PT_LOAD, *table))
    for row in ((_PT_PHDR, *table), *loads):
        data += _SEGMENT.pack(*row)
    sizes = (_HEADER.size, _SEGMENT.size, len(loads) + 1, _SECTION.size, len(layout.sections))
    _HEADER.pack_into(data, 0, layout.identity, segments_at, sections_at, layout.flags, *sizes, 1)
    return bytes(data)
