"""The words of one function in the bytes of its cubin. `Function` and `Instruction` are both views of them."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from functools import cache, cached_property

from sasswrap.containers.cubin import Code, Cubin, Resources
from sasswrap.ir.module import IllegalEdit
from sasswrap.ir.sass import architectures, isa, legality
from sasswrap.ir.sass.assemble import assemble
from sasswrap.ir.sass.form import WORD_SIZE
from sasswrap.ir.sass.statement import Statement

_NONZERO = bytes([0]) + bytes([1]) * 255


class Words:
    def __init__(self, data: bytearray, cubin: Cubin, section: Code, name: str, span: range) -> None:
        self._data, self._cubin, self._section, self._base, self._span = data, cubin, section, section.offset, span
        self._extent = slice(section.offset + span.start, section.offset + span.stop)
        self._relocated = {offset - offset % WORD_SIZE for offset in section.relocated}
        self._stores = 0
        """It grows with each edit, which tells an analysis that it is out of date."""
        self.name = name
        self.arch = cubin.arch
        self.caller: str | None = section.name if span.start else None
        """For a private copy of a function that was not inlined, the kernel that holds it."""
        self.is_kernel: bool = section.is_kernel and not span.start
        self.resources: Resources = section.resources

    @property
    def code(self) -> bytes:
        return bytes(self._data[self._extent])

    @property
    def _section_code(self) -> bytes:
        return bytes(self._data[self._base : self._base + self._section.size])

    def __len__(self) -> int:
        return len(self._span)

    @cached_property
    def _isa(self) -> isa.Isa:
        if reason := architectures.why_uneditable(self.arch):
            raise IllegalEdit(reason)
        return isa.load(architectures.number(self.arch))

    def _calls_out(self, offset: int, target: int | None) -> bool:
        """Whether the call at `offset` may leave the section."""
        return offset in self._relocated or target is None or not 0 <= target < self._section.size

    def _at(self, offset: int) -> str:
        return f"{self.name}+{offset:#x}"

    def _quote(self, offset: int) -> str:
        text = self._isa.text(self._load(offset), offset)
        return f"{f'`{text}`' if text else 'a carrier'} at {offset:#x}"

    def _words(self) -> Iterator[tuple[int, int]]:
        """Each offset with its word."""
        if self._span.step != WORD_SIZE:
            words = (self._load(offset) for offset in self._span)
        else:
            words = (low | high << 64 for low, high in struct.iter_unpack("<QQ", self.code))
        return zip(self._span, words, strict=True)

    def _load(self, offset: int) -> int:
        start = self._base + offset
        return int.from_bytes(self._data[start : start + self._span.step], "little")

    def _store(self, offset: int, word: int) -> None:
        self._stores += 1
        self._data[self._base + offset : self._base + offset + WORD_SIZE] = word.to_bytes(WORD_SIZE, "little")

    def _editable_word(self, offset: int) -> int:
        if offset in self._relocated:
            raise IllegalEdit(f"the instruction at {self._at(offset)} is not editable: a relocation points into it")
        if not self._isa.identify(word := self._load(offset)):
            raise IllegalEdit(f"the instruction at {self._at(offset)} is not editable: it is not identified")
        return word

    def _rewrite(self, offset: int, statement: Statement) -> None:
        old = self._editable_word(offset)
        if (found := self._isa.decode(old, offset)) and found[1] == statement:
            return
        try:
            word = assemble(self._isa, statement, offset, old)
        except IllegalEdit as reason:
            raise IllegalEdit(f"at {self._at(offset)}, {reason}") from None
        self._check_fields(offset, word, old)
        self._store(offset, word)

    def _check_fields(self, offset: int, word: int, old: int) -> None:
        new, was = self._isa.decode(word, offset), self._isa.decode(old, offset)
        if not new or not was:
            raise IllegalEdit(f"the word at {self._at(offset)} is not identified")
        if reason := legality.why_not_these_fields(*new, was[1], offset, self._surroundings):
            raise IllegalEdit(f"`{new[1].text()}` is illegal at {self._at(offset)}: {reason}")

    @cached_property
    def _surroundings(self) -> legality.Surroundings:
        section = self._section
        recorded = self._cubin.recorded_offsets(section.name)

        @cache
        def highest_used(file: str) -> int:
            halves = struct.iter_unpack("<QQ", self._cubin.data[section.offset : section.offset + section.size])
            decoded = filter(None, (self._isa.decode(low | high << 64, 0) for low, high in set(halves)))
            used = {r for _, statement in decoded for operand in statement.operands for r in operand.registers}
            return max((r.number + (r.width or 1) - 1 for r in used if r.file == file and r.number != 255), default=-1)

        return legality.Surroundings(
            self.arch, self.resources.registers, section.size, highest_used, recorded.__contains__
        )

    def _changes_since(self, before: Words) -> list[int]:
        """The offsets of the words that differ. Where this one is longer, all the rest do."""
        old, new, step = before.code, self.code, self._span.step
        if old == new:
            return []
        shared = min(len(old), len(new))
        difference = int.from_bytes(old[:shared], "little") ^ int.from_bytes(new[:shared], "little")
        places = ones_in(difference.to_bytes(shared, "little").translate(_NONZERO))
        indexes = dict.fromkeys(place // step for place in places)
        return [self._span[index] for index in (*indexes, *range(shared // step, len(self)))]


def ones_in(flags: bytes) -> Iterator[int]:
    place = -1
    while (place := flags.find(1, place + 1)) >= 0:
        yield place
