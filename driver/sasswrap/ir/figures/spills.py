"""The instructions of a cubin that spill a register or fill it again.

ptxas lists most of them in an attribute, since CUDA 12.6. It does not list those with which a device function saves
its caller's registers, which `ptxas -v` counts too.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple

FIRST_LISTING_VERSION = 126
_SPILL_REFILL = 1
_WIDTHS = (1, 1, 2, 2, 4, 8, 16, 32)
_STACK_POINTER = 1
_STL, _LDL = 0x187, 0x183
_MAXWELL_STL, _MAXWELL_LDL = 0xEF50, 0xEF40
_LOW_BYTES = re.compile(rb"[\x87\x83]")
_MAXWELL_HIGH_BYTES = re.compile(rb"\xef")


class Access(NamedTuple):
    """An STL or an LDL."""

    offset: int
    is_store: bool
    size: int
    register: int
    base: int
    displacement: int


def listed(annotations: bytes) -> list[int] | None:
    """The offsets in the payload of EIATTR_ANNOTATIONS, or None if it has records of an unknown kind."""
    if len(annotations) % 8:
        return None
    records = list(struct.iter_unpack("<II", annotations))
    return [offset for _, offset in records] if all(kind == _SPILL_REFILL for kind, _ in records) else None


def is_cut_short(offsets: list[int], code: bytes | memoryview, sm: int) -> bool:
    """A record's length has 16 bits, and ptxas lets it wrap around: the list then lacks a multiple of 8,192 entries.

    Some of those may be spills to shared memory, so half as many accesses after the last entry are taken as the sign.
    """
    start = max(offsets, default=0)
    return len(code) - start > 8 * 8192 and sum(1 for _ in all_accesses(code, sm, start, len(code))) > 4096


def accesses(code: bytes | memoryview, sm: int, offsets: Iterable[int]) -> Iterator[Access]:
    """Those of the instructions at these offsets that access local memory."""
    for offset in offsets:
        if sm >= 70:
            word = int.from_bytes(code[offset : offset + 16], "little")
            if (opcode := word & 0x1FF) in (_STL, _LDL):
                register = word >> (32 if opcode == _STL else 16) & 0xFF
                size = _WIDTHS[word >> 73 & 7]
                yield Access(offset, opcode == _STL, size, register, word >> 24 & 0xFF, word >> 40 & 0xFFFFFF)
        else:
            word = int.from_bytes(code[offset : offset + 8], "little")
            if (opcode := word >> 48 & 0xFFF8) in (_MAXWELL_STL, _MAXWELL_LDL):
                size = _WIDTHS[word >> 48 & 7]
                yield Access(offset, opcode == _MAXWELL_STL, size, word & 0xFF, word >> 8 & 0xFF, word >> 20 & 0xFFFFFF)


def may_have_stores(code: bytes | memoryview, sm: int, start: int, stop: int) -> bool:
    return sm < 70 or _STL & 0xFF in bytes(code[start:stop])[::16]


def all_accesses(code: bytes | memoryview, sm: int, start: int, stop: int) -> Iterator[Access]:
    if sm >= 70:
        offsets = (start + 16 * found.start() for found in _LOW_BYTES.finditer(bytes(code[start:stop])[::16]))
        return accesses(code, sm, offsets)
    offsets = (start + 8 * found.start() for found in _MAXWELL_HIGH_BYTES.finditer(bytes(code[start + 7 : stop : 8])))
    return accesses(code, sm, (offset for offset in offsets if offset % 32))  # Every fourth word is a control code.


def end_in_frame(access: Access) -> int:
    """How far into its function's frame an access reaches, or 0 if that is not plain."""
    return access.displacement + access.size if access.base == _STACK_POINTER and access.displacement < 1 << 23 else 0


def callee_saves(unlisted: Iterable[Access]) -> list[Access]:
    """Of a device function's accesses, those to a stack slot that keeps one callee-saved register and nothing else."""
    slots: dict[int, list[Access]] = {}
    for access in unlisted:
        if access.base == _STACK_POINTER:
            slots.setdefault(access.displacement, []).append(access)
    found = []
    for first, *rest in slots.values():
        restores = all(not other.is_store and other.register == first.register for other in rest)
        if first.is_store and first.size == 4 and (first.register == 2 or first.register >= 16) and rest and restores:
            found += [first, *rest]
    return found
