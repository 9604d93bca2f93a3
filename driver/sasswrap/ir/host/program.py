"""Host code as it lies in memory: its sections, its functions, and what its pointers hold."""

from __future__ import annotations

import struct
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

_LONGEST_NAME = 1 << 20
_PIECE = 256


@dataclass(frozen=True)
class Region:
    """A section."""

    name: str
    start: int
    data: memoryview
    is_code: bool
    member: str = ""
    """Of an archive."""

    @property
    def end(self) -> int:
        return self.start + len(self.data)


class Span(NamedTuple):
    start: int
    end: int


@dataclass
class Program:
    is_linked: bool
    """If not, the addresses are made up."""
    has_fixed_addresses: bool = True
    """Whether a constant in an instruction can be an address."""
    regions: list[Region] = field(default_factory=list)
    names: dict[int, str] = field(default_factory=dict)
    """By address. Each imported symbol is given one."""
    pointers: dict[int, int] = field(default_factory=dict)
    """What relocations put at an address."""
    sizes: dict[int, int] = field(default_factory=dict)
    """By the start of each known function. 0 reaches to the next."""

    def finish(self) -> None:
        """Add the functions that only the unwind tables know, and index everything."""
        self.regions = sorted((region for region in self.regions if region.data), key=lambda region: region.start)
        self._region_starts = [region.start for region in self.regions]
        for region in self.regions:
            if region.name == ".eh_frame":
                self.sizes.update(_unwound(region))
        for region in self.regions:
            if region.name.startswith(".init_array"):
                for address in range(region.start, region.end - 7, 8):
                    self.sizes.setdefault(self.pointer_at(address) or 0, 0)
        self.index_functions()

    def index_functions(self) -> None:
        self._starts = sorted(filter(self.is_code, self.sizes))

    def region_at(self, address: int) -> Region | None:
        index = bisect_right(self._region_starts, address) - 1
        return self.regions[index] if index >= 0 and address < self.regions[index].end else None

    def is_code(self, address: int) -> bool:
        return bool((region := self.region_at(address)) and region.is_code)

    def read(self, address: int, size: int) -> bytes:
        region = self.region_at(address)
        return bytes(region.data[address - region.start :][:size]) if region else b""

    def pointer_at(self, address: int) -> int | None:
        if address in self.pointers:
            return self.pointers[address]
        word = self.read(address, 8)
        return int.from_bytes(word, "little") if len(word) == 8 else None

    def string_at(self, address: int) -> bytes:
        size = _PIECE
        while b"\0" not in (data := self.read(address, size)):
            if len(data) < size or size > _LONGEST_NAME:
                return b""
            size *= 4
        return data.partition(b"\0")[0]

    def function_at(self, address: int) -> Span | None:
        """Code that no function is known to cover counts as one, from the end of the last."""
        if not (region := self.region_at(address)) or not region.is_code:
            return None
        index = bisect_right(self._starts, address)
        start = max([region.start, *self._starts[max(0, index - 1) : index]])
        end = min([region.end, *self._starts[index : index + 1]])
        if not (size := self.sizes.get(start)):
            return Span(start, end)
        return Span(start, min(end, start + size)) if address < start + size else Span(start + size, end)


def _unwound(table: Region) -> Iterator[tuple[int, int]]:
    """The start and size of each frame description. Compilers for x86-64 write both in 32 bits, the first relative."""
    position = 0
    while position + 16 <= len(table.data):
        length, parent, start, size = struct.unpack_from("<IIiI", table.data, position)
        if length and parent:
            yield table.start + position + 8 + start, size
        position += 4 + length
