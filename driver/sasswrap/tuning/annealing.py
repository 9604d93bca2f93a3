"""Simulated annealing on noisy timings. It is a function of its seed and of the figures that it is given."""

from __future__ import annotations

import math
import random
import statistics
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

State = TypeVar("State", bound=Hashable)

_TRIALS_TO_A_CHECK = 4
"""The present state is timed again this often, so that neither luck nor a drifting machine holds the search."""
_REMEMBERED = 4
_FINALISTS = 3
_COOLING = 0.05


@dataclass
class Annealing(Generic[State]):
    cost: Callable[[State], float | None]
    """The logarithm of a time, from a new run. None rules the state out."""
    neighbour: Callable[[State, random.Random], State | None]
    chance: random.Random
    least_gain: float
    """As a logarithm."""
    _costs: dict[State, list[float]] = field(default_factory=dict)
    _differences: list[float] = field(default_factory=list)
    """Between two runs of one state."""

    def run(self, start: State, progress: Callable[[int], float]) -> list[State]:
        """The states that look best, if they look better than `start`. `progress` is 1 when the search must end."""
        present, trials = start, 0
        while (done := progress(trials)) < 1:
            if trials % _TRIALS_TO_A_CHECK == 0 and self._time(present) is None:
                present = start
            trials += 1
            other = self.neighbour(present, self.chance)
            if other is None or self._costs.get(other) == [math.inf] or self._time(other) is None:
                continue
            temperature = max(self._noise, self.least_gain / 2) * _COOLING**done
            if self._estimate(other) - self._estimate(present) <= -temperature * math.log(1 - self.chance.random()):
                present = other
        if start not in self._costs:
            return []
        # The best of many single runs is mostly lucky, so each state is charged for how little is known of it.
        ranked = sorted(self._costs, key=lambda s: self._estimate(s) + 2 * self._noise / math.sqrt(len(self._costs[s])))
        bar = self._estimate(start) - self.least_gain / 2
        return [state for state in dict.fromkeys([*ranked[: _FINALISTS - 1], present]) if self._estimate(state) < bar]

    def _time(self, state: State) -> float | None:
        costs = self._costs.setdefault(state, [])
        if (cost := self.cost(state)) is None:
            costs[:] = [math.inf]
            return None
        self._differences += [abs(cost - earlier) for earlier in costs[-1:]]
        costs.append(cost)
        return cost

    def _estimate(self, state: State) -> float:
        return statistics.fmean(self._costs[state][-_REMEMBERED:])

    @property
    def _noise(self) -> float:
        """About the standard deviation of a run."""
        return statistics.median(self._differences) if self._differences else 0.0
