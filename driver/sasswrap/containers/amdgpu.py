"""AMD code objects: their functions, and what the metadata says of each kernel."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from typing import Any

from sasswrap.containers.elf import MAGIC, Elf, string_at
from sasswrap.containers.image import Image
from sasswrap.errors import Damaged

_MACHINE = b"\xe0\x00"
_SHT_SYMTAB, _SHT_NOTE, _SHT_DYNSYM = 2, 7, 11
_STT_FUNC = 2
_METADATA = 32
_ADDRESS = 16  # Where a section header has it.


@dataclass(frozen=True)
class CodeObject:
    arch: str
    code: dict[str, bytes]
    """Of each function, in the order of their addresses."""
    kernels: dict[str, dict[str, Any]]
    """Each kernel's entry in the metadata."""


def is_code_object(data: bytes | memoryview) -> bool:
    return data[:6] == MAGIC + b"\2\1" and data[18:20] == _MACHINE


def read_image(data: bytes) -> Image:
    return Image("amdgpu", parse(data).arch, data)


def parse(data: bytes) -> CodeObject:
    if not is_code_object(data):
        raise Damaged("it is not an AMD code object")
    elf = Elf(data)
    elf.check_extents()
    metadata = _metadata(elf)
    try:
        kernels = {str(kernel[".name"]): dict(kernel) for kernel in metadata.get("amdhsa.kernels", ())}
        arch = metadata.get("amdhsa.target", "amdgcn").rpartition("--")[2].removeprefix("amdgcn-amd-amdhsa-unknown-")
    except (AttributeError, KeyError, TypeError, ValueError):
        raise Damaged("its metadata does not list kernels") from None
    return CodeObject(arch, _functions(elf), kernels)


def _metadata(elf: Elf) -> Any:
    import msgpack

    for notes in (bytes(elf.contents(section)) for section in elf.sections if section.type == _SHT_NOTE):
        position = 0
        while position + 12 <= len(notes):
            name_size, size, kind = struct.unpack_from("<3I", notes, position)
            start = position + 12 + name_size + -name_size % 4
            if kind == _METADATA and notes[position + 12 : start].startswith(b"AMDGPU\0"):
                try:
                    return msgpack.unpackb(notes[start : start + size], unicode_errors="backslashreplace")
                except (ValueError, TypeError, msgpack.UnpackException):
                    raise Damaged("its metadata cannot be read") from None
            position = start + size + -size % 4
    return {}


def _functions(elf: Elf) -> dict[str, bytes]:
    tables = sorted((s for s in elf.sections if s.type in (_SHT_SYMTAB, _SHT_DYNSYM)), key=lambda s: s.type)
    found = []
    for table in tables[:1]:
        names = bytes(elf.contents(elf.section_at(table.link)))
        for name, info, index, address, size in elf.records(table, "<IBxHQQ"):
            if info & 15 == _STT_FUNC and 0 < index < len(elf.sections):
                start = address - struct.unpack_from("<Q", elf.view, elf.header_of(index) + _ADDRESS)[0]
                if not 0 <= start <= elf.sections[index].size - size:
                    raise Damaged(f"function {string_at(names, name)} lies outside its section")
                code = elf.contents(elf.sections[index])[start : start + size]
                found.append((index, address, string_at(names, name), bytes(code)))
    return {name: code for _, _, name, code in sorted(found)}
