"""The pass `max-registers`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sasswrap.api import Decline, Function, ModulePass, OptionError, Selection
from sasswrap.api.ptx import PtxFunction, PtxModule, refusals, registers
from sasswrap_passes.ptx.limits import OVERRIDDEN, SETS_ITS_REGISTERS, is_overridden, register_limit, sets_its_registers


@dataclass(frozen=True)
class MaxRegisters(ModulePass):
    """Cap the registers of each kernel that uses more, with no edit to its source."""

    name = "max-registers"
    kind = "ptx"
    idempotent = True
    shows_in = ("cubin",)

    max_registers: int

    def check(self, folder: str) -> None:
        if not 24 <= self.max_registers <= 255:
            raise OptionError("max_registers", "must be 24 to 255: ptxas goes no lower and no higher.")

    def wants(self, function: PtxFunction) -> bool:
        return function.is_kernel

    def run(self, module: PtxModule, selection: Selection) -> Iterator[tuple[PtxFunction, str | Decline]]:
        unlimited, overridden = [], is_overridden(module)
        for function in selection.functions:
            if not overridden and (limit := register_limit(function)) is not None and limit <= self.max_registers:
                yield function, f"it is held to {limit} registers already"
            else:
                unlimited.append(function)
        # ptxas takes the directive as leave to use that many, so a kernel that fits must not get it.
        used = registers(module, [function.name for function in unlimited]) if unlimited else {}
        before, capped = module.copy(), set[str]()
        for function in unlimited:
            if function.name in used and used[function.name] <= self.max_registers:
                yield function, f"it fits already, with {used[function.name]} registers"
            elif overridden:
                yield function, Decline(OVERRIDDEN)
            elif function.has_instruction("setmaxnreg"):
                yield function, Decline(SETS_ITS_REGISTERS)
            else:
                function.max_registers = self.max_registers
                capped.add(function.name)
        # With no count at all, there may be no ptxas here that takes the module.
        reasons = refusals(before, module) if used else {}
        for index, function in enumerate(module.functions):
            if function.name in reasons:
                module.revert(index, before)
                yield function, Decline(reasons[function.name])
            elif function.name in capped:
                yield function, f"at most {self.max_registers} registers"

    def unapplied(self, module: object, functions: Sequence[Function]) -> Iterator[tuple[Function, str]]:
        """The kernels of a finished cubin that are over the cap."""
        for kernel in (function for function in functions if function.is_kernel):
            if (used := kernel.resources.registers) > self.max_registers and not sets_its_registers(kernel):
                yield kernel, f"it uses {used} registers, over max_registers = {self.max_registers}"
