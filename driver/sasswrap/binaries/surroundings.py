"""What decides a function's results beside its words: data, relocations, parameters and the sizes of its memory."""

from __future__ import annotations

from functools import lru_cache

from sasswrap import files
from sasswrap.containers import elf
from sasswrap.containers.cubin import Cubin
from sasswrap.containers.elf import Section
from sasswrap.ir.sass import saved_patch
from sasswrap.ir.sass.function import Function

_RELOCATIONS = {elf.SHT_REL: "<QII", elf.SHT_RELA: "<QIIq"}
_PARAMETERS = (0x17, 0x19, 0x45)
_CONSTANTS, _ADDRESSES, _VARIABLES = ".nv.constant3", ".nv.constant4", ".nv.global.init"


def difference(new: Function, old: Function) -> str | None:
    """The first that two versions do not have in common, as a sentence without its end."""
    now, had = _of(new), _of(old)
    return next((f"{part} not the same" for part in now if now[part] != had[part]), None)


def _of(function: Function) -> dict[str, object]:
    cubin, code = function._cubin, function._section
    sections, records = _sections(cubin), cubin.records(code.name)
    return {
        "its constants are": [*map(sections.digest, (*cubin.constant_banks(code), cubin.section(_CONSTANTS)))],
        "the initial values of the variables are": sections.digest(cubin.section(_VARIABLES)),
        "the functions and variables that it refers to are": (
            [row for row in sections.relocations(cubin.elf.sections[code.section]) if row[0] in function._span],
            sections.digest(cubin.section(_ADDRESSES)),
        ),
        "its parameters are": [records.get(key) for key in _PARAMETERS],
        "the sizes of its shared memory and its stack are": (code.resources.shared, code.resources.stack),
    }


class _Sections:
    def __init__(self, cubin: Cubin) -> None:
        self._cubin = cubin
        self._digests: dict[Section, str] = {}
        self._tables: dict[Section, list[Section]] = {}
        for table in cubin.elf.sections if cubin.elf.is_64_bit else ():
            if table.type in _RELOCATIONS:
                self._tables.setdefault(cubin.elf.section_at(table.info), []).append(table)

    def relocations(self, section: Section) -> list[tuple[object, ...]]:
        """Each has its offset first, and a symbol's name without the hashes of its path."""
        cubin = self._cubin
        rows = (row for t in self._tables.get(section, ()) for row in cubin.elf.records(t, _RELOCATIONS[t.type]))
        return sorted((at, kind, saved_patch.key(cubin.symbol_name(to), None), rest) for at, kind, to, *rest in rows)

    def digest(self, section: Section | None) -> str | None:
        """Of its contents and its relocations."""
        if section is None or section.type == elf.SHT_NOBITS:
            return None
        if section not in self._digests:
            pieces = self._cubin.elf.contents(section), b"%a" % self.relocations(section)
            self._digests[section] = files.digest_of(pieces)
        return self._digests[section]


_sections = lru_cache(maxsize=2)(_Sections)
