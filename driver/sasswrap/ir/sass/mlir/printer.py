"""Functions as MLIR text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from sasswrap import files
from sasswrap.ir.sass import control
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.isa import OPCODE_MASK, Isa

FORMAT = 1
CONTROL_NAMES = {
    "stall": control.STALL,
    "keep_issuing": control.KEEP_ISSUING,
    "wr_bar": control.WRITE_BARRIER,
    "rd_bar": control.READ_BARRIER,
    "wait": control.WAIT_MASK,
    "reuse": control.REUSE,
}
Fields = tuple[str, str, str]
"""An operation's name after `sass.`, its guard and its operands."""
CARRIER: Fields = ("inst", "", "")
_LOW_HALF = (1 << 64) - 1
_FIELD_BITS = (1 << 128) - 1 & ~control.MASK
_MOST_KEPT = 1 << 17
_kept: dict[tuple[Isa | None, int], Fields] = {}


def module_text(functions: Iterable[tuple[Function, Function]], arch: str, decodes: bool) -> Iterator[str]:
    """Each function comes with what it was in the input, to which `lower` holds the text."""
    yield '"sass.module"() ({\n'
    for function, original in functions:
        yield '  "sass.func"() ({\n' + "".join(_operations(function, function._isa if decodes else None))
        caller = f", caller = {_quoted(function.caller)}, start = {function._span.start}" if function.caller else ""
        source = files.digest(original.code)
        yield f'  }}) {{name = {_quoted(function.name)}{caller}, source = "{source}"}} : () -> ()\n'
    yield f'}}) {{format = {FORMAT}, arch = "{arch}"}} : () -> ()\n'


def fields_of(isa: Isa | None, word: int, address: int) -> Fields:
    if fields := _kept.get(key := (isa, word & _FIELD_BITS)):
        return fields
    if not isa or not (found := isa.decode(word, address)):
        return CARRIER
    form, (mnemonic, modifiers, guard, operands) = found
    name = ".".join((f"{mnemonic}_{word & OPCODE_MASK:#x}", *modifiers))
    fields = (name, guard.source if guard else "", ", ".join([operand.source for operand in operands]))
    if not form.has_target:
        if len(_kept) >= _MOST_KEPT:
            _kept.clear()
        _kept[key] = fields
    return fields


def _operations(function: Function, isa: Isa | None) -> Iterator[str]:
    for offset, word in function._words():
        name, guard, operands = fields = fields_of(isa, word, offset)
        middle = ""
        if fields is not CARRIER:
            middle = (
                f'guard = "{guard}", ' * bool(guard)
                + f'operands = "{operands}", ctrl = {_control(word & control.MASK)}, '
            )
        raw = f"#sass.raw<{word & _LOW_HALF:#018x}, {word >> 64:#018x}>"
        yield f'    "sass.{name}"() {{at = {offset:#06x}, {middle}raw = {raw}}} : () -> ()\n'


@lru_cache(maxsize=1 << 14)
def _control(word: int) -> str:
    values = (
        f"{name} = {field.get(word):{'#x' if name in ('wait', 'reuse') else 'd'}}"
        for name, field in CONTROL_NAMES.items()
    )
    return f"#sass.ctrl<{', '.join(values)}>"


def _quoted(text: str) -> str:
    return '"' + re.sub(rb'[^ -~]|["\\]', lambda odd: b"\\%02X" % odd[0][0], text.encode()).decode() + '"'
