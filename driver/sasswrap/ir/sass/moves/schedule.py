"""Moves instructions within their blocks, and sets the control codes to fit."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, MutableSequence
from dataclasses import dataclass, field
from typing import Any

from sasswrap.ir.module import IllegalEdit
from sasswrap.ir.sass import control
from sasswrap.ir.sass.analysis import ordering, registers
from sasswrap.ir.sass.control import NO_BARRIER
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.hazards import reuse, units
from sasswrap.ir.sass.hazards.code import DRAIN, Code
from sasswrap.ir.sass.moves import limits
from sasswrap.ir.sass.moves.matching import rotate
from sasswrap.ir.sass.moves.needs import UNKNOWN, Needs
from sasswrap.ir.sass.moves.pacing import Pacing
from sasswrap.ir.sass.moves.records import Records

_WALLS = (ordering.Kind.FENCE, ordering.Kind.PINNED)


class Unmovable(IllegalEdit):
    """No instruction of the function can be moved. The message says why."""


@dataclass
class _Route:
    """How far an instruction can go in one direction, and what each step changes. Instructions go by their indexes."""

    steps: list[tuple[dict[int, int], dict[int, int]]] = field(default_factory=list)
    """For each instruction that it passes: the wait masks and the read barriers that are new from then on."""
    obstacle: str = ""


class Schedule:
    """The order of a function's instructions, which go by their offsets. Raises `Unmovable`.

    A move keeps the data flow and the memory order. It sets stalls, waits and reuse flags, and updates the cubin's
    records. The instructions between the two places shift by one.
    """

    def __init__(self, function: Function) -> None:
        self.function = function
        if reason := limits.why_not_this_chip(function):
            raise Unmovable(reason)
        self._analyse()

    def _analyse(self) -> None:
        function = self.function
        code = Code(function, old := Code(function))
        if old.drains:
            raise Unmovable("it is unscheduled code, as from -G or -O0")
        if reason := limits.why_unprovable(old):
            raise Unmovable(reason)
        self._code, self._records, self._stores = code, Records(function), function._stores
        self._origins = list(range(len(function)))
        self._entrances = limits.entrances(old)
        self._needs = Needs(old, code, self._origins)
        self._fixed = {code.offsets.index(offset) for offset in function._relocated if offset in code.offsets}
        self._fixed.update(code.indexes_of({shape for shape in code.shapes if not shape.form}))
        self._spans = [reuse.span(old, index) if flags else 0 for index, flags in enumerate(old.reuses)]
        self._longest_span = max(self._spans, default=0)
        self._walls = {index + step for index in self._fixed for step in range(self._spans[index] + 1)}
        self._pacing = Pacing(code, old, self._origins, self._fixed)
        self._slow_queues = {units.of(shape).write_queue for shape in self._needs.slow}

    def destinations(self, offset: int, earlier: int | None = None, later: int | None = None) -> range:
        """The offsets that an instruction may be moved to, with its own. The limits count places, and save time."""
        index = self._index(offset)
        up, down = self._farthest(index, -1, earlier), self._farthest(index, 1, later)
        return self.function._span[index - up : index + down + 1]

    def move(self, offset: int, to: int) -> None:
        """Raises `IllegalEdit` with the reason if `to` is not among the destinations, and then changes nothing."""
        source, target = self._index(offset), self._index(to)
        if source == target:
            return
        route = self._route(source, 1 if target > source else -1, abs(target - source))
        stalls = None if route.obstacle else self._rearrange(source, target, route, keep=True)
        if stalls is None:
            reason = route.obstacle or "no stall is long enough there"
            raise IllegalEdit(f"{self.function._quote(offset)} in {self.function.name} cannot go to {to:#x}: {reason}")
        self._records.move(offset, to)
        low, high = sorted((source, target))
        self._write({*range(low, high + 1), *stalls, *self._drop_reuse(source, target)})
        self._stores = self.function._stores

    def _index(self, offset: int) -> int:
        if self._stores != self.function._stores:
            self._analyse()
        return self.function._span.index(self.function.at(offset).offset)

    def _farthest(self, index: int, direction: int, within: int | None) -> int:
        route = self._route(index, direction, len(self._origins) if within is None else within)

        def fails(distance: int) -> bool:
            return self._rearrange(index, index + direction * distance, route, keep=False) is None

        # The nearer an instruction comes to what it depends on, the fewer stalls there are to lengthen.
        most = len(route.steps)
        return bisect_left(range(1, most + 1), True, key=fails) if most and fails(most) else most

    def _route(self, index: int, direction: int, most: int) -> _Route:
        code, needs, route = self._code, self._needs, _Route()
        waits: dict[int, int] = {}
        reads: dict[int, int] = {}
        for other in range(index + direction, index + direction * (most + 1), direction):
            earlier, later = sorted((index, other))
            route.obstacle = self._obstacle(index, other)
            if route.obstacle:
                break
            read, wait = reads.get(earlier, code.read_barriers[earlier]), waits.get(later, code.waits[later])
            sets, new_waits, new_reads = code.barriers_set_by(earlier) | 1 << read, {}, {}
            if sets & wait:
                route.obstacle = f"{self._quote(later)} waits on a barrier that {self._quote(earlier)} sets"
                break
            borrowed = needs.borrowed_barriers(earlier, later)
            if borrowed == UNKNOWN or (borrowed := borrowed & ~sets):
                if not self._can_set(earlier, read, borrowed) or borrowed & wait:
                    route.obstacle = f"the sources of {self._quote(earlier)} rely on a barrier of {self._quote(later)}"
                    break
                new_reads[earlier] = borrowed.bit_length() - 1
            if (needed := needs.waits_for(later, earlier)) & ~wait:
                new_waits[later] = wait | needed
            waits.update(new_waits)
            reads.update(new_reads)
            route.steps.append((new_waits, new_reads))
        return route

    def _can_set(self, index: int, read_barrier: int, mask: int) -> bool:
        """Whether an instruction can take the barriers of a mask as its read barrier."""
        form = self._code.facts[index].shape.form
        is_free = read_barrier == NO_BARRIER and bool(form and form.barriers & 2)
        return is_free and mask != UNKNOWN and mask.bit_count() == 1 and not mask & self._needs.counted

    def _obstacle(self, index: int, other: int) -> str:
        code = self._code
        if (other + 1 if other < index else other) in self._entrances:
            return "its block ends before that"
        if wall := next((self._quote(one) for one in (index, other) if self._is_wall(one)), ""):
            return f"{wall} must stay where it is"
        earlier, later = sorted((index, other))
        a, b = code.facts[earlier], code.facts[later]
        if through := ordering.conflict(a, b):
            what = registers.names(through & registers.ALL)[0] if through & registers.ALL else "memory"
            return f"it and {self._quote(other)} both use {what}"
        if a.word == b.word or self._needs.finish_in_order(earlier, later):
            return f"it and {self._quote(other)} finish in their order"
        return ""

    def _is_wall(self, index: int) -> bool:
        code = self._code
        one = code.facts[index]
        # An instruction of fixed latency in a queue of others waits for all that are before it.
        ends_a_queue = one.shape not in self._needs.slow and units.of(one.shape).write_queue in self._slow_queues
        is_odd = index in self._walls or code.stalls[index] in (0, DRAIN) or ends_a_queue
        return is_odd or ordering.role(one).kind in _WALLS

    def _quote(self, index: int) -> str:
        return self.function._quote(self._code.offsets[index])

    def _rearrange(self, source: int, target: int, route: _Route, keep: bool) -> list[int] | None:
        """Make a move in the analysis. Gives the indexes with new stalls, or None, and then takes the move back."""
        code = self._code
        columns: list[MutableSequence[Any]] = [code.facts, code.stalls, code.write_barriers, code.read_barriers]
        columns += [code.waits, code.reuses, self._origins, self._spans]
        window = slice(min(source, target), max(source, target) + 1)
        saved = [column[window] for column in columns]
        for waits, reads in route.steps[: abs(target - source)]:
            for index, mask in waits.items():
                code.waits[index] = mask
            for index, barrier in reads.items():
                code.read_barriers[index] = barrier
        for column in columns:
            rotate(column, source, target)
        had, fits = self._pacing.fit(_seams(source, target), range(window.start, window.stop + 1))
        if not (fits and keep):
            for index, stall in had.items():
                code.stalls[index] = stall
            for column, values in zip(columns, saved, strict=True):
                column[window] = values
        return list(had) if fits else None

    def _drop_reuse(self, source: int, target: int) -> Iterator[int]:
        """Clear each flag that no longer has the same instructions between it and its taker."""
        for seam in _seams(source, target):
            for index in range(max(seam - self._longest_span, 0), seam):
                if index + self._spans[index] >= seam:
                    self._code.reuses[index] = self._spans[index] = 0
                    yield index

    def _write(self, indexes: set[int]) -> None:
        code, function = self._code, self.function
        for index in indexes:
            word = control.STALL.put(function._load(offset := code.offsets[index]), code.stalls[index])
            if code.stalls[index] > control.MAX_STALL_WHILE_ISSUING:
                word, code.reuses[index] = control.KEEP_ISSUING.put(word, 0), code.reuses[index] & ~0b111
            word = control.WAIT_MASK.put(control.REUSE.put(word, code.reuses[index]), code.waits[index])
            function._store(offset, control.READ_BARRIER.put(word, code.read_barriers[index]))


def _seams(source: int, target: int) -> tuple[int, ...]:
    """After a move, the indexes of the instructions that follow another than they did."""
    return (source, target, target + 1) if source < target else (target, target + 1, source + 1)
