"""`specialise` on SPIR-V. It touches only what the given constants decide."""

from __future__ import annotations

from collections.abc import Mapping

from sasswrap.api import Selection
from sasswrap.api.graphs import DominatorTree
from sasswrap.api.spirv import Block, Instruction, SpirvFunction, SpirvModule
from sasswrap_passes.spirv import branches, interface
from sasswrap_passes.spirv.dead import Sweeper
from sasswrap_passes.spirv.folding import evaluate, is_constant
from sasswrap_passes.spirv.remarks import Remarks, counts, edit_each
from sasswrap_passes.spirv.state import State, settle_sizes


def run(
    module: SpirvModule, selection: Selection, values: Mapping[str, object], keep_bindings: bool, missing: str
) -> Remarks:
    state = State(module, values, missing)
    if state.given:
        yield None, "froze " + ", ".join(state.given.values())
        yield from _apply(module, selection, state, keep_bindings)
    if state.ignored:
        yield None, "the shader has no " + ", ".join(state.ignored)


def still_open(module: SpirvModule, functions: object, values: Mapping[str, object]) -> list[str]:
    return [key for key in values if State(module, {}, "ignore").has(key)]


def _apply(module: SpirvModule, selection: Selection, state: State, keep_bindings: bool) -> Remarks:
    editable = {function.id for function in selection.functions if not function.uneditable}
    keep = interface.unused_ids(module) | {function.id for function in module.functions if function.id not in editable}
    decided, sweeper = state.freeze(), Sweeper(module)
    remarks = list(edit_each(selection, lambda function: _Folding(function, decided).run(sweeper)))
    keep |= {function.id for function, said in remarks if function and not isinstance(said, str)}
    gone = interface.unused_ids(module, keep)
    if resources := interface.resources(module, gone):
        yield None, ("kept the now unused " if keep_bindings else "removed ") + ", ".join(resources.values())
        if keep_bindings:
            gone = interface.unused_ids(module, keep | resources.keys())
    interface.remove(module, gone)
    settle_sizes(module, decided)
    for function, said in remarks:
        yield function, "removed, as nothing calls it now" if function and function.id in gone else said


class _Folding:
    """One walk in reverse postorder. A value that comes round a loop is taken as unknown."""

    def __init__(self, function: SpirvFunction, decided: set[int]) -> None:
        self.function, self.module, self.decided = function, function.module, decided
        self.blocks = {block.label: block for block in function.blocks}
        self.tree = DominatorTree(function.blocks[0].label, function.graph())
        self.same: dict[int, int] = {}
        self.taken: dict[int, int] = {}

    def run(self, sweeper: Sweeper) -> str:
        self.walk()
        if self.same or self.taken:
            unused_before = sweeper.unused(self.function)
            if self.taken:
                branches.prune(self.function, self.tree, self.taken)
            for block in self.function.blocks:
                kept = (item for item in block.instructions if item.result not in self.same)
                block.instructions = [item.renamed(self.same) for item in kept]
            sweeper.sweep(self.function, unused_before)
        return counts((len(self.same), "value", "values", "folded"), (len(self.taken), "branch", "branches", "decided"))

    def walk(self) -> None:
        tree, live = self.tree, set()
        for label in tree.order:
            before = tree.predecessors[label]
            forward = {source for source in before if source in live and self.taken.get(source, label) == label}
            backward = {source for source in before if tree.position[source] >= tree.position[label]}
            if label != tree.entry and not forward and all(tree.dominates(label, source) for source in backward):
                continue
            live.add(label)
            for item in self.blocks[label].instructions:
                if item.op == "Phi":
                    if forward and (len(forward | backward) < len(before) or self.depends(item)):
                        self.note(item, self.choice(item, forward | backward))
                elif item.result and self.depends(item):
                    self.note(item, self.value(item))
            self.decide(self.blocks[label])

    def depends(self, item: Instruction) -> bool:
        return any(id_ in self.same or id_ in self.decided for id_ in item.ids)

    def note(self, item: Instruction, value: int) -> None:
        if value and (is_constant(self.module, value) or self.module.is_plain(item.result)):
            self.same[item.result] = value

    def choice(self, phi: Instruction, sources: set[int]) -> int:
        values = {self.same.get(value, value) for value, source in phi.pairs if source in sources} - {phi.result}
        return values.pop() if len(values) == 1 else 0

    def value(self, item: Instruction) -> int:
        operands = item.renamed(self.same).operands
        if self.module.set_of(item) == "GLSL.std.450":
            return evaluate(self.module, self.module.extended_op(item), item.type, operands[2:])
        return evaluate(self.module, item.op, item.type, operands)

    def decide(self, block: Block) -> None:
        last = block.terminator
        if last.op not in ("BranchConditional", "Switch") or not self.depends(last):
            return
        if (value := self.module.integer(self.same.get(last.operands[0], last.operands[0]))) is None:
            return
        if last.op == "Switch":
            mask = (1 << self.width(last.operands[0])) - 1
            target = next((label for case, label in last.cases if case & mask == value), last.operands[1])
        else:
            target = last.operands[1 if value else 2]
        if not any(self.is_back_edge(block.label, other) for other in block.successors if other != target):
            self.taken[block.label] = target

    def width(self, selector: int) -> int:
        return self.module.declared[self.module.declared[self.same.get(selector, selector)].type].operands[0]

    def is_back_edge(self, source: int, target: int) -> bool:
        """A structured loop must keep its own, as in `do ... while (false)`."""
        merge = self.blocks[target].merge
        return merge is not None and merge.op == "LoopMerge" and self.tree.dominates(target, source)
