"""Instructions for people and for JSON."""

from __future__ import annotations

from sasswrap.ir.sass import control
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.operand import Operand


def line(function: Function, offset: int, word: int, decodes: bool) -> str:
    """Without its address."""
    if not decodes:
        return f"{word:#0{2 + 2 * function._span.step}x}"
    return f"{function._isa.text(word, offset) or f'(not identified) {word:#034x}':<58} {_control(word)}"


def _control(word: int) -> str:
    parts = [f"stall={control.STALL.get(word)}", f"keep_issuing={control.KEEP_ISSUING.get(word)}"]
    for name in ("write_barrier", "read_barrier"):
        if (barrier := control.FIELDS[name].get(word)) != control.NO_BARRIER:
            parts.append(f"{name}={barrier}")
    parts += [f"{name}={value:#x}" for name in ("wait_mask", "reuse") if (value := control.FIELDS[name].get(word))]
    return " ".join(parts)


def record(function: Function, offset: int, word: int, decodes: bool) -> dict[str, object]:
    found: dict[str, object] = {
        "offset": offset,
        "word": f"{word:#034x}",
        "text": None,
        "mnemonic": None,
        "editable": False,
    }
    if decodes:
        found["control"] = {name: field.get(word) for name, field in control.FIELDS.items()}
    if decodes and (one := function.at(offset)).mnemonic:
        found |= {"text": one.text, "mnemonic": one.mnemonic, "editable": one.editable, "modifiers": one.modifiers}
        found |= {"guard": one.guard and str(one.guard), "operands": list(map(_operand, one.operands))}
    return found


def _operand(operand: Operand) -> dict[str, object]:
    return {"text": str(operand), "kind": operand.kind, "width": operand.width, "direction": operand.direction}
