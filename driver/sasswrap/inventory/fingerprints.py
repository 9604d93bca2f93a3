"""Digests of all that can change what runs. Paths, debug information and the order of symbols are left out."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from blake3 import blake3

from sasswrap import files
from sasswrap.containers import elf, spool
from sasswrap.containers.amdgpu import CodeObject
from sasswrap.containers.cubin import Attribute, Code, Cubin
from sasswrap.containers.elf import Section
from sasswrap.inventory import symbols
from sasswrap.ir.ptx import outline
from sasswrap.ir.ptx.outline import Span

DIGITS = 12
_SHOWN_BYTES = 32
_STT_SECTION = 3
_RELOCATIONS = {elf.SHT_REL: "<QII", elf.SHT_RELA: "<QIIq"}
_SHT_CUDA_WITHOUT_CONTENTS = (elf.SHT_NOBITS, 0x70000007, 0x70000009, 0x7000000A, 0x70000015)
_INERT_TYPES = frozenset((elf.SHT_NULL, 0x70000000, 0x70000016, 0x70000082, 0x70000083))
# Any section that is not named here counts. The merc sections restate the others.
_INERT_SECTIONS = (
    *(".text.", ".nv.info", ".nv.merc.", ".nv.capmerc.", ".strtab", ".shstrtab", ".symtab", ".note.nv."),
    *(".nv.callgraph", ".nv.prototype", ".nv.rel.action", ".nv.compat", ".nv.shared.reserved."),
    *(kind + name for kind in ("", ".rel", ".rela") for name in (".debug_", ".nv_debug_")),
)
_RESTATED = (Attribute.CUDA_API_VERSION, Attribute.LANGUAGE, Attribute.MERCURY_VERSION, Attribute.NUM_BARRIERS)
_PTX_DEBUG_LINES = re.compile(rb"\.(?:loc|file)[ \t][^\n]*|\.section\s+\.debug_\w+\s*\{[^{}]*\}|\$L__(?:tmp|func_)\w+:")
_PTX_ENDS = 1 << 20  # Declarations are looked for only this far from a function. The rest is tables.
_AMD_ENTRY_OFFSET = slice(16, 24)


def digest(*pieces: bytes | memoryview) -> str:
    return files.digest_of(pieces)[:DIGITS]


def _quick(data: bytes | memoryview) -> str:
    return blake3(data).hexdigest(DIGITS // 2)


def of_text(text: str) -> str:
    return digest(text.encode(errors="replace"))


class CubinDigests:
    def __init__(self, cubin: Cubin) -> None:
        self._cubin = cubin
        texts, sections = {code.section for code in cubin.functions()}, cubin.elf.sections
        self._owned: dict[int, list[int]] = {}
        self._relocations: dict[int, list[Section]] = {}
        self._data: list[int] = []
        for index, section in enumerate(sections):
            if section.size and section.type not in _INERT_TYPES and not section.name.startswith(_INERT_SECTIONS):
                if section.type in _RELOCATIONS:
                    self._relocations.setdefault(section.info, []).append(section)
                elif section.info in texts:
                    self._owned.setdefault(section.info, []).append(index)
                else:
                    self._data.append(index)
        compat, reserved = cubin.section(".nv.compat"), cubin.section(".nv.shared.reserved.0")
        self._common = b"%b %d" % (
            bytes(cubin.elf.contents(compat)) if compat else b"",
            reserved.size if reserved else 0,
        )

    def code(self, code: Code) -> str:
        text = self._cubin.view[code.offset : code.offset + code.size]
        return digest(text, self._relocated(code.section)) if code.section in self._relocations else _quick(text)

    def attributes(self, code: Code, figures: object) -> str:
        """Of the function's records, its constant banks and the sizes of its other sections."""
        cubin, records = self._cubin, self._cubin.records(code.name).copy()
        for key in _RESTATED:
            records.pop(key, None)
        if bank := records.get(Attribute.PARAM_CBANK):
            records[Attribute.PARAM_CBANK] = bank[:4] + bank[8:]  # The rest is a symbol's number.
        if called := records.get(Attribute.EXTERNS):
            numbers = (
                int.from_bytes(called[at : at + 4], "little") for at in range(4, 4 + called[2] + 256 * called[3], 4)
            )
            records[Attribute.EXTERNS] = " ".join(sorted(map(self._name, numbers))).encode()
        pieces = sorted(records.values())
        for index in self._owned.get(code.section, ()):
            _, kind, offset, size, _, _ = cubin.elf.sections[index]
            pieces.append(b"%d" % size if kind in _SHT_CUDA_WITHOUT_CONTENTS else cubin.data[offset : offset + size])
            if index in self._relocations:
                pieces.append(self._relocated(index))
        pieces.append(b"%b %d %a" % (self._common, code.frame, figures))
        return _quick(b"|".join(pieces))

    def data_size(self) -> int:
        return sum(len(self._contents(self._cubin.elf.sections[index])) for index in self._data)

    def data_lines(self) -> Iterator[str]:
        """A line for each section that belongs to no function, and for each variable in it."""
        variables: dict[int, list[tuple[int, int, int, int]]] = {index: [] for index in self._data}
        for number, (_, info, other, home, start, size) in enumerate(self._cubin.symbols[0] if variables else ()):
            if home in variables and info & 0xF != _STT_SECTION:
                variables[home].append((start, size, other, number))
        for index in sorted(self._data, key=lambda index: self._cubin.elf.sections[index].name):
            section = self._cubin.elf.sections[index]
            contents = self._contents(section)
            whole = digest(contents, self._relocated(index))
            yield f"section {symbols.stable(section.name, False)}, {section.size} bytes, digest {whole}"
            yield from sorted(
                _variable(f"{self._name(number)} at {start:#x}, flags {other:#x}", size, contents[start : start + size])
                for start, size, other, number in variables[index]
            )

    def _contents(self, section: Section) -> memoryview:
        return memoryview(b"") if section.type in _SHT_CUDA_WITHOUT_CONTENTS else self._cubin.elf.contents(section)

    def _name(self, symbol: int) -> str:
        return symbols.stable(self._cubin.symbol_name(symbol), with_file=False)

    def _relocated(self, index: int) -> bytes:
        tables = self._relocations.get(index, ())
        rows = (row for table in tables for row in self._cubin.elf.records(table, _RELOCATIONS[table.type]))
        return b"%a" % sorted((offset, kind, self._name(symbol), rest) for offset, kind, symbol, *rest in rows)


def _variable(title: str, size: int, contents: memoryview) -> str:
    value = contents.hex(" ", -4) if len(contents) <= _SHOWN_BYTES else f"digest {digest(contents)}"
    return f"{title}, {size} bytes{value and ': '}{value}"


def amd_attributes(parsed: CodeObject, name: str) -> str:
    """Of a kernel's metadata and its descriptor, but for where its code lies."""
    descriptor = bytearray(parsed.descriptors.get(name, b""))
    del descriptor[_AMD_ENTRY_OFFSET]
    metadata = {key: value for key, value in parsed.kernels.get(name, {}).items() if key not in (".name", ".symbol")}
    return digest(bytes(descriptor), b"%a" % metadata)


def amd_data_lines(parsed: CodeObject) -> list[str]:
    lines = [
        _variable(symbols.stable(name), *((one, memoryview(b"")) if isinstance(one, int) else (len(one), one)))
        for name, one in parsed.variables.items()
        if not name.startswith(("__hip_cuid_", "__hip_gpubin_handle"))
    ]
    return sorted(lines) + [f"{section}, digest {digest(*pieces)}" for section, pieces in parsed.unnamed.items()]


class PtxDigests:
    """What a module's bodies must be rid of is learnt from its declarations, as searching each for it is slow."""

    def __init__(self, data: bytes) -> None:
        self.spans = list(outline.functions(data))
        starts, ends = [0, *(span.end for span in self.spans)], [*(span.start for span in self.spans), len(data)]
        self._view = view = memoryview(data)
        self.outside = [view[start:end] for start, end in zip(starts, ends, strict=True)]
        ends_of = ([p] if len(p) < 2 * _PTX_ENDS else [p[:_PTX_ENDS], p[-_PTX_ENDS:]] for p in self.outside)
        declared = b" ".join(end for some in ends_of for end in some).decode("latin-1")
        self._has_debug_lines = ".file" in declared
        units = symbols.unit_ids(" ".join([declared, *(span.name for span in self.spans)]))
        self._unit_ids = [unit.encode("latin-1") for unit in units]

    def body(self, span: Span) -> list[memoryview]:
        return [self._view[span.start : span.end]]

    def digest(self, pieces: Iterable[memoryview]) -> str:
        return digest(*(p if len(p) > spool.LARGE else self._tidy(p).translate(None, b" \t\r\n") for p in pieces))

    def lines(self, pieces: Iterable[memoryview]) -> list[str]:
        texts = (b"digest %a" % digest(piece) if len(piece) > spool.LARGE else self._tidy(piece) for piece in pieces)
        return [line.rstrip() for text in texts for line in text.decode(errors="replace").splitlines() if line.strip()]

    def _tidy(self, piece: memoryview) -> bytes:
        text, kept, done, position = bytes(piece), [], 0, 0
        while (slash := text.find(b"/", position)) >= 0:  # A regular expression takes ten times as long.
            position = slash + 1
            if text[position : position + 1] == b"/":
                kept.append(text[done:slash])
                done = position = end if (end := text.find(b"\n", slash)) >= 0 else len(text)
        text = b"".join([*kept, text[done:]])
        for unit in self._unit_ids:
            text = text.replace(unit, b"")
        return _PTX_DEBUG_LINES.sub(b"", text) if self._has_debug_lines else text
