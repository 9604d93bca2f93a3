"""What integer and predicate instructions compute in one lane. The uniform datapath computes the same, once.

Each takes its modifiers and its sources, and gives its results. `-x` arrives as `~x + 1`, with the carry still in it.
"""

import operator
import struct

from support.warp.program import Unsupported

MASK = 0xFFFFFFFF
OPERATIONS = {}
"""By mnemonic: the function, and the modifiers that it knows."""

_COMPARISONS = {name.upper(): getattr(operator, name) for name in ("lt", "le", "gt", "ge", "eq", "ne")}
_COMBINATIONS = {"AND": operator.and_, "OR": operator.or_, "XOR": operator.xor}


def _operation(mnemonics, modifiers=""):
    def register(function):
        OPERATIONS.update(dict.fromkeys(mnemonics.split(), (function, modifiers)))
        return function

    return register


def signed(value, bits=32):
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def _typed(modifiers, *values):
    bits = 64 if "U64" in modifiers or "S64" in modifiers else 32
    return values if f"U{bits}" in modifiers else [signed(value, bits) for value in values]


def _table(table, a, b, c):
    result = 0
    for row in range(8):
        if table >> row & 1:
            result |= (a if row & 4 else ~a) & (b if row & 2 else ~b) & (c if row & 1 else ~c)
    return result


@_operation("MOV R2UR", "64")
def _move(_, value):
    return (value,)


@_operation("IADD3 IADD VIADD", "X 64")
def _add(modifiers, *terms):
    carry = sum(terms) >> (64 if "64" in modifiers else 32)
    return sum(terms), carry > 0, carry > 1


@_operation("IMAD", "MOV IADD SHL U32 WIDE HI X")
def _multiply_add(modifiers, a, b, c, carry=0):
    a, b = _typed(modifiers, a, b)
    total = a * b % (1 << 64) + c
    return (total >> 32 if "HI" in modifiers else total) + carry, total + carry >> 64 != 0


@_operation("LOP3", "LUT")
def _logic(_, a, b, c, table, predicate):
    result = _table(table, a, b, c) & MASK
    return result, bool(result or predicate)


@_operation("PLOP3", "LUT")
def _predicate_logic(_, a, b, c, first, second):
    return _table(first, +a, +b, +c) & 1, _table(second, +a, +b, +c) & 1


@_operation("SHF", "L R W U32 S32 U64 S64 HI")
def _funnel_shift(modifiers, low, count, high):
    most = 64 if "U64" in modifiers or "S64" in modifiers else 32
    count = count % most if "W" in modifiers else min(count, most)
    both = (signed(high) if "S32" in modifiers or "S64" in modifiers else high) << 32 | low
    both = both << count if "L" in modifiers else both >> count
    return (both >> 32 if "HI" in modifiers else both,)


@_operation("LEA", "HI X SX32")
def _shift_add(modifiers, a, b, *rest):
    if "HI" not in modifiers:
        total = (a << rest[0] & MASK if a <= MASK else a) + b + sum(rest[1:])
    else:
        high, count, *carry = (signed(a) >> 31, *rest) if "SX32" in modifiers else rest
        total = ((high << 32 | a) << count >> 32 & MASK) + b + sum(carry)
    return total, total > MASK


def negating_shift_add(sign):
    """LEA.HI negates its first source after the shift."""

    def shift_add(modifiers, a, b, *rest):
        shifted, _ = _shift_add(modifiers, a, 0, *(rest[:-1] if "X" in modifiers else rest))
        return _add((), (shifted ^ MASK) + (sign == "-"), b, "X" in modifiers and rest[-1])

    return shift_add


@_operation("PRMT")
def _permute(_, a, selector, b):
    result = 0
    for place in range(4):
        choice = selector >> 4 * place & 15
        byte = (b << 32 | a) >> 8 * (choice & 7) & 0xFF
        result |= (0xFF * (byte >> 7) if choice & 8 else byte) << 8 * place
    return (result,)


@_operation("SEL", "64")
def _select(_, a, b, first):
    return (a if first else b,)


@_operation("ISETP", "LT LE GT GE EQ NE AND OR XOR U32 S32 U64 S64 EX")
def _compare(modifiers, a, b, other, low_halves=None):
    a, b = _typed(modifiers, a, b)
    holds = low_halves if "EX" in modifiers and a == b else _COMPARISONS[modifiers[0]](a, b)
    (combine,) = (_COMBINATIONS[word] for word in modifiers if word in _COMBINATIONS)
    return combine(holds, other), combine(not holds, other)


@_operation("IMNMX VIMNMX VIMNMX3", "U32 S32")
def _extreme(modifiers, *sources):
    *values, least = sources
    return ((min if least else max)(_typed(modifiers, *values)),)


@_operation("VIADDMNMX", "U32 S32")
def _add_extreme(modifiers, a, b, c, least):
    return _extreme(modifiers, a + b & MASK, c, least)


@_operation("IABS")
def _absolute(_, value):
    return (abs(signed(value)),)


@_operation("POPC")
def _count_ones(_, value):
    return (value.bit_count(),)


@_operation("FLO", "U32 SH")
def _leading_one(modifiers, value):
    length = (value if "U32" in modifiers or value >> 31 == 0 else value ^ MASK).bit_length()
    return (32 - length if length and "SH" in modifiers else length - 1,)


@_operation("BREV")
def _reverse(_, value):
    return (int(f"{value:032b}"[::-1], 2),)


@_operation("SGXT", "U32")
def _extend(modifiers, value, bits):
    bits = min(bits, 32)
    return (value % (1 << bits) if "U32" in modifiers or not bits else signed(value, bits),)


@_operation("BMSK")
def _bit_mask(_, start, bits):
    return ((1 << min(bits, 32)) - 1 << min(start, 32),)


def half_constant(operands):
    """ptxas spells some constants as HFMA2 of -0 * 0 and two halves."""
    if operands[1:3] != ("-RZ", "RZ") or len(operands) != 5:
        raise Unsupported("HFMA2 as anything but a constant")
    return int.from_bytes(struct.pack(">ee", *map(float, operands[3:])), "big")
