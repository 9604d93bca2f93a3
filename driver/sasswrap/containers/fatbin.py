"""NVIDIA's fatbin: a header, then entries that each hold a cubin, PTX or LTO IR, maybe compressed."""

from __future__ import annotations

import os
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

from sasswrap.containers import compression, cubin, spool
from sasswrap.containers.image import Image, Place, Visitor
from sasswrap.errors import Damaged, Error

if TYPE_CHECKING:
    from sasswrap.files import Buffer

MAGIC = b"\x50\xed\x55\xba"

_HEADER = struct.Struct("<4sHHQ")  # magic, version, header size, size of the entries
_ENTRY = struct.Struct("<H2xIQI8xI8xQ8xQ")  # kind, header size, padded, packed, SM, flags, unpacked
_SIZES = struct.Struct("<QI")  # padded and packed, at byte 8 of an entry
_CUBIN = 2
_CUBIN_GROUP = 0x100  # From `nvcc --concat`: several cubins compressed as one.
_PTX = 1
_LTO = 8
_LIKELY_SAVING = 0.07
_SUFFIXES = {0x100000: "a", 0x200000: "f"}
_ANY_HEADER = re.compile(MAGIC)
_USUAL_HEADER = MAGIC + b"\1\0\x10\0"
_ENTRY_VERSION = b"\1\1"
_NOT_PADDING = re.compile(rb"[^\0]")


@dataclass
class _Entry:
    header: bytearray
    payload: bytes | memoryview
    kind: int
    packed_size: int
    sm: int
    flags: int
    unpacked_size: int
    effort: int = 0
    """With which it was last compressed."""

    @property
    def compressed(self) -> bool:
        return bool(self.flags & (compression.LZ4 | compression.ZSTD))

    @property
    def arch(self) -> str:
        return f"sm_{self.sm}" + "".join(text for bit, text in _SUFFIXES.items() if self.flags & bit)

    def contents(self) -> Buffer | memoryview:
        if not self.compressed:
            return self.payload
        return compression.unpack(self.flags, self.payload[: self.packed_size], self.unpacked_size)

    def fill(self, data: Buffer) -> None:
        """Hold `data` in the same encoding, and in the same room if it fits."""
        if self.compressed:
            self.unpacked_size, self.effort = len(data), 0
            struct.pack_into("<Q", self.header, 56, len(data))
            data = compression.pack(self.flags, data, self.effort)
            self.packed_size = len(data)
        self.payload = spool.to_bytes(data).ljust(max(len(self.payload), _aligned(len(data))), b"\0")

    @property
    def can_shrink(self) -> bool:
        return self.compressed and self.kind in (_CUBIN, _CUBIN_GROUP, _PTX)

    def trim(self) -> None:
        self.payload = bytes(self.payload[: self.packed_size]).ljust(_aligned(self.packed_size), b"\0")

    def pack_harder(self) -> None:
        self.effort += 1
        packed = compression.pack(self.flags, spool.collect([memoryview(self.contents())]), self.effort)
        if len(packed) < self.packed_size:
            self.payload, self.packed_size = packed, len(packed)
            self.trim()

    def encode(self) -> bytes:
        _SIZES.pack_into(self.header, 8, len(self.payload), self.packed_size)
        return bytes(self.header) + self.payload


def rewrite_file(view: memoryview, place: Place, visit: Visitor) -> bytes | None:
    """Rewrite a file of fatbins. If it is a single one, nothing points into it, and it may grow."""
    size = _size_at(view, 0, place)
    if _ANY_HEADER.search(view, size):
        return bytes(view) if rewrite_section(view, place, visit) else None
    new = _rewrite(view[:size], place, visit, may_grow=True)
    return new and new + view[size:]


def rewrite_section(view: memoryview, place: Place, visit: Visitor) -> bool:
    """Rewrite, in place, the fatbins that lie in a row with zeros between them. True if any changed."""
    position, count, changed = 0, 0, False
    while start := _NOT_PADDING.search(view, position):
        position, count = start.start(), count + 1
        here = place.within(f" fatbin {count}")
        end = position + _size_at(view, position, here)
        if new := _rewrite(view[position:end], here, visit, may_grow=False):
            view[position:end] = new
            changed = True
        position = end
    return changed


def scan_data(view: memoryview, offset: int, place: Place, visit: Visitor) -> None:
    """Show the fatbins that a program keeps as plain data, in a section that starts at `offset` in its file.

    Such bytes count as a fatbin only if they are aligned and all their entries add up. They are never rewritten.
    """
    for window in range(0, len(view), spool.PIECE):
        if not (inside := place.entered()):
            continue
        for start in _headers(bytes(view[window : window + spool.PIECE + len(_USUAL_HEADER) - 1]), offset + window):
            here = inside.within(f" fatbin at {offset + window + start:#x}")
            try:
                entries = _entries(view[window + start :][: _size_at(view, window + start, here)], _HEADER.size, here)
            except Damaged:
                continue
            if all(entry.header[2:4] == _ENTRY_VERSION for entry in entries):
                for number, entry in enumerate(entries, 1):
                    _visit(entry, here.within(f" entry {number}"), visit)


def _headers(data: bytes, offset: int) -> Iterator[int]:
    start = -1
    while (start := data.find(_USUAL_HEADER, start + 1)) >= 0:
        if (offset + start) % 4 == 0:
            yield start


def _aligned(size: int) -> int:
    return -(-size // 8) * 8


def _size_at(view: memoryview, position: int, place: Place) -> int:
    if len(view) - position < _HEADER.size or view[position : position + 4] != MAGIC:
        raise place.damaged(f"there is no fatbin header at byte {position:,}")
    _, _, header_size, size = _HEADER.unpack_from(view, position)
    if header_size < _HEADER.size or position + header_size + size > len(view):
        raise place.damaged(f"its header promises {header_size + size:,} bytes of {len(view) - position:,}")
    return int(header_size + size)


def _entries(view: memoryview, position: int, place: Place) -> list[_Entry]:
    entries: list[_Entry] = []
    while position < len(view):
        if len(view) - position < _ENTRY.size:
            raise place.damaged("it ends inside an entry's header")
        kind, header_size, padded, packed, sm, flags, unpacked = _ENTRY.unpack_from(view, position)
        start, end = position + header_size, position + header_size + padded
        if header_size < _ENTRY.size or end > len(view) or packed > padded:
            raise place.damaged(f"the sizes in entry {len(entries) + 1} do not add up")
        entries.append(_Entry(bytearray(view[position:start]), view[start:end], kind, packed, sm, flags, unpacked))
        position = end
    return entries


def _rewrite(view: memoryview, place: Place, visit: Visitor, may_grow: bool) -> bytes | None:
    magic, version, header_size, room = _HEADER.unpack_from(view)
    entries = _entries(view, header_size, place)
    places = (place.within(f" entry {number}").entered() for number in range(1, len(entries) + 1))
    changed = [_visit(entry, here, visit) for entry, here in zip(entries, places, strict=True) if here]
    if not any(changed):
        return None
    excess = _shrink(entries, room)
    if excess > 0 and not may_grow:
        raise Error(
            f"{place.label}: the patched code needs {excess:,} bytes more than the file has for it. "
            "Build through sasswrap-nvcc, which patches before packing, or compile with --no-compress."
        )
    entries[-1].payload = bytes(entries[-1].payload) + bytes(max(0, -excess))
    body = b"".join(entry.encode() for entry in entries)
    return _HEADER.pack(magic, version, header_size, len(body)) + view[_HEADER.size : header_size] + body


def _shrink(entries: list[_Entry], room: int) -> int:
    """Compress harder until the entries fit, and only as many as that takes. Returns the bytes still too many."""

    def excess() -> int:
        return sum(len(entry.header) + len(entry.payload) for entry in entries) - room

    elastic = sorted((entry for entry in entries if entry.can_shrink), key=lambda entry: entry.packed_size)
    for entry in elastic if excess() > 0 else ():
        entry.trim()
    while excess() > 0 and elastic and (effort := min(e.effort for e in elastic)) < compression.MOST_EFFORT:
        from concurrent.futures import ThreadPoolExecutor

        chosen: list[_Entry] = []
        for entry in elastic:
            if entry.effort == effort and sum(one.packed_size for one in chosen) * _LIKELY_SAVING < excess():
                chosen.append(entry)
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            list(pool.map(_Entry.pack_harder, chosen))
    return excess()


def _visit(entry: _Entry, place: Place, visit: Visitor) -> bool:
    if entry.kind == _PTX:
        return _visit_ptx(entry, place, visit)
    if entry.kind not in (_CUBIN, _CUBIN_GROUP):
        visit(Image("lto" if entry.kind == _LTO else "unknown", entry.arch, b"", stored=entry.payload), place)
        return False
    try:
        data = entry.contents()
        sizes = _group_sizes(entry, len(data)) if entry.kind == _CUBIN_GROUP else [len(data)]
    except Damaged as cause:
        raise place.damaged(cause) from None
    parts: list[bytes | memoryview] = []
    changed = False
    for start, end in pairwise([0, *accumulate(sizes)]):
        old = memoryview(data)[start:end]
        new = _visit_cubin(data if len(sizes) == 1 else old, place, visit)
        if new and entry.kind == _CUBIN_GROUP and sum(map(len, new)) != len(old):
            raise Error(
                f"{place.label}: a cubin packed by --concat cannot change its size. Build through sasswrap-nvcc."
            )
        parts, changed = parts + list(new or [old]), changed or bool(new)
    if changed:
        entry.fill(spool.collect(parts))
    return changed


def _visit_cubin(data: Buffer | memoryview, place: Place, visit: Visitor) -> tuple[bytes, memoryview] | None:
    """The changed cubin, with what follows it."""
    old, rest = spool.split_elf(data)
    try:
        image = cubin.read_image(old)
    except Damaged as cause:
        raise place.damaged(cause) from None
    return None if (new := visit(image, place) or old) == old else (new, rest)


def _visit_ptx(entry: _Entry, place: Place, visit: Visitor) -> bool:
    try:
        text = spool.without_final_zeros(entry.contents())
    except Damaged as cause:
        raise place.damaged(cause) from None
    if (new := visit(Image("ptx", entry.arch, text), place)) in (None, text):
        return False
    entry.fill(spool.collect([new or b"", b"\0"]))
    return True


def _group_sizes(entry: _Entry, total: int) -> list[int]:
    """The header goes on with a record per cubin, of varying length: kind, version, u32 offset, u64 size."""
    sizes: list[int] = []
    position = _ENTRY.size
    while sum(sizes) < total:
        position = entry.header.find(struct.pack("<HHI", _CUBIN, 0x101, sum(sizes)), position) + 8
        size = int.from_bytes(entry.header[position : position + 8], "little")
        if position < _ENTRY.size or not 0 < size <= total - sum(sizes):
            raise Damaged("the table of its concatenated cubins does not add up")
        sizes.append(size)
    return sizes
