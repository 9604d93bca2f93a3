"""Adds bytes to a compiler's output in a place where the tools that read it pass them over."""

from __future__ import annotations

import struct

from sasswrap.containers import cubin, elf, llvm

_SECTION = b".sasswrap\0"
_HEADER = struct.Struct("<IIQQQQIIQQ")
_SHF_EXCLUDE = 0x80000000
_TABLE_FIELD, _COUNT_FIELD, _NAMES_FIELD = 0x28, 0x3C, 0x3E
_MANY_SECTIONS = 0xFF00
_UNKNOWN_BLOCK = 1 | 99 << 2 | 2 << 10  # This opens block 99, with abbreviations of two bits.


def add(data: bytes, more: bytes) -> bytes | None:
    """None for text, which has no such place."""
    if data[:4] == llvm.BITCODE:
        body = more + bytes(-len(more) % 4 + 4)
        return data + struct.pack("<II", _UNKNOWN_BLOCK, len(body) // 4) + body
    if data[:6] == elf.MAGIC + b"\2\1" and not cubin.is_cubin(data):
        return _with_section(data, more)
    return None if data and b"\0" not in data else data + more


def _with_section(data: bytes, contents: bytes) -> bytes:
    """`strip`, `ar` and `ld -r` keep the new section, and a final link drops it."""
    parsed = elf.Elf(data)
    rows = [list(_HEADER.unpack_from(data, parsed.header_of(index))) for index in range(len(parsed.sections))]
    (index,) = struct.unpack_from("<H", data, _NAMES_FIELD)
    index = parsed.sections[0].link if index == elf.SHN_XINDEX else index
    names = bytes(parsed.contents(parsed.sections[index]))
    rows.append([len(names), elf.SHT_PROGBITS, _SHF_EXCLUDE, 0, len(data), len(contents), 0, 0, 1, 0])
    rows[index][4:6] = len(data) + len(contents), len(names + _SECTION)
    body = bytearray(data + contents + names + _SECTION)
    body += bytes(-len(body) % 8)
    is_many = len(rows) >= _MANY_SECTIONS
    rows[0][5] = len(rows) * is_many
    struct.pack_into("<Q", body, _TABLE_FIELD, len(body))
    struct.pack_into("<H", body, _COUNT_FIELD, 0 if is_many else len(rows))
    return bytes(body) + b"".join(_HEADER.pack(*row) for row in rows)
