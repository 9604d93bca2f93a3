"""AMD code objects: their functions, and what the metadata says of each kernel."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sasswrap.containers.elf import MAGIC, SHT_NOBITS, SHT_PROGBITS, Elf, string_at
from sasswrap.containers.image import Image
from sasswrap.errors import Damaged

_MACHINE = b"\xe0\x00"
_SHT_SYMTAB, _SHT_NOTE, _SHT_DYNSYM = 2, 7, 11
_STT_OBJECT, _STT_FUNC = 1, 2
_METADATA = 32
_DATA = (".rodata", ".data")
_NOT_PADDING = re.compile(rb"[^\0]")
_Symbol = tuple[int, int, int, str, memoryview | int]
"""Its section, its offset there, its type, its name, and its contents or else its size."""
_ADDRESS = 16  # Where a section header has it.


@dataclass(frozen=True)
class CodeObject:
    arch: str
    code: dict[str, bytes]
    """Of each function, in the order of their addresses."""
    kernels: dict[str, dict[str, Any]]
    """Each kernel's entry in the metadata. It is empty for a kernel that has only a descriptor."""
    descriptors: dict[str, bytes]
    """The 64 bytes from which the hardware starts each kernel."""
    variables: dict[str, memoryview | int]
    """The initial contents of each variable and constant, or its size if it starts as zeros."""
    unnamed: dict[str, list[memoryview]]
    """For each data section, what no symbol covers and is not padding, such as string literals."""


def is_code_object(data: bytes | memoryview) -> bool:
    return data[:6] == MAGIC + b"\2\1" and data[18:20] == _MACHINE


def read_image(data: bytes) -> Image:
    return Image("amdgpu", parse(data).arch, data)


def parse(data: bytes) -> CodeObject:
    if not is_code_object(data):
        raise Damaged("it is not an AMD code object")
    elf = Elf(data)
    elf.check_extents()
    arch = "amdgcn"
    kernels: dict[str, dict[str, Any]] = {}
    try:
        for note in _metadata(elf):
            kernels |= {str(kernel[".name"]): dict(kernel) for kernel in note.get("amdhsa.kernels", ())}
            arch = note.get("amdhsa.target", arch).rpartition("--")[2].removeprefix("amdgcn-amd-amdhsa-unknown-")
    except (AttributeError, KeyError, TypeError, ValueError):
        raise Damaged("its metadata does not list kernels") from None
    code: dict[str, bytes] = {}
    descriptors: dict[str, bytes] = {}
    variables: dict[str, memoryview | int] = {}
    symbols = _symbols(elf)
    for _, _, kind, name, contents in symbols:
        if kind == _STT_FUNC:
            code[name] = b"" if isinstance(contents, int) else bytes(contents)
        elif name.endswith(".kd") and not isinstance(contents, int) and len(contents) == 64:
            descriptors[name[:-3]] = bytes(contents)
            kernels.setdefault(name[:-3], {})
        else:
            variables[name] = contents
    return CodeObject(arch, code, kernels, descriptors, variables, _unnamed(elf, symbols))


def _unnamed(elf: Elf, symbols: list[_Symbol]) -> dict[str, list[memoryview]]:
    found: dict[str, list[memoryview]] = {}
    ends = {n: 0 for n, s in enumerate(elf.sections) if s.type == SHT_PROGBITS and s.name.startswith(_DATA)}
    spans = [(n, start, len(one)) for n, start, _, _, one in symbols if n in ends and not isinstance(one, int)]
    for index, start, size in [*spans, *((index, elf.sections[index].size, 0) for index in ends)]:
        gap = elf.contents(elf.sections[index])[ends[index] : start]
        if _NOT_PADDING.search(gap):
            found.setdefault(elf.sections[index].name, []).append(gap)
        ends[index] = max(ends[index], start + size)
    return found


def _metadata(elf: Elf) -> Iterator[Any]:
    """A link leaves one note for each object or LTO partition."""
    import msgpack

    for notes in (bytes(elf.contents(section)) for section in elf.sections if section.type == _SHT_NOTE):
        position = 0
        while position + 12 <= len(notes):
            name_size, size, kind = struct.unpack_from("<3I", notes, position)
            start = position + 12 + name_size + -name_size % 4
            if kind == _METADATA and notes[position + 12 : start].startswith(b"AMDGPU\0"):
                try:
                    yield msgpack.unpackb(notes[start : start + size], unicode_errors="backslashreplace")
                except (ValueError, TypeError, msgpack.UnpackException):
                    raise Damaged("its metadata cannot be read") from None
            position = start + size + -size % 4


def _symbols(elf: Elf) -> list[_Symbol]:
    """Each function and object, in the order of their addresses."""
    tables = sorted((s for s in elf.sections if s.type in (_SHT_SYMTAB, _SHT_DYNSYM)), key=lambda s: s.type)
    found: list[_Symbol] = []
    for table in tables[:1]:
        names = bytes(elf.contents(elf.section_at(table.link)))
        for name, info, index, address, size in elf.records(table, "<IBxHQQ"):
            if info & 15 in (_STT_OBJECT, _STT_FUNC) and 0 < index < len(elf.sections):
                section = elf.sections[index]
                start = address - struct.unpack_from("<Q", elf.view, elf.header_of(index) + _ADDRESS)[0]
                if not 0 <= start <= section.size - size:
                    raise Damaged(f"symbol {string_at(names, name)} lies outside its section")
                contents = size if section.type == SHT_NOBITS else elf.contents(section)[start : start + size]
                found.append((index, start, info & 15, string_at(names, name), contents))
    return sorted(found, key=lambda symbol: symbol[:4])
