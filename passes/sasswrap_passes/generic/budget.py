"""The pass `budget`."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from sasswrap.api import AmdgpuFunction, FunctionPass, OptionError, Violation

if TYPE_CHECKING:
    from sasswrap.api import Function


@dataclass(frozen=True)
class Budget(FunctionPass):
    """Hold each kernel to a limit on registers, spills, stack bytes and static shared bytes."""

    name = "budget"
    kind = ("cubin", "amdgpu")
    idempotent = True
    edits = False

    max_registers: int | None = None
    max_stack: int | None = None
    max_shared: int | None = None
    max_vgprs: int | None = None
    max_sgprs: int | None = None
    max_spills: int | None = None
    max_scratch: int | None = None
    max_lds: int | None = None

    def check(self, folder: str) -> None:
        limits = {option: limit for option, limit in asdict(self).items() if limit is not None}
        if not limits:
            raise OptionError(
                "max_registers", "or max_stack or max_shared, or a limit for AMD, must be set for a budget."
            )
        for option, limit in limits.items():
            if limit < 0:
                raise OptionError(option, "cannot be negative.")
        if limits.keys().isdisjoint(("max_registers", "max_stack", "max_shared")):
            object.__setattr__(self, "kind", "amdgpu")

    def run(self, function: Function | AmdgpuFunction) -> None:
        if not function.is_kernel:  # A kernel's figures include what it calls.
            return
        excesses = [
            f"it uses {'unbounded' if figure is None else figure} {unit}, over {option} = {limit}"
            for option, (figure, unit) in _used(function).items()
            if (limit := getattr(self, option)) is not None and (figure is None or figure > limit)
        ]
        if excesses:
            raise Violation("; ".join(excesses))


def _used(function: Function | AmdgpuFunction) -> dict[str, tuple[int | None, str]]:
    if not isinstance(function, AmdgpuFunction):
        return {
            "max_registers": (function.resources.registers, "registers"),
            "max_stack": (function.resources.stack, "bytes of stack"),
            "max_shared": (function.resources.shared, "bytes of shared memory"),
        }
    figures = function.figures
    scratch = None if function.has_dynamic_stack else figures["scratch"]
    return {
        **dict.fromkeys(("max_registers", "max_vgprs"), (figures["vgprs"], "VGPRs")),
        **dict.fromkeys(("max_stack", "max_scratch"), (scratch, "bytes of scratch")),
        **dict.fromkeys(("max_shared", "max_lds"), (figures["lds"], "bytes of LDS")),
        "max_sgprs": (figures["sgprs"], "SGPRs"),
        "max_spills": ((figures["vgpr_spills"] or 0) + (figures["sgpr_spills"] or 0), "spills"),
    }
