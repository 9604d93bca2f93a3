"""Nested constructs for any reducible graph. It is apart from `graphs` as few passes need it."""

from sasswrap.ir.graphs.structure import Item, Leave, Nest, Run, Structure, Take, TooDeep

__all__ = ["Item", "Leave", "Nest", "Run", "Structure", "Take", "TooDeep"]
