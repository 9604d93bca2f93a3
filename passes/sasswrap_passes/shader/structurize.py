"""The pass `structurize`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sasswrap.api import Decline, ModulePass, Selection


@dataclass(frozen=True)
class Structurize(ModulePass):
    """Give structured control flow to the functions of a shader that have none."""

    name = "structurize"
    kind = ("spirv", "regions")
    idempotent = True

    def run(self, module: Any, selection: Selection) -> Iterable[tuple[Any, str | Decline]]:
        if module.kind == "regions":
            from sasswrap_passes.regions import structurize as on_regions

            return on_regions.run(module, selection)
        from sasswrap_passes.spirv import structurize as on_spirv

        return on_spirv.run(module, selection)
