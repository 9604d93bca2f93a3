"""Whether an edit adds a hazard. Most edits cannot, which shows from the changed words alone."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sasswrap.ir.module import IllegalEdit
from sasswrap.ir.sass import control

if TYPE_CHECKING:
    from sasswrap.ir.sass.function import Function
    from sasswrap.ir.sass.hazards.code import Hazard

_KEEP_ISSUING = control.KEEP_ISSUING.put(0, 1)
_BARRIERS = control.WRITE_BARRIER.put(control.READ_BARRIER.put(0, 7), 7)
_WAITS = control.WAIT_MASK.put(0, 0x3F)
_REUSE = control.REUSE.put(0, 0xF)


class NewHazard(IllegalEdit):
    def __init__(self, added: list[Hazard], function: Function) -> None:
        self.offsets = added[0].first, added[0].second
        more = f" (and {len(added) - 1} more)" if added[1:] else ""
        super().__init__(f"it adds a {added[0].describe(function)}{more}")


def can_add_a_hazard(sm: int, word: int, old: int) -> bool:
    if not (changed := (word ^ old) & ~_KEEP_ISSUING):
        return False
    if changed & (_BARRIERS | _WAITS | word & _REUSE):
        return True
    stall, had = control.STALL.get(word), control.STALL.get(old)
    if stall < had or (stall and not had):  # In unscheduled code, 0 is the longest stall.
        return True
    if not changed & ~control.MASK:
        return False
    from sasswrap.ir.sass.hazards import units

    return not units.are_scheduled_alike(sm, word, old)


def refuse_new_hazards(function: Function, before: Function) -> None:
    from sasswrap.ir.sass.hazards.code import Code, is_unscheduled
    from sasswrap.ir.sass.hazards.verify import examine

    if not (found := examine(Code(function, is_unscheduled(before.code)), strict=True).hazards):
        return
    shift = function._span.start - before._span.start
    had = {
        (old.kind, old.first + shift, old.second + shift, old.register): old.missing
        for old in examine(Code(before), strict=True).hazards
    }
    if added := [new for new in found if had.get((new.kind, new.first, new.second, new.register), -1) < new.missing]:
        raise NewHazard(added, function)
