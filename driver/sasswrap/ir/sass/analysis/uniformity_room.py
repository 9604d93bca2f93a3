"""What a function leaves free for a pass that moves values to the uniform datapath."""

from __future__ import annotations

from sasswrap.ir.module import IllegalEdit
from sasswrap.ir.sass import legality
from sasswrap.ir.sass.analysis import facts, registers
from sasswrap.ir.sass.analysis.facts import Facts, Flow
from sasswrap.ir.sass.assemble import assemble
from sasswrap.ir.sass.form import WORD_SIZE
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.instruction import Instruction
from sasswrap.ir.sass.statement import Statement

_FIRST_WITH_DATAPATH = 75
_ALIGNMENT = 4  # ptxas leaves UR0 to UR3 alone, and a wide operand starts at a multiple of 4 at most.


def spare_uniform_registers(kernel: Function) -> range | None:
    """The numbers above all that the kernel and its private functions touch, named or not.

    None if other code may touch any: for a device function, a call out of the kernel's section, or a carrier.
    """
    if kernel._isa.sm < _FIRST_WITH_DATAPATH:
        return range(0)
    if not kernel.is_kernel:
        return None
    size, touched = kernel._section.size, 0
    for index, one in enumerate(facts.of_code(kernel._isa.sm, bytes(kernel._data[kernel._base : kernel._base + size]))):
        offset = index * WORD_SIZE
        if not one.shape.known or (one.shape.flow is not Flow.NEXT and _may_leave(one, offset, kernel)):
            return None
        touched |= one.reads | one.writes
    count = ((touched & registers.FILES["UR"]) >> registers.FIRST_BIT["UR"]).bit_length()
    return range(max(count + -count % _ALIGNMENT, _ALIGNMENT), legality.UNIFORM_REGISTERS)


def _may_leave(one: Facts, offset: int, kernel: Function) -> bool:
    if one.shape.flow not in (Flow.BRANCH, Flow.CALL):
        return one.shape.mnemonic in ("JMP", "JMX", "JMXU")
    target = one.target(offset)
    is_indirect = one.shape.flow is Flow.CALL and bool(one.reads & ~registers.PREDICATES)
    return is_indirect or target is None or not 0 <= target < kernel._section.size or offset in kernel._relocated


def word_for(instruction: Instruction, text: str) -> int | None:
    """What assigning `text` would make of the instruction, or None if that would fail. Nothing is edited."""
    function, offset = instruction._function, instruction.offset
    try:
        old = function._editable_word(offset)
        word = assemble(function._isa, Statement.parse(text), offset, old)
        function._check_fields(offset, word, old)
    except (IllegalEdit, ValueError):
        return None
    return word
