"""The line on which a key stands. TOML parsers keep no positions, so this parses ever shorter beginnings."""

from __future__ import annotations

import re
from bisect import bisect_left
from functools import cache
from typing import Any

import tomli

KeyPath = tuple[str | int, ...]
_LONGEST_STATEMENT = 200  # Lines. Past this the answer is only near, and the time stays bounded.


def line_of(text: str, where: KeyPath) -> int:
    lines = text.split("\n")

    @cache
    def through(first: int) -> tuple[int, bool]:
        """Where the statement that holds line `first` ends, and whether the key is defined by then."""
        for end in range(first, min(first + _LONGEST_STATEMENT, len(lines)) + 1):
            if end == first or re.search(r"[]}'\"]\s*(#.*)?$", lines[end - 1]):
                try:
                    return end, _has(tomli.loads("\n".join(lines[:end]) + "\n"), where)
                except tomli.TOMLDecodeError:
                    continue
        return first, False

    start = min(bisect_left(range(1, len(lines) + 1), True, key=lambda n: through(n)[1]) + 1, len(lines))
    key = re.compile(rf"(?<![\w-]){re.escape(str(where[-1]))}[\"']?\s*=")
    return next((n for n in range(start, through(start)[0] + 1) if key.search(lines[n - 1])), start)


def _has(value: Any, where: KeyPath) -> bool:
    try:
        for part in where:
            value = value[part]
    except (KeyError, IndexError, TypeError):
        return False
    return True
