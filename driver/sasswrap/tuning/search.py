"""The search for wins: a quick screening of all variants, then a test of the best on fresh timings.

Screening picks the lucky along with the good, so none of its timings count as evidence. The search is a function of
its seed and of the figures that it is given, which is how it resumes.
"""

from __future__ import annotations

import math
import random
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from sasswrap.errors import Error
from sasswrap.tuning import ranks
from sasswrap.tuning.benchmark import Rejected
from sasswrap.tuning.candidates import Variant

RISK = 0.01
"""The chance that a whole search keeps anything that is no faster."""
_SCREENING_ROUNDS = 5
_VARIANTS_TO_A_REFERENCE = 4
_FIRST_GLANCE = 6

Measure = Callable[[Sequence[Variant]], float]
"""Builds with these blocks added, runs the benchmark, and gives its figure. Raises `Rejected`."""


class Redundant(Rejected):
    """The variant makes the same files as another build."""


@dataclass(frozen=True)
class Evidence:
    speed_up: float
    low: float
    high: float
    """The ends of the 95% interval."""
    pairs: int
    p: float
    threshold: float
    before: float
    after: float
    """Medians of the benchmark's figure."""


@dataclass
class Result:
    variant: Variant
    verdict: str = "no-gain"
    """Or "win", "rejected" or "same-code"."""
    reason: str = ""
    gains: list[float] = field(default_factory=list)
    """From the screening, as logarithms of speed-ups."""
    evidence: Evidence | None = None


@dataclass
class Search:
    measure: Measure
    seed: int
    most_pairs: int
    least_speed_up: float
    higher_is_better: bool
    say: Callable[[str], None]
    track: Callable[[range], Iterable[int]] = iter
    """Goes through a long loop, and may show how far it is."""

    def __post_init__(self) -> None:
        self._random = random.Random(self.seed)
        self._least = math.log(self.least_speed_up)

    def run(self, variants: Sequence[Variant]) -> list[Result]:
        """The wins come first, in the order that their blocks must have."""
        results = [Result(variant) for variant in variants]
        best: dict[object, Result] = {}
        for result in sorted(self._screen(results), key=lambda result: -statistics.median(result.gains)):
            best.setdefault((result.variant.kernel, result.variant.block["name"]), result)
        wins: list[Result] = []
        for number, result in enumerate(best.values(), 1):
            self.say(f"testing {number} of {len(best)} afresh: {result.variant}")
            self._confirm(result, [win.variant for win in wins], RISK / len(best))
            wins += [result] * (result.verdict == "win")
        return wins + [result for result in results if result.verdict != "win"]

    def _screen(self, results: list[Result]) -> list[Result]:
        alive = list(results)
        for number in range(1, _SCREENING_ROUNDS + 1):
            if alive:
                self.say(f"screening round {number} of {_SCREENING_ROUNDS}, with {len(alive)} left")
            if number > 1:  # Of two variants that make the same code, the first is to stay.
                self._random.shuffle(alive)
            for start in self.track(range(0, len(alive), _VARIANTS_TO_A_REFERENCE)):
                group = alive[start : start + _VARIANTS_TO_A_REFERENCE]
                place, figures = self._random.randint(0, len(group)), []
                figures += [self._try(result, []) for result in group[:place]]
                reference = self._reference([])
                figures += [self._try(result, []) for result in group[place:]]
                for result, figure in zip(group, figures, strict=True):
                    result.gains += [self._gain(reference, figure)] if figure else []
            alive = [result for result in alive if len(result.gains) == number and self._has_a_chance(result.gains)]
        return alive

    def _has_a_chance(self, gains: list[float]) -> bool:
        if len(gains) < _SCREENING_ROUNDS:  # Half of its timings, but for one, must look like a gain.
            return 2 * sum(gain > self._least / 2 for gain in gains) >= len(gains) - 1
        return statistics.median(gains) > self._least / 2

    def _confirm(self, result: Result, kept: list[Variant], risk: float) -> None:
        """Against the wins so far. The risk is shared among three looks at the figures; giving up costs none."""
        threshold = risk / 3
        fewest = math.ceil(-math.log2(threshold))
        looks = [max(fewest, self.most_pairs * third // 3) for third in (1, 2, 3)]
        before: list[float] = []
        after: list[float] = []
        for pairs in self.track(range(1, looks[-1] + 1)):
            if reference_is_first := self._random.random() < 0.5:
                before.append(self._reference(kept))
            if not (figure := self._try(result, kept)):
                return
            after.append(figure)
            if not reference_is_first:
                before.append(self._reference(kept))
            if pairs not in (_FIRST_GLANCE, *looks):
                continue
            gains = list(map(self._gain, before, after))
            gain, p, (low, high) = ranks.estimate(gains), ranks.p_value(gains), ranks.interval(gains)
            medians = statistics.median(before), statistics.median(after)
            result.evidence = Evidence(math.exp(gain), math.exp(low), math.exp(high), pairs, p, threshold, *medians)
            if pairs in looks and p <= threshold and gain >= self._least:
                result.verdict = "win"
                return
            if gain <= self._least / 2 or high < self._least:
                return

    def _gain(self, before: float, after: float) -> float:
        return math.log(after / before if self.higher_is_better else before / after)

    def _try(self, result: Result, kept: list[Variant]) -> float | None:
        try:
            return self.measure([*kept, result.variant])
        except Redundant as reason:
            result.verdict, result.reason = "same-code", str(reason)
        except Rejected as reason:
            result.verdict, result.reason, result.evidence = "rejected", str(reason), None
            self.say(f"rejected {result.variant}: {reason}")
        return None

    def _reference(self, kept: list[Variant]) -> float:
        try:
            return self.measure(kept)
        except Rejected as reason:
            which = f"the wins so far ({'; '.join(map(str, kept))})" if kept else "your own config"
            raise Error(f"with {which}, {reason}. It had passed before: find out why, and run tune again.") from None
