"""Why each wait is where it is, and so what two instructions need if they are to change places."""

from __future__ import annotations

from collections.abc import Sequence

from sasswrap.ir.sass.analysis import registers
from sasswrap.ir.sass.analysis.facts import Flow
from sasswrap.ir.sass.control import NO_BARRIER
from sasswrap.ir.sass.hazards import barriers, latencies, units, waits
from sasswrap.ir.sass.hazards.code import Code

_GENERAL = registers.FILES["R"]
_FARTHEST = 2000
"""The instructions for which a source is followed before the worst is assumed."""
UNKNOWN = -1


class Needs:
    def __init__(self, old: Code, new: Code, origins: Sequence[int]) -> None:
        """`new` and `origins` follow the moves. Instructions go by their indexes there."""
        self._code, self._origins = new, origins
        self.slow = latencies.load(old.sm).slow_shapes(old)
        self.counted = barriers.counted(old)
        self._purposes: dict[int, dict[int, int]] = {}
        """By the origin of an instruction and a barrier that it waits on: the accesses that the wait ends."""
        issued = waits.issued_by(old)
        for index, (done, fetched) in issued.items():
            if old.read_barriers[index] == NO_BARRIER:
                sources = old.facts[index].reads & _GENERAL & ~old.facts[index].writes
                issued[index] = done | sources << waits.LATE_SOURCES, fetched
        for index, lanes in waits.InFlight(old, old.flow, issued, waits.left_by_others(old)).ended.items():
            self._purposes[index] = {barrier: lanes[barrier] for barrier in waits.BARRIERS_IN[old.waits[index]]}
        search = barriers.EditSearch(old, self.slow, strict=True)
        search.ended = {}
        search.run()
        for index, accesses in search.ended.items():
            purposes = self._purposes.setdefault(index, {})
            for (is_result, _, _, cover, _), bits in accesses.items():
                for barrier in waits.BARRIERS_IN[cover & old.waits[index]]:
                    purposes[barrier] = purposes.get(barrier, 0) | (bits if is_result else bits << waits.SOURCES)

    def waits_for(self, later: int, earlier: int) -> int:
        """The waits of `earlier` that `later` relies on, as a mask."""
        if not (purposes := self._purposes.get(self._origins[earlier])):
            return 0
        needed = waits.depends_on(self._code.facts[later])
        return sum(1 << barrier for barrier, accesses in purposes.items() if accesses & needed)

    def finish_in_order(self, earlier: int, later: int) -> bool:
        """Whether a wait for one of the two may stand for the other's result."""
        code = self._code
        a, b = code.facts[earlier].shape, code.facts[later].shape
        is_slow = a in self.slow or b in self.slow or code.barriers_set_by(earlier) | code.barriers_set_by(later)
        is_queued = units.of(a).write_queue == units.of(b).write_queue and units.of(a).in_order
        are_counted = code.barriers_set_by(earlier) & code.barriers_set_by(later) & self.counted
        return bool((is_slow and is_queued) or are_counted)

    def borrowed_barriers(self, earlier: int, later: int) -> int:
        """The barriers of `later` that also stand for the sources of `earlier`, as a mask, or `UNKNOWN`."""
        code = self._code
        lent = code.barriers_set_by(later) & ~code.barriers_set_by(earlier)
        a, b = code.facts[earlier], code.facts[later]
        if not lent or units.of(a.shape).read_queue != units.of(b.shape).read_queue:
            return 0
        relied_on = self._relied_on(earlier, a.reads & _GENERAL & ~a.writes)
        return UNKNOWN if relied_on == UNKNOWN else relied_on & lent

    def _relied_on(self, first: int, sources: int) -> int:
        """The barriers of later instructions of its queue that protect its sources where its own do not."""
        code = self._code
        queue, own = units.of(code.facts[first].shape).read_queue, code.barriers_set_by(first)
        as_accesses = sources << waits.SOURCES | sources << waits.LATE_SOURCES
        found, seen = 0, set()
        waiting = [(first + 1, 0, 0)] if sources else []
        while waiting:
            if (state := waiting.pop()) in seen:
                continue
            seen.add(state)
            index, cover, ended_by = state
            if index == len(code.facts):
                continue
            one, purposes = code.facts[index], self._purposes.get(self._origins[index], {})
            wait = sum(1 << barrier for barrier, accesses in purposes.items() if accesses & as_accesses)
            if wait & own:
                continue
            ended_by = ended_by or wait & cover & -(wait & cover)
            is_same_queue = units.of(one.shape).read_queue == queue
            is_handed_over = one.shape.flow in (Flow.CALL, Flow.RETURN)
            is_at_risk = (one.writes & sources and not is_same_queue) or is_handed_over
            found |= cover if is_handed_over and not ended_by else 0  # The other function may wait on any of them.
            if ended_by and (is_at_risk or not own or len(seen) > _FARTHEST):
                found |= ended_by
            elif len(seen) > _FARTHEST or (one.writes & sources and not is_same_queue):
                return UNKNOWN
            else:
                cover = 0 if ended_by else cover | code.barriers_set_by(index) * is_same_queue
                waiting += [(later, cover, ended_by) for later in code.turns.get(index, (index + 1,))]
        return found
