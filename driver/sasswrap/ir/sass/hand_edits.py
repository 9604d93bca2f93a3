"""Finishes a function whose words were written by hand: a moved line gets its records and its control codes."""

from __future__ import annotations

from sasswrap.ir.module import IllegalEdit
from sasswrap.ir.sass import checks, control
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.legality import LocatedEdit
from sasswrap.ir.sass.moves import limits
from sasswrap.ir.sass.moves.matching import IllegalMove, Match, single_moves
from sasswrap.ir.sass.moves.meaning import Difference
from sasswrap.ir.sass.moves.records import Records
from sasswrap.ir.sass.moves.schedule import Schedule


def settle(new: Function, old: Function) -> Difference | None:
    """Check the edit, and tell how it changes the meaning, if it does. Raises `IllegalEdit`.

    The control codes stay as they are written if they are right. If not, moves set those that were not edited.
    """
    match = Match(new, old)
    if match.illegal:
        raise IllegalMove(match.illegal, new)
    if not match.is_moved:
        checks.check_edit(new, old)
        return match.difference()
    moves = [(new._span[source], new._span[to]) for source, to in single_moves(match.origins)]
    if reason := limits.why_not_this_chip(new):
        raise LocatedEdit(f"no instruction of {new.name} can be moved: {reason}", *moves[0])
    written, records = list(new._words()), Records(new)
    for move in moves:
        records.move(*move)
    for offset, word in written:
        new._store(offset, word)
    try:
        checks.check_edit(new, old)
    except IllegalEdit:
        scheduled = _scheduled(old, moves)
        for (offset, word), origin in zip(written, match.origins, strict=True):
            was, derived = old._load(old._span[origin]), scheduled._load(offset)
            for field in control.FIELDS.values():
                word = field.put(word, field.get(derived)) if field.get(word) == field.get(was) else word
            new._store(offset, word)
        checks.check_edit(new, old)
    return match.difference()


def _scheduled(old: Function, moves: list[tuple[int, int]]) -> Function:
    function, move = old._copy(), moves[0]
    try:
        schedule = Schedule(function)
        for move in moves:
            schedule.move(*move)
    except IllegalEdit as cause:
        message = f"the control codes do not fit the new order, and cannot be worked out: {cause}"
        raise LocatedEdit(message, *move) from None
    return function
