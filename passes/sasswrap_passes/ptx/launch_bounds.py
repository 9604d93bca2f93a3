"""The pass `launch-bounds`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sasswrap.api import Decline, Function, ModulePass, OptionError, Selection, figures_of, occupancy_of
from sasswrap.api.ptx import PtxFunction, PtxModule, refusals
from sasswrap_passes.ptx.limits import OVERRIDDEN, SETS_ITS_REGISTERS, is_overridden, registers_for, sets_its_registers


@dataclass(frozen=True)
class LaunchBounds(ModulePass):
    """Give each kernel launch bounds, and let it spill to shared memory, with no edit to its source."""

    name = "launch-bounds"
    kind = "ptx"
    idempotent = True
    shows_in = ("cubin",)

    max_threads: int | None = None
    min_blocks: int | None = None
    spill_to_shared: bool | None = None

    def check(self, folder: str) -> None:
        if (self.max_threads, self.min_blocks, self.spill_to_shared) == (None, None, None):
            raise OptionError("max_threads", "or min_blocks or spill_to_shared must be set for launch-bounds.")
        if self.max_threads is not None and not 1 <= self.max_threads <= 1024:
            raise OptionError("max_threads", "must be 1 to 1024: no GPU launches a larger block.")
        if self.min_blocks is not None and not 1 <= self.min_blocks <= 32:
            raise OptionError("min_blocks", "must be 1 to 32: no GPU holds more blocks on one SM.")

    def wants(self, function: PtxFunction) -> bool:
        return function.is_kernel

    def run(self, module: PtxModule, selection: Selection) -> Iterator[tuple[PtxFunction, str | Decline]]:
        before = module.copy()
        reasons = {function.name: self._objection(module, function) for function in selection.functions}
        for function in selection.functions:
            if not reasons[function.name]:
                self._edit(function)
        reasons |= refusals(before, module)
        for index, function in enumerate(module.functions):
            if reasons.get(function.name):
                module.revert(index, before)
                yield function, Decline(reasons[function.name])
            elif function.name in reasons:
                yield function, _describe(function)

    def unapplied(self, module: object, functions: Sequence[Function]) -> Iterator[tuple[Function, str]]:
        """The kernels of a finished cubin that lack the bound, or have too many registers for the blocks."""
        for kernel in (function for function in functions if function.is_kernel and not sets_its_registers(function)):
            figures, found = figures_of(kernel), occupancy_of(kernel)
            if self.max_threads and not 0 < (figures["threads"] or 0) <= self.max_threads:
                yield kernel, f"its launch bound is {figures['threads'] or 'absent'}, not {self.max_threads}"
            elif self.min_blocks and found and "registers" in found.limiters and _blocks(found) < self.min_blocks:
                yield kernel, f"its registers allow {_blocks(found)} of its blocks on an SM, not {self.min_blocks}"
            elif self.spill_to_shared and figures["spills"] != 0:
                raise Decline(f"{kernel.name} spills, and that does not show whether it may spill to shared memory")

    def _objection(self, module: PtxModule, function: PtxFunction) -> str:
        """What ptxas would take without a word, though it is wrong or does harm."""
        own, wanted = function.max_threads, self.max_threads
        if not (own or wanted) and (self.min_blocks or self.spill_to_shared):
            return "it states no block size, so the block must set max_threads too"
        if own and wanted and wanted > own:
            return f"it was compiled for at most {own} threads, and its code may rely on that"
        if function.required_threads and wanted and wanted < function.required_threads:
            return f"it requires blocks of {function.required_threads} threads"
        is_new = wanted not in (None, own) or self.min_blocks not in (None, function.min_blocks)
        if is_new and is_overridden(module):
            return OVERRIDDEN
        return SETS_ITS_REGISTERS if is_new and function.has_instruction("setmaxnreg") else ""

    def _edit(self, function: PtxFunction) -> None:
        if self.max_threads and self.max_threads != function.max_threads:
            function.max_threads = self.max_threads
            # A cap overrides the block size, and a block of that size could then not be launched.
            if (function.max_registers or 0) > registers_for(self.max_threads):
                function.max_registers = registers_for(self.max_threads)
        if self.min_blocks:
            function.min_blocks = self.min_blocks
        if self.spill_to_shared is not None:
            function.spills_to_shared = self.spill_to_shared


def _blocks(occupancy: Any) -> int:
    return int(occupancy.warps // -(-occupancy.threads // 32))


def _describe(function: PtxFunction) -> str:
    parts = (
        function.max_threads and f"at most {function.max_threads} threads",
        function.min_blocks and f"at least {function.min_blocks} of its blocks on an SM",
        function.spills_to_shared and "spills go to shared memory",
    )
    return ", ".join(part for part in parts if part)
