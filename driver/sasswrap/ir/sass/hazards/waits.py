"""Whether an edit keeps the waits that the compiler gave each instruction.

This trusts no order among instructions, and knows more dependences than `barriers` can prove: late reads of uniform
registers, state that no register shows, and all that is in flight at a fence, a call or a return. Compiled code leaves
some of those open, so only what the edit adds is a hazard.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import lru_cache, reduce
from heapq import heappop, heappush
from itertools import compress, count
from operator import ne, or_

from sasswrap.containers.cubin import Cubin
from sasswrap.ir.sass import control
from sasswrap.ir.sass.analysis import facts, ordering, registers
from sasswrap.ir.sass.analysis.facts import Facts, Flow
from sasswrap.ir.sass.analysis.flow import ControlFlow
from sasswrap.ir.sass.control import NO_BARRIER
from sasswrap.ir.sass.form import WORD_SIZE
from sasswrap.ir.sass.hazards import barriers
from sasswrap.ir.sass.hazards.code import ALL_BARRIERS, DRAIN, Code, Hazard, Kind
from sasswrap.ir.sass.hazards.versions import Versions

# A set of accesses is an integer with three sets of registers in it: results, sources under a read barrier, and sources
# under a write barrier. Above them are two bits for each barrier, which stand for effects that no register shows.
SOURCES = registers.ALL.bit_length()
LATE_SOURCES = 2 * SOURCES
_BEFORE_ANYTHING, _BEFORE_MEMORY = 3 * SOURCES, 3 * SOURCES + 8
_ANYTHING, _MEMORY = 0xFF << _BEFORE_ANYTHING, 0xFF << _BEFORE_MEMORY
_WALLS = (ordering.Kind.FENCE, ordering.Kind.PINNED)
_COUNTING = ("DEPBAR", "WARPGROUP")
BARRIERS_IN = [[barrier for barrier in range(6) if mask >> barrier & 1] for mask in range(64)]

Lanes = list[int]
"""The accesses in flight under each barrier. The last, for `NO_BARRIER`, is never waited for."""
Issued = Mapping[int, tuple[int, int]]
"""What an instruction has in flight under its write barrier and under its read barrier, by its index."""


def depends_on(one: Facts) -> int:
    """The accesses that must be over before an instruction, if they were in the compiler's code."""
    kind = ordering.role(one).kind
    if kind in _WALLS and one.shape.flow is not Flow.BRANCH:
        return -1
    own = one.reads | one.writes | one.writes << SOURCES | one.writes << LATE_SOURCES | _ANYTHING
    return own if kind is ordering.Kind.ARITHMETIC else own | _MEMORY


def issued_by(code: Code) -> dict[int, tuple[int, int]]:
    return {i: _accesses(code.facts[i], code.write_barriers[i], code.read_barriers[i]) for i in code.setters()}


def _accesses(one: Facts, write: int, read: int) -> tuple[int, int]:
    kind, sources = ordering.role(one).kind, one.reads & ~registers.of_guard(one.guard) & ~one.writes
    done = fetched = 0
    if write != NO_BARRIER:
        done = one.writes | (sources & registers.FILES["UR"]) << LATE_SOURCES
        done |= (kind in _WALLS) << _BEFORE_ANYTHING + write
        done |= (kind is ordering.Kind.ORDERED or not one.writes) << _BEFORE_MEMORY + write
    if read != NO_BARRIER:
        fetched = sources << SOURCES | (kind in _WALLS) << _BEFORE_ANYTHING + read
        fetched |= (not sources) << _BEFORE_MEMORY + read
    return done, fetched


class InFlight:
    """The accesses that may be in flight at each instruction, after its own wait."""

    def __init__(self, code: Code, flow: ControlFlow, issued: Issued, foreign: Mapping[int, int]) -> None:
        """`foreign` has the barriers that other code may have left set, by the block."""
        self._code, self._issued = code, issued
        self._waits = bytearray(code.waits)
        for index in barriers.depbars(code):
            self._waits[index] |= barriers.own_wait(code.facts[index]) & ALL_BARRIERS
        self.at = [0] * len(code.facts)
        self.ended: dict[int, Lanes] = {}
        """The lanes just before each wait."""
        entries = [[0] * 8 for _ in flow.blocks]
        for number, mask in foreign.items():
            for barrier in BARRIERS_IN[mask]:
                entries[number][barrier] = 1 << _BEFORE_ANYTHING + barrier
        order = list(range(len(entries)))
        queued = set(order)
        while order:
            queued.remove(number := heappop(order))
            lanes = self._through(flow._indexes(flow.blocks[number]), list(entries[number]))
            for successor in flow.blocks[number].successors if any(lanes) else ():
                if (merged := list(map(or_, entries[successor], lanes))) != entries[successor]:
                    entries[successor] = merged
                    if successor not in queued:
                        queued.add(successor)
                        heappush(order, successor)

    def _through(self, indexes: range, lanes: Lanes) -> Lanes:
        code, at, waits, issued = self._code, self.at, self._waits, self._issued
        union = reduce(or_, lanes)
        for index in indexes:
            if waits[index] and union:
                self.ended[index] = list(lanes)
                for barrier in BARRIERS_IN[waits[index]]:
                    lanes[barrier] = 0
                union = reduce(or_, filter(None, lanes), 0)
            at[index] = union
            if index in issued and not (code.drains and code.stalls[index] == DRAIN):
                done, fetched = issued[index]
                lanes[code.write_barriers[index]] |= done
                lanes[code.read_barriers[index]] |= fetched
                union |= done | fetched
        return lanes


def left_by_others(code: Code) -> dict[int, int]:
    """The barriers that may be set when a block is entered from another function or an indirect branch."""
    function, section, blocks = code.function, code.function._section, code.flow.blocks
    found = {block.index: ALL_BARRIERS for block in blocks[1:] if not block.predecessors}
    found |= {} if function.is_kernel or not blocks else {0: ALL_BARRIERS}
    if calls := [block for block in blocks[:-1] if block.calls]:
        at_returns = _left_by_callees(code.sm, function._cubin, section.offset, tuple(section.callees))
        for block in calls:
            offset = block.offsets[-1]
            target = code.facts[code.offsets.index(offset)].target(offset)
            found[block.index + 1] = ALL_BARRIERS if function._calls_out(offset, target) else at_returns
    return found


@lru_cache(maxsize=2)
def _left_by_callees(sm: int, cubin: Cubin, base: int, callees: tuple[tuple[str, int, int], ...]) -> int:
    return reduce(or_, (_left_at_return(sm, cubin.data[base + at : base + at + size]) for _, at, size in callees), 0)


def _left_at_return(sm: int, code: bytes) -> int:
    """The barriers that a function sets and, as a scan from its start shows, may not wait for before it leaves."""
    left = pending = 0
    ahead: dict[int, int] = {}
    for index, one in enumerate(facts.of_code(sm, code)):
        offset = index * WORD_SIZE
        word = int.from_bytes(code[offset : offset + WORD_SIZE], "little")
        pending = (pending | ahead.pop(offset, 0)) & ~control.WAIT_MASK.get(word)
        pending |= (1 << control.WRITE_BARRIER.get(word) | 1 << control.READ_BARRIER.get(word)) & ALL_BARRIERS
        if one.shape.flow is Flow.BRANCH and (target := one.target(offset) or 0) > offset and target < len(code):
            ahead[target] = ahead.get(target, 0) | pending
        elif one.shape.flow is not Flow.NEXT:
            left |= pending
    return left


def hazards(versions: Versions) -> Iterator[Hazard]:
    new, old, origins = versions.new, versions.old, versions.origins
    had, foreign = issued_by(old), left_by_others(new)
    for index in versions.rewritten:
        had.pop(origins[index], None)
    issued = {index: had[origin] for index, origin in enumerate(origins) if origin in had}
    now, before = InFlight(new, new.flow, issued, foreign).at, InFlight(old, new.flow, had, foreign).at
    for index in compress(count(), map(ne, now, map(before.__getitem__, origins))):
        origin = origins[index]
        if added := now[index] & ~before[origin] & depends_on(new.facts[index]) & depends_on(old.facts[origin]):
            yield _hazard(new, issued, index, added)
            break  # An access that has lost its barrier is in flight from there on.
    yield from _weakened_counts(versions)


def _hazard(code: Code, issued: Issued, second: int, accesses: int) -> Hazard:
    access = accesses & -accesses
    setters = [index for index, own in issued.items() if (own[0] | own[1]) & access]
    first = max(setters, key=lambda index: (index < second, index), default=second)
    part, register = divmod(access.bit_length() - 1, SOURCES)
    kind = Kind.READ_BARRIER if setters and not issued[first][0] & access else Kind.WRITE_BARRIER
    if access >> _BEFORE_ANYTHING:
        name = f"SB{register % 8}"
        return code.hazard(kind, first, second, name, f"the compiler had barrier {register % 8} waited for by then")
    (name,) = registers.names(1 << register)
    danger = barriers.danger(not part, code.facts[second], 1 << register)
    return code.hazard(kind, first, second, name, f"{name} may be {danger}, and the compiler had it waited for")


def _weakened_counts(versions: Versions) -> Iterator[Hazard]:
    """A `DEPBAR` also waits for copies to shared memory, which no register shows. So it stays, with all it counts."""
    new, old = versions.new, versions.old
    if not any(shape.mnemonic in _COUNTING for shape in old.shapes):
        return
    counted = barriers.counted(old)
    for index in versions.changed:
        now, was = new.facts[index], old.facts[origin := versions.origins[index]]
        if lost := old.barriers_set_by(origin) & counted & ~(new.barriers_set_by(index) * (now.guard == was.guard)):
            barrier = lost.bit_length() - 1
            reason = f"it no longer sets barrier {barrier}, whose uses a DEPBAR counts"
            yield new.hazard(Kind.WRITE_BARRIER, index, index, f"SB{barrier}", reason)
        if was.shape.mnemonic in _COUNTING and now.word != was.word:
            is_alike = now.shape.mnemonic == was.shape.mnemonic and now.guard == was.guard
            wait = new.waits[index] | (is_alike and barriers.own_wait(now))
            if not barriers.waits_as_long(wait, barriers.own_wait(was)):
                reason = f"it waits for less than `{was.statement().text()}` did"
                yield new.hazard(Kind.WRITE_BARRIER, index, index, "SB", reason)
