"""How an instruction is written once some of its values are in uniform registers."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator, Mapping
from itertools import permutations
from typing import NamedTuple

from sasswrap.api import Instruction, Operand
from sasswrap.api.uniformity import word_for

_ARITHMETIC = frozenset({"IADD3", "IMAD", "LOP3", "SHF", "LEA", "PRMT"})
_ADDITIONS = frozenset({"VIADD", "IADD"})
PRODUCERS = _ARITHMETIC | _ADDITIONS | {"MOV", "HFMA2", "LDC", "S2R"}
"""What may have a twin on the uniform datapath."""
CONSUMERS = _ARITHMETIC | _ADDITIONS | {"MOV", "SEL", "ISETP", "IMNMX", "VIMNMX"}
"""What may read a uniform register in place of an ordinary one. All read at once, and so need no barrier."""

# The opcodes that ptxas itself emits. nvdisasm takes more, such as SHF with a uniform third source.
_TRUSTED = frozenset(
    (
        *(0xC02, 0xC07, 0xC0C, 0xC10, 0xC11, 0xC12, 0xC17, 0xC19, 0xC24, 0xC25, 0xC27, 0xC35, 0xC36, 0xC48),
        *(0xE24, 0xE25, 0x290, 0x291, 0x292, 0x299, 0x2A4, 0x2A5, 0x4A4, 0x890, 0x891, 0x892, 0x896, 0x899),
        *(0x8A4, 0x8A5, 0x882, 0xC82, 0xAB9, 0x7AC, 0x9C3),
    )
)
_MIRRORED = {"LT": "GT", "GT": "LT", "LE": "GE", "GE": "LE", "EQ": "EQ", "NE": "NE"}
_CONSTANTS = {"RZ": "URZ", "-RZ": "-URZ", "PT": "UPT", "!PT": "!UPT"}
_ZERO, _TRUE = Operand.parse("URZ"), Operand.parse("UPT")

Renaming = Mapping[int, int]
"""For the index of an operand, the number of the uniform register that takes its place."""


class _Draft(NamedTuple):
    mnemonic: str
    modifiers: tuple[str, ...]
    operands: tuple[Operand, ...]

    def text(self, guard: Operand | None) -> str:
        name = ".".join((self.mnemonic, *self.modifiers))
        return f"{f'@{guard} ' if guard else ''}{name} {', '.join(operand.source for operand in self.operands)}"


def as_producer(instruction: Instruction, renaming: Renaming) -> str | None:
    """Its twin. `renaming` has the result, which is operand 0, and must have each ordinary source."""
    draft = _renamed(instruction, renaming)
    operands = tuple(Operand.parse(_CONSTANTS.get(one.source, one.source)) for one in draft.operands)
    if any(register.file in ("R", "P") and register.number != 255 for one in operands for register in one.registers):
        return None
    return _first_legal(instruction, _twins(draft._replace(operands=operands)))


def as_consumer(instruction: Instruction, renaming: Renaming) -> str | None:
    taken = sum(operand.kind in ("constant", "uniform-register") for operand in instruction.operands)
    if instruction.mnemonic not in CONSUMERS or taken + len(renaming) > 1:  # One field holds either.
        return None
    return _first_legal(instruction, _orders(_renamed(instruction, renaming)))


def _renamed(instruction: Instruction, renaming: Renaming) -> _Draft:
    operands = list(instruction.operands)
    for index, number in renaming.items():
        operands[index] = Operand.parse(operands[index].source.replace("R", "UR", 1)).replace(value=number)
    return _Draft(instruction.mnemonic or "", instruction.modifiers, tuple(operands))


def _first_legal(instruction: Instruction, drafts: Iterator[_Draft]) -> str | None:
    texts = (draft.text(instruction.guard) for draft in drafts)
    return next((text for text in texts if (word_for(instruction, text) or 0) & 0xFFF in _TRUSTED), None)


def _twins(draft: _Draft) -> Iterator[_Draft]:
    """The spellings of several architectures, of which the encoder takes the one that it has."""
    mnemonic, modifiers, (result, *sources) = draft
    if mnemonic == "S2R":
        yield draft._replace(mnemonic="S2UR")
    elif (moved := _moved_value(draft)) is not None:
        if moved.kind != "constant":
            yield _Draft("UMOV", (), (result, moved))
        elif moved.bank is not None and all(register.number == 255 for register in moved.registers):
            place = Operand.parse(f"c[{moved.bank:#x}][{int(moved.value or 0):#x}]")
            size = modifiers if mnemonic == "LDC" else ()
            # LDCU needs a barrier, which only an LDC has to give it.
            yield from (_Draft(name, size, (result, place)) for name in ("ULDC", "LDCU")[: 1 + (mnemonic == "LDC")])
    elif mnemonic in _ADDITIONS and not modifiers and len(sources) == 2:
        for carries in ((), (_TRUE, _TRUE)):
            yield from _on_the_datapath(_Draft("IADD3", (), (result, *carries, *sources, _ZERO)))
    elif mnemonic in _ARITHMETIC:
        plain = tuple(word for word in modifiers if word not in ("MOV", "IADD", "SHL"))
        yield from _on_the_datapath(draft._replace(modifiers=plain))


def _on_the_datapath(draft: _Draft) -> Iterator[_Draft]:
    return (order._replace(mnemonic=f"U{order.mnemonic}") for order in _orders(draft))


def _moved_value(draft: _Draft) -> Operand | None:
    """The source of an instruction that only copies one."""
    mnemonic, modifiers, (_, *sources) = draft
    first = [operand.source for operand in sources[:2]]
    if mnemonic == "LDC" or (mnemonic == "MOV" and not modifiers and len(sources) == 1):
        return sources[0]
    if mnemonic == "IMAD" and {"MOV", "U32"}.issuperset(modifiers) and first == ["URZ", "URZ"]:
        return None if sources[2].negated else sources[2]
    if mnemonic == "HFMA2" and modifiers in ((), ("MMA",)) and first == ["-URZ", "URZ"] and len(sources) == 4:
        halves = [one.value for one in sources[2:] if isinstance(one.value, float) and math.isfinite(one.value)]
        if len(halves) == 2:  # -0 * 0 + h is h.
            return Operand.parse(f"0x{struct.pack('>ee', *halves).hex()}")
    return None


def _orders(draft: _Draft) -> Iterator[_Draft]:
    """The instruction as it is, and then with its sources in each other order that computes the same."""
    mnemonic, modifiers, operands = draft
    values = [index for index, operand in enumerate(operands) if not operand.kind.endswith("predicate")]
    start = values[mnemonic != "ISETP"]
    for order in permutations(range(_commuting(draft, start))):
        sources = [operands[start + index] for index in order]
        words, rest = modifiers, list(operands[start + len(order) :])
        if mnemonic in ("IADD3", "IADD") and len(sources) > 1 and sources[0].negated and sources[1].negated:
            continue  # That encoding adds one more.
        if order != tuple(sorted(order)):
            if mnemonic == "LOP3":
                rest[0] = rest[0].replace(value=_permuted_table(int(rest[0].value or 0), order))
            elif mnemonic == "SEL":
                rest[0] = rest[0].replace(negated=not rest[0].negated)
            elif mnemonic == "ISETP":
                words = (_MIRRORED[modifiers[0]], *modifiers[1:])
        yield _Draft(mnemonic, words, (*operands[:start], *sources, *rest))


def _commuting(draft: _Draft, start: int) -> int:
    """How many sources, from the operand `start` on, can change places."""
    mnemonic, modifiers, operands = draft
    if mnemonic == "LOP3":
        return 3
    if mnemonic == "IADD3":  # Which of two carries is set may depend on the order.
        return 3 if all(carry.value == 7 for carry in operands[1:start]) else 2
    if mnemonic == "ISETP":
        return 2 * (modifiers[0] in _MIRRORED and "EX" not in modifiers)
    if mnemonic == "IADD":
        return 2
    is_plain = not any(operand.negated for operand in operands[start : start + 2])
    return 2 * (
        is_plain and (mnemonic in ("IMAD", "VIADD", "SEL") or (mnemonic.endswith("MNMX") and len(operands) == 4))
    )


def _permuted_table(table: int, order: tuple[int, ...]) -> int:
    """For LOP3 whose source `place` is what was source `order[place]`. Source 0 is the top bit of a row."""
    permuted = 0
    for row in range(8):
        old_row = sum((row >> 2 - place & 1) << 2 - was for place, was in enumerate(order))
        permuted |= (table >> old_row & 1) << row
    return permuted
