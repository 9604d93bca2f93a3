"""Nested constructs for a reducible graph, after Ramsey's "Beyond Relooper" (2022). No node is duplicated.

Unlike there, a node that is outside a loop is placed after it, and a block is made only if something breaks out of it.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Container
from dataclasses import dataclass, field
from typing import Generic, Literal

from sasswrap.ir.graphs.dominators import DominatorTree
from sasswrap.ir.graphs.loops import Loops, find_irreducible
from sasswrap.ir.graphs.order import Node
from sasswrap.ir.graphs.recursion import MAX_DEPTH, Recursive, unwind


class TooDeep(Exception):
    def __init__(self, depth: int) -> None:
        super().__init__(f"its control flow would nest {depth:,} deep, and the limit is {MAX_DEPTH:,}")


@dataclass
class Run(Generic[Node]):
    """A node's code. If the node has no successors, its sequence ends here."""

    node: Node


@dataclass
class Take(Generic[Node]):
    """Control sets out along one of a node's edges. What follows leads to the edge's other end."""

    node: Node
    edge: int


@dataclass(eq=False)
class Nest(Generic[Node]):
    """An if or switch on `node` with a sequence for each edge, or a loop at `node` or a block, with one."""

    kind: Literal["if", "switch", "loop", "block"]
    node: Node
    exit: Node | None
    """Where control is heading when it leaves. None if it stays on its way from `node`."""
    sequences: list[deque[Item[Node]]] = field(default_factory=list)
    """One that runs off its end leaves the construct. A loop's never does."""
    is_left: bool = False
    """If not, the sequence around it ends here."""
    continues: int = 0

    @property
    def lone_exit(self) -> tuple[int, Leave[Node]] | None:
        """If it is an if that does no more than break or continue: on which edge, and how."""
        if self.kind == "if" and not all(self.sequences):
            for edge, items in enumerate(self.sequences):
                if len(items) == 2 and isinstance(leave := items[1], Leave):
                    return edge, leave
        return None


@dataclass
class Leave(Generic[Node]):
    """A break or continue of any construct around it but an if."""

    kind: Literal["break", "continue"]
    nest: Nest[Node]


Item = Run[Node] | Take[Node] | Nest[Node] | Leave[Node]


@dataclass
class _Piece(Generic[Node]):
    items: deque[Item[Node]] = field(default_factory=deque)
    depth: int = 0
    falls: bool = True

    @property
    def weight(self) -> tuple[bool, int, int, bool]:
        """The heavier arm is the main path. So a loop's test is `if (c) break`, as in what compilers write."""
        last = self.items[-1]
        return self.falls, self.depth, len(self.items), isinstance(last, Leave) and last.kind == "continue"

    def then(self, rest: _Piece[Node]) -> _Piece[Node]:
        if len(self.items) < len(rest.items):
            rest.items.extendleft(reversed(self.items))
            self.items = rest.items
        else:
            self.items += rest.items
        self.depth, self.falls = max(self.depth, rest.depth), rest.falls
        return self


class Structure(Generic[Node]):
    """Raises `Irreducible` or `TooDeep`. A node that has two edges is an if, unless it is one of `switches`.

    With `has_conditional_exits`, an if that is a `lone_exit` does not count towards the depth.
    """

    def __init__(
        self, tree: DominatorTree[Node], switches: Container[Node], has_conditional_exits: bool = False
    ) -> None:
        if irreducible := find_irreducible(tree):
            raise irreducible
        self.loops = Loops(tree)
        self.leaving: dict[Node, list[Node]] = {header: [] for header in self.loops.latches}
        """For each loop, the nodes outside it whose immediate dominator is inside."""
        self._tree, self._switches, self._has_conditional_exits = tree, switches, has_conditional_exits
        self._after_loop: dict[Node, list[Node]] = {}
        self._after_branch: dict[Node, list[Node]] = {}
        self._inline: set[Node] = set()
        self._breakable: dict[Node | None, list[Nest[Node]]] = {}
        self._open_loops: dict[Node, Nest[Node]] = {}
        self._place()
        whole = unwind(self._subtree(tree.entry, None))
        if whole.depth > MAX_DEPTH:
            raise TooDeep(whole.depth)
        self.items = whole.items

    def _place(self) -> None:
        tree, loops = self._tree, self.loops
        arrivals = dict.fromkeys(tree.order, 0)
        for node in tree.order:
            for successor in tree.successors.get(node, ()):
                arrivals[successor] += tree.position[node] < tree.position[successor]
        for node in tree.order[1:]:
            left, loop = None, loops.innermost.get(tree.parent[node])
            while loop is not None and not loops.contains(loop, node):
                self.leaving[loop].append(node)
                left, loop = loop, loops.parent.get(loop)
            if left is not None:
                self._after_loop.setdefault(left, []).append(node)
            elif arrivals[node] > 1:
                self._after_branch.setdefault(tree.parent[node], []).append(node)
            else:
                self._inline.add(node)

    def _subtree(self, node: Node, onward: Node | None) -> Recursive[_Piece[Node]]:
        """`onward` is the node that control reaches by running off the end."""
        if node not in self.loops.latches:
            return self._code(node, onward)
        return self._followed(node, self._after_loop.get(node, []), onward, is_loop=True)

    def _code(self, node: Node, onward: Node | None) -> Recursive[_Piece[Node]]:
        rest = yield self._followed(node, self._after_branch.get(node, []), onward, is_loop=False)
        return _Piece(deque([Run(node)])).then(rest)

    def _followed(
        self, node: Node, followers: list[Node], onward: Node | None, is_loop: bool
    ) -> Recursive[_Piece[Node]]:
        """The node's loop or branch, then each follower, with a block around all that comes before that."""
        blocks = [Nest("block", node, follower) for follower in followers]
        for block in blocks:
            self._breakable[block.exit] = [block]
        stops = [*followers, onward]
        piece: _Piece[Node] = yield (self._loop if is_loop else self._branch)(node, stops[0])
        for block, follower, stop in zip(blocks, followers, stops[1:], strict=True):
            del self._breakable[follower]
            if block.is_left:
                piece = _nested(block, [piece])
            piece = piece.then((yield self._subtree(follower, stop)))
        return piece

    def _loop(self, header: Node, onward: Node | None) -> Recursive[_Piece[Node]]:
        loop = self._open_loops[header] = Nest("loop", header, onward)
        self._breakable.setdefault(onward, []).append(loop)
        body = yield self._code(header, header)
        self._breakable[onward].pop()
        del self._open_loops[header]
        return self._and_on(_nested(loop, [body]), onward)

    def _branch(self, node: Node, onward: Node | None) -> Recursive[_Piece[Node]]:
        successors, arms = self._tree.successors.get(node, ()), []
        is_switch = len(successors) > 2 or (len(successors) == 2 and node in self._switches)
        nest = Nest("switch" if is_switch else "if", node, onward)
        if is_switch:
            self._breakable.setdefault(onward, []).append(nest)
        for edge, successor in enumerate(successors):
            is_inline = successor in self._inline and self._tree.parent[successor] == node
            rest = (yield self._subtree(successor, onward)) if is_inline else self._go(successor, onward)
            arms.append(_Piece(deque([Take(node, edge)])).then(rest))
        if len(arms) < 2:
            return arms[0] if arms else _Piece(falls=False)
        if is_switch:
            self._breakable[onward].pop()
        elif not all(arm.falls for arm in arms):  # One arm is then the code after the if, so early exits stay flat.
            edge = max((1, 0), key=lambda edge: arms[edge].weight)
            after, arms[edge], nest.exit = arms[edge], _Piece(), None
            piece = _nested(nest, arms)
            if self._has_conditional_exits and nest.lone_exit:
                piece.depth = 0
            return piece.then(after)
        return self._and_on(_nested(nest, arms), onward)

    def _and_on(self, piece: _Piece[Node], onward: Node | None) -> _Piece[Node]:
        return piece.then(self._go(onward, onward)) if piece.falls and onward is not None else piece

    def _go(self, target: Node, onward: Node | None) -> _Piece[Node]:
        if self._open_loops and target == next(reversed(self._open_loops)):
            leave = Leave("continue", self._open_loops[target])
        elif target == onward:
            return _Piece()
        elif around := self._breakable.get(target):
            leave = Leave("break", around[-1])
            leave.nest.is_left = True
        else:
            leave = Leave("continue", self._open_loops[target])
        leave.nest.continues += leave.kind == "continue"
        return _Piece(deque([leave]), falls=False)


def _nested(nest: Nest[Node], pieces: list[_Piece[Node]]) -> _Piece[Node]:
    nest.sequences = [piece.items for piece in pieces]
    nest.is_left |= any(piece.falls for piece in pieces)
    return _Piece(deque([nest]), 1 + max(piece.depth for piece in pieces), nest.is_left)
