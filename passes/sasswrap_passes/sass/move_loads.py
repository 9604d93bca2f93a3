"""The pass `move-loads`."""

from dataclasses import dataclass

from sasswrap.api.moves import MovePass, Schedule

_SIZE = 16


@dataclass(frozen=True)
class MoveLoads(MovePass):
    """Move each global load up to `by` legal places: later if that is positive, and earlier if it is negative."""

    name = "move-loads"

    by: int = -4

    def reorder(self, schedule: Schedule) -> str | None:
        """The loads keep their order, so that none is pushed back by another."""
        loads = sorted((load.offset for load in schedule.function.select("LDG")), reverse=self.by > 0)
        distances, ahead = [], None
        for offset in loads:
            room = abs(self.by) if ahead is None else min(abs(self.by), abs(ahead - offset) // _SIZE - 1)
            places = schedule.destinations(offset, earlier=room * (self.by < 0), later=room * (self.by > 0))
            ahead = places[-1] if self.by > 0 else places[0]
            schedule.move(offset, ahead)
            distances += [abs(ahead - offset) // _SIZE] * (ahead != offset)
        if not distances:
            return None
        return f"{len(distances):,} of {len(loads):,} loads moved, by {sum(distances) / len(distances):.1f} on average"
