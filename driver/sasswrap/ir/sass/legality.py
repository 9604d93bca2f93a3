"""What an edited word must meet beyond having an encoding. nvdisasm accepts much that a GPU would not."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from sasswrap.ir.module import IllegalEdit
from sasswrap.ir.sass import control
from sasswrap.ir.sass.form import WORD_SIZE, Form
from sasswrap.ir.sass.operand import ZERO, Register
from sasswrap.ir.sass.statement import Statement

UNIFORM_REGISTERS = 63
_RESERVED_REGISTERS = 2  # A kernel's count is two more than it names.


class LocatedEdit(IllegalEdit):
    """An illegal edit, with the offsets of the instructions that show it."""

    def __init__(self, message: str, *offsets: int) -> None:
        super().__init__(message)
        self.offsets = offsets


@dataclass(frozen=True)
class Surroundings:
    arch: str
    registers: int
    section_size: int
    highest_used: Callable[[str], int]
    """Of a register file, in the code as it was compiled."""
    is_recorded: Callable[[int], bool]
    """Whether the cubin's attributes may list this offset."""


def why_not_this_control(form: Form | None, word: int, old: int) -> str | None:
    if (reason := control.why_illegal(word)) or form is None:
        return reason
    if not (word ^ old) & ~control.SCHEDULE_MASK:
        return None
    flags, had = control.REUSE.get(word), control.REUSE.get(old)
    for bit, operand in enumerate(form.reuse):
        if flags >> bit & 1 and (operand is None or (operand < 0 and not had >> bit & 1)):
            return f"{form.mnemonic} has no operand here that reuse flag {'ABCD'[bit]} could mark"
    for bit, name, barrier in ((1, "write", control.WRITE_BARRIER), (2, "read", control.READ_BARRIER)):
        if barrier.get(word) != control.NO_BARRIER and not form.barriers & bit:
            return f"{form.mnemonic} cannot set a {name} barrier"
    return None


def why_not_these_fields(form: Form, new: Statement, old: Statement, address: int, around: Surroundings) -> str | None:
    if form.needs_specific and not around.arch.endswith(("a", "f")) and new.mnemonic != old.mnemonic:
        return f"{new.mnemonic} needs {around.arch}a"
    if new.mnemonic != old.mnemonic and ("EXIT" in (new.mnemonic, old.mnemonic) or around.is_recorded(address)):
        return f"{old.mnemonic} cannot become {new.mnemonic} here, because the cubin's attributes list such places"
    had = {register for operand in old.operands for register in operand.registers}
    for operand in new.operands:
        for register in operand.registers:
            if register not in had and (reason := _why_not_this_register(register, around)):
                return reason
        if operand.kind == "target" and operand not in old.operands:
            target = int(operand.value or 0)
            if target % WORD_SIZE or not 0 <= target < around.section_size:
                return f"no instruction of this function is at {target:#x}"
    return None


def _why_not_this_register(register: Register, around: Surroundings) -> str | None:
    file, number, width = register.file, register.number, register.width or 1
    if file not in ("R", "UR") or number == ZERO:
        return None
    alignment = min(width + width % 2 * (width > 1), 4 if file == "R" else 2)
    if number % alignment:
        return f"{file}{number} starts {width} registers, so its number must be a multiple of {alignment}"
    count = around.registers - _RESERVED_REGISTERS if file == "R" else UNIFORM_REGISTERS
    # Code that changes its own allocation, as with setmaxnreg, goes beyond the count.
    if number + width > count and number + width > (count := max(count, around.highest_used(file) + 1)):
        return f"{file}{number + width - 1} is beyond the function's registers, which end at {file}{count - 1}"
    return None
