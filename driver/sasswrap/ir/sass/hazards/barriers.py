"""Results and sources of instructions with no fixed latency, followed along every path until a wait covers them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache, reduce
from heapq import heappop, heappush
from itertools import pairwise
from operator import or_

from sasswrap.ir.sass.analysis import registers
from sasswrap.ir.sass.analysis.facts import ALWAYS, NEGATED, Facts, Flow, Shape
from sasswrap.ir.sass.control import NO_BARRIER
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.hazards import latencies, units
from sasswrap.ir.sass.hazards.code import DRAIN, Code, Hazard, Kind

# A *cover* is the waits that show an access to be over. Bit b is a wait on barrier b. Bit b + 8n is a wait that lets
# the last n uses of that barrier stay open, as `DEPBAR.LE SBb, n` does.
_LEVEL = 8
_WARPGROUP = 6
"""The counter of warpgroup MMAs, `gsb0`, as a barrier."""
_DRAINED = 1 << 7
"""The wait of a `BAR` that blocks at once. It lets no memory instruction keep a source unread."""
_ANY_BAR = 1 << 7 + _LEVEL
"""The wait of any `BAR`, on which NVIDIA's hand-assembled code relies."""
_MOST_WITNESSES = 64
_ANYONE = -1
_GENERAL = registers.FILES["R"]
_PREDICATES = [registers.of_guard(guard) for guard in range(32)]

Key = tuple[bool, str, int, int, int]
Open = dict[Key, int]
"""Registers in flight, by: whether they are results, the queue, the guard, the cover, and the instruction."""


def hazards(code: Code, slow: set[Shape], strict: bool) -> Iterator[Hazard]:
    """Accesses that are alike are followed as one. Only if that finds something are they followed apart.

    Unless `strict`, a guarded result counts only if it is read in its own block, since a later branch may depend on
    the guard; `BAR` is taken to finish every access to shared memory; and a call or a return may be a mere jump.
    """
    if clashes := Search(code, slow, strict).run().clashes:
        yield from _described(code, Search(code, slow, strict, clashes), strict)


def hazards_since(new: Code, old: Code, origins: Sequence[int]) -> Iterator[Hazard]:
    """Those that an edit adds. Other code may rely on any wait that ends an access which it is handed."""
    table = latencies.load(new.sm)
    now = EditSearch(new, slow := table.slow_shapes(new), strict=True).run()
    if not (now.clashes or now.left):
        return
    had = EditSearch(old, table.slow_shapes(old), strict=True).run()
    fresh = {index: bits & ~had.clashes.get(origins[index], 0) for index, bits in now.clashes.items()}
    for index, accesses in now.left.items():
        for key, bits in accesses.items():
            for other, others in had.left.get(origins[index], {}).items():
                bits &= ~others if other[:2] == key[:2] and not other[3] & ~key[3] else bits
            fresh[index] = fresh.get(index, 0) | bits
    if any(fresh.values()):
        yield from _described(new, EditSearch(new, slow, True, fresh), strict=True)


def _described(code: Code, search: Search, strict: bool) -> Iterator[Hazard]:
    found = search.run().found
    for (is_result, first, second), (bits, cover) in found.items():
        if not is_result and second in search.left and (True, first, second) in found:
            continue  # Its result is in flight too, which says more.
        is_read = code.facts[second].reads & bits
        is_near = is_read and code.flow.block_at(code.offsets[first]) is code.flow.block_at(code.offsets[second])
        if is_result and not (strict or is_near or code.facts[first].guard == ALWAYS):
            continue
        register = registers.names(bits)[0]
        kind = Kind.WRITE_BARRIER if is_result else Kind.READ_BARRIER
        reason = f"{register} may be {danger(is_result, code.facts[second], bits)}, as {_cause(cover)}"
        yield code.hazard(kind, first, second, register, reason)


def danger(is_result: bool, second: Facts, bits: int) -> str:
    """What may happen to registers that are in flight at an instruction."""
    if not bits & (second.writes | second.reads * is_result):
        return "still in flight"
    if is_result:
        return f"{'read' if second.reads & bits else 'overwritten'} before the result is there"
    return "overwritten before it has been read"


def depbars(code: Code) -> Iterable[int]:
    shapes = {shape for shape in code.shapes if shape.mnemonic == "DEPBAR"}
    return code.indexes_of(shapes) if shapes else ()


def counted(code: Code) -> int:
    """The barriers whose open uses a `DEPBAR` counts, as a wait mask."""
    waits = [own_wait(code.facts[index]) for index in depbars(code)]
    return reduce(or_, (1 << (wait.bit_length() - 1) % _LEVEL for wait in waits if wait >> _LEVEL), 0)


def waits_as_long(wait: int, other: int) -> bool:
    """Whether one `own_wait` or wait mask lets no more stay open than another."""
    levels = [bit for bit in range(other.bit_length()) if other >> bit & 1]
    return all(any(wait >> less & 1 for less in range(bit % _LEVEL, bit + 1, _LEVEL)) for bit in levels)


def _cause(cover: int) -> str:
    names = [str(barrier) if barrier != _WARPGROUP else "gsb0" for barrier in range(7) if cover >> barrier & 1]
    return f"nothing waits on barrier {' or '.join(names)}" if names else "no barrier is set for it"


@lru_cache(maxsize=1 << 10)
def own_wait(one: Facts) -> int:
    """The cover that an instruction waits for by its operands."""
    if one.shape.mnemonic == "BAR":
        return _ANY_BAR | _DRAINED * ("DEFER_BLOCKING" not in one.shape.modifiers)
    operands = one.statement().operands
    if len(operands) < 2:
        return 0
    barrier = _WARPGROUP if one.shape.mnemonic == "WARPGROUP" else int(operands[0].value or 0)
    also = re.findall(r"\d", operands[2].source) if len(operands) > 2 else []
    return 1 << barrier + _LEVEL * int(operands[1].value or 0) | sum(1 << int(number) for number in also)


class Search:
    def __init__(self, code: Code, slow: set[Shape], strict: bool, among: Mapping[int, int] | None = None) -> None:
        """With `among`, only those clashes are looked for, and each access keeps its instruction's index."""
        self._code, self._among, self._strict = code, among, strict
        self._named = reduce(or_, among.values(), 0) if among else 0
        self.clashes: dict[int, int] = {}
        """The registers that an instruction may touch too soon, by its index."""
        self.found: dict[tuple[bool, int, int], tuple[int, int]] = {}
        self.ended: dict[int, Open] | None = None
        """If this is set, it gets the accesses that the wait of each instruction ends."""
        self.left: dict[int, Open] = {}
        """What an `EditSearch` finds in flight where control goes to code that is not followed, by the index."""
        self.follows_calls, self._turns = True, code.turns
        self._callees: dict[int | None, _Callee] = {}
        self._waits = list(code.waits)
        self._levels = [0] * 8
        """For each barrier, the bits of a cover that some wait in this function asks about."""
        shapes, self._slow = code.shapes, slow
        queues = {units.of(shape).write_queue for shape in slow}
        queued = {shape for shape in shapes if units.of(shape).write_queue in queues}
        self._issues = bytearray([code.drains]) * len(code.facts)
        for index in (*code.indexes_of(queued), *code.setters()):
            self._issues[index] = True
        self._read_by_bar = {"memory": _DRAINED if strict else _ANY_BAR}
        self._done_by_bar = {} if strict else {"shared": _ANY_BAR}
        for index in code.indexes_of({shape for shape in shapes if shape.mnemonic in units.WAITING}):
            self._waits[index] |= (wait := own_wait(code.facts[index]))
            depth, barrier = divmod(max(wait.bit_length() - 1, 0), _LEVEL)
            if barrier != NO_BARRIER:
                self._levels[barrier] |= sum(1 << barrier + _LEVEL * level for level in range(1, depth + 1))

    def run(self, at_entry: Open | None = None) -> Search:
        """With `at_entry`, those accesses of a caller are followed, and not the function's own."""
        code = self._code
        starts = code.flow._starts
        stops = dict(pairwise(starts))
        seen: dict[int, Open] = {start: {} for start in stops}
        waiting: dict[int, Open] = {start: {} for start in stops}
        order, visited = list(stops), set()
        if at_entry is not None:
            order, visited, waiting = [0], set(stops), {0: at_entry}
        while order:
            start = heappop(order)
            state = self._through(range(start, stops[start]), waiting.pop(start), start not in visited)
            visited.add(start)
            for successor in self._turns[stops[start] - 1] if state else ():
                known = seen[successor]
                for key, bits in state.items():
                    alike = (*key[:4], _ANYONE)  # One instruction is enough to name, which keeps the time linear.
                    if fresh := bits & ~known.get(alike, 0):
                        known[alike] = known.get(alike, 0) | fresh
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
            if (wait := waits[index]) and state:
                if self.ended is not None:
                    ended = self.ended.setdefault(index, {})
                    ended.update((key, ended.get(key, 0) | bits) for key, bits in state.items() if key[3] & wait)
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
        if state and self.follows_calls and facts[last := indexes[-1]].shape.flow in (Flow.CALL, Flow.RETURN):
            self._leave(last, state)
        return state

    def _leave(self, index: int, state: Open) -> None:
        """ptxas leaves accesses in flight only between a kernel and its private copies, whose code it knows."""
        code = self._code
        block, callee = code.flow.block_at(code.offsets[index]), self._callee(index)
        is_call = code.facts[index].shape.flow is Flow.CALL
        is_foreign = block.calls and not callee if is_call else not code.function.caller
        for key, bits in state.items():
            if clash := bits * (key[0] and self._strict) if is_foreign else callee.touched(key, bits) if callee else 0:
                self._note(index, key, clash)

    def _callee(self, index: int) -> _Callee | None:
        code = self._code
        offset, one = code.offsets[index], code.facts[index]
        if one.shape.flow is not Flow.CALL or code.function._calls_out(offset, target := one.target(offset)):
            return None
        if target not in self._callees:
            self._callees[target] = _Callee(code.function, target)
        return self._callees[target]

    def _note(self, index: int, key: Key, clash: int) -> bool:
        if self._among is not None and not (clash := clash & self._among.get(index, 0)):
            return False
        self.clashes[index] = self.clashes.get(index, 0) | clash
        self.found.setdefault((key[0], key[4], index), (clash, key[3]))
        return True

    def _clash(self, index: int, state: Open) -> None:
        one = self._code.facts[index]
        unit = units.of(one.shape)
        for key, bits in list(state.items()):
            is_result, queue, guard, _, _ = key
            in_order = queue == unit.write_queue and unit.in_order if is_result else queue == unit.read_queue
            used = 0 if in_order else one.writes
            if is_result and not (in_order and queue == "warpgroup"):
                used |= one.reads
            if bits & used and guard ^ one.guard != NEGATED and self._note(index, key, bits & used) and self._named:
                del state[key]  # Only the first instruction on a path is reported.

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
                if queue == unit.write_queue and unit.in_order if is_result else queue == unit.read_queue:
                    cover |= cover << _LEVEL & (levels[write] | levels[read]) | (done if is_result else fetched)
                key = (is_result, queue, its_guard, cover, first)
                state[key] = state.get(key, 0) | bits
        if len(state) > _MOST_WITNESSES and self._named:
            state = _with_fewer_witnesses(state)
        if first_time and shape.known:
            first, followed = (index, self._named) if self._named else (_ANYONE, registers.ALL)
            guard = ALWAYS if writes & _PREDICATES[guard] else guard
            if shape.mnemonic == "ATOM" and (early := writes & followed & registers.PREDICATES):
                key = (True, "", guard, fetched, first)  # Its predicate comes as soon as its address has been read.
                state[key], writes = state.get(key, 0) | early, writes & ~early
            if writes & followed and (done or shape in self._slow):
                key = (True, unit.write_queue, guard, done | self._done_by_bar.get(unit.write_queue, 0), first)
                state[key] = state.get(key, 0) | writes & followed
            # Nothing runs after a `BAR` until it has read its own operands.
            if (sources := reads & _GENERAL & followed & ~writes) and (fetched or shape.mnemonic != "BAR"):
                key = (False, unit.read_queue, guard, fetched | self._read_by_bar.get(unit.read_queue, 0), first)
                state[key] = state.get(key, 0) | sources
        return state


class EditSearch(Search):
    """It also goes on after a call, as if that waited for nothing, and after an indirect branch.

    Such a branch is taken to lead to each block that has no known predecessor.
    That finds clashes in right code too, so only the difference between two versions means anything.
    """

    def __init__(self, code: Code, slow: set[Shape], strict: bool, among: Mapping[int, int] | None = None) -> None:
        super().__init__(code, slow, strict, among)
        starts = code.flow._starts
        self._ends = {starts[b.index + 1] - 1: b for b in code.flow.blocks if b.calls or b.exits or b.unknown}
        orphans = [block.index for block in code.flow.blocks[1:] if not block.predecessors]
        self._turns = code.turns | {
            last: [starts[number] for number in block.successors + orphans * bool(block.unknown)]
            for last, block in self._ends.items()
        }

    def _through(self, indexes: range, state: Open, first_time: bool) -> Open:
        state = super()._through(indexes, state, first_time)
        if not (block := self._ends.get(last := indexes[-1])) or self._code.facts[last].shape.flow is Flow.EXIT:
            return state
        if not (callee := self._callee(last) if block.calls and self.follows_calls else None):
            for key, bits in state.items():
                left = self.left.setdefault(last, {})
                left[key] = left.get(key, 0) | bits
                if self._named:
                    self._note(last, key, bits)
        elif first_time:
            for (is_result, queue, _, cover, _), bits in callee.left:
                key = (is_result, queue, ALWAYS, cover, last if self._named else _ANYONE)
                state[key] = state.get(key, 0) | bits
        return state


class _Callee:
    """A private copy of a function, as its caller's accesses find it. What it calls in turn is not followed."""

    def __init__(self, caller: Function, start: int | None) -> None:
        function = next((one for one in caller._neighbours() if one._span.start == start and len(one)), None)
        self._code = function and Code(function)
        self._touched: dict[tuple[Key, int], int] = {}

    @cached_property
    def left(self) -> list[tuple[Key, int]]:
        """Its own accesses that may be in flight when it returns."""
        if not self._code:
            return []
        search = EditSearch(self._code, latencies.load(self._code.sm).slow_shapes(self._code), strict=True)
        search.follows_calls = False
        returns = (index for index in search.run().left if self._code.facts[index].shape.flow is Flow.RETURN)
        return [access for index in returns for access in search.left[index].items()]

    def touched(self, key: Key, bits: int) -> int:
        """The registers of an access that the function may touch before it waits."""
        if self._code and (known := ((*key[:2], ALWAYS, key[3], _ANYONE), bits)) not in self._touched:
            search = Search(self._code, latencies.load(self._code.sm).slow_shapes(self._code), strict=True)
            search.follows_calls = False
            self._touched[known] = reduce(or_, search.run({known[0]: bits}).clashes.values(), 0)
        return self._touched[known] if self._code else 0


def _with_fewer_witnesses(state: Open) -> Open:
    """Of the accesses to a register that are alike, the latest stands for all."""
    kept: Open = {}
    taken: dict[object, int] = {}
    for key, bits in reversed(state.items()):
        if fresh := bits & ~taken.get(key[:4], 0):
            kept[key], taken[key[:4]] = fresh, taken.get(key[:4], 0) | fresh
    return dict(reversed(kept.items()))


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
