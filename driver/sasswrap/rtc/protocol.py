"""The messages between the hooks in a program and the process that runs the passes. See `native/rtc_helper.h`."""

from __future__ import annotations

import os
import struct
from dataclasses import dataclass, field
from typing import NamedTuple

_HEAD = struct.Struct("=cQ")


class Input(NamedTuple):
    type: int
    """An nvJitLinkInputType, or 0 for the source of a compile."""
    name: str
    data: bytes


class Outputs(NamedTuple):
    """PTX is held without its final NUL."""

    cubin: bytes = b""
    ptx: bytes = b""


@dataclass
class Request:
    """A compile or a link that has succeeded."""

    library: str = ""
    is_link: bool = False
    options: list[str] = field(default_factory=list)
    inputs: list[Input] = field(default_factory=list)
    made: Outputs = field(default_factory=Outputs)
    has_lto_ir: bool = False
    took_only_ptx: bool = False
    """The program has had its results, and left the cubin."""


def decode(message: bytes) -> Request:
    request, position, type_, name = Request(), 0, 0, ""
    while position < len(message):
        letter, size = _HEAD.unpack_from(message, position)
        position += _HEAD.size + size
        data = message[position - size : position]
        match letter:
            case b"R" | b"J":
                request.library, request.is_link = os.fsdecode(data), letter == b"J"
            case b"O":
                request.options.append(os.fsdecode(data))
            case b"T":
                type_ = data[0]
            case b"N":
                name = os.fsdecode(data)
            case b"D":
                request.inputs.append(Input(type_, name, data))
            case b"c":
                request.made = request.made._replace(cubin=data)
            case b"p":
                request.made = request.made._replace(ptx=data.rstrip(b"\0"))
            case b"l":
                request.has_lto_ir = bool(data)
            case b"U":
                request.took_only_ptx = True
    return request


def success(old: Outputs, new: Outputs) -> bytes:
    """What has not changed is left out, and the program gets it from the real library."""
    cubin, ptx = _field(b"c", new.cubin), _field(b"p", new.ptx + b"\0")
    return cubin * (new.cubin != old.cubin) + ptx * (new.ptx != old.ptx) + _field(b".", b"")


def failure(log: bytes) -> bytes:
    return _field(b"e", log) + _field(b".", b"")


def _field(letter: bytes, data: bytes) -> bytes:
    return _HEAD.pack(letter, len(data)) + data
