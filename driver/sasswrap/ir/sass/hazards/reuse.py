"""Reuse flags, each of which keeps an operand for a later instruction that reads it in the same place."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from sasswrap.ir.sass.analysis import registers
from sasswrap.ir.sass.analysis.facts import Facts, Flow
from sasswrap.ir.sass.hazards.code import Code, Hazard, Kind
from sasswrap.ir.sass.operand import ZERO

_FLAGGED = re.compile(b"[^\0]")
_FARTHEST = 512
"""Where ptxas has expanded instructions after it set the flags, a taker can be thousands away."""
_BANKS = [sum(registers.run("R", number) for number in range(parity, ZERO, 2)) for parity in (0, 1)]
"""Each place keeps an even register and an odd one."""


def _marked(one: Facts, flag: int) -> int:
    """The registers of the operand that a flag would mark."""
    for mask, runs, _ in one.shape.reusable[flag]:
        return runs[one.word & mask]
    return 0


def hazards(code: Code, idle_flags: bool, changed: Sequence[int] = ()) -> Iterator[Hazard]:
    """A flag is *idle* if nothing takes what it keeps. That is a slip, but gives no wrong value by itself.

    With `changed`, which is sorted, only the flags that can reach those instructions are followed.
    """
    start, stop = (max(changed[0] - _FARTHEST - 1, 0), changed[-1] + 1) if changed else (0, len(code.reuses))
    for match in _FLAGGED.finditer(code.reuses, start, stop):
        index = match.start()
        # ptxas leaves idle flags on the moves that it puts in last, so there they count only against an edit.
        reports_idle = idle_flags and bool(changed or code.facts[index].shape.mnemonic != "MOV")
        for flag in range(3):
            if code.reuses[index] >> flag & 1 and (kept := _marked(code.facts[index], flag)):
                yield from _follow(code, index, flag, kept, reports_idle)


def span(code: Code, index: int) -> int:
    """How many instructions follow one with reuse flags before all that they keep is taken or lost."""
    kept = ((flag, _marked(code.facts[index], flag)) for flag in range(3) if code.reuses[index] >> flag & 1)
    return max((_fate(code, index, flag, bits)[0] - index for flag, bits in kept if bits), default=0)


def _fate(code: Code, first: int, flag: int, kept: int) -> tuple[int, str]:
    """Where a kept register ends, and whether it is `taken`, `stale`, `idle` or of `unknown` fate."""
    facts, stale = code.facts, False
    bank = _BANKS[bool(kept & _BANKS[1])]
    for index in range(first + 1, len(facts)):
        stale = stale or bool(facts[index - 1].writes & kept)
        if not facts[index].shape.known or index > first + _FARTHEST:
            return index, "unknown"
        if (read := _marked(facts[index], flag)) & kept:
            return index, "stale" if stale else "taken"
        shape = facts[index].shape  # ptxas puts in the LEAs of shared addresses after it has set the flags.
        displaces = read & bank and shape.form is facts[first].shape.form and shape.mnemonic != "LEA"
        if displaces or shape.flow is not Flow.NEXT:
            return index, "idle"
    return len(facts), "idle"


def _follow(code: Code, first: int, flag: int, kept: int, idle_flags: bool) -> Iterator[Hazard]:
    index, fate = _fate(code, first, flag, kept)
    if fate == "stale":
        what = "which is overwritten before it is used again"
    elif fate == "idle" and idle_flags:
        index, what = min(first + 1, len(code.facts) - 1), "and nothing that follows reads it as that operand"
    else:
        return
    register = registers.names(kept)[0]
    yield code.hazard(Kind.REUSE, first, index, register, f"reuse flag {'ABC'[flag]} keeps {register}, {what}")
