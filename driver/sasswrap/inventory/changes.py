"""How the kernels of two builds differ, which differences are for the worse, and which fail the gate."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from sasswrap.inventory import baseline, pairing, symbols
from sasswrap.inventory.builds import Build
from sasswrap.inventory.entries import Entry
from sasswrap.inventory.measures import FIGURE_OF, KEYS, Tolerance
from sasswrap.ir.figures import occupancy

Value = float | None
USUAL_BLOCKS = (256, 128)
"""The block sizes at which a kernel is compared if it states none."""
_COUNTED = [(key, FIGURE_OF[key]) for key in KEYS if key not in ("occupancy", "missing")]
_WEIGHTS = {key: number for number, key in enumerate(KEYS)}


class Shift(NamedTuple):
    """What became of one of the keys."""

    key: str
    old: Value
    new: Value
    loss: float
    """By how much it got worse. It is negative for a gain, and the most that it can be if a value is unknown."""
    threads: int | None = None
    """For occupancy, the block size that was assumed."""


@dataclass(slots=True)
class Change:
    old: Entry | None
    new: Entry | None
    entry: Entry
    """The new one, or else the old."""
    shifts: list[Shift]
    """The worst kind comes first."""
    failed: tuple[str, ...] = ()
    worse: tuple[str, ...] = ()
    """The keys in which it got worse. One that was unknown before can fail, but is not among them."""

    @property
    def status(self) -> str:
        return "added" if self.old is None else "removed" if self.new is None else "changed"

    @property
    def differences(self) -> list[str]:
        """Which of its code, its attributes, its signature and its target differ."""
        if self.old is None or self.new is None:
            return []
        differs = {"code": self.old.code != self.new.code, "attributes": self.old.attributes != self.new.attributes}
        differs |= {"signature": _is_renamed(self.old, self.new), "target": self.old.arch != self.new.arch}
        return [name for name in differs if differs[name]]

    @property
    def figures(self) -> dict[str, tuple[Value, Value]]:
        """Each figure that differs."""
        if self.old is None or self.new is None:
            return {}
        old, new = self.old.figures, self.new.figures
        found: dict[str, tuple[Value, Value]] = {n: (old[n], new[n]) for n in new if n in old and old[n] != new[n]}
        return found | {s.key: (s.old, s.new) for s in self.shifts if s.key == "occupancy" and s.old != s.new}


class Comparison:
    def __init__(self, old: Build, new: Build, rules: Mapping[str, Tolerance], threads: int | None = None) -> None:
        self.old, self.new, self.rules, self.threads = old, new, rules, threads
        sides = [
            baseline.summed_up(b.entries) if old.has_baseline or new.has_baseline else b.entries for b in (old, new)
        ]
        self.pairs = pairing.pairs(*sides)
        self._occupancies: dict[object, Shift | None] = {}
        self.changes: list[Change] = []
        """The worst comes first."""
        for before, after in self.pairs:
            if before is None or after is None:
                self.changes.append(Change(before, after, after or before, []))  # type: ignore[arg-type]
            elif _differ(before, after) or _is_renamed(before, after) or before.arch != after.arch:
                self.changes.append(self._judged(before, after))
        self._note_unknowns()
        self._note_missing()
        self.changes.sort(key=_rank)
        self.failures = [change for change in self.changes if change.failed]

    @property
    def functions(self) -> int:
        return sum(max(entry.functions for entry in pair if entry) for pair in self.pairs)

    @cached_property
    def kernel_pairs(self) -> list[tuple[Entry, Entry]]:
        return [(old, new) for old, new in self.pairs if old and new and new.is_kernel]

    @property
    def is_vacuous(self) -> bool:
        """Whether no kernel that is in both builds has a figure that the rules name, as a shader has no spills."""
        names = {"registers" if key == "occupancy" else FIGURE_OF.get(key, "size") for key in self.rules}
        return not self.failures and all(names.isdisjoint(new.figures) for _, new in self.kernel_pairs)

    def counts(self) -> dict[str, int]:
        kernels = [change for change in self.changes if change.entry.is_kernel]
        statuses, changed = Counter(c.status for c in kernels), [c for c in kernels if c.old and c.new]
        worse = sum(bool(change.worse) for change in changed)
        return {
            "compared": len(self.kernel_pairs),
            "changed": len(changed),
            "worse": worse,
            "better": sum(not c.worse and any(shift.loss < 0 for shift in c.shifts) for c in changed),
            "added": statuses["added"],
            "removed": statuses["removed"],
            "other": len(self.changes) - len(kernels),
            "failed": len(self.failures),
        }

    def _judged(self, old: Entry, new: Entry) -> Change:
        if not new.is_kernel:
            return Change(old, new, new, [])
        before, after, shifts = old.figures, new.figures, []
        for key, name in _COUNTED:
            a, b = before.get(name, 0), after.get(name, 0)
            if a != b or b is None:
                # A stack that was unknown had no bound. Any other figure that was may have been 0.
                loss = math.inf if b is None else 0 if a is None and key == "stack" else b - (a or 0)
                shifts.append(Shift(key, a, b, loss))
        if occupancy.applies(after):
            if (inputs := (new.arch, occupancy.inputs(before), occupancy.inputs(after))) not in self._occupancies:
                self._occupancies[inputs] = self._occupancy(old, new)
            if shift := self._occupancies[inputs]:
                shifts.insert(bool(shifts) and shifts[0].key == "spills", shift)
        failed: tuple[str, ...] = ()
        worse: tuple[str, ...] = ()
        for key, value, _, loss, _ in shifts:
            if loss > 0:
                worse += () if value is None else (key,)
                if key in self.rules and not self.rules[key].allows(value or 0, loss):
                    failed += (key,)
        return Change(old, new, new, shifts, failed, worse)

    def _occupancy(self, old: Entry, new: Entry) -> Shift | None:
        """Without a block size, a fall at either of the usual ones counts."""
        is_stated = not new.arch.startswith("sm_") or (old.figures.get("threads") and new.figures.get("threads"))
        found = None
        for threads in (self.threads,) if self.threads or is_stated else USUAL_BLOCKS:
            before, after = (
                occupancy.percent(old.arch, old.figures, threads),
                occupancy.percent(new.arch, new.figures, threads),
            )
            if before != after or after is None:
                loss = math.inf if after is None else (100 if before is None else before) - after
                shift = Shift("occupancy", before, after, loss, None if is_stated or after is None else threads)
                if loss > 0:
                    return shift
                found = found or shift
        return found

    def _note_unknowns(self) -> None:
        """An unknown figure may rest on what has changed outside its kernel: a function, or a shader's constant."""

        def reach(entry: Entry) -> tuple[str, str, str]:
            return entry.kind, entry.arch, "" if entry.kind == "cubin" else entry.file

        others = {reach(change.entry) for change in self.changes if not change.entry.is_kernel}
        changed = {id(change.new) for change in self.changes} if others else set()
        for old, new in self.kernel_pairs if others and self.rules else ():
            is_open = (new.kind == "spirv" or new.figures.get("registers", 0) is None) and reach(new) in others
            if is_open and id(new) not in changed and (change := self._judged(old, new)).failed:
                self.changes.append(change)

    def _note_missing(self) -> None:
        """A kernel is not missing if only a second copy of it is gone."""
        removed = [change for change in self.changes if change.new is None and change.entry.is_kernel]
        kept = {(old.arch, old.name, old.code) for old, new in self.pairs if old and new} if removed else set()
        missing = [c for c in removed if (c.entry.arch, c.entry.name, c.entry.code) not in kept]
        rule = self.rules.get("missing")
        fails = bool(rule and missing and not rule.allows(len(self.old.kernels), len(missing)))
        for change in missing:
            change.shifts, change.worse = [Shift("missing", 1, 0, 1)], ("missing",)
            change.failed = change.worse * fails


def _differ(old: Entry, new: Entry) -> bool:
    """The size of PTX depends on its comments and on the lengths of its names, so only its digest counts."""
    return (
        old.code != new.code or old.attributes != new.attributes or (old.kind != "ptx" and old.figures != new.figures)
    )


def _is_renamed(old: Entry, new: Entry) -> bool:
    return old.name != new.name and symbols.signature(old.name) != symbols.signature(new.name)


def _rank(change: Change) -> tuple[bool, float, float]:
    """Failures come first. Then come losses by their kind and amount, other changes, additions, and gains."""
    for shift in change.shifts:
        if shift.loss > 0 and (shift.key in change.failed if change.failed else shift.old is not None):
            amount = shift.loss / (shift.old or 1) if shift.key == "size" else shift.loss
            return not change.failed, _WEIGHTS[shift.key], -amount
    gains = any(shift.loss < 0 for shift in change.shifts)
    return True, len(KEYS) + (2 if gains else change.old is None), 0
