"""Small pieces of the report's sentences."""

from __future__ import annotations

import os
from collections.abc import Iterable

_MAX_NAMED = 3


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def near(path: str) -> str:
    """A path from the working directory, if it is below that."""
    return path.removeprefix(os.path.join(os.getcwd(), ""))


def some(names: Iterable[str]) -> str:
    """The first few, and how many more there are."""
    distinct = list(dict.fromkeys(names))
    rest = len(distinct) - _MAX_NAMED
    return ", ".join(distinct[:_MAX_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1e3:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 600 else f"{seconds / 60:,.0f} min"
