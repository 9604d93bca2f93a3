"""Sets the stalls around a move: first to what issuing takes, then as much longer as each dependence needs."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from sasswrap.ir.sass.analysis import ordering
from sasswrap.ir.sass.hazards import units
from sasswrap.ir.sass.hazards.code import ALL_BARRIERS, Code
from sasswrap.ir.sass.hazards.spacing import ENTRY, Shortfall, Spacing
from sasswrap.ir.sass.hazards.stalls import CYCLES_TO_SET_A_BARRIER
from sasswrap.ir.sass.hazards.versions import Versions

_LONGEST_STALL = 15
_TO_ISSUE = (2, 1, 4)
"""The cycles that ptxas gives a pair of neighbours, by how many of the two go to the memory pipeline."""
_MEMORY = (ordering.Kind.ACCESS, ordering.Kind.ORDERED)


class Pacing:
    def __init__(self, new: Code, old: Code, origins: Sequence[int], fixed: Collection[int]) -> None:
        """`new` and `origins` follow the moves. The words at `fixed` cannot be edited."""
        self._code, self._old, self._origins, self._fixed = new, old, origins, fixed
        self._spacing = Spacing(Versions(new, old, origins))

    def fit(self, seams: Sequence[int], rewaited: range) -> tuple[dict[int, int], bool]:
        """Gives the earlier value of each stall that it has set, and whether all dependences are met.

        `seams` follow other instructions than they did, and `rewaited` may have new waits or barriers.
        """
        code, had = self._code, dict[int, int]()

        def set_stall(index: int, stall: int) -> None:
            had.setdefault(index, code.stalls[index])
            code.stalls[index] = stall

        for seam in seams:
            if 0 < seam < len(code.facts) and self._is_adjustable(seam - 1):
                set_stall(seam - 1, self._to_issue(seam - 1))
        for index in range(max(rewaited.start - 1, 0), min(rewaited.stop, len(code.facts)) - 1):
            wait = ALL_BARRIERS if code.facts[index + 1].shape.mnemonic in units.WAITING else code.waits[index + 1]
            if code.barriers_set_by(index) & wait and code.stalls[index] < CYCLES_TO_SET_A_BARRIER:
                if not self._is_adjustable(index):
                    return had, False
                set_stall(index, CYCLES_TO_SET_A_BARRIER)
        while short := min(self._spacing.shortfalls(seams), key=_by_place_and_size, default=None):
            between = [index for index in self._between(short) if self._is_adjustable(index)]
            between = [index for index in between if code.stalls[index] < _LONGEST_STALL]
            if not between:
                return had, False
            index = min(between, key=lambda index: index + 1 not in seams)
            set_stall(index, min(code.stalls[index] + short.needed - short.cycles, _LONGEST_STALL))
        return had, True

    def _is_adjustable(self, index: int) -> bool:
        return index not in self._fixed and 0 < self._code.stalls[index] <= _LONGEST_STALL

    def _to_issue(self, index: int) -> int:
        """Only for the commonest instructions is it known that the compiler's stall has no other cause."""
        code, origin = self._code, self._origins[index]
        if self._origins[index + 1] == origin + 1:
            return self._old.stalls[origin]
        kinds = [ordering.role(one).kind for one in code.facts[index : index + 2]]
        cycles = _TO_ISSUE[sum(kind in _MEMORY for kind in kinds)]
        is_plain = kinds[0] is ordering.Kind.ACCESS or units.of(code.facts[index].shape).is_simple
        return cycles if is_plain else max(cycles, self._old.stalls[origin])

    def _between(self, short: Shortfall) -> Iterator[int]:
        """The instructions whose stalls lie on every path between two, the latest first."""
        code, (first, second) = self._code, short[:2]
        start = code.offsets.index(code.flow.block_at(code.offsets[second]).offsets[0])
        if start <= first < second:
            yield from range(second - 1, first - 1, -1)
            return
        yield from range(second - 1, start - 1, -1)
        if first != ENTRY:
            yield from range(code.offsets.index(code.flow.block_at(code.offsets[first]).offsets[-1]), first - 1, -1)


def _by_place_and_size(short: Shortfall) -> tuple[int, int]:
    return short.second, short.cycles - short.needed
