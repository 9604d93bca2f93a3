"""Finds the functions that a `fn` pattern may match, so that a config with a block for each kernel stays linear."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from sasswrap.config import names


class NameIndex:
    """`symbols` holds, for each function, the symbols that it answers to."""

    def __init__(self, symbols: Sequence[Sequence[str]]) -> None:
        self._exact: dict[str, list[int]] = {}
        lines = []
        for index, own in enumerate(symbols):
            spellings = {spelling for symbol in own for spelling in names.all_spellings(symbol)}
            for spelling in spellings:
                self._exact.setdefault(spelling, []).append(index)
            lines.append("\0".join(spellings) + "\0")
        self._text, self._starts = "".join(lines), list(accumulate(map(len, lines), initial=0))

    def candidates(self, patterns: Iterable[str]) -> list[int]:
        """In order, all that match and perhaps some more."""
        texts = {text for pattern in patterns for text in (pattern, names.tidy(pattern))}
        return sorted({index for text in texts for index in self._find(text)})

    def _find(self, pattern: str) -> Iterator[int]:
        if not re.search(r"[*?[]", pattern):
            yield from self._exact.get(pattern, ())
            return
        fixed = max(re.split(r"[*?]", pattern.partition("[")[0]), key=len)
        position = 0
        while 0 <= (position := self._text.find(fixed, position)) < len(self._text):
            yield (following := bisect_right(self._starts, position)) - 1
            position = self._starts[following]
