"""Small pieces of the report's sentences."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

_MAX_NAMED = 3


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def near(path: str) -> str:
    """A path from the working directory, if it is below that."""
    return path.removeprefix(os.path.join(os.getcwd(), ""))


def some(names: Iterable[str], most: int = _MAX_NAMED) -> str:
    """The first few, and how many more there are."""
    distinct = list(dict.fromkeys(names))
    rest = len(distinct) - most
    return ", ".join(distinct[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1e3:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 600 else f"{seconds / 60:,.0f} min"


def size_in_words(size: int) -> str:
    if size < 10_000:
        return count(size, "byte")
    return f"{size / 1e3:,.1f} kB" if size < 10_000_000 else f"{size / 1e6:,.1f} MB"


def spill_line(line: Mapping[str, Any]) -> str:
    return f"{near(line['file'])}:{line['line']} ({line['spill_stores']} bytes stored, {line['spill_loads']} loaded)"


def aligned(rows: Sequence[Sequence[str]], numeric: Collection[int]) -> Iterator[str]:
    """The last column is not padded, so that a long name needs no room in the other rows."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for *cells, last in rows:
        padded = (cell.rjust(widths[n]) if n in numeric else cell.ljust(widths[n]) for n, cell in enumerate(cells))
        yield "  ".join(["", *padded, last]).rstrip()
