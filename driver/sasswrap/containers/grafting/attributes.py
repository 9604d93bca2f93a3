"""The records of `.nv.info`, and which of them hold a symbol's index. The names are those that cuobjdump prints."""

from __future__ import annotations

import struct
from collections.abc import Iterator

from sasswrap.containers.grafting.layout import NotUnderstood, Section

# PARAM_CBANK, FRAME_SIZE, MIN_STACK_SIZE, MAX_STACK_SIZE, LOAD_CACHE_REQUEST, REGCOUNT, SAM_REGION_STACK_SIZE
_START_WITH_A_SYMBOL = {0x0A, 0x11, 0x12, 0x23, 0x26, 0x2F, 0x3B}
# EXTERNS, SYSCALLS_FALLBACK
_ARE_SYMBOLS = {0x0F, 0x5D}
# MAX_THREADS, REQNTID, KPARAM_INFO and its V2, CBANK_PARAM_SIZE, and the four on clusters
LAUNCH_INTERFACE = {0x05, 0x10, 0x17, 0x45, 0x19, 0x3D, 0x3E, 0x3F, 0x5B}
_OFFSETS_IN_CODE = {0x1C, 0x1D, 0x25, 0x27, 0x28, 0x2D, 0x2E, 0x31, 0x34, 0x39, 0x40, 0x44, 0x46, 0x55, 0x57, 0x59}
_OFFSETS_IN_CODE |= {0x65, 0x6C}
_COUNTS = {0x15, 0x16, 0x1B, 0x1E, 0x29, 0x32, 0x38, 0x42, 0x4A, 0x4C}
_FEATURES = {0x04, 0x21, 0x2B, 0x41, 0x4F, 0x50, 0x51, 0x52, 0x53, 0x54, 0x62, 0x6D}
_WORKAROUNDS_AND_VERSIONS = {0x2A, 0x30, 0x35, 0x36, 0x37, 0x47, 0x5A, 0x5F, 0x66, 0x6B}
_PLAIN = LAUNCH_INTERFACE | _OFFSETS_IN_CODE | _COUNTS | _FEATURES | _WORKAROUNDS_AND_VERSIONS


def split(section: Section) -> Iterator[bytes]:
    """Each is u8 format, u8 id and u16 value. For format 4 the value is the length of a payload."""
    position = 0
    while position < len(section.data):
        form, _, value = struct.unpack("<BBH", section.data[position : position + 4].ljust(4, b"\0"))
        end = position + 4 + (value if form == 4 else 0)
        if end > len(section.data):
            raise NotUnderstood(f"its section {section.name} ends inside a record")
        yield section.data[position:end]
        position = end


def symbol_fields(attribute: bytes, section: Section) -> range:
    """Where a record holds the index of a symbol."""
    if attribute[1] in _START_WITH_A_SYMBOL:
        return range(4, 8, 4)
    if attribute[1] in _ARE_SYMBOLS:
        return range(4, len(attribute), 4)
    if attribute[1] in _PLAIN:
        return range(0)
    raise NotUnderstood(f"its section {section.name} has the unknown attribute {attribute[1]:#x}")
