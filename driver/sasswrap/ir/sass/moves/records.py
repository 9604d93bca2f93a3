"""The records in a function's `.nv.info` section that hold offsets of instructions, and moves that keep them true."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import NamedTuple

from sasswrap.containers.cubin import Cubin
from sasswrap.ir.sass.words import Words

_HEAD, _NUMBER = struct.Struct("<BBH"), struct.Struct("<I")
_HAS_A_PAYLOAD = 4
_ANNOTATIONS, _SPILL = 0x55, 1
_LAYOUTS = {
    0x1C: (4, 0),  # EXIT_INSTR_OFFSETS
    0x28: (4, 0),  # COOP_GROUP_INSTR_OFFSETS
    0x31: (4, 0),  # INT_WARP_WIDE_INSTR_OFFSETS
    0x39: (16, 0),  # MBARRIER_INSTR_OFFSETS
    0x44: (8, 0),  # UNUSED_LOAD_BYTE_OFFSET
    0x46: (4, 0),  # SYSCALL_OFFSETS
    _ANNOTATIONS: (8, 4),
}
"""By the attribute: the size of an entry, and where in it the offset is."""
_WITHOUT_OFFSETS = frozenset(
    (
        *(0x05, 0x10, 0x3D, 0x3E, 0x3F, 0x5B),  # The sizes of blocks and clusters.
        *(0x0A, 0x17, 0x19, 0x45),  # The parameters.
        *(0x11, 0x12, 0x1B, 0x1E, 0x23, 0x29, 0x2F, 0x38, 0x42, 0x4A, 0x4C),  # Stacks, registers and barriers.
        *(0x04, 0x0F, 0x2B, 0x41, 0x50, 0x54),  # What the function uses.
        *(0x2A, 0x30, 0x35, 0x36, 0x37, 0x5F, 0x66, 0x6B, 0x6D),  # Switches for workarounds, and versions.
    )
)


class Entry(NamedTuple):
    attribute: int
    position: int
    """Of the offset, in the cubin."""


def _scan(cubin: Cubin, name: str) -> Iterator[Entry]:
    """An attribute that is not understood is an entry with no position."""
    section = cubin.section(f".nv.info.{name}")
    position, end = (section.offset, min(section.offset + section.size, len(cubin.data))) if section else (0, 0)
    while position + _HEAD.size <= end:
        form, attribute, size = _HEAD.unpack_from(cubin.data, position)
        start = position + _HEAD.size
        position = start + size * (form == _HAS_A_PAYLOAD)
        stride, place = _LAYOUTS.get(attribute, (0, 0))
        if not stride or form != _HAS_A_PAYLOAD or size % stride or position > end:
            yield from [Entry(attribute, 0)] * (attribute not in _WITHOUT_OFFSETS)
            continue
        for entry in range(start, position, stride):
            is_known = attribute != _ANNOTATIONS or _NUMBER.unpack_from(cubin.data, entry)[0] == _SPILL
            yield Entry(attribute, entry + place if is_known else 0)


def positions(cubin: Cubin, name: str) -> list[int]:
    """Where the cubin has the recorded offsets of a section's instructions."""
    return [entry.position for entry in _scan(cubin, name) if entry.position]


def differ_in_offsets_alone(new: Words, old: Words) -> bool:
    """Whether two functions have other recorded offsets, and else the same attributes and constants."""

    def without_offsets(function: Words) -> dict[str, bytes]:
        cubin, name = function._cubin, function._section.name
        sections, info = cubin.metadata(name), cubin.section(f".nv.info.{name}")
        if info:
            data = bytearray(sections[info.name])
            for position in positions(cubin, name):
                _NUMBER.pack_into(data, position - info.offset, 0)
            sections[info.name] = bytes(data)
        return sections

    differ = new._cubin.metadata(new._section.name) != old._cubin.metadata(old._section.name)
    return differ and without_offsets(new) == without_offsets(old)


class Records:
    """Those of one function, in the bytes that it is a view of."""

    def __init__(self, function: Words) -> None:
        self._function, entries = function, list(_scan(function._cubin, function._section.name))
        self.unknown = [entry.attribute for entry in entries if not entry.position]
        """The attributes that may hold offsets in a way that is not known."""
        self._at: dict[int, list[Entry]] = {}
        for entry in entries:
            if entry.position and (offset := _NUMBER.unpack_from(function._data, entry.position)[0]) in function._span:
                self._at.setdefault(offset, []).append(entry)

    def attributes(self) -> dict[int, list[int]]:
        """The attributes that list an instruction, by its index."""
        return {self._function._span.index(at): sorted(e.attribute for e in some) for at, some in self._at.items()}

    def move(self, offset: int, to: int) -> None:
        """Put the word at `offset` at `to`, and shift those between. No control code changes."""
        function, step = self._function, self._function._span.step
        window = range(min(offset, to), max(offset, to) + step, step)
        sources = [*window[1:], offset] if offset < to else [offset, *window[:-1]]
        taken = [(function._load(source), self._at.pop(source, ())) for source in sources]
        for place, (word, entries) in zip(window, taken, strict=True):
            function._store(place, word)
            for entry in entries:
                _NUMBER.pack_into(function._data, entry.position, place)
                self._at.setdefault(place, []).append(entry)

    def restore(self, before: Words) -> None:
        """Take back all moves since `before`, which is a view of another copy of the same cubin."""
        for entry in (entry for entries in self._at.values() for entry in entries):
            place = slice(entry.position, entry.position + _NUMBER.size)
            self._function._data[place] = before._data[place]
