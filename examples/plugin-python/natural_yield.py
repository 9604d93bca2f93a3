"""The built-in pass natural-yield, as a Python plugin. It gives the same bytes."""

from dataclasses import dataclass

from sasswrap.api import Function, FunctionPass, OptionError

PLAIN_ARITHMETIC = {"FFMA", "FADD", "FMUL", "HFMA2", "IMAD", "IADD3", "LOP3"}


@dataclass(frozen=True)
class NaturalYield(FunctionPass):
    """Keep issuing from the same warp after arithmetic that does not stall."""

    name = "natural-yield-python"
    idempotent = True

    max_stall: int = 2

    def check(self, folder: str) -> None:
        if not 1 <= self.max_stall <= 11:
            raise OptionError("max_stall", "must be 1 to 11.")

    def run(self, function: Function) -> None:
        for instruction in function:
            yields_early = not instruction.keep_issuing and 1 <= instruction.stall <= self.max_stall
            if (
                yields_early
                and not instruction.reuse
                and instruction.mnemonic in PLAIN_ARITHMETIC
                and instruction.editable
            ):
                instruction.keep_issuing = 1
