"""Two versions of one function, and which instruction of the one is which of the other."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sasswrap.ir.sass.hazards.code import Code


@dataclass(frozen=True)
class Versions:
    """Instructions go by their indexes in `new`. None has left its block."""

    new: Code
    old: Code
    origins: Sequence[int]
    """The index of each in `old`."""
    changed: Sequence[int] = ()
    """Those that were moved, or whose words differ in any bit."""
    rewritten: Collection[int] = ()
    """Those whose registers or timing are not what they were."""
