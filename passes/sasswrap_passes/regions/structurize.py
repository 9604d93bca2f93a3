"""`structurize`: a graph of blocks becomes regions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from sasswrap.api import Selection, Violation
from sasswrap.api.graphs import DominatorTree, Irreducible, Recursive, unwind
from sasswrap.api.regions import (
    Construct,
    Edge,
    Ending,
    Function,
    Instruction,
    Region,
    RegionModule,
    RegionRoutine,
    drop_unreachable,
    operand_lists,
    rename,
    statements,
)
from sasswrap.api.structure import Item, Leave, Nest, Run, Structure, Take, TooDeep
from sasswrap_passes.shader.wording import count


def run(module: RegionModule, selection: Selection) -> Iterator[tuple[RegionRoutine, str]]:
    for function in selection.functions:
        try:
            blocks = structurize(function.code)
        except (Irreducible, TooDeep) as cause:
            raise Violation(f"in {function.name}, {cause}") from None
        yield function, f"{count(blocks, 'block')} structured" if blocks else "it has its structure already"


def structurize(function: Function) -> int:
    """The number of blocks that it had. Raises `Irreducible` or `TooDeep`."""
    if not function.is_graph:
        return 0
    blocks = {block.name: block for block in drop_unreachable(function)}
    for block in function.body:
        block.ending.edges = _distinct(block.ending.edges)
    successors = {name: [edge.block for edge in block.ending.edges] for name, block in blocks.items()}
    tree = DominatorTree(function.body[0].name, successors)
    structure = Structure(tree, {name for name, block in blocks.items() if block.ending.op == "switch"})
    builder = _Builder(function, blocks, _Escapes(function, blocks, tree, structure))
    function.body = [unwind(builder.region(structure.items, []))]
    for item in statements(function.body):
        rename(item, builder.bound)
    return len(blocks)


def _distinct(edges: list[Edge]) -> list[Edge]:
    """Edges that do the same become one."""
    kept: dict[tuple[str, ...], Edge] = {}
    for edge in edges:
        if (first := kept.setdefault((edge.block, *edge.args), edge)) is not edge:
            first.cases = None if first.cases is None or edge.cases is None else first.cases + edge.cases
    return list(kept.values())


class _Escapes:
    """A value from inside a loop is out of scope after it, so the blocks there get it as one more parameter."""

    def __init__(
        self, function: Function, blocks: dict[str, Region], tree: DominatorTree[str], structure: Structure[str]
    ) -> None:
        self._function, self._tree, self._structure, self._loops = function, tree, structure, structure.loops
        self.received: dict[str, dict[str, str]] = {name: {} for name in blocks}
        """For each block, its new parameter for each such value."""
        self.sent: dict[tuple[str, str], list[str]] = {}
        """For each block and successor, the values for those."""
        self._loop_of: dict[str, str | None] = {}
        self._unsent: list[tuple[str, str]] = []
        for name, block in blocks.items():
            results = (step.result for step in block.steps if isinstance(step, Instruction) and step.result)
            self._loop_of.update(dict.fromkeys((*block.params, *results), self._loops.innermost.get(name)))
            for item in statements([block]):
                for values in operand_lists(item):
                    values[:] = [self._as_seen_from(name, value) for value in values]
        for name, value in self._unsent:  # It grows meanwhile.
            for source in tree.predecessors[name]:
                if not tree.dominates(name, source):
                    self.sent.setdefault((source, name), []).append(self._as_seen_from(source, value))

    def _as_seen_from(self, block: str, value: str) -> str:
        loops = self._loops
        while (loop := self._loop_of[value]) and not loops.contains(loop, block):
            after = next(name for name in self._structure.leaving[loop] if self._tree.dominates(name, block))
            if value not in self.received[after]:
                new = self.received[after][value] = self._function.new_value(self._function.types[value])
                self._loop_of[new] = loops.parent.get(after) if after in loops.latches else loops.innermost.get(after)
                self._unsent.append((after, value))
            value = self.received[after][value]
        return value


@dataclass
class _Builder:
    """Between two items, `passing` has the values for the parameters of the block that control is heading for."""

    function: Function
    blocks: dict[str, Region]
    escapes: _Escapes
    bound: dict[str, str] = field(default_factory=dict)
    """The value that stands for each parameter that is gone."""
    labels: dict[Nest[str], str] = field(default_factory=dict)
    begun: set[str] = field(default_factory=set)
    """The headers of the loops that have been begun. An edge to one of them is a back edge."""

    def region(self, items: Iterable[Item[str]], passing: list[str]) -> Recursive[Region]:
        region = Region([], Ending("yield"))
        for item in items:
            if isinstance(item, Run):
                block = self.blocks[item.node]
                self._bind(self._params(item.node), passing)
                region.steps += block.steps
                passing = []
                if not block.ending.edges:
                    region.ending = block.ending
            elif isinstance(item, Take):
                edge = self.blocks[item.node].ending.edges[item.edge]
                passing = edge.args + self.escapes.sent.get((item.node, edge.block), [])
            elif isinstance(item, Leave):
                region.ending = Ending("br" if item.kind == "break" else "continue", label=self.labels[item.nest])
            else:
                construct = yield self._construct(item, passing)
                region.steps.append(construct)
                passing = list(construct.results)
                if not item.is_left:
                    region.ending = Ending("unreachable")
        region.ending.args = passing
        return region

    def _params(self, name: str) -> list[str]:
        return [*self.blocks[name].params, *self.escapes.received[name].values()]

    def _bind(self, params: list[str], values: list[str]) -> None:
        """There are no values for a loop's header, whose parameters are the loop's."""
        self.bound.update((param, self.bound.get(value, value)) for param, value in zip(params, values, strict=False))

    def _construct(self, nest: Nest[str], passing: list[str]) -> Recursive[Construct]:
        block, construct = self.blocks[nest.node], Construct(nest.kind, [])
        if nest.kind != "if":
            construct.label = self.labels[nest] = str(len(self.labels))
        if nest.kind == "loop":
            own = len(block.params)
            self._bind(self._params(nest.node)[own:], passing[own:])
            construct.args, passing = passing[:own], []
            self.begun.add(nest.node)
        elif nest.kind != "block":
            construct.args = block.ending.args
        for sequence, edge in zip(nest.sequences, block.ending.edges, strict=False):
            region = yield self.region(sequence, passing)
            region.params = block.params if nest.kind == "loop" else []
            region.cases = edge.cases if nest.kind == "switch" else None
            construct.regions.append(region)
        if nest.is_left and nest.exit:
            is_back = nest.exit in self.begun
            params = self.blocks[nest.exit].params if is_back else self._params(nest.exit)
            construct.results = [self.function.new_value(self.function.types[param]) for param in params]
        return construct
