"""Makes a `Program` of a linked file, or of objects, which it links as far as the analysis needs."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sasswrap.containers.elf import ET_EXEC, SHN_XINDEX, SHT_NOBITS, SHT_RELA, SHT_SYMTAB_SHNDX, Elf, string_at
from sasswrap.errors import Damaged
from sasswrap.ir.host.program import Program, Region

_EM_X86_64 = 62
_SHT_SYMTAB, _SHT_DYNSYM = 2, 11
_SHF_ALLOC, _SHF_EXECINSTR = 2, 4
_SHN_LORESERVE = 0xFF00
_STT_FUNC, _STT_SECTION = 2, 3
_R_64, _R_RELATIVE = 1, 8
_DYNAMIC = (_R_64, 6, 7)  # And GLOB_DAT and JUMP_SLOT.
_RELATIVE_32 = (2, 4)  # PC32 and PLT32.
_ABSOLUTE_32 = (10, 11)
_THROUGH_GOT = (9, 41, 42)
_DEVICE_CODE = (".nv_fatbin", "__nv_relfatbin", ".hip_fatbin", ".llvm.offloading")
_FIRST_MADE_UP = 0x1357_0000  # No common constant is near it.
_FIRST_IMPORT = 1 << 62


class _Symbol(NamedTuple):
    name: str
    type: int
    is_local: bool
    section: int
    """0 if it is in none."""
    value: int
    size: int


def is_x86_64(view: memoryview) -> bool:
    return bytes(view[4:6]) == b"\2\1" and int.from_bytes(view[18:20], "little") == _EM_X86_64


def linked(elf: Elf) -> Program:
    program = Program(is_linked=True, has_fixed_addresses=elf.type == ET_EXEC)
    for index, address, is_code in _loaded(elf):
        if (section := elf.sections[index]).type != SHT_NOBITS:
            program.regions.append(Region(section.name, address, elf.contents(section), is_code))
    tables = _symbol_tables(elf)
    for symbol in (symbol for table in tables.values() for symbol in table if symbol.section):
        _define(program, symbol, symbol.value)
    imports: dict[str, int] = {}
    for _, offset, kind, symbol, addend in _relocations(elf, tables, {index for index, _, _ in _loaded(elf)}):
        if kind == _R_RELATIVE:
            program.pointers[offset] = addend
        elif kind in _DYNAMIC:
            address = symbol.value if symbol.section else imports.setdefault(symbol.name, _FIRST_IMPORT + len(imports))
            program.pointers[offset] = address + addend
    program.names |= {address: name for name, address in imports.items()}
    program.finish()
    return program


def unlinked(objects: Sequence[tuple[str, Elf]]) -> Program:
    """`objects` have their names as members of an archive."""
    linker = _Linker()
    placed = [(elf, linker.place(member, elf), _symbol_tables(elf)) for member, elf in objects]
    for _, regions, tables in placed:
        for symbol in (symbol for table in tables.values() for symbol in table if symbol.section in regions):
            address = regions[symbol.section].start + symbol.value
            _define(linker.program, symbol, address)
            if not symbol.is_local:
                linker.globals.setdefault(symbol.name, address)
    for elf, regions, tables in placed:
        wanted = {i for i, section in enumerate(elf.sections) if section.info in regions and regions[section.info].data}
        for target, offset, kind, symbol, addend in _relocations(elf, tables, wanted):
            linker.relocate(regions[target], offset, kind, linker.resolve(symbol, regions), addend)
    linker.program.finish()
    return linker.program


class _Linker:
    def __init__(self) -> None:
        self.program = Program(is_linked=False)
        self.globals: dict[str, int] = {}
        self._got: dict[int, int] = {}
        self._free = _FIRST_MADE_UP

    def _allocate(self, size: int) -> int:
        address, self._free = self._free, self._free + (size + 31) // 16 * 16
        if self._free >> 31:
            raise Damaged("its code and data come to over 1.5 GiB")
        return address

    def place(self, member: str, elf: Elf) -> dict[int, Region]:
        regions = {}
        for index, _, is_code in _loaded(elf):
            section = elf.sections[index]
            data = bytearray(b"" if section.type == SHT_NOBITS else elf.contents(section))
            regions[index] = Region(section.name, self._allocate(len(data)), memoryview(data), is_code, member)
        self.program.regions += regions.values()
        return regions

    def resolve(self, symbol: _Symbol, regions: dict[int, Region]) -> int:
        """Whatever has no bytes, as in .bss, is somewhere of no concern."""
        if symbol.is_local:
            region = regions.get(symbol.section)
            return region.start + symbol.value if region and region.data else 0
        if symbol.name not in self.globals:
            self.globals[symbol.name] = address = self._allocate(0)
            self.program.names[address] = symbol.name
        return self.globals[symbol.name]

    def relocate(self, region: Region, offset: int, kind: int, target: int, addend: int) -> None:
        if kind == _R_64:
            self.program.pointers[region.start + offset] = target + addend
        if kind in _THROUGH_GOT:
            if target not in self._got:
                self._got[target] = self._allocate(8)
                self.program.pointers[self._got[target]] = target
            target = self._got[target]
        if kind in (_R_64, *_RELATIVE_32, *_THROUGH_GOT, *_ABSOLUTE_32):
            size = 8 if kind == _R_64 else 4
            if offset + size > len(region.data):
                raise Damaged(f"a relocation lies outside section {region.name}")
            value = target + addend - (0 if kind in (_R_64, *_ABSOLUTE_32) else region.start + offset)
            region.data[offset : offset + size] = (value % 256**size).to_bytes(size, "little")


def _define(program: Program, symbol: _Symbol, address: int) -> None:
    if symbol.type == _STT_FUNC:
        program.sizes[address] = max(symbol.size, program.sizes.get(address, 0))
    if symbol.name and 0 < symbol.type < _STT_SECTION and not (symbol.is_local and address in program.names):
        program.names[address] = symbol.name.partition("@")[0]


def _loaded(elf: Elf) -> Iterator[tuple[int, int, bool]]:
    """The index and address of each section of host code or data, and whether it is code."""
    for index, section in enumerate(elf.sections):
        flags, address = struct.unpack_from("<QQ", elf.view, elf.header_of(index) + 8)
        if flags & _SHF_ALLOC and section.name not in _DEVICE_CODE:
            yield index, address, bool(flags & _SHF_EXECINSTR)


def _symbol_tables(elf: Elf) -> dict[int, list[_Symbol]]:
    """By the index of their section."""
    wide = {s.link: [row[0] for row in elf.records(s, "<I")] for s in elf.sections if s.type == SHT_SYMTAB_SHNDX}
    tables: dict[int, list[_Symbol]] = {}
    for index, section in enumerate(elf.sections):
        if section.type in (_SHT_SYMTAB, _SHT_DYNSYM):
            names, table = bytes(elf.contents(elf.section_at(section.link))), tables.setdefault(index, [])
            for number, (name, info, home, value, size) in enumerate(elf.records(section, "<IBxHQQ")):
                if home >= _SHN_LORESERVE:
                    home = wide[index][number] if home == SHN_XINDEX and number < len(wide.get(index, ())) else 0
                table.append(_Symbol(string_at(names, name), info & 15, info < 16, home, value, size))
    return tables


def _relocations(
    elf: Elf, tables: dict[int, list[_Symbol]], wanted: set[int]
) -> Iterator[tuple[int, int, int, _Symbol, int]]:
    """From the sections in `wanted`: the section that each is for, and its offset, type, symbol and addend."""
    for section in (elf.sections[index] for index in sorted(wanted) if elf.sections[index].type == SHT_RELA):
        symbols = tables.get(section.link) or [_Symbol("", 0, True, 0, 0, 0)]
        for offset, kind, number, addend in elf.records(section, "<QIIq"):
            if number >= len(symbols):
                raise Damaged(f"a relocation in {section.name} names symbol {number} of {len(symbols)}")
            yield section.info, offset, kind, symbols[number], addend
