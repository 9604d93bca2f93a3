"""Removing the arms that are never taken. What remains keeps the structure that it had."""

from __future__ import annotations

from sasswrap.api import Decline
from sasswrap.api.graphs import DominatorTree, predecessors
from sasswrap.api.spirv import Block, Instruction, SpirvFunction, phi


def prune(function: SpirvFunction, tree: DominatorTree[int], taken: dict[int, int]) -> None:
    """`taken` has the one target of each decided block. `tree` is of the graph as it still is."""
    graph = {label: [taken[label]] if label in taken else targets for label, targets in function.graph().items()}
    left = DominatorTree(tree.entry, graph)
    blocks = {block.label: block for block in function.blocks if block.label in left}
    for label, block in blocks.items():
        is_loop = block.merge and block.merge.op == "LoopMerge" and block.merge.operands[1] in left
        if is_loop and not any(left.dominates(label, source) for source in left.predecessors[label]):
            raise Decline(f"the continue construct of the loop %{label} would never end")
    spare = []
    for label in reversed(tree.order):
        if label in taken and label in left:
            block = blocks[label]
            needs_merge = _has_early_exit(block, blocks, left)
            spare += _take(function, block, taken[label], needs_merge)
    stubs = _stubs(blocks)
    order = [block.label for block in function.blocks if block.label in blocks or block.label in stubs]
    place = {label: at for at, label in enumerate(order)}
    if any(place[parent] > place[label] for label, parent in left.parent.items()):
        order = [*left.order, *stubs]
    function.blocks = [blocks.get(label) or stubs[label] for label in order] + spare
    _trim_phis(function, stubs)


def _has_early_exit(header: Block, blocks: dict[int, Block], left: DominatorTree[int]) -> bool:
    """Whether a selection is left from a place that only its merge instruction makes legal, as by `if (c) break`."""
    if not header.merge or header.merge.op != "SelectionMerge":
        return False
    sources = [label for label in left.predecessors.get(header.merge.operands[0], ()) if label != header.label]
    if len(sources) != 1 or blocks[sources[0]].terminator.op != "Branch":
        return bool(sources)
    above = source = sources[0]
    while header.terminator.op == "Switch" and (above := left.parent.get(above, header.label)) != header.label:
        merge = blocks[above].merge
        if merge and not (merge.operands[0] in left and left.dominates(merge.operands[0], source)):
            return True
    return False


def _take(function: SpirvFunction, block: Block, target: int, needs_merge: bool) -> list[Block]:
    """Gives the block that it had to add, if any."""
    last = block.terminator
    if not needs_merge:
        drops_merge = block.merge is not None and block.merge.op == "SelectionMerge"
        block.instructions[-1 - drops_merge :] = [Instruction("Branch", operands=[target])]
    elif last.op == "Switch":
        block.instructions[-1] = Instruction("Switch", operands=[last.operands[0], target])
    elif other := set(block.successors) - {target}:
        nowhere = Block(function.module.new_id(), [Instruction("Unreachable")])
        block.instructions[-1] = last.renamed({other.pop(): nowhere.label})
        return [nowhere]
    return []


def _stubs(blocks: dict[int, Block]) -> dict[int, Block]:
    """The merge blocks and continue targets that are no longer reached, but are still named."""
    stubs = {}
    for header, block in blocks.items():
        endings = (Instruction("Unreachable"), Instruction("Branch", operands=[header]))
        for label, ending in zip(block.merge.ids if block.merge else (), endings, strict=False):
            if label not in blocks:
                stubs[label] = Block(label, [ending])
    return stubs


def _trim_phis(function: SpirvFunction, stubs: dict[int, Block]) -> None:
    graph = function.graph()
    sources = predecessors(graph, graph)
    for block in function.blocks:
        reaching = set(sources[block.label]) - stubs.keys()
        for at, item in enumerate(block.instructions):
            if item.op == "Phi":
                pairs = [(value, source) for value, source in item.pairs if source in reaching]
                pairs += [(pairs[0][0], source) for source in sources[block.label] if source in stubs]
                block.instructions[at] = phi(item.type, item.result, pairs)
