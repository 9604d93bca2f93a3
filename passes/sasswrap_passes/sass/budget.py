"""The pass `budget`."""

from dataclasses import asdict, dataclass

from sasswrap.api import Function, FunctionPass, OptionError, Violation


@dataclass(frozen=True)
class Budget(FunctionPass):
    """Hold each kernel to a limit on registers, stack bytes and static shared bytes."""

    name = "budget"
    idempotent = True
    edits = False

    max_registers: int | None = None
    max_stack: int | None = None
    max_shared: int | None = None

    def check(self, folder: str) -> None:
        limits = {option: limit for option, limit in asdict(self).items() if limit is not None}
        if not limits:
            raise OptionError("max_registers", "or max_stack or max_shared must be set for a budget.")
        for option, limit in limits.items():
            if limit < 0:
                raise OptionError(option, "cannot be negative.")

    def run(self, function: Function) -> None:
        if not function.is_kernel:  # A kernel's figures include what it calls.
            return
        used = function.resources
        excesses = [
            f"it uses {'unbounded' if figure is None else figure} {unit}, over {option} = {limit}"
            for option, limit, figure, unit in (
                ("max_registers", self.max_registers, used.registers, "registers"),
                ("max_stack", self.max_stack, used.stack, "bytes of stack"),
                ("max_shared", self.max_shared, used.shared, "bytes of shared memory"),
            )
            if limit is not None and (figure is None or figure > limit)
        ]
        if excesses:
            raise Violation("; ".join(excesses))
