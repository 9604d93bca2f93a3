"""Depth-first orders, and edges turned round. A node that is not a key of `successors` has none."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def depth_first(entry: Node, successors: Mapping[Node, Sequence[Node]]) -> tuple[dict[Node, Node], list[Node]]:
    """The parent of each node that is reached, in preorder, and the postorder. The entry is its own parent."""
    parents, postorder = {entry: entry}, []
    stack = [(entry, reversed(successors.get(entry, ())))]
    while stack:
        node, rest = stack[-1]
        for successor in rest:
            if successor not in parents:
                parents[successor] = node
                stack.append((successor, reversed(successors.get(successor, ()))))
                break
        else:
            postorder.append(stack.pop()[0])
    return parents, postorder


def reverse_postorder(entry: Node, successors: Mapping[Node, Sequence[Node]]) -> list[Node]:
    """The nodes that are reached. Where there is a choice, an earlier successor comes first."""
    return depth_first(entry, successors)[1][::-1]


def predecessors(nodes: Iterable[Node], successors: Mapping[Node, Sequence[Node]]) -> dict[Node, list[Node]]:
    """For each of `nodes`, those of them that lead to it, once each and in their order."""
    found: dict[Node, list[Node]] = {node: [] for node in nodes}
    for node in found:
        for successor in successors.get(node, ()):
            before = found.get(successor)
            if before is not None and not (before and before[-1] == node):
                before.append(node)
    return found
