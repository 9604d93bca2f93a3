"""NVIDIA's device ELF: its architecture, and each function's code and resources. It is never laid out anew."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from sasswrap.containers import elf
from sasswrap.containers.elf import MAGIC, Elf, Section, string_at
from sasswrap.containers.image import Image
from sasswrap.errors import Damaged

_EM_CUDA = b"\xbe\x00"
_STT_FUNC = 2
_STO_CUDA_ENTRY = 0x10
_KNOWN_ABI_VERSIONS = (7, 8)
# Thread counts, the parameter bank, each parameter, the call stack's size, a workaround mask, the API's version.
_EIATTRS_WITHOUT_OFFSETS = (0x05, 0x10, 0x0A, 0x17, 0x1E, 0x36, 0x37)
_EICOMPAT_ARCH_SPECIFIC = 9
_UNBOUNDED = 0xFFFFFFFF
_RECORD = struct.Struct("<BBH")


class Attribute:
    """The keys of the EIATTR records that are read. They are plain numbers, which are quicker than an enum's."""

    MAX_THREADS = 0x05
    PARAM_CBANK = 0x0A
    EXTERNS = 0x0F
    REQNTID = 0x10
    FRAME_SIZE = 0x11
    MIN_STACK_SIZE = 0x12
    REGCOUNT = 0x2F
    CUDA_API_VERSION = 0x37
    NUM_BARRIERS = 0x4C
    ANNOTATIONS = 0x55
    LANGUAGE = 0x66


@dataclass(frozen=True)
class Resources:
    """What a kernel needs, as `cuobjdump -res-usage` prints it."""

    registers: int
    stack: int | None
    """Bytes per thread; None when recursion leaves it unbounded."""
    shared: int
    """Static bytes per block."""


@dataclass(frozen=True)
class Code:
    """A `.text.NAME` section."""

    name: str
    offset: int
    size: int
    is_kernel: bool
    resources: Resources
    callees: list[tuple[str, int, int]] = field(default_factory=list)
    """Name, start and size of each private copy of a function that ptxas placed after this one's code."""
    relocated: list[int] = field(default_factory=list)
    """The offsets that relocations point at."""
    section: int = 0
    symbol: int = 0
    """Its place in the symbol table, as `section` is that in the section table."""
    frame: int = 0
    """The largest stack frame among the functions in the section, in bytes."""


class _Symbol(NamedTuple):
    number: int
    name: str
    start: int
    size: int
    is_kernel: bool


def is_cubin(data: bytes | memoryview) -> bool:
    return data[:4] == MAGIC and data[18:20] == _EM_CUDA


def read_image(data: bytes) -> Image:
    cubin = parse(data)
    return Image("cubin", cubin.arch, data, cubin.final)


@lru_cache(maxsize=1)
def parse(data: bytes) -> Cubin:
    """An image is read, selected from, lifted and compared in a row, and reading its headers is slow."""
    return Cubin(data)


def same_but_for_code(old: bytes, new: bytes) -> bool:
    undone = bytearray(new)
    for code in parse(old).functions():
        undone[code.offset : code.offset + code.size] = old[code.offset : code.offset + code.size]
    return undone == old


class Cubin:
    def __init__(self, data: bytes) -> None:
        if not is_cubin(data):
            raise Damaged("it does not start with a cubin's ELF header")
        self._elf = Elf(data)
        if not self._elf.sections:
            raise Damaged("it has no sections")
        self._elf.check_extents()
        self.data, self.elf, self.view = data, self._elf, self._elf.view
        self._function_attributes: dict[str, dict[int, bytes]] = {}
        self._by_name = {section.name: section for section in self._elf.sections}
        self.final = self._elf.type == elf.ET_EXEC
        self.known_layout = self._elf.is_64_bit and self._elf.abi_version in _KNOWN_ABI_VERSIONS
        self.arch = self._arch()

    def _arch(self) -> str:
        flags = self._elf.flags
        if self._elf.abi_version < 8:
            return f"sm_{flags & 0xFF}{'a' if flags & 0x800 else ''}"
        number = flags >> 8 & 0xFF
        compat = {key: value for key, value, _ in self._attributes(".nv.compat")}
        if flags & 0x8 or compat.get(_EICOMPAT_ARCH_SPECIFIC):
            return f"sm_{number}a"
        # Only the recorded command line, `-arch sm_120f -m 64`, tells a family build. The first is the last tool's.
        note = self._by_name.get(".note.nv.tkinfo")
        named = note and re.search(rb"-arch sm_\d+(f?)", self._elf.contents(note))
        return f"sm_{number}{named[1].decode() if named else ''}"

    def _attributes(self, name: str) -> Iterator[tuple[int, int, bytes]]:
        """Key, value and payload of each record: u8 format, u8 key, u16 value (for format 4, a length)."""
        data = bytes(self._elf.contents(self._by_name[name])) if name in self._by_name else b""
        position = 0
        while position < len(data):
            form, key, value = struct.unpack("<BBH", data[position : position + 4].ljust(4, b"\0"))
            end = position + 4 + (value if form == 4 else 0)
            if end > len(data):
                raise Damaged(f"section {name} ends inside a record")
            yield key, value, data[position + 4 : end]
            position = end

    def attributes(self, function: str) -> dict[int, bytes]:
        """A function's attributes by their keys. The payloads of the records with one key are joined."""
        if (found := self._function_attributes.get(function)) is not None:
            return found
        section, found = self._by_name.get(f".nv.info.{function}"), {}
        data = bytes(self._elf.contents(section)) if section else b""
        position, last, unpack = 0, len(data) - _RECORD.size, _RECORD.unpack_from
        while position <= last:
            form, key, size = unpack(data, position)
            if form == 4:
                payload = data[position + 4 : (position := position + 4 + size)]
            else:
                payload = data[position + 2 : (position := position + 4)]
            found[key] = found[key] + payload if key in found else payload
        if position > len(data):
            raise Damaged(f"section .nv.info.{function} ends inside a record")
        self._function_attributes[function] = found
        return found

    def section(self, name: str) -> Section | None:
        return self._by_name.get(name)

    def constant_banks(self, code: Code) -> list[Section]:
        """The banks that belong to one function."""
        return self._banks.get(code.name, [])

    @cached_property
    def _banks(self) -> dict[str, list[Section]]:
        found: dict[str, list[Section]] = {}
        for section in self._elf.sections:
            if section.name.startswith(".nv.constant"):
                found.setdefault(section.name[12:].partition(".")[2], []).append(section)
        return found

    def symbol_name(self, number: int) -> str:
        rows, names = self.symbols
        if not 0 <= number < len(rows):
            raise Damaged(f"it refers to symbol {number} of {len(rows)}")
        return string_at(names, rows[number][0])

    @cached_property
    def symbols(self) -> tuple[list[tuple[int, ...]], bytes]:
        """Each symbol's name, info, other, section, value and size; and the string table that has the names."""
        if (table := self._by_name.get(".symtab")) is None:
            return [], b""
        if self._elf.is_64_bit:
            rows = list(self._elf.records(table, "<IBBHQQ"))
        else:
            rows = [(row[0], *row[3:], *row[1:3]) for row in self._elf.records(table, "<IIIBBH")]
        if extension := next((s for s in self._elf.sections if s.type == elf.SHT_SYMTAB_SHNDX), None):
            wide = dict(enumerate(row[0] for row in self._elf.records(extension, "<I")))
            rows = [(*r[:3], wide.get(n, 0), *r[4:]) if r[3] == elf.SHN_XINDEX else r for n, r in enumerate(rows)]
        return rows, bytes(self._elf.contents(self._elf.section_at(table.link)))

    def metadata(self, function: str) -> dict[str, bytes]:
        """The sections beside its code that belong to one function: attributes and constants."""
        names = (f"{prefix}.{function}" for prefix in (".nv.info", ".nv.constant0", ".nv.constant2"))
        return {n: bytes(self._elf.contents(self._by_name[n])) for n in names if n in self._by_name}

    def recorded_offsets(self, function: str) -> set[int]:
        """A superset of the code offsets that a function's attributes list, such as those of its exits."""
        found: set[int] = set()
        for key, _, payload in self._attributes(f".nv.info.{function}"):
            if key not in _EIATTRS_WITHOUT_OFFSETS and len(payload) % 4 == 0:
                found.update(number for (number,) in struct.iter_unpack("<I", payload))
        return found

    def functions(self) -> list[Code]:
        return self._functions

    @cached_property
    def _functions(self) -> list[Code]:
        symbols, relocations = self._function_symbols(), self._relocations()
        figures = {
            (key, int.from_bytes(payload[:4], "little")): int.from_bytes(payload[4:], "little")
            for key, _, payload in self._attributes(".nv.info")
            if len(payload) == 8
        }
        found = []
        for index, section in enumerate(self._elf.sections):
            if not section.name.startswith(".text."):
                continue
            name, inside = section.name.removeprefix(".text."), symbols.get(index, [])
            own = next((symbol for symbol in inside if symbol.start == 0), None)
            if own is None or section.type != elf.SHT_PROGBITS:
                raise Damaged(f"section {section.name} holds no function")
            stack = figures.get((Attribute.MIN_STACK_SIZE, own.number), 0)
            shared = self._by_name.get(f".nv.shared.{name}")
            resources = Resources(
                registers=figures.get((Attribute.REGCOUNT, own.number), section.info >> 24),
                stack=None if stack == _UNBOUNDED else stack,
                shared=shared.size if shared else 0,
            )
            callees = _callees(section, inside) if len(inside) > 1 else []
            head = (name, section.offset, section.size, own.is_kernel, resources, callees, relocations.get(index, []))
            frame = max([figures.get((Attribute.FRAME_SIZE, symbol.number), 0) for symbol in inside])
            found.append(Code(*head, index, own.number, frame))
        if stray := set(symbols) - {0} - {i for i, s in enumerate(self._elf.sections) if s.name[:6] == ".text."}:
            raise Damaged(f"function {symbols[min(stray)][0].name} lies in no code section")
        for first, second in pairwise(sorted((code.offset, code.offset + code.size) for code in found)):
            if first[1] > second[0]:
                raise Damaged("two code sections overlap")
        return found

    def _function_symbols(self) -> dict[int, list[_Symbol]]:
        """The function symbols of each section, by its index."""
        rows, names = self.symbols
        found: dict[int, list[_Symbol]] = {}
        for number, (name, info, other, home, start, size) in enumerate(rows):
            if info & 0xF == _STT_FUNC:
                symbol = _Symbol(number, string_at(names, name), start, size, bool(other & _STO_CUDA_ENTRY))
                found.setdefault(home, []).append(symbol)
        return found

    def _relocations(self) -> dict[int, list[int]]:
        found: dict[int, list[int]] = {}
        for section in self._elf.sections:
            if self._elf.is_64_bit and section.type in (elf.SHT_REL, elf.SHT_RELA):
                rows = self._elf.records(section, "<QQ" if section.type == elf.SHT_REL else "<QQq")
                found.setdefault(section.info, []).extend(row[0] for row in rows)
        return found


def _callees(section: Section, symbols: list[_Symbol]) -> list[tuple[str, int, int]]:
    """Each runs to the next one's start. Their symbols read `$CALLER$CALLEE`."""
    names = {symbol.start: symbol.name.rpartition("$")[2] for symbol in symbols if symbol.start}
    if any(start > section.size for start in names):
        raise Damaged(f"a function starts outside section {section.name}")
    return [(names[start], start, end - start) for start, end in pairwise([*sorted(names), section.size])]
