"""Encodes an edited instruction from its fields, and proves that the word says what was asked."""

from __future__ import annotations

import math

from sasswrap.ir.module import IllegalEdit
from sasswrap.ir.sass import control, floats
from sasswrap.ir.sass.form import Form
from sasswrap.ir.sass.isa import OPCODE_MASK, Isa
from sasswrap.ir.sass.operand import Atom, Operand, slots
from sasswrap.ir.sass.statement import Statement

_HALF_PRECISION = 2**-10


def assemble(isa: Isa, wanted: Statement, address: int, old: int) -> int:
    """The word that takes the place of `old`, with its control code and its carried bits. Raises `IllegalEdit`."""
    wanted = wanted.without_alias()
    before = isa.identify(old)
    found = isa.encode(wanted, address, old & OPCODE_MASK, before)
    if not found and (ordered := _in_known_order(isa, wanted)):
        wanted, found = ordered, isa.encode(ordered, address, old & OPCODE_MASK, before)
    if not found:
        raise IllegalEdit(f"`{wanted.text()}` cannot be encoded for sm_{isa.sm}: {_why_not(isa, wanted)}")
    form, word = found
    if form.hidden & ~(before.hidden if before else 0):
        raise IllegalEdit(f"`{wanted.text()}` has bits that nvdisasm does not show, and there are none to carry over")
    word |= old & control.MASK
    for carried in (form.carried & (before.carried if before else 0), form.hidden):
        candidate = word & ~carried | old & carried
        if (decoded := isa.decode(candidate, address)) and says_the_same(wanted, decoded[1]):
            return candidate
    raise IllegalEdit(f"`{wanted.text()}` does not decode back to itself")


def says_the_same(wanted: Statement, got: Statement) -> bool:
    """But for spelling: 0xffffffff is -0x1, 16 is 0x10, and 0.1 is the float nearest to it."""
    wanted, got = wanted.without_alias(), got.without_alias()
    guard = None if wanted.guard and wanted.guard.source in ("PT", "UPT") else wanted.guard
    return (
        (wanted.mnemonic, wanted.modifiers, guard) == (got.mnemonic, got.modifiers, got.guard)
        and len(wanted.operands) == len(got.operands)
        and all(map(_same_operand, wanted.operands, got.operands))
    )


def _same_operand(wanted: Operand, got: Operand) -> bool:
    if wanted.source == got.source:
        return True
    a, b = (one._template.replace("<T>", "<I>").replace("<F>", "<I>") for one in (wanted, got))
    return a == b and all(map(_same_atom, wanted._atoms, got._atoms))


def _same_atom(wanted: Atom, got: Atom) -> bool:
    if isinstance(got, int):
        return (int(wanted) - got) % (1 << 32) == 0
    a, b = floats.number(str(wanted)), floats.number(got)
    return math.isclose(a, b, rel_tol=_HALF_PRECISION) or (math.isnan(a) and math.isnan(b))


def _forms_of(isa: Isa, mnemonic: str) -> list[Form]:
    return [form for opcode in isa.opcodes.get(mnemonic, []) for form in isa.forms(opcode) if form.mnemonic == mnemonic]


def _in_known_order(isa: Isa, wanted: Statement) -> Statement | None:
    """FFMA.SAT.FTZ is FFMA.FTZ.SAT. Types keep their order, as in F2F.F16.F32."""

    def key(modifiers: tuple[str, ...]) -> tuple[list[str], list[str]]:
        return sorted(modifiers), [word for word in modifiers if any(map(str.isdigit, word))]

    known = {some for form in _forms_of(isa, wanted.mnemonic) for some in form.modifiers.table.values()}
    orders = [some for some in known if key(some) == key(wanted.modifiers)]
    return wanted._replace(modifiers=orders[0]) if len(orders) == 1 else None


def _why_not(isa: Isa, wanted: Statement) -> str:
    if not (forms := _forms_of(isa, wanted.mnemonic)):
        return f"the tables know no instruction {wanted.mnemonic}"
    if not (forms := [form for form in forms if form.modifiers.bits_for(wanted.modifiers) is not None]):
        return f"no known form of {wanted.mnemonic} has those modifiers"
    if not (forms := [form for form in forms if len(form.operands) == len(wanted.operands)]):
        return f"no known form of it has {len(wanted.operands)} operands"
    for index, operand in enumerate(wanted.operands):
        fitting = [form for form in forms if form.operands[index].put(operand, 0, form.zero) is not None]
        if not fitting and not any(form.operands[index].is_target and slots(operand._template) for form in forms):
            return f"no known form of it can hold {operand} there"
        forms = fitting or forms
    return "no known form of it has that guard and those operands"
