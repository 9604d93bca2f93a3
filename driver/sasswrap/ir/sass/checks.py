"""The checks that every edit of a function must pass, whatever made it.

Most edits can neither move an instruction nor add a hazard, which shows from the changed words alone. Those load no
analysis.
"""

from __future__ import annotations

from sasswrap.ir.module import IllegalEdit
from sasswrap.ir.sass import control, legality
from sasswrap.ir.sass.function import Function

_KEEP_ISSUING = control.KEEP_ISSUING.put(0, 1)
_BARRIERS = control.WRITE_BARRIER.put(control.READ_BARRIER.put(0, 7), 7)
_WAITS = control.WAIT_MASK.put(0, 0x3F)
_REUSE = control.REUSE.put(0, 0xF)
_MOST_REWRITTEN = 0.25
_FEW = 8


def check_edit(new: Function, old: Function, structural: bool = True) -> list[int]:
    """Gives the offsets of the words that differ. Raises `IllegalEdit`.

    Without `structural`, the words come from a program of the user's, which may know more than the tables.
    """
    offsets, shift = new._changes_since(old), old._span.start - new._span.start
    pairs = [(new._load(at), old._load(at + shift) if at + shift in old._span else 0) for at in offsets]
    is_resized = len(new) != len(old) or new.resources.registers < old.resources.registers
    if is_resized or _may_be_moved(pairs) or any(can_add_a_hazard(new._isa.sm, *pair) for pair in pairs):
        _check_in_full(new, old, offsets, structural)
    else:
        for offset in offsets:
            _check_word(new, offset, old if structural else None, offset)
    return offsets


def _check_in_full(new: Function, old: Function, offsets: list[int], structural: bool) -> None:
    from sasswrap.ir.sass.hazards import edits
    from sasswrap.ir.sass.hazards.code import Code
    from sasswrap.ir.sass.moves.matching import IllegalMove, Match

    match = Match(new, old) if len(new) == len(old) else None
    if match and not structural and len(match.rewritten) > max(_FEW, _MOST_REWRITTEN * len(new)):
        match = None  # The program has compiled the function anew.
    if match and (wrong := match.illegal or (match.is_moved and match.stale_record())):
        raise IllegalMove(wrong, new)
    for offset in offsets:
        origin = old._span[match.origins[new._span.index(offset)]] if match else offset
        _check_word(new, offset, old if structural else None, origin)
    if match:
        added = edits.added(match.new, match.old, match.origins)
    else:
        added = edits.added_by_other_code(Code(new, before := Code(old)), before)
    if added:
        raise edits.NewHazard(added, new)


def _check_word(new: Function, offset: int, old: Function | None, origin: int) -> None:
    """Without `old`, only the control code is judged, and without the tables."""
    word = new._load(offset)
    try:
        was = word if old is None else old._editable_word(origin)
        if (word ^ was) & ~control.MASK:
            new._check_fields(offset, word, was)
    except IllegalEdit as cause:
        raise legality.LocatedEdit(str(cause), offset) from None
    if reason := legality.why_not_this_control(None if old is None else new._isa.identify(word), word, was):
        raise legality.LocatedEdit(f"illegal control code at {new._at(offset)}: {reason}", offset)


def _may_be_moved(pairs: list[tuple[int, int]]) -> bool:
    rewritten = [(word & ~control.MASK, old & ~control.MASK) for word, old in pairs if (word ^ old) & ~control.MASK]
    return not {word for word, _ in rewritten}.isdisjoint(old for _, old in rewritten)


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
