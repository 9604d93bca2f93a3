"""All that can be found wrong with a function that has no earlier state to be compared with."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from sasswrap import files
from sasswrap.ir.sass import control, legality
from sasswrap.ir.sass.analysis.facts import Facts, Flow, Shape
from sasswrap.ir.sass.form import WORD_SIZE
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.hazards.code import Code
from sasswrap.ir.sass.hazards.verify import examine, is_hand_assembled

ILLEGAL = "illegal"
_CONTROL_START = 13
_clean: dict[tuple[object, ...], int] = {}
"""A library holds many functions more than once."""


class Problem(NamedTuple):
    kind: str
    """`illegal`, the kind of a hazard, or that of a difference from an earlier version."""
    first: int
    second: int
    register: str | None
    message: str


def of_function(function: Function) -> tuple[list[Problem], int]:
    """The problems, and how many instructions were checked."""
    section, cubin = function._section, function._cubin
    facts = (function.arch, function._span, section.size, section.is_kernel, section.resources, cubin.final)
    key = (files.digest(function.code), *facts, tuple(section.relocated), is_hand_assembled(cubin))
    if key in _clean:
        return [], _clean[key]
    code = Code(function)
    found = _as_problems(_illegal(code), function)
    verdict = examine(code)
    found += [Problem(h.kind.value, h.first, h.second, h.register, h.describe(function)) for h in verdict.hazards]
    if not found:
        _clean[key] = verdict.checked
    return found, verdict.checked


def illegal_since(new: Code, old: Code) -> list[Problem]:
    """The illegal instructions of `new` whose words `old` does not have."""
    if not (found := list(_illegal(new))):
        return []
    had = {word for _, word in old.function._words()}
    return _as_problems((one for one in found if new.function._load(one[0]) not in had), new.function)


def _as_problems(illegal: Iterable[tuple[int, str]], function: Function) -> list[Problem]:
    return [
        Problem(ILLEGAL, at, at, None, f"illegal instruction in {function.name}: {function._quote(at)}: {reason}")
        for at, reason in sorted(illegal)
    ]


def _illegal(code: Code) -> Iterator[tuple[int, str]]:
    data = code.function.code
    columns = (data[byte::WORD_SIZE] for byte in range(_CONTROL_START, WORD_SIZE))
    rows = list(zip([one[3] for one in code.facts], *columns, strict=True))
    if wrong := {row: reason for row in set(rows) if (reason := _why_not_this_control(*row))}:
        yield from ((offset, wrong[row]) for offset, row in zip(code.offsets, rows, strict=True) if row in wrong)
    for index in code.turns:
        if reason := _why_not_this_target(code.facts[index], code.offsets[index], code.function):
            yield code.offsets[index], reason


@lru_cache(maxsize=1 << 16)
def _why_not_this_control(shape: Shape, *top: int) -> str | None:
    word = int.from_bytes(bytes(top), "little") << 8 * _CONTROL_START
    if not any(shape.reusable):  # With no operand to mark, the bits of the reuse flags are hints of other kinds.
        word = control.REUSE.put(word, 0)
    return legality.why_not_this_control(shape.form, word, word ^ control.WAIT_MASK.put(0, 1))


def _why_not_this_target(one: Facts, offset: int, function: Function) -> str | None:
    if one.shape.flow is not Flow.BRANCH or offset in function._relocated:
        return None
    target = one.target(offset)
    if target is None or (target % WORD_SIZE == 0 and 0 <= target < function._section.size):
        return None
    return f"no instruction of this function is at {target:#x}"
