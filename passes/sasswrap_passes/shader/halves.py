"""What the shader passes share: each has one half for SPIR-V and one for the region IR."""

from collections.abc import Iterable
from importlib import import_module
from typing import Any

from sasswrap.api import Decline, ModulePass, Selection


class ShaderPass(ModulePass):
    """It calls `run` in the file of its own name in the IR's folder, with its options after the selection."""

    kind = ("spirv", "regions")

    def run(self, module: Any, selection: Selection) -> Iterable[tuple[Any, str | Decline]]:
        half = import_module(f"sasswrap_passes.{module.kind}.{self.name.replace('-', '_')}")
        return list(half.run(module, selection, **vars(self)))
