"""From the bytes of a cubin to its records. What is not in the tables here is refused."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from sasswrap.containers import elf
from sasswrap.containers.grafting import attributes, debug, layout
from sasswrap.containers.grafting.layout import SHF_INFO_LINK, SHF_MERCURY, NotUnderstood, Section
from sasswrap.containers.grafting.records import (
    END,
    Field,
    Module,
    Part,
    Record,
    Reference,
    Table,
    record,
    with_unique_keys,
)

_OF_A_FUNCTION = re.compile(r"(?:\.nv\.capmerc)?\.text|\.nv\.(?:info|shared|local|constant\d+|constant\.optimizer)")
_OF_THE_MODULE = re.compile(
    r"|\.(?:shstrtab|strtab|symtab)|\.note\.nv\.(?:tkinfo|cuinfo|cuver)"
    r"|\.nv\.(?:info|compat|callgraph|prototype|rel\.action|global|global\.init|shared\.reserved\.0)"
    r"|\.nv\.constant(?:\d+|\.pic|\.user)|\.nv_debug(?:\.shared|_line_sass|_ptx_txt(?:\.\d+)?)"
    r"|\.debug_(?:frame|line|str|info|abbrev|ranges|loc|macinfo|pubnames|pubtypes)"
)
# From sm_100 on, a second form of the code has its own copy of most sections.
_PREFIXES = re.compile(r"(?:\.nv\.merc(?=\.))?(\.rela?(?=\.))?")
_SECOND_SYMBOLS = ".nv.merc.symtab"
INTERNAL = re.compile(r"\$__internal_\d+_\$")
"""ptxas numbers its copies of library functions through the whole module."""
NAMES, PTX_TEXT = (".shstrtab", ".strtab"), ".nv_debug_ptx_txt"
LINE_TABLES = (".debug_line", ".nv_debug_line_sass")
_SYMBOL = struct.Struct("<IBBHQQ")
_SHN_LORESERVE = 0xFF00
_SYMBOL_IN_INFO = 0xFFFFFF  # Up to sm_90, the rest of a code section's sh_info is the register count.
_DIRECT_CALLS = -1


def role(section: Section, owner: str | None) -> str:
    """As in `.text`, `.nv.info` or `.rela`."""
    prefixes = _PREFIXES.match(section.name)
    assert prefixes
    return prefixes[1] or section.name[prefixes.end() :].removesuffix(f".{owner}" if owner else "")


def read(data: bytes, aliases: Mapping[str, str] | None = None) -> Module:
    """`aliases` has the true name of each function that was assembled under another, which must be unmistakable."""
    return _Reader(layout.read(data), aliases or {}).module()


class _Reader:
    def __init__(self, file: layout.Layout, aliases: Mapping[str, str]) -> None:
        self._file, self._aliases = file, aliases
        self._any_alias = re.compile("|".join(map(re.escape, sorted(aliases, key=len, reverse=True))) or "(?!)")
        self._sections = [
            replace(s, name=self._true_name(s.name), twin=s.twin and self._true_name(s.twin)) for s in file.sections
        ]
        names = self._indexes = {section.name: index for index, section in enumerate(self._sections)}
        if len(names) < len(self._sections):
            raise NotUnderstood("two of its sections have the same name")
        self._functions = {name.removeprefix(".text.") for name in names if name.startswith(".text.")}
        self._owners = list(map(self._owner_of_section, names))
        self._tables: dict[int, Table] = {}
        self._unfinished: set[int] = set()

    def _true_name(self, text: str) -> str:
        return self._any_alias.sub(lambda match: self._aliases[match[0]], text)

    def _owner_of_section(self, name: str) -> str | None:
        bare = _PREFIXES.sub("", name, count=1)
        kind, _, function = bare.rpartition(".")
        if function in self._functions and _OF_A_FUNCTION.fullmatch(kind):
            return function
        if _OF_THE_MODULE.fullmatch(bare):
            return None
        raise NotUnderstood(f"it has the unknown section {name}")

    def module(self) -> Module:
        return Module(self._file, list(map(self._part, range(len(self._sections)))))

    def _section(self, index: int) -> Section:
        if index >= len(self._sections):
            raise NotUnderstood("it refers to a section that it lacks")
        return self._sections[index]

    def _role(self, index: int) -> str:
        return role(self._section(index), self._owners[index])

    def _part(self, index: int) -> Part:
        section, kind = self._sections[index], self._role(index)
        info, rest = None, section.info
        if kind.endswith(".text"):
            info, rest = self._symbol_table(section).at_index(rest & _SYMBOL_IN_INFO)[0], rest & ~_SYMBOL_IN_INFO
        elif kind == ".symtab":  # The number is that of the first symbol after the local ones.
            table = self._table(index)
            info, rest = Reference(section.name, END) if rest == len(table.records) else table.at_index(rest)[0], 0
        elif section.flags & SHF_INFO_LINK or kind.startswith(".rel") or (self._owners[index] and rest):
            info, rest = Reference(self._section(rest).name), 0
        link = Reference(self._section(section.link).name) if section.link else None
        header = replace(section, name_offset=0, link=0, info=rest, data=b"")
        name = self._table(1).at_offset(section.name_offset)[0]
        records = self._table(index).records
        if self._aliases and kind.startswith((*NAMES, PTX_TEXT)):
            records = [replace(r, data=self._true_name(r.data.decode("latin-1")).encode("latin-1")) for r in records]
        return Part(header, self._owners[index], records, name, link, info)

    def _table(self, index: int) -> Table:
        if index not in self._tables:
            if index in self._unfinished:
                raise NotUnderstood("its sections refer to each other in a circle")
            self._unfinished.add(index)
            self._tables[index] = Table(self._section(index).name, self._records(index))
        return self._tables[index]

    def _records(self, index: int) -> list[Record]:
        section, owner, kind = self._sections[index], self._owners[index], self._role(index)
        if kind == ".debug_frame":
            return debug.frames(section, self._relocated(index))
        if kind in LINE_TABLES:
            return debug.line_tables(section, self._relocated(index))
        split = {
            ".shstrtab": self._strings,
            ".strtab": self._strings,
            ".symtab": self._symbols,
            ".rel": self._relocations,
            ".rela": self._relocations,
            ".nv.info": self._attributes,
            ".nv.compat": self._compatibility,
            ".nv.callgraph": self._calls,
            ".nv.prototype": self._prototypes,
        }.get(kind)
        if split:
            return with_unique_keys(replace(item, owner=owner or item.owner) for item in split(section))
        if kind == ".nv.capmerc.text":  # It starts with the index of the section whose code it stands for.
            text = Reference(self._section(int.from_bytes(section.data[:4], "little")).name)
            return [record("all", owner, section.data, Field(0, 4, text))]
        return [Record("all", owner, section.data)] if section.data else []

    @staticmethod
    def _entries(section: Section, size: int) -> Iterator[bytes]:
        if len(section.data) % size:
            raise NotUnderstood(f"its section {section.name} ends inside an entry")
        return (section.data[start : start + size] for start in range(0, len(section.data), size))

    @cached_property
    def _owners_of_symbols(self) -> dict[str, str | None]:
        return {
            self._true_name(elf.string_at(self._section(section.link).data, name)): self._owners[home]
            for index, section in enumerate(self._sections)
            if self._role(index) == ".symtab"
            for name, _, _, home, _, _ in map(_SYMBOL.unpack, self._entries(section, _SYMBOL.size))
            if home < len(self._owners)
        }

    def _strings(self, section: Section) -> Iterator[Record]:
        """ptxas leaves the names of some sections and symbols that it has dropped."""
        for data in section.data.split(b"\0")[:-1]:
            text = self._true_name(data.decode("latin-1"))
            ending = text.rpartition(".")[2]
            owner = self._owners_of_symbols.get(text, ending if ending in self._functions else None)
            yield Record((owner, INTERNAL.sub("", text)) if owner else text, owner, data + b"\0")

    def _symbols(self, section: Section) -> Iterator[Record]:
        for data in self._entries(section, _SYMBOL.size):
            offset, _, _, home, _, _ = _SYMBOL.unpack(data)
            name = self._table(section.link).at_offset(offset)[0]
            if 0 < home < _SHN_LORESERVE:
                place = Reference(self._section(home).name)
                yield record((name, place), self._owners[home], data, Field(0, 4, name), Field(6, 2, place))
            else:
                yield record(name, None, data, Field(0, 4, name))

    def _symbol_table(self, section: Section) -> Table:
        """NVIDIA's finalizer leaves a wrong sh_link in the second form's sections."""
        is_second = section.flags & SHF_MERCURY and _SECOND_SYMBOLS in self._indexes
        return self._table(self._indexes[_SECOND_SYMBOLS] if is_second else section.link)

    def _symbol(self, section: Section, data: bytes, start: int) -> tuple[Field, str | None]:
        target, owner = self._symbol_table(section).at_index(int.from_bytes(data[start : start + 4], "little"))
        return Field(start, 4, target), owner

    def _relocation_entries(self, section: Section) -> Iterator[tuple[int, bytes]]:
        entries = self._entries(section, 16 if section.type == elf.SHT_REL else 24)
        return ((int.from_bytes(data[:8], "little"), data) for data in entries)

    def _relocated(self, index: int) -> dict[int, str | None]:
        return {
            offset: self._symbol(section, data, 12)[1]
            for number, section in enumerate(self._sections)
            if section.info == index and self._role(number).startswith(".rel")
            for offset, data in self._relocation_entries(section)
        }

    def _relocations(self, section: Section) -> Iterator[Record]:
        for offset, data in self._relocation_entries(section):
            symbol = self._symbol(section, data, 12)[0]
            if self._role(section.info) in (".debug_frame", *LINE_TABLES):
                place, owner = self._table(section.info).at_offset(offset)
                yield record(place.key, owner, data, Field(0, 8, place), symbol)
            else:
                yield record(offset, None, data, symbol)

    def _attributes(self, section: Section) -> Iterator[Record]:
        for data in attributes.split(section):
            symbols = [self._symbol(section, data, start) for start in attributes.symbol_fields(data, section)]
            fields = [field for field, _ in symbols]
            yield record((data[1], *fields[:1]), symbols[0][1] if symbols else None, data, *fields)

    @staticmethod
    def _compatibility(section: Section) -> Iterator[Record]:
        return (Record(data[1], None, data) for data in attributes.split(section))

    def _calls(self, section: Section) -> Iterator[Record]:
        """A pair of 0 and a negative number heads each list. Whole programs have entries in the first alone."""
        heading = 0
        for data in self._entries(section, 8):
            if (pair := struct.unpack("<ii", data))[0] == 0:
                yield Record(heading := pair[1], None, data)
            elif heading == _DIRECT_CALLS:
                (caller, owner), (callee, _) = (self._symbol(section, data, start) for start in (0, 4))
                yield record((caller, callee), owner, data, caller, callee)
            else:
                raise NotUnderstood("its call graph has functions that are called through pointers")

    def _prototypes(self, section: Section) -> Iterator[Record]:
        for data in self._entries(section, 8):
            function, owner = self._symbol(section, data, 0)
            text = self._table(self._section(section.link).link).at_offset(int.from_bytes(data[4:], "little"))[0]
            yield record(function, owner, data, function, Field(4, 4, text))
