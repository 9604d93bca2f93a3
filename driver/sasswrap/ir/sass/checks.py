"""The checks that every edit of a function must pass, whatever made it."""

from __future__ import annotations

from sasswrap.ir.module import IllegalEdit
from sasswrap.ir.sass import control, legality
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.hazards import edits


def check_edit(new: Function, old: Function, structural: bool = True) -> list[int]:
    """Gives the offsets of the words that differ. Raises `IllegalEdit`.

    Without `structural`, the words come from a program of the user's, which may know more than the tables.
    """
    offsets = new._changes_since(old)
    risky = len(new) != len(old) or new.resources.registers < old.resources.registers
    for offset in offsets:
        word = new._load(offset)
        was = old._editable_word(offset) if structural else word
        check_word(new, offset, word, was, structural)
        if not structural and not risky:
            was = old._load(offset - new._span.start + old._span.start)
        risky = risky or edits.can_add_a_hazard(new._isa.sm, word, was)
    if risky:
        edits.refuse_new_hazards(new, old)
    return offsets


def check_word(function: Function, offset: int, word: int, old: int, structural: bool = True) -> None:
    if (word ^ old) & ~control.MASK:
        function._check_fields(offset, word, old)
    form = function._isa.identify(word) if structural else None
    if reason := legality.why_not_this_control(form, word, old):
        raise IllegalEdit(f"illegal control code at {function._at(offset)}: {reason}")
