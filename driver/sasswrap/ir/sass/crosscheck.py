"""Encodes instructions from their fields alone, as text, and compares the result with their bytes."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import lru_cache

from sasswrap.ir.sass import architectures, control, isa
from sasswrap.ir.sass.form import WORD_SIZE
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.mlir.parser import FunctionText, statement_of
from sasswrap.ir.sass.mlir.printer import CARRIER, Fields, fields_of


@dataclass
class Tally:
    instructions: int = 0
    reencoded: int = 0
    carriers: int = 0
    carried_bits: int = 0
    """In identified instructions: bits that no field explains, and that differ from their form's usual value."""
    mismatches: list[tuple[int, str]] = field(default_factory=list)
    """The offset, and what is wrong."""

    def add(self, other: Tally) -> None:
        for name, value in vars(other).items():
            vars(self)[name] += value

    def check(self, tables: isa.Isa | None, fields: Fields, code: int, offset: int, word: int | None) -> None:
        self.instructions += 1
        if fields == CARRIER:
            self.carriers += 1
            return
        form = tables.identify(word) if tables and word else None
        # All but branches are the same at any address, which lets their encodings be kept.
        if not tables or not (rebuilt := _encode(tables, fields, 0 if form and not form.has_target else offset)):
            self.mismatches.append((offset, f"sass.{fields[0]} {fields[2]} cannot be encoded"))
            return
        rebuilt |= code
        if word is not None and (differs := rebuilt ^ word):
            if differs & control.MASK or fields_of(tables, word, offset) != fields_of(tables, rebuilt, offset):
                self.mismatches.append((offset, f"the fields give {rebuilt:#034x}, and the word is {word:#034x}"))
                return
            self.carried_bits += differs.bit_count()
        self.reencoded += 1


@lru_cache(maxsize=1 << 17)
def _encode(tables: isa.Isa, fields: Fields, offset: int) -> int | None:
    try:
        statement, opcode = statement_of(fields)
    except ValueError:
        return None
    found = tables.encode(statement, offset, opcode)
    return found[1] if found else None


def of_function(function: Function, decodes: bool) -> Tally:
    tally, tables = Tally(), function._isa if decodes else None
    for offset, word in function._words():
        tally.check(tables, fields_of(tables, word, offset), _control_from_fields(word & control.MASK), offset, word)
    return tally


@lru_cache(maxsize=1 << 14)
def _control_from_fields(word: int) -> int:
    return sum(one.put(0, one.get(word)) for one in control.FIELDS.values())


def of_text(function: FunctionText) -> Tally:
    """An operation whose fields were edited by hand no longer matches its `raw`, and is a mismatch."""
    tally = Tally()
    tables = None if architectures.why_uneditable(function.arch) else isa.load(architectures.number(function.arch))
    for index, operation in enumerate(function.operations):
        tally.check(tables, operation.fields, operation.control, function.start + index * WORD_SIZE, operation.raw)
    return tally
