"""Swaps one run of bytes for another of the same length, in a finished file or in C that spells a fatbin out."""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterable

# ".quad 0x00100001ba55ed50,0x0000000000001640,0x0000004001010002,0x00000000000014a8\n"
# ".quad 0xb5d52450e0544da0, 0x21706168a4dfae6f\n"
_TABLE = re.compile(rb'fatbinData\w*:\\n"\n(?=".quad )')
_ROW, _ROW_END = '".quad 0x', '\\n"\n'
_PER_ROW = 4
_ROW_WIDTH = _PER_ROW * len("0123456789abcdef,0x")


def swap(data: bytes, pairs: Iterable[tuple[bytes, bytes]]) -> bytes | None:
    """`data` with the first of each pair replaced by the second. None unless each is there exactly once."""
    head, table, tail = _split(data)
    parts = [head, table, tail]
    for old, new in pairs:
        counts = [part.count(old) for part in parts]
        if sum(counts) != 1 or len(old) != len(new):
            return None
        parts[counts.index(1)] = parts[counts.index(1)].replace(old, new)
    return parts[0] + _spell(parts[1]) + parts[2]


def plain(data: bytes) -> bytes:
    """`data` with a fatbin that is spelled out turned back into bytes, for searching."""
    return b"".join(_split(data))


def _split(data: bytes) -> tuple[bytes, bytes, bytes]:
    """The text before the table of numbers, their bytes, and the text after. Any other file is all head."""
    if (start := _TABLE.search(data, 0, 1000)) and (end := data.find(b'".text', start.end())) > 0:
        rows = data[start.end() : end]
        digits = rows.replace(b'".quad ', b"").replace(b"0x", b"").translate(None, b',"\\n')
        try:
            words = array("Q", bytes.fromhex(digits.decode()))
        except ValueError:
            return data, b"", b""
        words.byteswap()
        if _spell(table := words.tobytes()) == rows:
            return data[: start.end()], table, data[end:]
    return data, b"", b""


def _spell(table: bytes) -> bytes:
    words = array("Q", table)
    words.byteswap()
    text = words.tobytes().hex(",", 8).replace(",", ",0x")
    rows = [text[start : start + _ROW_WIDTH - 3] for start in range(0, len(text), _ROW_WIDTH)]
    if len(words) % _PER_ROW:
        rows[-1] = rows[-1].replace(",", ", ")
    return (_ROW + (_ROW_END + _ROW).join(rows) + _ROW_END).encode() if rows else b""
