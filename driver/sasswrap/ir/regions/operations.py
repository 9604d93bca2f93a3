"""The arithmetic of the region IR: how each operation is spelled, its types, and what it computes."""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Callable, Sequence

from sasswrap.ir import fold
from sasswrap.ir.regions.types import BOOL, PACKING, Type

Value = tuple[int | float | None, ...]
"""None is a lane that is undefined."""


def _divide(a: float, b: float) -> float:
    return a / b if b else math.copysign(math.inf, b) * a


def _whole(rounding: Callable[[float], int]) -> Callable[[float], float]:
    return lambda a: math.copysign(rounding(a), a) if math.isfinite(a) else a


_ORDERS = ("lt", "le", "gt", "ge")
_FLOAT: dict[str, tuple[int, Callable[..., float]]] = {
    **{name: (2, getattr(operator, name)) for name in ("add", "sub", "mul", "eq", "ne", *_ORDERS)},
    **{name: (1, getattr(math, name)) for name in ("sqrt", "sin", "cos", "tan", "exp", "log", "log2")},
    **{name: (1, _whole(getattr(math, name))) for name in ("floor", "ceil", "trunc")},
    "round": (1, _whole(round)),
    "neg": (1, operator.neg),
    "abs": (1, abs),
    "fract": (1, lambda a: a % 1.0),
    "exp2": (1, lambda a: 2.0**a),
    "rcp": (1, lambda a: _divide(1.0, a)),
    "rsqrt": (1, lambda a: _divide(1.0, math.sqrt(a))),
    "saturate": (1, lambda a: min(max(a, 0.0), 1.0)),
    "div": (2, _divide),
    "rem": (2, math.fmod),
    "mod": (2, operator.mod),
    "min": (2, min),
    "max": (2, max),
    "pow": (2, math.pow),
    "dot": (2, operator.mul),
    "fma": (3, lambda a, b, c: a * b + c),
    "mad": (3, lambda a, b, c: a * b + c),
    "mix": (3, lambda a, b, t: a + (b - a) * t),
    "clamp": (3, lambda a, low, high: min(max(a, low), high)),
}
_BITWISE = ("and", "or", "xor", "not", "eq", "ne")
_BY_SIGN = {
    **{name: (name, name) for name in ("add", "sub", "mul", "neg", "shl", *_BITWISE)},
    **{name: ("s" + name, "u" + name) for name in ("div", "mod", "min", "max", *_ORDERS)},
    "rem": ("srem", "umod"),
    "shr": ("ashr", "lshr"),
    "ashr": ("ashr", "ashr"),
    "lshr": ("lshr", "lshr"),
    "abs": ("sabs", "sabs"),
}
_CONVERSIONS = {"convert", "cvt", "f2i", "f2u", "i2f", "u2f", "ftoi", "ftou", "itof", "utof"}


def _spellings() -> dict[str, dict[str, str]]:
    """For each spelling and kind of operand, the name in `_FLOAT` or in the folder."""
    table: dict[str, dict[str, str]] = {}

    def add(prefixes: Sequence[str], name: str, **meanings: str) -> None:
        for prefix in prefixes:
            compares = (f"{prefix}cmp.{name}", f"icmp.{prefix}{name}") if name in ("eq", "ne", *_ORDERS) else ()
            for spelling in (prefix + name, *compares[: 2 if prefix in ("s", "u") else 1]):
                table.setdefault(spelling, {}).update(meanings)

    for name in _FLOAT:
        add(("", "f"), name, float=name)
    for name, (signed, unsigned) in _BY_SIGN.items():
        add(("", "i"), name, int=signed, uint=unsigned)
        add(("s",), name, int=signed, uint=signed)
        add(("u",), name, int=unsigned, uint=unsigned)
    for name in _BITWISE:
        add(("", "i", "b", "l"), name, bool=name, int=name, uint=name)
    return table


_SPELLINGS = _spellings()
ARITHMETIC = frozenset({*_SPELLINGS, *_CONVERSIONS, "bitcast", "select"})


def meaning(op: str, operand: Type) -> str | None:
    """An operation's plain name, such as "sdiv", if it takes operands of this kind."""
    return _SPELLINGS.get(op, {}).get(operand.kind)


def accepts(op: str, operands: Sequence[Type], result: Type) -> bool:
    if op == "select":
        return list(operands[1:]) == [result] * 2 and operands[0] in (BOOL, BOOL.with_lanes(result.lanes))
    if op not in _SPELLINGS:
        if len(operands) != 1 or operands[0].lanes != result.lanes:
            return False
        return op != "bitcast" or operands[0].bits == result.bits
    if not operands or (name := meaning(op, first := operands[0])) is None:
        return False
    if name in ("shl", "lshr", "ashr"):
        return len(operands) == 2 and operands[1].is_integer and operands[1].lanes == first.lanes and result == first
    count = _FLOAT[name][0] if first.kind == "float" else 1 if name in ("neg", "not", "sabs") else 2
    compares = name in fold.COMPARISONS or name in _ORDERS
    expected = BOOL.with_lanes(first.lanes) if compares else first.with_lanes(1) if name == "dot" else first
    return list(operands) == [first] * count and result == expected


def evaluate(op: str, operands: Sequence[Value], first: Type, result: Type) -> Value:
    """`first` is the type of the first operand."""
    if op == "select":
        conditions = operands[0] * (result.lanes // first.lanes)
        return tuple(c if c is None else a if c else b for c, a, b in zip(conditions, *operands[1:], strict=True))
    name = meaning(op, first) or op
    lanes = [None if None in lane else _lane(name, lane, first, result) for lane in zip(*operands, strict=True)]
    if name == "dot":
        return (None if None in lanes else result.lane(sum(filter(None, lanes))),)
    return tuple(lanes)


def _lane(name: str, operands: Sequence[float], first: Type, result: Type) -> int | float | None:
    if name == "bitcast":
        size = first.bits // 8
        if first.kind == "float":
            pattern = int.from_bytes(struct.pack(PACKING[first.bits], operands[0]), "little")
        else:
            pattern = int(operands[0])
        if result.kind != "float":
            return pattern
        return float(struct.unpack(PACKING[first.bits], pattern.to_bytes(size, "little"))[0])
    if name in _CONVERSIONS:
        number = first.number(operands[0])
        if first.kind == "float" and result.is_integer:
            fits = math.isfinite(number) and fold.fit(int(number), result.kind, result.bits) is not None
            return result.lane(number) if fits else None
        return result.lane(bool(number) if result.kind == "bool" else number)
    if first.kind != "float":
        return fold.fold(name, [int(lane) for lane in operands], first.bits)
    try:
        return result.lane(_FLOAT[name][1](*operands))
    except (ValueError, ArithmeticError):  # Outside its domain, a shader's function is undefined.
        return None
