"""Floating-point immediates, spelled as nvdisasm spells them. A NaN also gives its bits, which nvdisasm drops."""

from __future__ import annotations

import math
import re
import struct
from typing import NamedTuple

PATTERN = r"[-+]?(?:\d+(?:\.\d*)?(?:[eE][-+]?\d+)?|INF|[QS]NAN(?:\(0x[0-9a-fA-F]+\))?)"
_PAYLOAD = re.compile(r"(?<=NAN)\((0x[0-9a-fA-F]+)\)")


class _Format(NamedTuple):
    code: str
    width: int
    dropped: int
    """The low bits of the IEEE format that the instruction has no room for."""
    quiet: int


FORMATS = {
    "f32": _Format("<f", 32, 0, 1 << 22),
    "f64": _Format("<d", 32, 32, 1 << 19),
    "f16": _Format("<e", 16, 0, 1 << 9),
    "bf16": _Format("<f", 16, 16, 1 << 6),
}


def _value(bits: int, format_: _Format) -> float:
    raw = (bits << format_.dropped).to_bytes(struct.calcsize(format_.code), "little")
    return float(struct.unpack(format_.code, raw)[0])


def spell(bits: int, name: str) -> str:
    format_ = FORMATS[name]
    value, sign = _value(bits, format_), "+-"[bits >> format_.width - 1]
    if math.isnan(value):
        return f"{sign}{'Q' if bits & format_.quiet else 'S'}NAN({bits:#x})"
    if math.isinf(value):
        return f"{sign}INF"
    if value == 0:
        return "0" if sign == "+" else "-0.0"
    return f"{value:.20e}" if abs(value) >= 1e9 else f"{value:.20g}"


def read(text: str, name: str) -> int | None:
    """None if the format cannot hold it. An IEEE format rounds, as a compiler would; a shortened one does not."""
    format_ = FORMATS[name]
    if given := _PAYLOAD.search(text):
        bits = int(given[1], 16)
        return bits if bits >> format_.width == 0 and spell(bits, name)[:5] == text[:5] else None
    if "SNAN" in text:
        return None
    try:
        raw = int.from_bytes(struct.pack(format_.code, number(text)), "little")
    except OverflowError:
        return None
    overflowed = math.isinf(number(text)) and "INF" not in text
    return None if overflowed or raw & (1 << format_.dropped) - 1 else raw >> format_.dropped


def number(text: str) -> float:
    return float(f"{'-' if text[0] == '-' else ''}nan") if "NAN" in text else float(text)


def without_payloads(text: str) -> str:
    return _PAYLOAD.sub("", text)
