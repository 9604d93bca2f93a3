"""NVIDIA's device ELF: its architecture, and each function's code and resources. It is never laid out anew."""

from __future__ import annotations

import re
import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from sasswrap.containers import elf, spool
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
_LAST: list[Cubin | None] = [None]
# A run of parameters, or one record with no payload or a short one.
_USUAL_RECORDS = re.compile(
    rb"(?:\x04[\x17\x45]\x0c\0.{12})+|[\1-\3]...|\x04.(?:%b)"
    % b"|".join(rb"\x%02x\0.{%d}" % (size, size) for size in range(4, 256, 4)),
    re.DOTALL,
)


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
    MERCURY_VERSION = 0x5F
    LANGUAGE = 0x66


_FIGURES = (Attribute.REGCOUNT, Attribute.MIN_STACK_SIZE, Attribute.FRAME_SIZE)
_RELOCATIONS = {elf.SHT_REL: "<QQ", elf.SHT_RELA: "<QQq"}


@dataclass(frozen=True)
class Resources:
    """What a kernel needs, as `cuobjdump -res-usage` prints it."""

    registers: int
    stack: int | None
    """Bytes per thread; None when recursion leaves it unbounded."""
    shared: int
    """Static bytes per block."""


_resources = lru_cache(maxsize=4096)(Resources)


class Code(NamedTuple):
    """A `.text.NAME` section."""

    name: str
    offset: int
    size: int
    is_kernel: bool
    resources: Resources
    callees: Sequence[tuple[str, int, int]] = ()
    """Name, start and size of each private copy of a function that ptxas placed after this one's code."""
    relocated: Sequence[int] = ()
    """The offsets that relocations point at."""
    section: int = 0
    symbol: int = 0
    """Its place in the symbol table, as `section` is that in the section table."""
    frame: int = 0
    """The largest stack frame among the functions in the section, in bytes."""


def is_cubin(data: bytes | memoryview) -> bool:
    return data[:4] == MAGIC and data[18:20] == _EM_CUDA


def read_image(data: bytes) -> Image:
    cubin = parse(data)
    return Image("cubin", cubin.arch, data, cubin.final)


def parse(data: bytes) -> Cubin:
    """An image is read, selected from, lifted and compared in a row, and reading its headers is slow.

    So the last one is kept, unless it is too large to stay in memory beside the next.
    """
    if (kept := _LAST[0]) and kept.data == data:
        return kept
    cubin = Cubin(data)
    _LAST[0] = cubin if len(data) <= spool.LARGE else None
    return cubin


def same_but_for_code(old: bytes, new: bytes) -> bool:
    undone = bytearray(new)
    for code in parse(old).functions():
        undone[code.offset : code.offset + code.size] = old[code.offset : code.offset + code.size]
    return undone == old


def split_records(data: bytes, section: str = ".nv.info") -> Iterator[bytes]:
    """Each is a u8 format, a u8 key and a u16 value. In format 4 that is the length of a payload, which follows."""
    position = 0
    while position < len(data):
        end = position + 4 + (int.from_bytes(data[position + 2 : position + 4], "little") if data[position] == 4 else 0)
        if end > len(data):
            raise Damaged(f"section {section} ends inside a record")
        yield data[position:end]
        position = end


class Cubin:
    def __init__(self, data: bytes) -> None:
        if not is_cubin(data):
            raise Damaged("it does not start with a cubin's ELF header")
        self._elf = Elf(data)
        if not self._elf.sections:
            raise Damaged("it has no sections")
        self._elf.check_extents()
        self.data, self.elf, self.view = data, self._elf, self._elf.view
        self._records: dict[str, dict[int, bytes]] = {}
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

    def _split(self, name: str) -> Iterator[bytes]:
        return split_records(bytes(self._elf.contents(self._by_name[name])) if name in self._by_name else b"", name)

    def _attributes(self, name: str) -> Iterator[tuple[int, int, bytes]]:
        """Key, value and payload of each record."""
        return ((record[1], int.from_bytes(record[2:4], "little"), record[4:]) for record in self._split(name))

    def records(self, function: str) -> dict[int, bytes]:
        """A function's attribute records by their keys, with their heads. The records with one key are joined."""
        if (found := self._records.get(function)) is not None:
            return found
        name = f".nv.info.{function}"
        section = self._by_name.get(name)
        data = self.data[section.offset : section.offset + section.size] if section else b""
        records = _USUAL_RECORDS.findall(data)
        found = {record[1]: record for record in records}
        if len(found) < len(records) or (section and len(b"".join(records)) != section.size):
            joined: dict[int, list[bytes]] = {}
            for record in self._split(name):
                joined.setdefault(record[1], []).append(record)
            found = {key: b"".join(some) for key, some in joined.items()}
        self._records[function] = found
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
            if (name := section.name)[:12] == ".nv.constant":
                found.setdefault(name[name.find(".", 12) + 1 :], []).append(section)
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
        symbols, relocations, figures = self._function_symbols(), self._relocations(), self._figures()
        registers, stacks, frames = (figures[key] for key in _FIGURES)
        rows, found = self.symbols[0], []
        for index, section in enumerate(self._elf.sections):
            title, kind, offset, size, _, info = section
            if title[:6] != ".text.":
                continue
            name, inside = title[6:], symbols.pop(index, ())
            own = inside[0] if len(inside) == 1 else next((number for number in inside if not rows[number][4]), None)
            if own is None or rows[own][4] or kind != elf.SHT_PROGBITS:
                raise Damaged(f"section {title} holds no function")
            stack, shared, frame = stacks.get(own, 0), self._by_name.get(f".nv.shared.{name}"), frames.get(own, 0)
            resources = _resources(
                registers.get(own, info >> 24), None if stack == _UNBOUNDED else stack, shared.size if shared else 0
            )
            callees: Sequence[tuple[str, int, int]] = ()
            if len(inside) > 1:
                callees, frame = self._callees(section, inside), max([frames.get(number, 0) for number in inside])
            is_kernel, relocated = bool(rows[own][2] & _STO_CUDA_ENTRY), relocations.get(index, ())
            found.append(Code(name, offset, size, is_kernel, resources, callees, relocated, index, own, frame))
        if stray := set(symbols) - {0}:
            raise Damaged(f"function {self.symbol_name(symbols[min(stray)][0])} lies in no code section")
        for first, second in pairwise(sorted([(code.offset, code.offset + code.size) for code in found])):
            if first[1] > second[0]:
                raise Damaged("two code sections overlap")
        return found

    def _figures(self) -> dict[int, dict[int, int]]:
        """For each key in .nv.info, the value of each symbol. As a rule, all its records are of that one shape."""
        section = self._by_name.get(".nv.info")
        data = bytes(self._elf.contents(section)) if section else b""
        if len(data) % 12 or data[0::12].strip(b"\4") or data[2::12].strip(b"\x08") or data[3::12].strip(b"\0"):
            data = b"".join(record for record in split_records(data) if len(record) == 12)
        found: dict[int, dict[int, int]] = defaultdict(dict)
        for key, symbol, value in struct.iter_unpack("<xB2xII", data):
            found[key][symbol] = value
        return found

    def _function_symbols(self) -> dict[int, list[int]]:
        """The numbers of the function symbols of each section, by its index."""
        found: dict[int, list[int]] = {}
        for number, row in enumerate(self.symbols[0]):
            if row[1] & 0xF == _STT_FUNC:
                found.setdefault(row[3], []).append(number)
        return found

    def _relocations(self) -> dict[int, list[int]]:
        found: dict[int, list[int]] = {}
        for section in self._elf.sections if self._elf.is_64_bit else ():
            if section.type in _RELOCATIONS and section.size and not section.name.endswith(".debug_frame"):
                rows = self._elf.records(section, _RELOCATIONS[section.type])
                found.setdefault(section.info, []).extend(row[0] for row in rows)
        return found

    def _callees(self, section: Section, symbols: Sequence[int]) -> list[tuple[str, int, int]]:
        """Each runs to the next one's start. Their symbols read `$CALLER$CALLEE`."""
        rows = self.symbols[0]
        names = {rows[number][4]: self.symbol_name(number).rpartition("$")[2] for number in symbols if rows[number][4]}
        if max(names, default=0) > section.size:
            raise Damaged(f"a function starts outside section {section.name}")
        return [(names[start], start, end - start) for start, end in pairwise([*sorted(names), section.size])]
