"""The orders that one kernel's instructions can have, as states of a search, and each of them as a patch."""

from __future__ import annotations

import random
from collections.abc import Sequence
from functools import lru_cache

from sasswrap.ir.graphs.dominators import DominatorTree
from sasswrap.ir.graphs.loops import Loops
from sasswrap.ir.module import IllegalEdit
from sasswrap.ir.sass.analysis import ordering
from sasswrap.ir.sass.analysis.flow import ControlFlow
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.moves.matching import rotate, single_moves
from sasswrap.ir.sass.moves.schedule import Schedule, Unmovable
from sasswrap.ir.sass.saved_patch import Entry, SavedPatch

Order = tuple[tuple[int, int, int], ...]
"""For each instruction that is not where the compiler put it: the function's number, its index, and its old index."""
_MEMORY = (ordering.Kind.ACCESS, ordering.Kind.ORDERED)
_SHARE_OF_MEMORY = 0.85
_NEAR = 3
_ATTEMPTS = 20


class Orders:
    def __init__(self, functions: Sequence[Function]) -> None:
        """`functions` are the kernel and its private callees, on each architecture and in each unit."""
        self._functions = functions
        self._realised = lru_cache(maxsize=2 * len(functions) + 2)(self._realise)
        self.declined: list[str] = []
        """Why a function cannot be changed."""
        movable: list[tuple[bool, bool, tuple[int, int]]] = []
        for number, function in enumerate(functions):
            try:
                schedule = Schedule(function._copy())
            except Unmovable as reason:
                self.declined.append(str(reason))
                continue
            flow = ControlFlow(function)
            hot = _innermost_loops(flow)
            movable += [
                (block in hot, ordering.role(flow._facts[index]).kind in _MEMORY, (number, index))
                for block in sorted(flow.reachable)
                for index in flow._indexes(flow.blocks[block])
                if len(schedule.destinations(function._span[index], 1, 1)) > 1
            ]
        self.in_loops = any(is_hot for is_hot, _, _ in movable)
        self._all = [place for is_hot, _, place in movable if is_hot or not self.in_loops]
        self.accesses = [place for is_hot, is_memory, place in movable if is_memory and (is_hot or not self.in_loops)]
        """The memory instructions that can be moved, which are tried most."""

    def __len__(self) -> int:
        """How many instructions can be moved."""
        return len(self._all)

    def architectures(self) -> list[str]:
        return sorted({self._functions[number].arch for number, _ in self._all})

    def neighbour(self, order: Order, chance: random.Random) -> Order | None:
        """The order after one more move."""
        for _ in range(_ATTEMPTS):
            takes_an_access = self.accesses and chance.random() < _SHARE_OF_MEMORY
            number, origin = chance.choice(self.accesses if takes_an_access else self._all)
            origins, span = self._origins(order, number), self._functions[number]._span
            index, schedule = origins.index(origin), self._realised(number, tuple(origins))
            if not (places := [span.index(at) for at in schedule.destinations(span[index]) if at != span[index]]):
                continue
            near = [place for place in places if abs(place - index) <= _NEAR]
            rotate(origins, index, chance.choice(chance.choice((near, near, places, places, (places[0], places[-1])))))
            try:
                self._realised(number, tuple(origins))
            except IllegalEdit:  # The moves that lead there from the compiler's order are not the same.
                continue
            displaced = ((number, index, origin) for index, origin in enumerate(origins) if index != origin)
            return tuple(sorted([*(row for row in order if row[0] != number), *displaced]))
        return None

    def patch(self, order: Order) -> SavedPatch:
        """Each function that keeps its order is listed too, so that it does not pass for one that has changed."""
        entries, edited = [], {row[0] for row in order}
        for number, old in enumerate(self._functions):
            if number in edited:
                entries.append(Entry.between(old, self._realised(number, tuple(self._origins(order, number))).function))
            elif any((old.name, old.arch) == (self._functions[n].name, self._functions[n].arch) for n in edited):
                digest = SavedPatch.digest(old)
                entries.append(Entry(old.name, old.caller or "", old.arch, digest, digest, []))
        return SavedPatch(entries)

    def _origins(self, order: Order, number: int) -> list[int]:
        origins = list(range(len(self._functions[number])))
        for its_number, index, origin in order:
            if its_number == number:
                origins[index] = origin
        return origins

    def _realise(self, number: int, origins: tuple[int, ...]) -> Schedule:
        """Each order is made from the compiler's, so that no stall or wait is left over from the moves on the way."""
        schedule = Schedule(function := self._functions[number]._copy())
        for source, to in single_moves(origins):
            schedule.move(function._span[source], function._span[to])
        return schedule


def _innermost_loops(flow: ControlFlow) -> set[int]:
    """The blocks of the loops that hold no other."""
    if not flow.blocks:
        return set()
    loops = Loops(DominatorTree(0, flow.edges))
    outer = set(loops.parent.values())
    return {block for block, header in loops.innermost.items() if header not in outer}
