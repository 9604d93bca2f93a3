"""Natural loops, and the finding that a graph has a loop of another kind."""

from __future__ import annotations

from collections.abc import Callable
from typing import Generic

from sasswrap.ir.graphs.dominators import DominatorTree
from sasswrap.ir.graphs.order import Node, reverse_postorder


class Loops(Generic[Node]):
    """The natural loops of a graph. A loop is named by its header."""

    def __init__(self, tree: DominatorTree[Node]) -> None:
        self.latches = {
            header: latches
            for header in tree.order
            if (latches := [node for node in tree.predecessors[header] if tree.dominates(header, node)])
        }
        """The nodes that lead back to each header. Outer loops come first."""
        self.innermost: dict[Node, Node] = {}
        """The loop of each node that is in one. A header is in its own."""
        self.parent: dict[Node, Node] = {}
        """The loop around each loop that has one."""
        self._gather(tree)
        everything = object()
        nest: dict[object, list[object]] = {}
        for header in self.latches:
            nest.setdefault(self.parent.get(header, everything), []).append(header)
        self._nest = DominatorTree[object](everything, nest)

    def contains(self, header: Node, node: Node) -> bool:
        """In constant time."""
        return node in self.innermost and self._nest.dominates(header, self.innermost[node])

    def _gather(self, tree: DominatorTree[Node]) -> None:
        outermost: dict[Node, Node] = {}
        for header in reversed(self.latches):
            self.innermost[header] = header
            work = list(self.latches[header])
            while work:
                node, path = work.pop(), []
                while node in outermost:
                    path.append(node)
                    node = outermost[node]
                outermost.update(dict.fromkeys(path, node))
                if node != header:
                    (self.parent if node in self.latches else self.innermost)[node] = outermost[node] = header
                    work += tree.predecessors[node]


class Irreducible(Exception, Generic[Node]):
    """A loop is entered at `header` and also at `second_entry`, from `source`. `loop` has its nodes."""

    def __init__(self, loop: list[Node], header: Node, second_entry: Node, source: Node) -> None:
        self.loop, self.header, self.second_entry, self.source = loop, header, second_entry, source
        super().__init__(self.describe(str))

    def describe(self, name: Callable[[Node], str]) -> str:
        return (
            f"the control flow is irreducible: the loop at {name(self.header)} has a second entry "
            f"at {name(self.second_entry)}, from {name(self.source)}"
        )


def find_irreducible(tree: DominatorTree[Node]) -> Irreducible[Node] | None:
    """The first loop that has two entries, or None if the graph is reducible."""
    position = tree.position
    for header in tree.order:
        for latch in tree.predecessors[header]:
            if position[latch] > position[header] and not tree.dominates(header, latch):
                later = {node: tree.successors.get(node, ()) for node in tree.order[position[header] :]}
                onward = {n: tree.predecessors[n] for n in reverse_postorder(header, later) if n in later}
                inside = {node for node in reverse_postorder(header, onward) if node in onward}
                loop = sorted(inside, key=position.__getitem__)
                entries = ((n, source) for n in loop[1:] for source in tree.predecessors[n] if source not in inside)
                return Irreducible(loop, header, *next(entries))
    return None
