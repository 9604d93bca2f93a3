"""Graph algorithms for passes, on any hashable nodes with a mapping to their successors."""

from sasswrap.ir.graphs.dominators import DominatorTree, post_dominators
from sasswrap.ir.graphs.loops import Irreducible, Loops, find_irreducible
from sasswrap.ir.graphs.order import predecessors, reverse_postorder
from sasswrap.ir.graphs.recursion import MAX_DEPTH, Recursive, unwind

__all__ = [
    "MAX_DEPTH",
    "DominatorTree",
    "Irreducible",
    "Loops",
    "Recursive",
    "find_irreducible",
    "post_dominators",
    "predecessors",
    "reverse_postorder",
    "unwind",
]
