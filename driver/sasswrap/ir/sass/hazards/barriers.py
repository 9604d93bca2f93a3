"""Results and sources of instructions with no fixed latency, followed along every path until a wait covers them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import pairwise

from sasswrap.ir.sass.analysis import registers
from sasswrap.ir.sass.analysis.facts import ALWAYS, NEGATED, Facts, Shape
from sasswrap.ir.sass.control import NO_BARRIER
from sasswrap.ir.sass.hazards import units
from sasswrap.ir.sass.hazards.code import DRAIN, Code, Hazard, Kind

# A *cover* is the waits that show an access to be over. Bit b is a wait on barrier b. Bit b + 8n is a wait that lets
# the last n uses of that barrier stay open, as `DEPBAR.LE SBb, n` does.
_LEVEL = 8
_WARPGROUP = 6
"""The counter of warpgroup MMAs, `gsb0`, as a barrier."""
_DRAINED = 1 << 7
"""The wait of `BAR`. Before sm_80 it lets no memory instruction keep a source unread."""
_ANYONE = -1
_GENERAL = registers.FILES["R"]
_PREDICATES = [registers.of_guard(guard) for guard in range(32)]

Open = dict[tuple[bool, str, int, int, int], int]
"""Registers in flight, by: whether they are results, the queue, the guard, the cover, and the instruction."""


def hazards(code: Code, slow: set[Shape], strict: bool) -> Iterator[Hazard]:
    """Accesses that are alike are followed as one. Only if that finds something are they followed apart.

    Unless `strict`, a guarded result counts only if it is read in its own block, since a later branch may depend on
    the guard, and `BAR` is taken to finish every access to shared memory.
    """
    if suspects := _Search(code, slow, strict, 0).run().suspects:
        for (is_result, first, second), (bits, cover) in _Search(code, slow, strict, suspects).run().found.items():
            is_read = code.facts[second].reads & bits
            is_near = is_read and code.flow.block_at(code.offsets[first]) is code.flow.block_at(code.offsets[second])
            if is_result and not (strict or is_near or code.facts[first].guard == ALWAYS):
                continue
            register = registers.names(bits)[0]
            kind = Kind.WRITE_BARRIER if is_result else Kind.READ_BARRIER
            if is_result:
                what = f"{'read' if is_read else 'overwritten'} before the result is there"
            else:
                what = "overwritten before it has been read"
            yield code.hazard(kind, first, second, register, f"{register} may be {what}, as {_cause(cover)}")


def _cause(cover: int) -> str:
    names = [str(barrier) if barrier != _WARPGROUP else "gsb0" for barrier in range(7) if cover >> barrier & 1]
    return f"nothing waits on barrier {' or '.join(names)}" if names else "no barrier is set for it"


def _own_wait(one: Facts) -> int:
    if one.shape.mnemonic == "BAR":
        return _DRAINED
    operands = one.statement().operands
    if len(operands) < 2:
        return 0
    barrier = _WARPGROUP if one.shape.mnemonic == "WARPGROUP" else int(operands[0].value or 0)
    also = re.findall(r"\d", operands[2].source) if len(operands) > 2 else []
    return 1 << barrier + _LEVEL * int(operands[1].value or 0) | sum(1 << int(number) for number in also)


class _Search:
    def __init__(self, code: Code, slow: set[Shape], strict: bool, named: int) -> None:
        """With `named`, only those registers are followed, and each access keeps its instruction's index."""
        self._code, self._named = code, named
        self.suspects = 0
        self.found: dict[tuple[bool, int, int], tuple[int, int]] = {}
        self._waits = list(code.waits)
        self._levels = [0] * 8
        """For each barrier, the bits of a cover that some wait in this function asks about."""
        shapes, self._slow = code.shapes, slow
        queues = {units.of(shape).write_queue for shape in slow}
        queued = {shape for shape in shapes if units.of(shape).write_queue in queues}
        self._issues = [
            one[3] in queued or write + read < 2 * NO_BARRIER or code.drains
            for one, write, read in zip(code.facts, code.write_barriers, code.read_barriers, strict=True)
        ]
        self._read_by_bar = {"memory": _DRAINED} if code.sm < 80 or not strict else {}
        self._done_by_bar = {} if strict else {"shared": _DRAINED}
        if waiters := {shape for shape in shapes if shape.mnemonic in units.WAITING}:
            for index, one in enumerate(code.facts):
                if one[3] in waiters:
                    self._waits[index] |= (wait := _own_wait(one))
                    depth, barrier = divmod(max(wait.bit_length() - 1, 0), _LEVEL)
                    self._levels[barrier] |= sum(1 << barrier + _LEVEL * level for level in range(1, depth + 1))

    def run(self) -> _Search:
        code = self._code
        starts = code.flow._starts
        stops = dict(pairwise(starts))
        seen: dict[int, Open] = {start: {} for start in stops}
        waiting: dict[int, Open] = {start: {} for start in stops}
        order, visited = list(stops), set()
        while order:
            start = heappop(order)
            state = self._through(range(start, stops[start]), waiting.pop(start), start not in visited)
            visited.add(start)
            for successor in code.turns[stops[start] - 1] if state else ():
                known = seen[successor]
                for key, bits in state.items():
                    if fresh := bits & ~known.get(key, 0):
                        known[key] = known.get(key, 0) | fresh
                        if successor not in waiting:
                            waiting[successor] = {}
                            heappush(order, successor)
                        waiting[successor][key] = waiting[successor].get(key, 0) | fresh
        return self

    def _through(self, indexes: range, state: Open, first_time: bool) -> Open:
        """What the block's own instructions leave open is the same each time, and is added only once."""
        facts, waits, issues = self._code.facts, self._waits, self._issues
        results, touched, guards = _summary(state)
        for index in indexes:
            if wait := waits[index]:
                state = {key: bits for key, bits in state.items() if not key[3] & wait}
                if not state and not first_time:
                    break
                results, touched, guards = _summary(state)
            one = facts[index]
            if one[0] & results or one[1] & touched:
                self._clash(index, state)
            if one[1] & guards:
                state = _without_guards(state, one[1])
                guards &= ~one[1]
            if issues[index]:
                state = self._issue(index, state, first_time)
                if first_time:
                    results, touched = results | one[1], touched | one[1] | one[0] & _GENERAL
                    guards |= _PREDICATES[one[2]]
        return state

    def _clash(self, index: int, state: Open) -> None:
        one = self._code.facts[index]
        unit = units.of(one.shape)
        for key, bits in list(state.items()):
            is_result, queue, guard, cover, first = key
            in_order = queue == (unit.write_queue if is_result else unit.read_queue)
            used = 0 if in_order else one.writes
            if is_result and not (in_order and queue == "warpgroup"):
                used |= one.reads
            if (clash := bits & used) and guard ^ one.guard != NEGATED:
                self.suspects |= clash
                self.found.setdefault((is_result, first, index), (clash, cover))
                if self._named:  # Only the first instruction on a path is reported.
                    del state[key]

    def _issue(self, index: int, state: Open, first_time: bool) -> Open:
        code = self._code
        if code.stalls[index] == DRAIN:
            return {}
        reads, writes, guard, shape, _ = one = code.facts[index]
        unit = units.of(shape)
        write, read = code.write_barriers[index], code.read_barriers[index]
        if unit.write_queue == "warpgroup" and one.statement().operands[-1].source == "gsb0":
            write = _WARPGROUP
        done = (write != NO_BARRIER) << write
        fetched = done | (read != NO_BARRIER) << read
        if not fetched and shape not in self._slow:  # With a fixed latency, it cannot pass those that are before it.
            return {key: bits for key, bits in state.items() if key[1] != unit.write_queue}
        if fetched and state:
            old, state = state, {}
            levels = self._levels
            for (is_result, queue, its_guard, cover, first), bits in old.items():
                if levels[write] or levels[read]:
                    cover |= cover << _LEVEL & levels[write]
                    cover |= cover << _LEVEL & levels[read]
                if not is_result:
                    cover |= fetched if queue == unit.read_queue else 0
                elif queue == unit.write_queue:
                    cover |= done
                key = (is_result, queue, its_guard, cover, first)
                state[key] = state.get(key, 0) | bits
        if first_time and shape.known:
            first, followed = (index, self._named) if self._named else (_ANYONE, registers.ALL)
            guard = ALWAYS if writes & _PREDICATES[guard] else guard
            if shape.mnemonic == "ATOM" and (early := writes & followed & registers.PREDICATES):
                key = (True, "", guard, fetched, first)  # Its predicate comes as soon as its address has been read.
                state[key], writes = state.get(key, 0) | early, writes & ~early
            if writes & followed and (done or shape in self._slow):
                key = (True, unit.write_queue, guard, done | self._done_by_bar.get(unit.write_queue, 0), first)
                state[key] = state.get(key, 0) | writes & followed
            if sources := reads & _GENERAL & followed & ~writes:
                key = (False, unit.read_queue, guard, fetched | self._read_by_bar.get(unit.read_queue, 0), first)
                state[key] = state.get(key, 0) | sources
        return state


def _summary(state: Open) -> tuple[int, int, int]:
    """All results, all registers, and the predicates of all guards."""
    results = touched = guards = 0
    for key, bits in state.items():
        touched |= bits
        guards |= _PREDICATES[key[2]]
        if key[0]:
            results |= bits
    return results, touched, guards


def _without_guards(state: Open, written: int) -> Open:
    """A predicate that has been written again no longer tells which threads ran an instruction."""
    merged: Open = {}
    for (is_result, queue, guard, cover, first), bits in state.items():
        key = (is_result, queue, ALWAYS if _PREDICATES[guard] & written else guard, cover, first)
        merged[key] = merged.get(key, 0) | bits
    return merged
