"""Whether one version of a function is shown to do what another does."""

from __future__ import annotations

from typing import NamedTuple

from sasswrap.ir.sass import architectures, audit, control
from sasswrap.ir.sass.audit import Problem
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.hazards import edits
from sasswrap.ir.sass.moves.matching import Match, single_moves
from sasswrap.ir.sass.moves.meaning import Difference
from sasswrap.ir.sass.moves.records import Records


class Proof(NamedTuple):
    problems: list[Problem]
    """With none, the new version has the data flow, the memory order and the protection of the old."""
    moves: int


def prove(new: Function, old: Function) -> Proof:
    if reason := _why_not_comparable(new, old):
        return unproven(new, reason)
    is_same = new.code == old.code and new.resources.registers >= old.resources.registers
    if (is_same and Records(new).attributes() == Records(old).attributes()) or architectures.why_uneditable(new.arch):
        return Proof([], 0)
    match = Match(new, old)
    if difference := match.difference() or match.stale_record():
        return Proof([_problem(difference, new)], 0)
    if illegal := audit.illegal_since(match.new, match.old):
        return Proof(illegal, 0)
    hazards = edits.added(match.new, match.old, match.origins)
    problems = [Problem(h.kind.value, h.first, h.second, h.register or None, h.describe(new)) for h in hazards]
    return Proof(problems, sum(1 for _ in single_moves(match.origins)))


def unproven(new: Function, reason: str) -> Proof:
    return Proof([_problem(Difference("unproven", new._span.start, new._span.start, None, reason), new)], 0)


def change_of_meaning(new: Function, old: Function) -> str | None:
    """How an edit in place changes what a function computes, in a sentence without its end. Timing is left out."""
    if _why_not_comparable(new, old):
        return None
    if not any((new._load(at) ^ old._load(at)) & ~control.MASK for at in new._changes_since(old)):
        return None
    difference = Match(new, old).difference()
    return difference and f"the edit {difference.describe()}"


def _why_not_comparable(new: Function, old: Function) -> str | None:
    if len(new) != len(old):
        return f"it has {len(new):,} instructions, and had {len(old):,}"
    if new._span != old._span:
        return f"it starts at {new._span.start:#x}, and started at {old._span.start:#x}"
    return architectures.why_uneditable(new.arch) if new.code != old.code else None


def _problem(difference: Difference, function: Function) -> Problem:
    return Problem(*difference[:4], f"the new code of {function.name} {difference.describe()}")
