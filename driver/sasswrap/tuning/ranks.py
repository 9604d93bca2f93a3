"""Wilcoxon's signed-rank test, exactly, and the estimate and the interval that go with it.

It asks only that the two runs of a pair were in random order: not that noise is normal, or the machine steady.
"""

from __future__ import annotations

import statistics
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, combinations_with_replacement, zip_longest


def p_value(differences: Sequence[float]) -> float:
    """The chance of differences this far above zero, if each is as likely to have had the other sign."""
    sizes = sorted(abs(difference) for difference in differences if difference)

    def doubled_rank(size: float) -> int:  # Whole, also where ties share a rank.
        return bisect_left(sizes, size) + bisect_right(sizes, size) + 1

    observed = sum(doubled_rank(difference) for difference in differences if difference > 0)
    return sum(_chances(list(map(doubled_rank, sizes)))[observed:])


def estimate(differences: Sequence[float]) -> float:
    """Hodges and Lehmann's."""
    return statistics.median(_averages(differences))


def interval(differences: Sequence[float], confidence: float = 0.95) -> tuple[float, float]:
    averages = _averages(differences)
    tails = list(accumulate(_chances(range(1, len(differences) + 1))))
    cut = max(0, bisect_right(tails, (1 - confidence) / 2) - 1)
    return averages[cut], averages[-1 - cut]


def _averages(differences: Sequence[float]) -> list[float]:
    return sorted((a + b) / 2 for a, b in combinations_with_replacement(differences, 2))


def _chances(ranks: Sequence[int]) -> list[float]:
    """Of each sum, if a coin decides which ranks count."""
    chances = [1.0]
    for rank in ranks:
        chances = [(a + b) / 2 for a, b in zip_longest(chances, [0.0] * rank + chances, fillvalue=0.0)]
    return chances
