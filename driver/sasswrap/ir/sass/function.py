"""A function: a view over the bytes of a cubin. An instruction that is not edited keeps its bytes."""

from __future__ import annotations

import mmap
import operator
from collections.abc import Collection, Iterator
from functools import cache
from itertools import repeat
from typing import cast

from sasswrap.containers.cubin import Code, Cubin
from sasswrap.errors import Damaged
from sasswrap.ir.sass import control, isa
from sasswrap.ir.sass.form import WORD_SIZE
from sasswrap.ir.sass.instruction import Instruction
from sasswrap.ir.sass.words import Words, ones_in


class Function(Words):
    """A kernel or a device function. Iterating over it gives its instructions."""

    def __iter__(self) -> Iterator[Instruction]:
        return map(Instruction, repeat(self), self._span)

    def at(self, offset: int) -> Instruction:
        """The instruction at the address that nvdisasm prints."""
        if offset not in self._span:
            raise IndexError(f"{self.name} has no instruction at {operator.index(offset):#x}")
        return Instruction(self, offset)

    def _copy(self) -> Function:
        """A copy for trying an edit. Of the cubin it has the function's own sections, and the rest costs nothing."""
        data = cast(bytearray, mmap.mmap(-1, len(self._data), mmap.MAP_PRIVATE))
        info = self._cubin.section(f".nv.info.{self._section.name}")
        for start, size in [(self._base, self._section.size), *([(info.offset, info.size)] if info else [])]:
            data[start : start + size] = self._data[start : start + size]
        return self._over(data)

    def _over(self, data: bytearray) -> Function:
        """The same function in another copy of the cubin's bytes."""
        return Function(data, self._cubin, self._section, self.name, self._span)

    def _neighbours(self) -> list[Function]:
        """The other functions in its section: its kernel, and that kernel's private copies of what it calls."""
        return [one for one in functions_in(self._data, self._cubin, self._section) if one._span != self._span]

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
        return [self._span[index] for index in ones_in(passing.to_bytes(len(self), "little"))]


def functions_in(data: bytearray, cubin: Cubin, section: Code, step: int = WORD_SIZE) -> Iterator[Function]:
    own_size = section.callees[0][1] if section.callees else section.size
    for name, start, size in [(section.name, 0, own_size), *section.callees]:
        if size % step:
            raise Damaged(f"function {name} ends inside an instruction")
        yield Function(data, cubin, section, name, range(start, start + size, step))


@cache
def _control_test(field: control.Field, values: frozenset[int]) -> tuple[int, bytes]:
    byte = field.start // 8
    return byte, bytes(field.get(value << 8 * byte) in values for value in range(256))


@cache
def _opcode_test(tables: isa.Isa, mnemonics: frozenset[str]) -> tuple[int, bytes]:
    low = {opcode & 0xFF for mnemonic in mnemonics for opcode in tables.opcodes.get(mnemonic, [])}
    return 0, bytes(value in low for value in range(256))
