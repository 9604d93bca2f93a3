"""Keeps a function's values right while blocks that compute nothing are put between its own."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from sasswrap.api import Decline
from sasswrap.api.graphs import DominatorTree, Recursive, predecessors, reverse_postorder, unwind
from sasswrap.api.spirv import Block, Instruction, SpirvFunction, phi

_RECOMPUTABLE = ("CopyObject", "Image", "SampledImage", "ImageTexelPointer")
_INHERITED = ("NonUniform", "RelaxedPrecision")


@contextmanager
def rewiring(function: SpirvFunction) -> Iterator[None]:
    """Within it, add blocks and redirect branches, but keep the order in which the function's own blocks run.

    A phi keeps naming the blocks that it came from. Afterwards the blocks are put in order and values are carried to
    where they are used. If that is declined, the module is as it was.
    """
    module = function.module
    blocks, bound = function.copy(module).blocks, module.bound
    declared, annotated = len(module.declarations), len(module.annotations)
    try:
        yield
        if module.bound > bound:
            _lay_out(function)
            _Carrier(function, bound).carry()
    except Decline:
        function.blocks, module.bound = blocks, bound
        del module.declarations[declared:], module.annotations[annotated:]
        module.index()
        raise


def _lay_out(function: SpirvFunction) -> None:
    """Each construct's blocks, then its continue target, then its merge block."""
    blocks = {block.label: block for block in function.blocks}
    onward = {label: b.successors + (b.merge.ids[::-1] if b.merge else []) for label, b in blocks.items()}
    function.blocks = [*map(blocks.pop, reverse_postorder(function.blocks[0].label, onward))]
    function.blocks += blocks.values()


class _Carrier:
    """Ids below `bound` are the function's own."""

    def __init__(self, function: SpirvFunction, bound: int) -> None:
        self.function, self.module, self.bound = function, function.module, bound
        graph = function.graph()
        self.tree, self.sources = DominatorTree(function.blocks[0].label, graph), predecessors(graph, graph)
        self.definitions = function.definitions()
        self.homes = {item.result: b.label for b in function.blocks for item in b.instructions if item.result}
        self.new_phis: dict[int, list[Instruction]] = {label: [] for label in graph}
        self.carried: dict[tuple[int, int], int] = {}

    def carry(self) -> None:
        for block in self.function.blocks:
            old, block.instructions = block.instructions, []
            for item in old:
                if item.op != "Phi":
                    item = unwind(self._with_operands(item, block))
                elif item.result < self.bound:
                    item = self._rejoined(item, block.label)
                block.instructions.append(item)
        for block in self.function.blocks:
            block.instructions[:0] = self.new_phis[block.label]

    def _reaches(self, value: int, label: int) -> bool:
        home, tree = self.homes.get(value), self.tree
        return home is None or label not in tree or (home in tree and tree.dominates(home, label))

    def _with_operands(self, item: Instruction, block: Block) -> Recursive[Instruction]:
        new_ids = {}
        for value in item.ids:
            if value in new_ids or self._reaches(value, block.label):
                continue
            definition = self.definitions[value]
            if self.module.can_pass_through_phi(definition.type) or self._is_variable_pointer(definition):
                new_ids[value] = yield self._value_in(value, block.label)
            elif self._is_recomputable(definition):
                again = yield self._with_operands(definition, block)
                new_ids[value] = self._like(value)
                block.instructions.append(Instruction(again.op, again.type, new_ids[value], again.operands))
            else:
                raise Decline(f"%{value} would have to pass through a phi, which its type does not allow")
        return item.renamed(new_ids)

    def _is_variable_pointer(self, item: Instruction) -> bool:
        is_chosen = item.op in ("Phi", "Select", "FunctionCall", "Load")
        return is_chosen and self.module.storage_of(item.type) in ("StorageBuffer", "Workgroup")

    def _is_recomputable(self, item: Instruction) -> bool:
        if item.op != "Load":
            return item.op in _RECOMPUTABLE or item.op.endswith("AccessChain")
        pointer = self.definitions.get(item.operands[0]) or self.module.declared[item.operands[0]]
        return self.module.storage_of(pointer.type) == "UniformConstant"

    def _value_in(self, value: int, label: int) -> Recursive[int]:
        """It never comes round a loop: its definition ran in the same round, or before the loop."""
        if self._reaches(value, label):
            return value
        tree, definition = self.tree, self.definitions[value]
        if (start := tree.position.get(self.homes[value], len(tree.order))) > tree.position[label]:
            return self.module.undef(definition.type)
        if (value, label) not in self.carried:
            if tree.position[tree.parent[label]] > start:
                self.carried[value, label] = yield self._value_in(value, tree.parent[label])
            else:
                arriving = {}
                for source in tree.predecessors[label]:
                    if not tree.dominates(label, source):
                        arriving[source] = yield self._value_in(value, source)
                self.carried[value, label] = self._joined(definition, label, arriving)
        return self.carried[value, label]

    def _rejoined(self, item: Instruction, label: int) -> Instruction:
        given, known = {source: value for value, source in item.pairs}, {}

        def leaving(source: int) -> Recursive[int]:
            if source in given:
                value: int = yield self._value_in(given[source], source)
                return value
            if source not in known:
                arriving = {}
                for earlier in self.sources[source] if source >= self.bound else ():
                    arriving[earlier] = yield leaving(earlier)
                known[source] = self._joined(item, source, arriving)
            return known[source]

        sources = list(given) if given.keys() == set(self.sources[label]) else self.sources[label]
        return phi(item.type, item.result, [(unwind(leaving(source)), source) for source in sources])

    def _joined(self, like: Instruction, label: int, arriving: dict[int, int]) -> int:
        """A block that is missing from `arriving` closes a loop or never runs, and keeps the value."""
        if len(values := set(arriving.values())) < 2:
            return values.pop() if values else self.module.undef(like.type)
        result = self._like(like.result)
        pairs = [(arriving.get(source, result), source) for source in self.sources[label]]
        self.new_phis[label].append(phi(like.type, result, pairs))
        return result

    def _like(self, value: int) -> int:
        new = self.module.new_id()
        for decoration in _INHERITED:
            if decoration in self.module.decorations(value):
                self.module.decorate(new, decoration)
        return new
