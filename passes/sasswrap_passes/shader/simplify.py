"""The pass `simplify`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sasswrap.api import Decline, ModulePass, Selection


@dataclass(frozen=True)
class Simplify(ModulePass):
    """Fold a shader's swizzles and composes, and remove the values that nothing uses."""

    name = "simplify"
    kind = ("spirv", "regions")
    idempotent = True

    def run(self, module: Any, selection: Selection) -> Iterable[tuple[Any, str | Decline]]:
        if module.kind == "regions":
            from sasswrap_passes.regions import simplify as on_regions

            return on_regions.run(module, selection)
        from sasswrap_passes.spirv import simplify as on_spirv

        return on_spirv.run(module, selection)
