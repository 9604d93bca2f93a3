"""The pass `promote`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sasswrap.api import Decline, ModulePass, Selection


@dataclass(frozen=True)
class Promote(ModulePass):
    """Turn a shader's local variables into SSA values."""

    name = "promote"
    kind = ("spirv", "regions")
    idempotent = True

    def run(self, module: Any, selection: Selection) -> Iterable[tuple[Any, str | Decline]]:
        if module.kind == "regions":
            from sasswrap_passes.regions import promote as on_regions

            return on_regions.run(module, selection)
        from sasswrap_passes.spirv import promote as on_spirv

        return on_spirv.run(module, selection)
