"""A SPIR-V module as an image. Its architecture is the stages of its entry points."""

from __future__ import annotations

import struct

from sasswrap.containers.image import Image
from sasswrap.errors import Damaged

_BYTE_ORDERS = {b"\x03\x02\x23\x07": "<", b"\x07\x23\x02\x03": ">"}
_HEADER_SIZE = 20
_ENTRY_POINT, _FUNCTION = 15, 54
_RAY_STAGES = ("raygen", "intersection", "anyhit", "closesthit", "miss", "callable")
_STAGES = {
    **dict(enumerate(("vertex", "tesscontrol", "tesseval", "geometry", "fragment", "compute", "kernel"))),
    **dict(enumerate(_RAY_STAGES, 5313)),
    5267: "task",
    5268: "mesh",
    5364: "task",
    5365: "mesh",
}
LIBRARY = "library"
"""The architecture of a module with no entry point."""


def is_spirv(data: bytes | memoryview) -> bool:
    return bytes(data[:4]) in _BYTE_ORDERS


def byte_order(data: bytes) -> str:
    return _BYTE_ORDERS[data[:4]]


def stage_of(execution_model: int) -> str:
    return _STAGES.get(execution_model, f"stage{execution_model}")


def read_image(data: bytes) -> Image:
    if not is_spirv(data) or len(data) < _HEADER_SIZE or len(data) % 4:
        raise Damaged("it is not a SPIR-V header followed by whole words")
    word, position, stages = struct.Struct(f"{byte_order(data)}I"), _HEADER_SIZE, []
    while position < len(data):
        length, opcode = divmod(word.unpack_from(data, position)[0], 1 << 16)
        if not length or position + 4 * length > len(data):
            raise Damaged(f"the instruction at byte {position:,} has {length} words")
        if opcode == _FUNCTION:
            break
        if opcode == _ENTRY_POINT and length > 1:
            stages.append(stage_of(word.unpack_from(data, position + 4)[0]))
        position += 4 * length
    return Image("spirv", "+".join(dict.fromkeys(stages)) or LIBRARY, data)
