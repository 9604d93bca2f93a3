"""Integer and bool operations on constants, at any width. Floats are never folded: devices round them differently.

A value is its bit pattern, from 0 to 2**bits - 1. A bool is an integer of one bit.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence

_LARGEST_FLOAT = {16: 65504.0, 32: 3.4028235677973362e38, 64: 1.7976931348623157e308}


def wrap(value: int, bits: int) -> int:
    """The bit pattern of any integer."""
    return value & ((1 << bits) - 1)


def signed(value: int, bits: int) -> int:
    """What a bit pattern means in two's complement."""
    return value - (1 << bits) if value >> (bits - 1) else value


def _towards_zero(a: int, b: int) -> int:
    return -(-a // b) if (a < 0) != (b < 0) else a // b


_ORDERS = {"lt": operator.lt, "le": operator.le, "gt": operator.gt, "ge": operator.ge}
_OPERATIONS: dict[str, Callable[..., int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "neg": operator.neg,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "not": operator.invert,
    "shl": operator.lshift,
    "lshr": operator.rshift,
    "ashr": operator.rshift,
    "udiv": operator.floordiv,
    "umod": operator.mod,
    "sdiv": _towards_zero,
    "srem": lambda a, b: a - b * _towards_zero(a, b),
    "smod": operator.mod,
    "umin": min,
    "umax": max,
    "smin": min,
    "smax": max,
    "sabs": abs,
    "eq": operator.eq,
    "ne": operator.ne,
    **{sign + name: compare for sign in "su" for name, compare in _ORDERS.items()},
}
OPERATIONS = frozenset(_OPERATIONS)
"""`srem` has the sign of the dividend, and `smod` that of the divisor."""
COMPARISONS = frozenset({"eq", "ne", *(sign + name for sign in "su" for name in _ORDERS)})
_SHIFTS = {"shl", "lshr", "ashr"}
_DIVISIONS = {"udiv", "umod", "sdiv", "srem", "smod"}
_SIGNED = {"sdiv", "srem", "smod", "smin", "smax", "sabs", *("s" + name for name in _ORDERS)}


def fold(operation: str, operands: Sequence[int], bits: int) -> int | None:
    """One of `OPERATIONS` on operands of `bits` bits; a shift's count may have any width. A comparison gives 0 or 1.

    None where the result is undefined: a division by zero or one that overflows, or a shift by the width or more.
    """
    if operation in _SHIFTS:
        if not 0 <= operands[1] < bits:
            return None
        value = wrap(operands[0], bits)
        values = [signed(value, bits) if operation == "ashr" else value, operands[1]]
    else:
        values = [wrap(value, bits) for value in operands]
    if operation in _SIGNED:
        values = [signed(value, bits) for value in values]
    if operation in _DIVISIONS and (values[1] == 0 or values == [-(1 << (bits - 1)), -1]):
        return None
    return wrap(int(_OPERATIONS[operation](*values)), bits)


def convert(value: int, from_bits: int, to_bits: int, is_signed: bool) -> int:
    """Cut a value short, or widen it with its sign or with zeros."""
    value = wrap(value, from_bits)
    return wrap(signed(value, from_bits) if is_signed else value, to_bits)


def fit(value: object, kind: str, bits: int) -> bool | int | float | None:
    """A config's value as one of a "bool", "int", "uint" or "float" type, or None if it does not fit.

    A bool takes 0 and 1 too. A float takes any number in its range, which is rounded when it is packed.
    """
    if kind == "bool":
        return bool(value) if isinstance(value, int) and value in (0, 1) else None
    if isinstance(value, bool) or not isinstance(value, (int, float)):
        return None
    if kind != "float":
        lowest = -(1 << (bits - 1)) if kind == "int" else 0
        return value if isinstance(value, int) and lowest <= value < lowest + (1 << bits) else None
    if bits not in _LARGEST_FLOAT or _LARGEST_FLOAT[bits] < abs(value) != float("inf"):
        return None
    return float(value)
