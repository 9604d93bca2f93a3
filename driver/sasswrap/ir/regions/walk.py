"""Ways through a function, none of which recurses."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from sasswrap.ir.graphs.dominators import DominatorTree
from sasswrap.ir.regions.nodes import Construct, Ending, Function, Instruction, Region

Statement = Instruction | Construct | Ending


def statements(regions: Sequence[Region]) -> Iterator[Statement]:
    """In the order of the text."""
    stack: list[Statement | Region] = [*reversed(regions)]
    while stack:
        item = stack.pop()
        if isinstance(item, Region):
            stack.append(item.ending)
            stack += reversed(item.steps)
        else:
            yield item
            if isinstance(item, Construct):
                stack += reversed(item.regions)


def all_regions(function: Function) -> list[Region]:
    inner = (item.regions for item in statements(function.body) if isinstance(item, Construct))
    return [*function.body, *(region for regions in inner for region in regions)]


def transfers(function: Function) -> Iterator[tuple[list[str], list[str]]]:
    """Each list of values that control carries along, with the results or parameters that receive them."""
    blocks = {block.name: block for block in function.body}
    labelled: dict[str, Construct] = {}
    for item in statements(function.body):
        if isinstance(item, Construct):
            labelled[item.label] = item
            if item.op == "loop":
                yield item.args, item.regions[0].params
            yield from ((part.ending.args, item.results) for part in item.regions if part.ending.op == "yield")
        elif isinstance(item, Ending) and item.label:
            target = labelled[item.label]
            yield item.args, target.results if item.op == "br" else target.regions[0].params
        elif isinstance(item, Ending):
            yield from ((edge.args, blocks[edge.block].params) for edge in item.edges)


def operand_lists(item: Statement) -> list[list[str]]:
    return [item.args, *(edge.args for edge in item.edges)] if isinstance(item, Ending) else [item.args]


def rename(item: Statement, names: Mapping[str, str]) -> None:
    """Change the values that one statement uses."""
    for values in operand_lists(item):
        values[:] = [names.get(value, value) for value in values]


def dominators(function: Function) -> DominatorTree[str]:
    successors = {block.name: [edge.block for edge in block.ending.edges] for block in function.body}
    return DominatorTree(function.body[0].name, successors)


def drop_unreachable(function: Function) -> list[Region]:
    """Remove the blocks that the entry does not reach. Gives the rest, each after its dominators."""
    blocks, tree = {block.name: block for block in function.body}, dominators(function)
    function.body = [block for block in function.body if block.name in tree]
    return [blocks[name] for name in tree.order]
