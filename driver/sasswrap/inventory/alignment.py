"""Which lines of two listings differ, in time that grows with their length and not with its square."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

Hunk = tuple[range, range]
"""The old lines that are replaced, and the new ones that take their place."""

_EXACT_LINES = 2048


def hunks(old_lines: Sequence[str], new_lines: Sequence[str]) -> list[Hunk]:
    """Short listings get the fewest changes. Long ones are first cut at the lines that each has once."""
    numbers: dict[str, int] = {}
    old, new = ([numbers.setdefault(line, len(numbers)) for line in lines] for lines in (old_lines, new_lines))
    anchors = _anchors(old, new) if max(len(old), len(new)) > _EXACT_LINES else []
    found: list[Hunk] = []
    for (a, b), (c, d) in pairwise([(-1, -1), *anchors, (len(old), len(new))]):
        for left, right in _between(old, new, range(a + 1, c), range(b + 1, d)):
            if found and (found[-1][0].stop, found[-1][1].stop) == (left.start, right.start):
                earlier = found.pop()
                left, right = range(earlier[0].start, left.stop), range(earlier[1].start, right.stop)
            found.append((left, right))
    return found


def _anchors(old: list[int], new: list[int]) -> list[tuple[int, int]]:
    """The longest run of such lines that is in the same order in both, as in a patience diff."""
    counts = Counter(old), Counter(new)
    places = {line: at for at, line in enumerate(new) if counts[0][line] == counts[1][line] == 1}
    tops: list[int] = []
    before: dict[int, int | None] = {}
    for place in (places[line] for line in old if line in places):
        pile = bisect_left(tops, place)
        before[place] = tops[pile - 1] if pile else None
        tops[pile : pile + 1] = [place]
    origins = {places[line]: at for at, line in enumerate(old) if line in places}
    run, last = [], tops[-1] if tops else None
    while last is not None:
        run.append((origins[last], last))
        last = before[last]
    return run[::-1]


def _between(old: list[int], new: list[int], left: range, right: range) -> Iterator[Hunk]:
    """A long stretch is compared through a window, of which the first half is kept before it moves on."""
    from rapidfuzz.distance import Indel

    while left and right:
        ours, theirs = left[:_EXACT_LINES], right[:_EXACT_LINES]
        is_last = len(ours) == len(left) and len(theirs) == len(right)
        i = j = 0
        for a, b, size in Indel.opcodes(
            old[ours.start : ours.stop], new[theirs.start : theirs.stop]
        ).as_matching_blocks():
            if a > i or b > j:
                yield ours[i:a], theirs[j:b]
            i, j = a + size, b + size
            if not is_last and max(i, j) >= _EXACT_LINES // 2:
                break
        left, right = left[i:], right[j:]
    if left or right:
        yield left, right
