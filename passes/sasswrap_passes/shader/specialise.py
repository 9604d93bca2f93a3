"""The pass `specialise`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from sasswrap.api import Decline, ModulePass, Selection


@dataclass(frozen=True)
class Specialise(ModulePass):
    """Freeze the specialization constants that are named, and remove the code and resources that they rule out."""

    name = "specialise"
    kind = ("spirv", "regions")

    values: dict[str, bool | int | float]
    keep_bindings: bool = False
    missing: Literal["error", "ignore"] = "error"

    def run(self, module: Any, selection: Selection) -> Iterable[tuple[Any, str | Decline]]:
        if module.kind == "regions":
            from sasswrap_passes.regions import specialise as on_regions

            return on_regions.run(module, selection, self.values, self.keep_bindings, self.missing)
        from sasswrap_passes.spirv import specialise as on_spirv

        return on_spirv.run(module, selection, self.values, self.keep_bindings, self.missing)
