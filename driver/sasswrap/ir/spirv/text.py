"""SPIR-V assembly. `spirv-as --preserve-numeric-ids` makes the same words of it."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterable, Iterator

from sasswrap.ir.fold import signed, wrap
from sasswrap.ir.spirv import grammar
from sasswrap.ir.spirv.declarations import Declarations
from sasswrap.ir.spirv.instruction import UNKNOWN, Instruction, join_words, string_bytes, string_words

_FLOATS = {16: "e", 32: "f", 64: "d"}


def disassemble(module: Declarations, instructions: Iterable[Instruction]) -> str:
    lines, types = [], {}
    for item in instructions:
        types[item.result] = item.type
        if item.op == UNKNOWN:
            lines.append(" ".join(_raw(item.words())))
            continue
        line = f"%{item.result} = Op{item.op}" if item.result else f"Op{item.op}"
        if item.type:
            line += f" %{item.type}"
        if item.id_positions is not None and len(item.id_positions) == len(item.operands):
            lines.append(line + (" %{}" * len(item.operands)).format(*item.operands))
            continue
        number_type = item.type
        if item.op == "Switch":
            selector = item.operands[0] if item.operands else 0
            number_type = module.declared[selector].type if selector in module.declared else types.get(selector, 0)
        lines.append(" ".join((line, *_operands(module, item, module.declared.get(number_type)))))
    return "".join(f"{line}\n" for line in lines)


def _raw(words: Iterable[int]) -> list[str]:
    return [f"!{word}" if word < 1 << 16 else f"!{word:#010x}" for word in words]


def _operands(module: Declarations, item: Instruction, number_type: Instruction | None) -> Iterator[str]:
    """After one raw word, the assembler takes no more names."""
    if number_type and number_type.op not in ("TypeInt", "TypeFloat"):
        number_type = None
    width = (number_type.operands[0] + 31) // 32 if number_type else 1
    set_name, done = module.set_of(item), 0
    for kind, start, end in grammar.fields(grammar.OPCODES[item.op], item.operands, max(width, 1), set_name) or ():
        if (text := _field(kind, item.operands[start:end], number_type, set_name)) is None:
            break
        yield text
        done = end
    for at, word in enumerate(item.operands[done:], done):
        yield f"%{word}" if at in (item.id_positions or ()) else _raw([word])[0]


def _field(kind: str, words: tuple[int, ...], number_type: Instruction | None, set_name: str) -> str | None:
    if kind in ("i", "l"):
        return f"%{words[0]}" if kind == "i" else str(words[0])
    if kind == "s":
        return _string(words)
    if kind == "n":
        return _number(join_words(words), number_type) if number_type else None
    if kind == "o":
        return grammar.op_name(words[0])
    if kind in ("f", "w"):
        return None
    rows = grammar.extended(set_name) if kind == "e" else grammar.enumerants(kind)
    parts = grammar.bits_of(words[0]) if kind in grammar.MASKS and words[0] else words
    return "|".join(rows[part][0] for part in parts) if all(part in rows for part in parts) else None


def _string(words: tuple[int, ...]) -> str | None:
    text = string_bytes(words).decode(errors="replace")
    if string_words(text) != words or not text.replace("\n", "").replace("\t", "").isprintable():
        return None
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _number(bits: int, number_type: Instruction) -> str | None:
    width = number_type.operands[0]
    if number_type.op == "TypeInt":
        return str(signed(wrap(bits, width), width) if width and number_type.operands[1] else bits)
    if width not in _FLOATS or len(number_type.operands) > 1 or bits >> width:
        return None
    (value,) = struct.unpack(f"<{_FLOATS[width]}", bits.to_bytes(width // 8, "little"))
    return f"{value:.{9 if width == 32 else 17}g}" if math.isfinite(value) else None
