"""The accessors of plugin.h that move instructions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from sasswrap.engine.native.analyses import Analyses
from sasswrap.engine.passes import Decline, PassError
from sasswrap.ir.sass.moves.schedule import Schedule, Unmovable

CONSENT = "experimental"
"""The option that a block needs for moves. Every plugin has it."""


class Moves(Analyses):
    _options: Mapping[str, object]
    _schedule: Schedule | Unmovable | None

    def _the_schedule(self) -> Schedule | Unmovable:
        if self._schedule is None:
            try:
                self._schedule = Schedule(self._function)
            except Unmovable as reason:
                self._schedule = reason
        return self._schedule

    def unmovable(self) -> str | None:
        return str(reason) if isinstance(reason := self._the_schedule(), Unmovable) else None

    def destinations(self, index: int, first: Any, last: Any) -> int:
        offset, schedule = self._instruction(index).offset, self._the_schedule()
        places = [offset] if isinstance(schedule, Unmovable) else schedule.destinations(offset)
        first[0], last[0] = map(self._function._span.index, (places[0], places[-1]))
        return 0

    def move(self, index: int, to: int) -> None:
        if self._options.get(CONSENT) is not True:
            raise PassError(f"it moves instructions, so its block needs {CONSENT} = true")
        if isinstance(schedule := self._the_schedule(), Unmovable):
            raise Decline(str(schedule))
        schedule.move(self._instruction(index).offset, self._instruction(to).offset)
