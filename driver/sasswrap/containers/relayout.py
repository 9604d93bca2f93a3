"""Puts longer or shorter bytes into a section of an object, and lays the file out again as LLVM would have."""

from __future__ import annotations

import struct

from sasswrap.containers.elf import ET_REL, SHT_NOBITS, SHT_REL, SHT_RELA, Elf
from sasswrap.errors import Damaged

_SHT_SYMTAB = 2
_TABLE_FIELD, _PLACE_FIELDS, _ALIGNMENT_FIELD = 0x28, 24, 48
_HEADER_SIZE = 64


def replace(data: bytes, name: str, old: bytes, new: bytes) -> bytes | None:
    """None unless the section holds `old` and nothing else, and the file is laid out as expected."""
    try:
        elf = Elf(data)
        (index,) = (number for number, section in enumerate(elf.sections) if section.name == name)
        contents = bytes(elf.contents(elf.sections[index]))
        if data[4:6] != b"\2\1" or elf.type != ET_REL or contents not in (old, old + b"\0") or _is_measured(elf, index):
            return None
        return _lay_out(elf, index, new + contents[len(old) :]) if _lay_out(elf, index, contents) == data else None
    except (Damaged, ValueError):
        return None


def _is_measured(elf: Elf, index: int) -> bool:
    """Whether anything tells a place in the section but its start."""
    tables = [section for section in elf.sections if section.type == _SHT_SYMTAB]
    symbols = (symbol for table in tables for symbol in elf.records(table, "<6xHQQ"))
    relocated = any(section.type in (SHT_REL, SHT_RELA) and section.info == index for section in elf.sections)
    return relocated or any(home == index and (value or size) for home, value, size in symbols)


def _lay_out(elf: Elf, changed: int, contents: bytes) -> bytes:
    body, table = bytearray(elf.view[:_HEADER_SIZE]), bytearray(elf.view[elf.table :])
    # An empty section shares its offset with the next one, and came before it.
    filled = [section.type != SHT_NOBITS and section.size > 0 for section in elf.sections]
    for index in sorted(range(1, len(filled)), key=lambda i: (elf.sections[i].offset, filled[i], i)):
        section, header = elf.sections[index], elf.header_of(index) - elf.table
        body += bytes(-len(body) % max(1, struct.unpack_from("<Q", table, header + _ALIGNMENT_FIELD)[0]))
        struct.pack_into(
            "<QQ", table, header + _PLACE_FIELDS, len(body), len(contents) if index == changed else section.size
        )
        body += contents if index == changed else elf.contents(section) if filled[index] else b""
    body += bytes(-len(body) % 8)
    struct.pack_into("<Q", body, _TABLE_FIELD, len(body))
    return bytes(body + table)
