"""Whether a file that a tool wrote is whole. A tool that meets a full disk can exit with 0."""

from __future__ import annotations

import struct
from array import array

from sasswrap.containers import elf, spirv
from sasswrap.errors import Damaged

_FATBIN = struct.Struct("<4s2xHQ")
_FUNCTION, _FUNCTION_END = 54, 56


def is_cut_short(data: bytes) -> bool:
    """False for a file of no known format."""
    if data[:5] == elf.MAGIC + b"\2":
        try:
            elf.Elf(data).check_extents()
        except Damaged:
            return True
    elif data[:4] == b"\x50\xed\x55\xba":
        return len(data) < _FATBIN.size or sum(_FATBIN.unpack_from(data)[1:]) > len(data)
    elif spirv.is_spirv(data):
        return bool(len(data) % 4) or _ends_early(data)
    return False


def _ends_early(module: bytes) -> bool:
    words, position, is_open = array("I", module), 5, False
    if spirv.byte_order(module) == ">":
        words.byteswap()
    while position < len(words):
        length, opcode = divmod(words[position], 1 << 16)
        is_open = opcode == _FUNCTION or (is_open and opcode != _FUNCTION_END)
        position += length or len(words)
    return is_open or position != len(words)
