"""The instructions that are positively identified. Any other is a carrier: it is seen, and cannot be edited."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple


class _Row(NamedTuple):
    mnemonic: str
    opcode: int  # Bits 0-8.
    forms: str  # The values of bits 9-11, which pick the kinds of operand.
    first_sm: int = 70
    last_sm: int = 121
    clear: int = 0  # Bits that make it another instruction when set.


_ROWS = (
    _Row("FMUL", 0x20, "1456"),
    _Row("FADD", 0x21, "1237", last_sm=90),
    _Row("FADD", 0x21, "127", first_sm=100, clear=1 << 81),  # FHADD
    _Row("FFMA", 0x23, "1234567", last_sm=90),
    _Row("FFMA", 0x23, "12467", first_sm=100, clear=1 << 81),  # FHFMA
    _Row("HFMA2", 0x31, "1234567"),
    _Row("HFMA2", 0x35, "1234567", first_sm=80, last_sm=90),  # HFMA2.MMA; later chips have IADD here.
    _Row("IADD3", 0x10, "1456", last_sm=90),
    _Row("IADD3", 0x10, "146", first_sm=100, clear=1 << 76),  # IADD
    _Row("IMAD", 0x24, "1234567", last_sm=90),
    _Row("IMAD", 0x24, "12467", first_sm=100, clear=1 << 76),  # IMUL
    _Row("IMAD", 0x25, "134567", last_sm=90),  # IMAD.WIDE
    _Row("IMAD", 0x25, "1467", first_sm=100, clear=1 << 76),
    _Row("IMAD", 0x27, "134567", last_sm=90),  # IMAD.HI
    _Row("IMAD", 0x27, "1467", first_sm=100, clear=1 << 76),
    _Row("LOP3", 0x12, "1456"),
)


@cache
def _table(sm: int) -> dict[int, _Row]:
    rows = [row for row in _ROWS if row.first_sm <= sm <= row.last_sm]
    return {int(form) << 9 | row.opcode: row for row in rows for form in row.forms}


def mnemonic(word: int, sm: int) -> str | None:
    row = _table(sm).get(word & 0xFFF)
    return row.mnemonic if row and not word & row.clear else None
