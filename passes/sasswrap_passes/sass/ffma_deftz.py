"""The pass `ffma-deftz`."""

from dataclasses import dataclass

from sasswrap.api import Function, FunctionPass, OptionError


@dataclass(frozen=True)
class FfmaDeftz(FunctionPass):
    """Drop .FTZ from each FFMA, so that it keeps subnormal numbers."""

    name = "ffma-deftz"
    idempotent = True

    allow_inexact: bool = False

    def check_apply(self) -> None:
        if not self.allow_inexact:
            raise OptionError("allow_inexact", "= true is needed to apply ffma-deftz, which changes subnormal results.")

    def run(self, function: Function) -> None:
        for instruction in function.select("FFMA"):
            if "FTZ" in (modifiers := instruction.modifiers) and instruction.editable:
                instruction.modifiers = [modifier for modifier in modifiers if modifier != "FTZ"]
