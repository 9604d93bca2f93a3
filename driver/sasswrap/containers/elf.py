"""The section table of an ELF file, checked against the file's size. Serves cubins and host files."""

from __future__ import annotations

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any, cast

from sasswrap.errors import Damaged

MAGIC = b"\x7fELF"
LIBRARY = "elftools.elf.elffile"
"""Slow to import, so that is put off until a file is read. A wrapper does it while a compiler runs."""


@dataclass(frozen=True)
class Section:
    name: str
    type: str | int
    offset: int
    size: int
    link: int
    info: int


class _Reader(io.RawIOBase):
    """A file over a memoryview, so that pyelftools can read a member of a huge archive without a copy."""

    def __init__(self, view: memoryview) -> None:
        self._view, self._position = view, 0

    def read(self, size: int | None = -1) -> bytes:
        end = None if size is None or size < 0 else self._position + size
        data = bytes(self._view[self._position : end])
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, len(self._view))[whence]
        return self._position

    def tell(self) -> int:
        return self._position


class Elf:
    """Raises `Damaged` unless every header and every section lies inside the data."""

    def __init__(self, data: bytes | memoryview) -> None:
        from elftools.common.exceptions import ELFError
        from elftools.elf.elffile import ELFFile

        self.view = memoryview(data)
        try:
            self._file = ELFFile(cast(IO[bytes], _Reader(self.view)))
            headers = self._section_headers()
        except (ELFError, OverflowError, ValueError, KeyError, struct.error) as error:
            raise Damaged("its ELF headers cannot be read") from error
        header = self._file.header
        self.type: str | int = header["e_type"]
        self.machine: str | int = header["e_machine"]
        self.flags: int = header["e_flags"]
        self.abi_version: int = header["e_ident"]["EI_ABIVERSION"]
        self.is_64_bit: bool = self._file.elfclass == 64
        if header["e_phnum"]:
            self._require(header["e_phoff"], header["e_phnum"] * header["e_phentsize"], "the segment table")
        self.sections = self._name(headers) if headers else []

    def _require(self, offset: int, size: int, what: str) -> None:
        if offset + size > len(self.view):
            raise Damaged(f"{what} ends at byte {offset + size:,} of {len(self.view):,}")

    def _section_headers(self) -> list[Any]:
        from elftools.common.utils import struct_parse

        layout = self._file.structs.Elf_Shdr
        start, stride, count = self._file["e_shoff"], self._file["e_shentsize"], self._file.num_sections()
        if count and stride != layout.sizeof():
            raise Damaged(f"its section headers are {stride} bytes long")
        self._require(start, count * stride, "the section table")
        return [struct_parse(layout, self._file.stream, start + i * stride) for i in range(count)]

    def _name(self, headers: list[Any]) -> list[Section]:
        index = self._file.get_shstrndx()
        if index >= len(headers) or headers[index]["sh_type"] != "SHT_STRTAB":
            raise Damaged("it has no table of section names")
        start, size = headers[index]["sh_offset"], headers[index]["sh_size"]
        self._require(start, size, "the table of section names")
        names = bytes(self.view[start : start + size])
        return [
            Section(
                string_at(names, h["sh_name"]), h["sh_type"], h["sh_offset"], h["sh_size"], h["sh_link"], h["sh_info"]
            )
            for h in headers
        ]

    def contents(self, section: Section) -> memoryview:
        self._require(section.offset, section.size, f"section {section.name}")
        return self.view[section.offset : section.offset + section.size]

    def check_extents(self) -> None:
        """Require the contents of every section of a standard type to be there."""
        for section in self.sections:
            if isinstance(section.type, str) and section.type not in ("SHT_NOBITS", "SHT_NULL"):
                self.contents(section)

    def records(self, section: Section, layout: str) -> Iterator[tuple[int, ...]]:
        """The entries of a table section, each unpacked by the struct format `layout`."""
        if section.size % struct.calcsize(layout):
            raise Damaged(f"section {section.name} ends inside an entry")
        return struct.iter_unpack(layout, self.contents(section))

    def section_at(self, index: int) -> Section:
        if index >= len(self.sections):
            raise Damaged(f"it refers to section {index} of {len(self.sections)}")
        return self.sections[index]


def string_at(table: bytes, offset: int) -> str:
    end = table.find(b"\0", offset)
    if end < 0:
        raise Damaged("a name lies outside its string table")
    return table[offset:end].decode(errors="backslashreplace")
