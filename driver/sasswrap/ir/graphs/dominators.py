"""Dominators by Lengauer and Tarjan, dominance frontiers and post-dominators."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Generic, cast

from sasswrap.ir.graphs.order import Node, depth_first, predecessors


class DominatorTree(Generic[Node]):
    """It holds only the nodes that the entry reaches: ask with `node in tree`."""

    def __init__(self, entry: Node, successors: Mapping[Node, Sequence[Node]]) -> None:
        parents, postorder = depth_first(entry, successors)
        self.entry, self.successors = entry, successors
        self.order = postorder[::-1]
        """Reverse postorder: a node comes after its dominators."""
        self.position = {node: index for index, node in enumerate(self.order)}
        self.predecessors = predecessors(self.order, successors)
        self.parent = _immediate_dominators(parents, self.predecessors)
        """The immediate dominator of each node but the entry."""
        self.children: dict[Node, list[Node]] = {node: [] for node in self.order}
        """In reverse postorder."""
        self._size = dict.fromkeys(self.order, 1)
        for node in postorder[:-1]:
            self._size[self.parent[node]] += self._size[node]
        self._first = {entry: 0}
        free = {entry: 1}
        for node in self.order[1:]:
            parent = self.parent[node]
            self.children[parent].append(node)
            self._first[node] = free[parent]
            free[node] = free[parent] + 1
            free[parent] += self._size[node]

    def __contains__(self, node: object) -> bool:
        return node in self.position

    def dominates(self, above: Node, below: Node) -> bool:
        """In constant time. A node dominates itself."""
        return 0 <= self._first[below] - self._first[above] < self._size[above]

    def preorder(self) -> list[Node]:
        """Each node, followed at once by all that it dominates."""
        return sorted(self.order, key=self._first.__getitem__)

    def frontiers(self) -> dict[Node, list[Node]]:
        """For each node, where its dominance ends."""
        found: dict[Node, list[Node]] = {node: [] for node in self.order}
        for node, before in self.predecessors.items():
            stop = self.parent.get(node)
            for predecessor in before:
                runner: Node | None = predecessor
                while runner is not None and runner != stop and not (found[runner] and found[runner][-1] == node):
                    found[runner].append(node)
                    runner = self.parent.get(runner)
        return found


def post_dominators(nodes: Iterable[Node], successors: Mapping[Node, Sequence[Node]]) -> dict[Node, Node | None]:
    """The immediate post-dominator of each node that reaches an end, or None if its paths end apart."""
    end = object()
    backwards = cast(dict[Hashable, Sequence[Hashable]], predecessors(nodes, successors))
    backwards[end] = [node for node in backwards if not successors.get(cast(Node, node))]
    parents = DominatorTree[Hashable](end, backwards).parent
    return {cast(Node, node): None if parent is end else cast(Node, parent) for node, parent in parents.items()}


def _immediate_dominators(parents: dict[Node, Node], before: dict[Node, list[Node]]) -> dict[Node, Node]:
    nodes = list(parents)
    number = {node: index for index, node in enumerate(nodes)}
    semi, best = list(range(len(nodes))), list(range(len(nodes)))
    ancestor, dominator = [-1] * len(nodes), [0] * len(nodes)
    waiting: dict[int, list[int]] = {}

    def lowest_above(start: int) -> int:
        path, at = [], start
        while ancestor[at] >= 0 and ancestor[ancestor[at]] >= 0:
            path.append(at)
            at = ancestor[at]
        for at in reversed(path):
            above = ancestor[at]
            if semi[best[above]] < semi[best[at]]:
                best[at] = best[above]
            ancestor[at] = ancestor[above]
        return best[start]

    for index in range(len(nodes) - 1, 0, -1):
        for predecessor in before[nodes[index]]:
            semi[index] = min(semi[index], semi[lowest_above(number[predecessor])])
        waiting.setdefault(semi[index], []).append(index)
        parent = ancestor[index] = number[parents[nodes[index]]]
        for other in waiting.pop(parent, ()):
            lowest = lowest_above(other)
            dominator[other] = lowest if semi[lowest] < semi[other] else parent
    for index in range(1, len(nodes)):
        if dominator[index] != semi[index]:
            dominator[index] = dominator[dominator[index]]
    return {nodes[index]: nodes[dominator[index]] for index in range(1, len(nodes))}
