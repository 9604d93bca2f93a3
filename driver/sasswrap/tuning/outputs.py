"""Tells whether two runs of a benchmark printed the same, but for their timings."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from sasswrap.engine.findings import printable

NUMBER = r"[-+]?(?:\d+(?:,\d{3})*(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
SECONDS = {"ns": 1e-9, "us": 1e-6, "\u00b5s": 1e-6, "\u03bcs": 1e-6, "ms": 1e-3, "s": 1.0}
_UNIT = (
    rf"(?:{'|'.join(SECONDS)}|(?:nano|micro|milli|[num])?sec(?:ond)?s?|fps|[kmgtp]flops"
    r"|(?:[kmgt]i?b|[kmgtp]?(?:fl)?ops?|it|iters?|items|tok|tokens|samples|images|frames)/(?:s|sec))(?![\w/])"
)
_LABEL = r"(?:time|elapsed|latency|runtime|speed-?up|throughput)"
# A comma may as well part two columns, so here it never joins digits.
_NUMBER = re.compile(
    rf"(?<![\w.])[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?(?![\da-f]|\.\d|\w*\d)(?P<unit> ?{_UNIT})?", re.I
)
_LABEL_BEFORE = re.compile(rf"(?:(?<!\w){_LABEL}(?:_{_UNIT})?|\w_{_UNIT})\"? ?(?:[(\[]{_UNIT}[)\]])? ?[:=] *$", re.I)
_RESULT_BEFORE = re.compile(
    r"(?<![a-z])(?:(?:check)?sum|hash|crc\d*|digest|err(?:ors?)?|norm|residual|result|loss|mismatch(?:es)?|count|d?t"
    r"|(?:sim(?:ulat(?:ed|ion))?|model|physical|final|end)[ _-]?time)"
    rf"(?:_{_UNIT})?\"? ?(?:[(\[]{_UNIT}[)\]])?[ \t:=]*$",
    re.I,
)
_WORD_AFTER = re.compile(r" ?[a-z]+\b(?! ?[:=])", re.I)
_BARE_NUMBER_AFTER = re.compile(rf"[ \t:=]*[-+]?\.?\d(?![\d.]* ?{_UNIT})", re.I)
_LONGEST_LABEL, _SHOWN = 60, 160


@dataclass(frozen=True)
class _Line:
    text: str
    numbers: list[re.Match[str]]
    """Each with its unit, if it has one of time or speed."""
    figures: set[int]
    """The places among those of what `--metric` finds."""

    @property
    def timings(self) -> set[int]:
        return self.figures | {place for place, number in enumerate(self.numbers) if _is_marked(number)}

    def between(self) -> list[str]:
        ends = [0, *(end for number in self.numbers for end in number.span()), len(self.text)]
        return [self.text[start:stop] for start, stop in zip(ends[::2], ends[1::2], strict=True)]

    def changed(self, other: _Line) -> set[int] | None:
        """The places of the numbers that differ, or None if anything else does, but for the padding of columns."""
        if self.text == other.text:
            return set()
        if [text.strip(" \t") for text in self.between()] != [text.strip(" \t") for text in other.between()]:
            return None
        return {place for place, (a, b) in enumerate(zip(self.numbers, other.numbers, strict=True)) if a[0] != b[0]}


def _is_marked(number: re.Match[str]) -> bool:
    """Whether a unit or a label leaves no doubt that it is a timing."""
    line, end = number.string, number.end()
    label_start = max(0, number.start() - _LONGEST_LABEL)
    if _RESULT_BEFORE.search(line, label_start, number.start()):  # As in `simulated time: 3.5 s`.
        return False
    if number["unit"]:  # In `7 ms 42`, the unit may be the label of the second number.
        return not _BARE_NUMBER_AFTER.match(line, end)
    labelled = _LABEL_BEFORE.search(line, label_start, number.start())
    return bool(labelled) and not _WORD_AFTER.match(line, end)


class Comparer:
    """A timing is the metric's figure, a number that varies between runs of one build, or one that is marked as such.

    The rest of its line still counts, as a checksum often stands beside it.
    """

    def __init__(self, ignored: Sequence[re.Pattern[str]], metric: re.Pattern[str] | None) -> None:
        self._patterns, self._metric = ignored, metric
        self._reference: list[_Line] | None = None
        self._timings: list[set[int]] = []
        self._left_out: list[str] = []
        self.has_timings = False

    def _is_left_out(self, line: str) -> bool:
        return any(pattern.search(line) for pattern in self._patterns)

    def _figures(self, text: str) -> Iterator[int]:
        """Where each group of digits of the metric's figures starts."""
        for match in self._metric.finditer(text) if self._metric else ():
            if figure := re.search(NUMBER, match[1] or ""):
                yield from (match.start(1) + figure.start() + part.start() for part in re.finditer("[^,]+", figure[0]))

    def _lines(self, text: str) -> Iterator[_Line]:
        figures, start = set(self._figures(text)), 0
        for line in text.removesuffix("\n").split("\n"):
            if not self._is_left_out(line):
                numbers = list(_NUMBER.finditer(line))
                yield _Line(line, numbers, {n for n, number in enumerate(numbers) if start + number.start() in figures})
            start += len(line) + 1

    @property
    def is_empty(self) -> bool:
        return not any(line.text.strip() for line in self._reference or ())

    @property
    def ignored(self) -> list[str]:
        """A line of each form that is not compared in full, with what is ignored in brackets."""
        shown = {re.sub(r"\d+", "", line): f"[{line}]" for line in reversed(self._left_out)}
        for line, timings in zip(self._reference or (), self._timings, strict=True):
            if timings:
                numbers = (f"[{number[0]}]" if n in timings else number[0] for n, number in enumerate(line.numbers))
                text = "".join(a + b for a, b in zip_longest(line.between(), numbers, fillvalue=""))
                shown.setdefault(re.sub(r"[\d ]+", "", text), text)
        return [printable(text[:_SHOWN]) for text in shown.values()]

    def learn(self, text: str) -> str:
        """Take in a run of the user's own build. Returns a difference from the first that is more than a number."""
        lines = list(self._lines(text))
        if self._reference is None:
            self._reference, self._timings = lines, [line.timings for line in lines]
            self._left_out = list(filter(self._is_left_out, text.splitlines()))
            self.has_timings = any(n["unit"] or _is_marked(n) for line in lines for n in line.numbers)
        for old, new, timings in zip(self._reference, lines, self._timings, strict=False):
            timings |= old.changed(new) or set()
        return self.difference(text)

    def difference(self, text: str) -> str:
        for old, new, timings in zip_longest(self._reference or (), self._lines(text), self._timings):
            changed = old.changed(new) if old and new else None
            if changed is None or not changed <= timings:
                return f"it printed {_quoted(new)} in place of {_quoted(old)}"
        return ""


def _quoted(line: _Line | None) -> str:
    return "nothing" if line is None else repr(line.text[:_SHOWN])
