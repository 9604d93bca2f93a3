"""What an instruction says, apart from its control code, and that as text."""

from __future__ import annotations

import re
from typing import NamedTuple

from sasswrap.ir.sass import floats
from sasswrap.ir.sass.operand import ZERO, Operand

_TEXT = re.compile(r"\s*(?:@(\S+)\s+)?([A-Za-z]\w*)((?:\.\w+)*)(?:\s+(.*))?", re.DOTALL)
_SEPARATOR = re.compile(r",(?![^{}]*\})")
OWN_REUSE = ".REUSE"
"""The flag of a sparse MMA's metadata, which prints as `.reuse` and is not in the control code."""
_IMAD_ALIASES = ("MOV", "IADD", "SHL")


class Statement(NamedTuple):
    mnemonic: str
    modifiers: tuple[str, ...]
    guard: Operand | None
    operands: tuple[Operand, ...]

    @classmethod
    def parse(cls, text: str) -> Statement:
        """From nvdisasm's spelling. `.reuse` is dropped, as it is part of the control code. Raises ValueError."""
        if not (match := _TEXT.fullmatch(text.replace(".reuse", "").rstrip("; \t\n"))):
            raise ValueError(f"{text!r} is not an instruction")
        texts = _SEPARATOR.split(match[4] or "") if "{" in text else match[4].split(",") if match[4] else ()
        operands = tuple(map(Operand.parse, texts))
        guard = Operand.parse(match[1]) if match[1] else None
        return cls(match[2], tuple(match[3].split(".")[1:]), guard, operands)

    def source(self, reused: frozenset[int] = frozenset()) -> str:
        """Text that parses to the same statement. `reused` has the indexes of the operands to mark."""
        texts = [operand.source for operand in self.operands]
        for index in reused:
            register, space, note = texts[index].partition(" ")
            head, dot, suffixes = register.partition(".")
            texts[index] = f"{head}.reuse{dot}{suffixes}{space}{note}"
        guard = f"@{self.guard.source} " if self.guard else ""
        return f"{guard}{'.'.join((self.mnemonic, *self.modifiers))} {', '.join(texts)}".rstrip()

    def text(self, reused: frozenset[int] = frozenset()) -> str:
        """As nvdisasm prints it, but for white space."""
        return floats.without_payloads(self.source(reused)).replace(OWN_REUSE, ".reuse")

    def without_alias(self) -> Statement:
        if self.mnemonic == "IMAD" and self.modifiers and self.modifiers[0] in _IMAD_ALIASES:
            return self._replace(modifiers=self.modifiers[1:])
        return self


def imad_alias(modifiers: tuple[str, ...], operands: tuple[Operand, ...]) -> tuple[str, ...]:
    """IMAD.MOV, .IADD and .SHL are in no bit. nvdisasm names them by what the operands make of the multiply."""
    if modifiers not in ((), ("U32",)) or len(operands) != 4:
        return modifiers
    _, a, b, c = operands
    if "<UR>" in b._template or "<UR>" in c._template:
        return modifiers
    factor = b._atoms[0] if b._template == "<I>" else None
    if _is_zero(a) or _is_zero(b) or factor == 0 or (factor == 1 and _is_zero(c)):
        return ("MOV", *modifiers)
    if factor == 1:
        return ("IADD", *modifiers)
    if isinstance(factor, int) and factor > 0 and factor.bit_count() == 1 and factor != 0x10000 and _is_zero(c):
        return ("SHL", *modifiers)
    return modifiers


def _is_zero(operand: Operand) -> bool:
    return operand._atoms == (ZERO,) and operand._template.endswith("<R>")
