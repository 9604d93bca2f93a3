"""The control-flow graph of a function."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from sasswrap.ir.graphs.dominators import DominatorTree
from sasswrap.ir.graphs.order import reverse_postorder
from sasswrap.ir.sass.analysis import facts
from sasswrap.ir.sass.analysis.facts import ALWAYS, NEVER, Facts, Flow
from sasswrap.ir.sass.form import WORD_SIZE
from sasswrap.ir.sass.function import Function

_ON_DIVERGENCE = {"DIV", "CONV"}


@dataclass
class Block:
    """Instructions that run in a row. Blocks refer to each other by their indexes in `ControlFlow.blocks`."""

    index: int
    offsets: range
    successors: list[int] = field(default_factory=list)
    """The target of a branch comes last."""
    predecessors: list[int] = field(default_factory=list)
    exits: bool = False
    """Its last instruction can end the thread or return."""
    calls: bool = False
    """Its last instruction can call a function, which comes back to the next block."""
    unknown: str | None = None
    """Why control may also go on to a place that is not among the successors."""


class ControlFlow:
    """The paths that one thread can take through the function as it is now. Block 0 is the entry."""

    def __init__(self, function: Function) -> None:
        self._span, self._relocated = function._span, function._relocated
        self._facts = facts.of_function(function)
        plain = Flow.NEXT
        turns = {i: one for i, one in enumerate(self._facts) if one[3].flow is not plain and one.guard != NEVER}
        targets = {index: self._target(index, one) for index, one in turns.items()}
        leaders = {0, len(self._facts), *(index + 1 for index in turns), *filter(None, targets.values())}
        self._starts = sorted(leaders)
        self.blocks = [Block(index, self._span[a:b]) for index, (a, b) in enumerate(pairwise(self._starts))]
        numbers = {start: number for number, start in enumerate(self._starts)}
        returns = any(one.shape.flow is Flow.RETURN for one in turns.values())
        for block, stop in zip(self.blocks, self._starts[1:], strict=True):
            target = targets.get(stop - 1)
            self._link(block, turns.get(stop - 1), None if target is None else numbers[target], returns)

    def after_edit(self, function: Function, offsets: Iterable[int]) -> ControlFlow:
        """The graph of a version that differs at these offsets. Only a branch among them changes the blocks."""
        edited = copy(self)
        edited._facts = list(self._facts)
        for offset in offsets:
            index, one = self._index(offset), facts.of_word(function._isa.sm, function._load(offset))
            if one.word != self._facts[index].word and {one.shape.flow, self._facts[index].shape.flow} != {Flow.NEXT}:
                return ControlFlow(function)
            edited._facts[index] = one
        return edited

    def _target(self, index: int, one: Facts) -> int | None:
        """The index of the instruction that it names, if that is in this function."""
        if one.shape.flow not in (Flow.BRANCH, Flow.CALL) or (offset := self._span[index]) in self._relocated:
            return None
        target = one.target(offset)
        return self._span.index(target) if target is not None and target in self._span else None

    def _link(self, block: Block, last: Facts | None, target: int | None, returns: bool) -> None:
        goes_on = last is None or _is_conditional(last)
        flow = last.shape.flow if last else Flow.NEXT
        if flow is Flow.CALL and (target is None or returns):  # ptxas also writes plain jumps as calls.
            block.calls = goes_on = True
        elif flow is Flow.UNKNOWN or (flow is Flow.BRANCH and target is None):
            name = last.shape.mnemonic if last else ""
            what = "a branch out of the function" if name == "BRA" else "an indirect branch" if name else "a carrier"
            block.unknown = f"{what} at {block.offsets[-1]:#x}"
        block.exits = flow in (Flow.EXIT, Flow.RETURN)
        following = [block.index + 1] if goes_on and block.index + 1 < len(self.blocks) else []
        block.successors = following + ([target] if target is not None and target not in following else [])
        for successor in block.successors:
            self.blocks[successor].predecessors.append(block.index)

    def block_at(self, offset: int) -> Block:
        return self.blocks[bisect_right(self._starts, self._index(offset)) - 1]

    def _index(self, offset: int) -> int:
        if offset not in self._span:
            raise IndexError(f"the function has no instruction at {offset:#x}")
        return (offset - self._span.start) // WORD_SIZE

    def _indexes(self, block: Block) -> range:
        return range(self._starts[block.index], self._starts[block.index + 1])

    @cached_property
    def reachable(self) -> frozenset[int]:
        """The blocks that known edges lead to from the entry. Others may run too if `unknown` is set."""
        return frozenset(reverse_postorder(0, self.edges) if self.blocks else ())

    @cached_property
    def edges(self) -> dict[int, list[int]]:
        """The successors of each block."""
        return {block.index: block.successors for block in self.blocks}

    def dominates(self, first: int, second: int) -> bool | None:
        """Whether every path to the offset `second` passes the offset `first`. None if the graph may lack edges."""
        above, below = self.block_at(first).index, self.block_at(second).index
        if self.unknown:
            return None
        if above == below or not self.reachable.issuperset((above, below)):
            return below not in self.reachable or (above == below and first <= second)
        return self._dominators.dominates(above, below)

    @cached_property
    def _dominators(self) -> DominatorTree[int]:
        return DominatorTree(0, self.edges)

    @cached_property
    def unknown(self) -> str | None:
        """Why the graph may lack edges, or None if it has them all. Any instruction may be where such an edge ends."""
        return next((block.unknown for block in self.blocks if block.unknown and block.index in self.reachable), None)


def _is_conditional(one: Facts) -> bool:
    if one.guard != ALWAYS or not one.shape.form:
        return True
    if not one.shape.sources and not _ON_DIVERGENCE.intersection(one.shape.modifiers):
        return False
    tests = (operand for operand in one.statement().operands if operand.kind.endswith("predicate"))
    return one.shape.flow is Flow.BRANCH or any(tests)
