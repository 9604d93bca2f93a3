"""What the engine demands of a pass's result. A fault that the input had too is not the pass's."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

from sasswrap.ir.graphs.dominators import DominatorTree
from sasswrap.ir.graphs.order import predecessors
from sasswrap.ir.module import IllegalEdit
from sasswrap.ir.spirv import validator
from sasswrap.ir.spirv.contents import Contents
from sasswrap.ir.spirv.function import LINES, MERGES, TERMINATORS, Block, SpirvFunction
from sasswrap.ir.spirv.instruction import UNKNOWN

_MAX_BOUND = 4_194_303
_NOT_DOMINATED = "%{} is used in the block %{}, which its definition does not dominate"


def verify(before: Contents, after: Contents, allowed: set[int], structural: bool) -> list[int]:
    """The indexes in `before` of the functions that are changed or gone."""
    fresh, changed = {function.id: function for function in after.functions}, []
    for index, old in enumerate(before.functions):
        if old.id in fresh and old.same_as(fresh[old.id]):
            del fresh[old.id]
        elif index not in allowed:
            raise IllegalEdit(f"it changed {old.name}, which the block does not select")
        elif structural and old.id in fresh and old.uneditable:
            raise IllegalEdit(f"it changed {old.name}, but {old.uneditable}")
        else:
            changed.append(index)
    after.tidy()
    if not changed and not fresh and list(before.outside_functions()) == list(after.outside_functions()):
        return []
    with validator.meanwhile(before, after):
        try:
            _check(before, after, fresh.values())
        except IllegalEdit as refusal:
            fault = fault_of(before)
            raise IllegalEdit(f"{refusal}. The input is not valid SPIR-V: {fault}" if fault else refusal) from None
    return changed


def fault_of(module: Contents) -> str | None:
    """An unknown instruction may define any id, so only spirv-val can judge a module that has one."""
    if module.bound > _MAX_BOUND:
        return f"its id bound, {module.bound:,}, is over the limit of {_MAX_BOUND:,}"
    if any(item.op == UNKNOWN for item in module):
        return validator.complaint(module)
    types = {item.result for item in module.declarations if item.op.startswith("Type")}
    faults = chain(
        sorted(_id_faults(module)),
        (f"%{item.type} is used as a type, but is none" for item in module if item.type and item.type not in types),
        (f"in {function.name}, {fault}" for function in module.functions for fault in _faults(function)),
        _scope_faults(module),
    )
    return next(faults, None) or validator.complaint(module)


def _scope_faults(module: Contents) -> Iterator[str]:
    homes = {item.result: f for f in module.functions for item in f if item.result and item.result != f.id}
    scopes = [(None, module.declarations), *((function, list(function)) for function in module.functions)]
    for scope, instructions in scopes:
        for id_ in (id_ for item in instructions for id_ in item.ids if homes.get(id_, scope) is not scope):
            yield f"%{id_} is used outside {homes[id_].name}, which defines it"


def _check(before: Contents, after: Contents, edited: Iterable[SpirvFunction]) -> None:
    if _entry_points(before) != _entry_points(after):
        raise IllegalEdit("the result does not have the same entry points")
    originals = {function.id: function for function in before.functions}
    for function in edited:
        old = originals.get(function.id)
        if (fault := next(_faults(function), None)) and not (old is not None and any(_faults(old))):
            raise IllegalEdit(f"in {function.name}, {fault}")
    if (faults := _id_faults(after)) and (faults := faults - _id_faults(before)):
        raise IllegalEdit(min(faults))


def _entry_points(module: Contents) -> set[tuple[int, str]]:
    return {(entry.operands[0], entry.string(2)) for entry in module.entry_points}


def _id_faults(module: Contents) -> set[str]:
    defined, used = module.defined_ids(), set()
    instructions = list(module.outside_functions())
    for function in module.functions:
        instructions += function.head + function.body()
    for item in instructions:
        for at in item.id_positions or ():
            used.add(item.operands[at])
        if item.type:
            used.add(item.type)
    faults = {f"%{id_} is used, but not defined" for id_ in used.difference(defined)}
    if len(set(defined)) < len(defined):
        faults |= {f"%{id_} is defined twice" for id_, count in Counter(defined).items() if count > 1}
    if (highest := max(defined, default=0)) >= module.bound:
        faults.add(f"%{highest} is beyond the module's bound")
    return faults


def _faults(function: SpirvFunction) -> Iterator[str]:
    """Only the first is to be trusted."""
    if not function.blocks or function.uneditable:
        return
    labels = {block.label for block in function.blocks}
    merged: set[int] = set()
    for block in function.blocks:
        yield from (f"the block %{block.label} {fault}" for fault in _shape_faults(block, block is function.blocks[0]))
        merge = block.merge
        if not labels.issuperset(block.successors + (merge.ids if merge else [])):
            yield f"the block %{block.label} leads to something that is not a block of the function"
        if merge and merge.operands[0] in merged:
            yield f"%{merge.operands[0]} is the merge block of two constructs"
        merged.update(merge.operands[:1] if merge else ())
    yield from _dominance_faults(function)


def _shape_faults(block: Block, is_entry: bool) -> Iterator[str]:
    ops = [item.op for item in block.instructions if item.op not in LINES]
    if not ops or ops[-1] not in TERMINATORS or not TERMINATORS.isdisjoint(ops[:-1]):
        yield "does not have exactly one terminator, at its end"
    if any(op in MERGES for op in ops[:-2]):
        yield "has a merge instruction away from its terminator"
    if "Phi" in ops[ops.count("Phi") :]:
        yield "has a phi after another instruction"
    if "Variable" in ops and not is_entry:
        yield "declares a variable, but is not the first"


def _dominance_faults(function: SpirvFunction) -> Iterator[str]:
    graph = function.graph()
    tree, sources = DominatorTree(function.blocks[0].label, graph), predecessors(graph, graph)
    if sources[tree.entry]:
        yield "a branch leads to the first block"
    homes = {item.result: block.label for block in function.blocks for item in block.instructions}
    homes.pop(0, None)
    seen: set[int] = set()

    def reaches(value: int, label: int) -> bool:
        home = homes.get(value, label)
        return home == label or label not in tree or (home in tree and tree.dominates(home, label))

    for block in function.blocks:
        label = block.label
        if label in tree.parent and tree.parent[label] not in seen:
            yield f"the block %{label} comes before %{tree.parent[label]}, which dominates it"
        seen.add(label)
        for item in block.instructions:
            if item.op == "Phi":
                if sorted(item.operands[1::2]) != sorted(sources[label]):
                    yield f"the phi %{item.result} does not have one value for each predecessor"
                yield from (_NOT_DOMINATED.format(*pair) for pair in item.pairs if not reaches(*pair))
            else:
                for at in item.id_positions or ():
                    if (value := item.operands[at]) in homes and not (value in seen and reaches(value, label)):
                        yield _NOT_DOMINATED.format(value, label)
            seen.add(item.result)
