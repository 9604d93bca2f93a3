"""Where instructions cannot be moved, whatever they are."""

from __future__ import annotations

from functools import lru_cache

from sasswrap.containers.cubin import Cubin
from sasswrap.ir.sass import architectures
from sasswrap.ir.sass.analysis import facts
from sasswrap.ir.sass.analysis.facts import Flow
from sasswrap.ir.sass.form import WORD_SIZE
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.hazards.code import Code
from sasswrap.ir.sass.moves.records import Records

_FIRST_WITH_CAPSULES = 100


def why_unprovable(code: Code) -> str | None:
    """Why no move in the function can be shown to be safe, if none can."""
    if code.flow.unknown:
        return f"its blocks are not known, because of {code.flow.unknown}"
    if code.function.is_kernel and any(shape.flow is Flow.RETURN for shape in code.shapes):
        return "its blocks are not known, because it is a kernel that jumps with RET"
    if unknown := Records(code.function).unknown:
        return f"it has attribute {unknown[0]:#x}, which may hold offsets of instructions in a way that is not known"
    return None


def why_not_this_chip(function: Function) -> str | None:
    if reason := architectures.why_uneditable(function.arch):
        return reason
    if architectures.number(function.arch) >= _FIRST_WITH_CAPSULES:
        return f"{function.arch} code has capsule sections that describe its instructions, and they cannot be updated"
    return None


def entrances(code: Code) -> set[int]:
    """The indexes that no instruction may be moved across: the start of each block, and each that code points at."""
    function = code.function
    pointing = code.indexes_of({shape for shape in code.shapes if shape.target})
    own = {code.facts[index].target(code.offsets[index]) or 0 for index in pointing}
    others = _targets_in_section(function._cubin, function._section.name, code.sm) if function._section.callees else ()
    inside = {at for at in own if at in code.offsets} | set(filter(others.__contains__, code.offsets if others else ()))
    return {*code.flow._starts, *map(code.offsets.index, inside)}


@lru_cache(maxsize=2)
def _targets_in_section(cubin: Cubin, name: str, sm: int) -> set[int]:
    section = cubin.section(f".text.{name}")
    data = bytes(cubin.elf.contents(section)) if section else b""
    return {one.target(WORD_SIZE * index) or 0 for index, one in enumerate(facts.of_code(sm, data)) if one[3].target}
