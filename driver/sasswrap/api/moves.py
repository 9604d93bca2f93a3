"""Moving SASS instructions within their blocks. docs/moves.md has the rules."""

from dataclasses import dataclass, field

from sasswrap.engine.passes import Decline, FunctionPass, OptionError
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.moves.schedule import Schedule, Unmovable

__all__ = ["MovePass", "Schedule"]


@dataclass(frozen=True)
class MovePass(FunctionPass):
    """A pass that moves instructions. It declines each function in which none can be moved."""

    experimental: bool = field(default=False, kw_only=True)

    def check_apply(self) -> None:
        if not self.experimental:
            raise OptionError("experimental", f"= true is needed to apply {self.name}, which moves instructions.")

    def run(self, function: Function) -> object:
        try:
            return self.reorder(Schedule(function))
        except Unmovable as reason:
            raise Decline(str(reason)) from None

    def reorder(self, schedule: Schedule) -> object:
        """Make the moves in `schedule.function`. A string that it returns goes into the report."""
        raise NotImplementedError
