"""Tells whether two runs of a benchmark printed the same, but for their timings."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import zip_longest

NUMBER = r"[-+]?(?:\d+(?:,\d{3})*(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
SECONDS = {"ns": 1e-9, "us": 1e-6, "\u00b5s": 1e-6, "\u03bcs": 1e-6, "ms": 1e-3, "s": 1.0}
_UNITS = (
    rf"{'|'.join(SECONDS)}|(?:nano|micro|milli|[num])?sec(?:ond)?s?|minutes|cycles|ticks|fps|[kmg]?hz"
    r"|[kmgtp]?(?:fl)?ops?|\w*/(?:s|sec|second)"
)
_LABELS = r"time|timing|elapsed|took|latency|duration|runtime|speed-?up|throughput|bandwidth|[kmgtp]?flops|fps|[num]s"
_TIMINGS = (
    re.compile(rf"(?<![\w.]){NUMBER}(?= ?(?:{_UNITS})\b(?!\s*[=:]\s*[-+\d]))", re.I),
    re.compile(
        rf"(?<![a-z0-9])(?:{_LABELS}|seconds|cycles)(?:_\w+)?\"? ?(?:[(\[].{{1,9}}[)\]])?[ \t:=]+{NUMBER}", re.I
    ),
)
_A_NUMBER = re.compile(rf"(?<![\w.])({NUMBER})(?![\da-f]|\w*\d)", re.I)
_SHOWN = 100


class Comparer:
    """A timing is a number with a unit or a label of time or speed, or one that varies between runs of one build.

    The rest of its line still counts, as a checksum often stands beside it.
    """

    def __init__(self, ignored: Sequence[re.Pattern[str]], metric: re.Pattern[str] | None) -> None:
        self._ignored, self._metric = ignored, metric
        self._reference: list[str] | None = None
        self._varying: dict[int, set[int]] = {}
        self.has_timings = False

    def _lines(self, text: str) -> list[str]:
        if self._metric:
            text = self._metric.sub(_without_figure, text)
        lines = [line for line in text.splitlines() if not any(pattern.search(line) for pattern in self._ignored)]
        return list(map(_without_timings, lines))

    @property
    def is_empty(self) -> bool:
        return not any(self._reference or ())

    @property
    def varying_lines(self) -> list[str]:
        """Those with a number that is not compared, though it does not look like a timing."""
        return [line[:_SHOWN] for index, line in enumerate(self._reference or ()) if index in self._varying]

    def learn(self, text: str) -> str:
        """Take in a run of the user's own build. Returns a difference from the first that is more than a number."""
        lines = self._lines(text)
        if self._reference is None:
            self._reference, self.has_timings = lines, any(pattern.search(text) for pattern in _TIMINGS)
        for index, (old, new) in enumerate(zip(self._reference, lines, strict=False)):
            if numbers := _changed_numbers(old, new):
                self._varying.setdefault(index, set()).update(numbers)
        return self.difference(text)

    def difference(self, text: str) -> str:
        for index, (old, new) in enumerate(zip_longest(self._reference or (), self._lines(text))):
            numbers = None if old is None or new is None else _changed_numbers(old, new)
            if numbers is None or not numbers <= self._varying.get(index, set()):
                return f"it printed {_quoted(new)} in place of {_quoted(old)}"
        return ""


def _without_figure(match: re.Match[str]) -> str:
    start, end = (position - match.start() for position in match.span(1))
    return f"{match[0][:start]}#{match[0][end:]}" if match[1] else match[0]


def _without_timings(line: str) -> str:
    for pattern in _TIMINGS:
        line = pattern.sub(lambda match: re.sub(rf"{NUMBER}$", "#", match[0]), line)
    return " ".join(re.sub(rf"# ?(?:{_UNITS})\b", "#", line, flags=re.I).split())


def _changed_numbers(old: str, new: str) -> set[int] | None:
    """The places of the numbers that differ, or None if anything else does."""
    if old == new:
        return set()
    first, second = _A_NUMBER.split(old), _A_NUMBER.split(new)
    if [text.strip() for text in first[::2]] != [text.strip() for text in second[::2]]:
        return None
    return {place for place, (a, b) in enumerate(zip(first[1::2], second[1::2], strict=True)) if a != b}


def _quoted(line: str | None) -> str:
    return "nothing" if line is None else repr(line[:_SHOWN])
