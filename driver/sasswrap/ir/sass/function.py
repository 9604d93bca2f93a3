"""A function: a view over the bytes of a cubin. An instruction that is not edited keeps its bytes."""

from __future__ import annotations

import struct
from collections.abc import Collection, Iterator
from functools import cache, cached_property
from itertools import repeat

from sasswrap.containers.cubin import Code, Cubin, Resources
from sasswrap.ir.module import IllegalEdit
from sasswrap.ir.sass import architectures, control, isa, legality
from sasswrap.ir.sass.assemble import assemble
from sasswrap.ir.sass.form import WORD_SIZE
from sasswrap.ir.sass.hazards import edits
from sasswrap.ir.sass.instruction import Instruction
from sasswrap.ir.sass.statement import Statement

_NONZERO = bytes([0]) + bytes([1]) * 255


class Function:
    """A kernel or a device function. Iterating over it gives its instructions."""

    def __init__(self, data: bytearray, cubin: Cubin, section: Code, name: str, span: range) -> None:
        self._data, self._cubin, self._section, self._base, self._span = data, cubin, section, section.offset, span
        self._extent = slice(section.offset + span.start, section.offset + span.stop)
        self._relocated = {offset - offset % WORD_SIZE for offset in section.relocated}
        self.name = name
        self.arch = cubin.arch
        self.caller: str | None = section.name if span.start else None
        """For a private copy of a function that was not inlined, the kernel that holds it."""
        self.is_kernel: bool = section.is_kernel and not span.start
        self.resources: Resources = section.resources

    @property
    def code(self) -> bytes:
        return bytes(self._data[self._extent])

    def __len__(self) -> int:
        return len(self._span)

    def __iter__(self) -> Iterator[Instruction]:
        return map(Instruction, repeat(self), self._span)

    def at(self, offset: int) -> Instruction:
        """The instruction at the address that nvdisasm prints."""
        if offset not in self._span:
            raise IndexError(f"{self.name} has no instruction at {offset:#x}")
        return Instruction(self, offset)

    def select(
        self, mnemonic: str | Collection[str] | None = None, **controls: int | Collection[int]
    ) -> Iterator[Instruction]:
        """The instructions with one of these mnemonics and these values of control fields. Far faster than a loop."""
        names = None if mnemonic is None else frozenset([mnemonic] if isinstance(mnemonic, str) else mnemonic)
        tables = [_opcode_test(self._isa, names)] if names is not None else []
        wanted = {name: frozenset([v] if isinstance(v, int) else v) for name, v in controls.items()}
        if unknown := sorted(wanted.keys() - control.FIELDS.keys()):
            raise TypeError(f"{unknown[0]} is no control field. There are {', '.join(control.FIELDS)}")
        fields = [(control.FIELDS[name], values) for name, values in wanted.items()]
        straddling = [(field, values) for field, values in fields if field.start % 8 + field.width > 8]
        tables += [_control_test(*test) for test in fields if test not in straddling]
        for offset in self._passing(tables):
            if names is not None or straddling:
                word = self._load(offset)
                if names is not None and not ((form := self._isa.identify(word)) and form.mnemonic in names):
                    continue
                if straddling and not all(field.get(word) in values for field, values in straddling):
                    continue
            yield Instruction(self, offset)

    def _passing(self, tables: list[tuple[int, bytes]]) -> Collection[int]:
        """The offsets of the words in which each of some bytes is one that its table maps to 1."""
        if not self._isa or not tables:
            return self._span
        passing, start, stop = -1, self._extent.start, self._extent.stop
        for byte, table in tables:
            passing &= int.from_bytes(self._data[start + byte : stop : WORD_SIZE].translate(table), "little")
        return [self._span[index] for index in _ones_in(passing.to_bytes(len(self), "little"))]

    @cached_property
    def _isa(self) -> isa.Isa:
        if reason := architectures.why_uneditable(self.arch):
            raise IllegalEdit(reason)
        return isa.load(architectures.number(self.arch))

    def _at(self, offset: int) -> str:
        return f"{self.name}+{offset:#x}"

    def _quote(self, offset: int) -> str:
        text = self.at(offset).text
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

    def _changes_since(self, before: Function) -> list[int]:
        """The offsets of the words that differ. Where this one is longer, all the rest do."""
        old, new, step = before.code, self.code, self._span.step
        if old == new:
            return []
        shared = min(len(old), len(new))
        difference = int.from_bytes(old[:shared], "little") ^ int.from_bytes(new[:shared], "little")
        places = _ones_in(difference.to_bytes(shared, "little").translate(_NONZERO))
        indexes = dict.fromkeys(place // step for place in places)
        return [self._span[index] for index in (*indexes, *range(shared // step, len(self)))]

    def _check_changes(self, offsets: list[int], before: Function, structural: bool) -> None:
        """Without `structural`, the words come from a program of the user's, which may know more than the tables."""
        risky = len(self) != len(before) or self.resources.registers < before.resources.registers
        for offset in offsets:
            word = self._load(offset)
            old = before._editable_word(offset) if structural else word
            self._check_word(offset, word, old, structural)
            if not structural and not risky:
                old = before._load(offset - self._span.start + before._span.start)
            risky = risky or edits.can_add_a_hazard(self._isa.sm, word, old)
        if risky:
            edits.refuse_new_hazards(self, before)

    def _check_word(self, offset: int, word: int, old: int, structural: bool = True) -> None:
        if (word ^ old) & ~control.MASK:
            self._check_fields(offset, word, old)
        form = self._isa.identify(word) if structural else None
        if reason := legality.why_not_this_control(form, word, old):
            raise IllegalEdit(f"illegal control code at {self._at(offset)}: {reason}")


def _ones_in(flags: bytes) -> Iterator[int]:
    place = -1
    while (place := flags.find(1, place + 1)) >= 0:
        yield place


@cache
def _control_test(field: control.Field, values: frozenset[int]) -> tuple[int, bytes]:
    byte = field.start // 8
    return byte, bytes(field.get(value << 8 * byte) in values for value in range(256))


@cache
def _opcode_test(tables: isa.Isa, mnemonics: frozenset[str]) -> tuple[int, bytes]:
    low = {opcode & 0xFF for mnemonic in mnemonics for opcode in tables.opcodes.get(mnemonic, [])}
    return 0, bytes(value in low for value in range(256))
