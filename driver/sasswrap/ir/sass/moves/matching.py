"""Tells, from the words alone, which instructions of a function were moved and which were rewritten."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, MutableSequence, Sequence
from functools import cached_property
from itertools import compress, count, groupby
from operator import ne
from typing import TypeVar

from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.hazards.code import Code
from sasswrap.ir.sass.legality import LocatedEdit
from sasswrap.ir.sass.moves import limits
from sasswrap.ir.sass.moves.meaning import Difference, Prover
from sasswrap.ir.sass.moves.records import Records

T = TypeVar("T")
_REWRITTEN = -1


class IllegalMove(LocatedEdit):
    def __init__(self, difference: Difference, function: Function) -> None:
        message = f"a move in {function.name} {difference.describe()}"
        super().__init__(message, difference.first, difference.second)


class Match:
    """Of two versions of a function that have the same length.

    A run of instructions that has the same words in another order is a move, and must keep its meaning. Where
    instructions are rewritten too, they count as moved only if that order is legal, and the memory order must stay.
    """

    def __init__(self, new: Function, old: Function) -> None:
        self.old = Code(old)
        self.new = Code(new, self.old)
        self.origins = list(range(len(new)))
        """The index in `old` of each instruction."""
        self.illegal: Difference | None = None
        """What is wrong with the first move that does not keep the meaning."""
        self._prover = Prover(self.new, self.old)
        self._words, self._had = ([one[4] for one in code.facts] for code in (self.new, self.old))
        self._changed = list(compress(count(), map(ne, self._words, self._had)))
        if not {self._words[index] for index in self._changed}.isdisjoint(self._had[index] for index in self._changed):
            self._find_moves()

    @cached_property
    def is_moved(self) -> bool:
        return any(map(ne, self.origins, count()))

    @cached_property
    def rewritten(self) -> list[int]:
        return list(compress(count(), map(ne, self._words, map(self._had.__getitem__, self.origins))))

    def difference(self) -> Difference | None:
        """The first way in which the new version is not shown to mean what the old one did."""
        if self.illegal or not self.rewritten:
            return self.illegal
        rewritten = set(self.rewritten)
        for run in self._runs():
            is_rewritten = not rewritten.isdisjoint(run)
            if is_rewritten and (found := self._prover.difference(run, self.origins[run.start : run.stop])):
                return found
        if reason := self.new.flow.unknown:
            return self._unproven(self.rewritten[0], f"its blocks are not known, because of {reason}")
        return None

    def stale_record(self) -> Difference | None:
        """The first instruction that the cubin's attributes do not list as they did before it was moved."""
        now, had = (Records(code.function).attributes() for code in (self.new, self.old))
        for index, origin in enumerate(self.origins):
            if (index in now or origin in had) and now.get(index) != had.get(origin):
                attribute = min(Counter(now.get(index, ())).items() ^ Counter(had.get(origin, ())).items())[0]
                offset = self.new.offsets[index]
                reason = f"attribute {attribute:#x} is wrong about {self.new.function._quote(offset)}"
                return Difference("record", offset, offset, None, reason)
        return None

    @cached_property
    def _entrances(self) -> list[int]:
        return sorted(limits.entrances(self.new) | limits.entrances(self.old))

    def _runs(self) -> Iterator[range]:
        """For each block, from its first word that differs to its last."""
        for _, indexes in groupby(self._changed, lambda index: bisect_right(self._entrances, index)):
            changed = list(indexes)
            yield range(changed[0], changed[-1] + 1)

    def _find_moves(self) -> None:
        unprovable = limits.why_unprovable(self.old) or limits.why_unprovable(self.new)
        for run in self._runs():
            for window, origins in _permutations(run, self._words, self._had):
                is_pure = self._words[window.start : window.stop] == [self._had[origin] for origin in origins]
                names = ([code.facts[index].shape.mnemonic for index in window] for code in (self.new, self.old))
                if not is_pure and next(names) == next(names):  # Such as a row of instructions with new registers.
                    continue
                wrong = self._prover.difference(window, origins, order_alone=True)
                wrong = wrong or (self._unproven(window.start, unprovable) if unprovable else None)
                if is_pure or not wrong:
                    self.origins[window.start : window.stop] = origins
                    self.illegal = self.illegal or wrong
                else:
                    self.illegal = self.illegal or self._prover.reordered_access(window, origins)
        self.illegal = self.illegal or self._move_out_of_a_block()

    def _move_out_of_a_block(self) -> Difference | None:
        """Such a move shifts all that lies on its way, and changes the distance of each branch among that."""

        def word(code: Code, index: int) -> int:
            one = code.facts[index]
            return one.word & ~one.shape.target.mask if one.shape.target else one.word

        for _, pairs in groupby(enumerate(self._changed), lambda pair: pair[1] - pair[0]):
            run = [index for _, index in pairs]
            now, had = ([word(code, index) for index in run] for code in (self.new, self.old))
            is_legal = all(self._words[index] == self._had[self.origins[index]] for index in run)
            crosses = bisect_right(self._entrances, run[0]) != bisect_right(self._entrances, run[-1])
            if crosses and not is_legal and now != had and Counter(now) == Counter(had):
                moved = self.new.function._quote(self.new.offsets[run[0] if now[0] == had[-1] else run[-1]])
                return self._unproven(run[0], f"{moved} has left its block, or changed places with its end")
        return None

    def _unproven(self, index: int, reason: str) -> Difference:
        return Difference("unproven", self.new.offsets[index], self.new.offsets[index], None, reason)


def _permutations(run: range, words: Sequence[int], had: Sequence[int]) -> Iterator[tuple[range, list[int]]]:
    """The shortest windows that have the same words in another order, each with the origins of its words.

    A word that only one side has stands for any other such word.
    """
    now, before = _with_wildcards(run, words, had), _with_wildcards(run, had, words)
    balance: dict[int, int] = {}
    start = 0
    for stop, pair in enumerate(zip(now, before, strict=True), 1):
        for word, sign in zip(pair, (1, -1), strict=True):
            if surplus := balance.pop(word, 0) + sign:
                balance[word] = surplus
        if not balance:
            if stop - start > 1:
                places: dict[int, deque[int]] = defaultdict(deque)
                for place in range(start, stop):
                    places[before[place]].append(run[place])
                yield run[start:stop], [places[word].popleft() for word in now[start:stop]]
            start = stop


def _with_wildcards(run: range, words: Sequence[int], others: Sequence[int]) -> list[int]:
    surplus = Counter(words[run.start : run.stop]) - Counter(others[run.start : run.stop])
    found = []
    for index in run:
        is_surplus = surplus[words[index]] > 0 and words[index] != others[index]
        surplus[words[index]] -= is_surplus
        found.append(_REWRITTEN if is_surplus else words[index])
    return found


def single_moves(origins: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Moves from one index to another that give this order. Each passes only what it ends up on the other side of."""
    goals = [0] * len(origins)
    for index, origin in enumerate(origins):
        goals[origin] = index
    for index in range(len(goals)):
        while (goal := goals[index]) != index:
            source, to = goals.index(index, index), index
            if source == index + 1:
                source = index
                while to + 1 < len(goals) and goals[to + 1] < goal:
                    to += 1
            rotate(goals, source, to)
            yield source, to


def rotate(column: MutableSequence[T], source: int, to: int) -> None:
    """Move one item, in time that depends on the distance alone."""
    if source < to:
        column[source : to + 1] = [*column[source + 1 : to + 1], column[source]]
    else:
        column[to : source + 1] = [column[source], *column[to:source]]
