"""The decoder and encoder of one architecture, over the tables that tools/sass_tables learns from nvdisasm."""

from __future__ import annotations

import json
import os
from functools import cache
from itertools import chain
from typing import Any

from sasswrap import files
from sasswrap.ir.sass import control
from sasswrap.ir.sass.form import Form
from sasswrap.ir.sass.statement import Statement

TABLES = os.path.join(os.path.dirname(__file__), "tables")
OPCODE_MASK = 0xFFF
_FIELDS = (1 << 128) - 1 & ~control.MASK
_MAX_IDENTIFIED = 1 << 15


def table_path(sm: int) -> str:
    return os.path.join(TABLES, f"sm_{sm}.jsonl.zst")


def uniform_zero(sm: int) -> int:
    """The encoding of URZ."""
    return 63 if sm < 100 else 255


@cache
def load(sm: int) -> Isa:
    import zstandard

    index, *lines = zstandard.decompress(files.read(table_path(sm))).split(b"\n")
    return Isa(sm, json.loads(index), lines)


class Isa:
    """A kernel uses few opcodes, so the forms of each are read when it is first met."""

    def __init__(self, sm: int, index: list[Any], lines: list[bytes]) -> None:
        self.sm = sm
        self._lines = {opcode: line for (opcode, _), line in zip(index, lines, strict=True)}
        self._forms: dict[int, list[Form]] = {}
        self._identified: dict[int, Form | None] = {}
        self.opcodes: dict[str, list[int]] = {}
        """By mnemonic."""
        for opcode, mnemonics in index:
            for mnemonic in mnemonics:
                self.opcodes.setdefault(mnemonic, []).append(opcode)

    def forms(self, opcode: int) -> list[Form]:
        if opcode not in self._forms:
            self._forms[opcode] = [
                Form(row, uniform_zero(self.sm)) for row in json.loads(self._lines.get(opcode, "[]"))
            ]
        return self._forms[opcode]

    def decode(self, word: int, address: int) -> tuple[Form, Statement] | None:
        """None for a carrier. The control code has no say in that."""
        for form in self._forms.get(word & OPCODE_MASK) or self.forms(word & OPCODE_MASK):
            if statement := form.decode(word, address):
                return form, statement
        return None

    def identify(self, word: int) -> Form | None:
        """The form that `decode` would give. A pass asks again and again about the word that it edits."""
        if (key := word & _FIELDS) not in self._identified:
            if len(self._identified) >= _MAX_IDENTIFIED:
                self._identified.clear()
            found = self.decode(word, 0)
            self._identified[key] = found[0] if found else None
        return self._identified[key]

    def encode(
        self, statement: Statement, address: int, opcode: int | None = None, own: Form | None = None
    ) -> tuple[Form, int] | None:
        """The word without its control code, from the fields alone.

        Some forms print alike and may not act alike, so the instruction's `own` is tried first, and then its opcode's.
        """
        statement, opcodes = statement.without_alias(), self.opcodes.get(statement.mnemonic, [])
        opcodes = [opcode or 0, *opcodes] if opcode in opcodes else opcodes
        for form in chain([own] if own else (), chain.from_iterable(map(self.forms, opcodes))):
            word = form.encode(statement, address) if form.mnemonic == statement.mnemonic else None
            if word is not None and not form.excludes(word):
                return form, word
        return None

    def text(self, word: int, address: int) -> str | None:
        """As nvdisasm prints it, but for white space."""
        if not (found := self.decode(word, address)):
            return None
        form, statement = found
        flags = control.REUSE.get(word) if control.KEEP_ISSUING.get(word) else 0
        marked = (
            index for bit, index in enumerate(form.reuse) if flags >> bit & 1 and index is not None and index >= 0
        )
        return statement.text(frozenset(marked))
