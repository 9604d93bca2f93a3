"""The pass `break-flags`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sasswrap.api import Decline, ModulePass, Selection


@dataclass(frozen=True)
class BreakFlags(ModulePass):
    """Route the exits that WGSL cannot take, such as leaving a loop from inside a switch, through a flag."""

    name = "break-flags"
    kind = ("spirv", "regions")
    idempotent = True

    def run(self, module: Any, selection: Selection) -> Iterable[tuple[Any, str | Decline]]:
        if module.kind == "regions":
            from sasswrap_passes.regions import break_flags as on_regions

            return on_regions.run(module, selection)
        from sasswrap_passes.spirv import break_flags as on_spirv

        return on_spirv.run(module, selection)
