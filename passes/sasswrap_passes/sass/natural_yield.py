"""The pass `natural-yield`. docs/passes.md explains the rule and the encoding behind it."""

from dataclasses import dataclass

from sasswrap.api import Function, FunctionPass, OptionError

_PLAIN_ARITHMETIC = frozenset({"FFMA", "FADD", "FMUL", "HFMA2", "IMAD", "IADD3", "LOP3"})


@dataclass(frozen=True)
class NaturalYield(FunctionPass):
    """Keep issuing from the same warp after arithmetic that does not stall."""

    name = "natural-yield"
    idempotent = True

    max_stall: int = 2

    def check(self, folder: str) -> None:
        if not 1 <= self.max_stall <= 11:
            raise OptionError("max_stall", "must be 1 to 11: with any other stall a warp cannot keep issuing.")

    def run(self, function: Function) -> None:
        stalls = range(1, self.max_stall + 1)
        for instruction in function.select(_PLAIN_ARITHMETIC, keep_issuing=0, stall=stalls, reuse=0):
            if instruction.editable:
                instruction.keep_issuing = 1
