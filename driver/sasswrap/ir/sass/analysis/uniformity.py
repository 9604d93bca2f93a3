"""Where all lanes of a warp run together, and which registers hold one value in all of them."""

from __future__ import annotations

from heapq import heappop, heappush
from typing import NamedTuple

from sasswrap.ir.sass.analysis import registers
from sasswrap.ir.sass.analysis.facts import ALWAYS, NEVER, Facts, Flow
from sasswrap.ir.sass.analysis.flow import Block, ControlFlow
from sasswrap.ir.sass.analysis.uniformity_rules import BARRIER_USERS, LETS_OTHERS_RUN, WAITS, barrier, is_pure, parts
from sasswrap.ir.sass.function import Function

_ONE_PER_WARP = registers.FILES["UR"] | registers.FILES["UP"]
_CONTROLS = BARRIER_USERS | LETS_OTHERS_RUN | WAITS


class _State(NamedTuple):
    converged: bool
    uniform: int
    meetings: frozenset[int]
    """The indexes of the BSYNCs that will wait for the whole warp."""

    def meet(self, other: _State) -> _State:
        return _State(self.converged and other.converged, self.uniform & other.uniform, self.meetings & other.meetings)


_NOTHING = _State(False, _ONE_PER_WARP, frozenset())


class Uniformity:
    """Of the function as it is now. True is proven, False is not, and None means that `unknown` is set.

    Lanes that have exited do not count.
    """

    def __init__(self, function: Function) -> None:
        self._flow = flow = ControlFlow(function)
        self._facts = flow._facts
        self._before = [_NOTHING] * len(self._facts)
        self._meetings: dict[int, frozenset[int]] = {}
        reached = (index for number in sorted(flow.reachable) for index in flow._indexes(flow.blocks[number]))
        carriers = (f"a carrier at {flow._span[index]:#x}" for index in reached if not self._facts[index].shape.known)
        self.unknown: str | None = flow.unknown or next(carriers, None)
        """Why nothing is known, such as `an indirect branch at 0x1a0`."""
        if flow.blocks and function.is_kernel and not self.unknown:  # Any part of a warp may call a function.
            self._solve()

    def is_converged(self, offset: int) -> bool | None:
        """Whether all lanes reach the instruction at `offset` together, whenever one does."""
        state = self._before[self._flow._index(offset)]
        return None if self.unknown else state.converged

    def is_uniform_before(self, offset: int, register: str) -> bool | None:
        """Whether `register`, such as `R4` or `P0`, has one value in the lanes that reach the instruction."""
        state, bit = self._before[self._flow._index(offset)], registers.named(register)
        return None if self.unknown else bool(state.uniform & bit)

    def is_uniform_after(self, offset: int, register: str) -> bool | None:
        index, bit = self._flow._index(offset), registers.named(register)
        if self.unknown:
            return None
        block = self._flow.block_at(offset)
        state = _NOTHING if block.calls and offset == block.offsets[-1] else self._after(index, self._before[index])
        return bool(state.uniform & bit)

    def _solve(self) -> None:
        entries, waiting, queued = {0: _NOTHING._replace(converged=True)}, [0], {0}
        while waiting:
            block = self._flow.blocks[heappop(waiting)]
            queued.remove(block.index)
            state = entries[block.index]
            for index in self._flow._indexes(block):
                self._before[index] = state
                state = self._after(index, state)
            state = _NOTHING if block.calls else state
            for successor in block.successors:
                if (merged := state.meet(entries.get(successor, state))) != entries.get(successor):
                    entries[successor] = merged
                    if successor not in queued:
                        queued.add(successor)
                        heappush(waiting, successor)

    def _after(self, index: int, state: _State) -> _State:
        one = self._facts[index]
        if one.guard == NEVER:
            return state
        converged, uniform, meetings = state
        same_inputs = not one.reads & ~uniform
        if one.shape.mnemonic in _CONTROLS or one.shape.flow in (Flow.BRANCH, Flow.CALL):
            if one.shape.mnemonic == "BSSY" and converged and one.guard == ALWAYS:
                meetings |= self._meeting_after(index)
            converged = index in meetings or (converged and same_inputs and not parts(one))
            meetings -= {index}
        if written := one.writes & ~_ONE_PER_WARP:
            if not (state.converged and is_pure(one, same_inputs)):
                uniform &= ~written
            elif one.guard == ALWAYS and one.shape.results:  # Otherwise the old value may stay.
                uniform |= written
        return state if (converged, uniform, meetings) == state else _State(converged, uniform, meetings)

    def _meeting_after(self, index: int) -> frozenset[int]:
        """The BSYNC at which each lane that passes this BSSY must arrive, unless it exits, or none."""
        if index not in self._meetings:
            found = self._ends_of_region(index)
            self._meetings[index] = frozenset(found if len(found) == 1 else ())
        return self._meetings[index]

    def _ends_of_region(self, start: int) -> set[int]:
        """Empty if a lane can leave the barrier, or the others can stop waiting for it."""
        flow, name = self._flow, barrier(self._facts[start])
        first = flow.block_at(flow._span[start])
        waiting: list[tuple[Block, range]] = [(first, range(start + 1, flow._indexes(first).stop))]
        ends, seen = set(), set()
        while waiting:
            block, indexes = waiting.pop()
            for index in indexes:
                one = self._facts[index]
                if _is_meeting(one, name):
                    ends.add(index)
                    break
                if _spoils(one, name):
                    return set()
            else:
                if block.calls:
                    return set()
                fresh = [flow.blocks[number] for number in block.successors if number not in seen]
                seen.update(block.successors)
                waiting += [(successor, flow._indexes(successor)) for successor in fresh]
        return ends


def _is_meeting(one: Facts, name: int | None) -> bool:
    return one.shape.mnemonic == "BSYNC" and one.guard == ALWAYS and not one.reads and barrier(one) == name


def _spoils(one: Facts, name: int | None) -> bool:
    return one.shape.mnemonic in _CONTROLS and (one.shape.mnemonic not in BARRIER_USERS or barrier(one) in (name, None))
