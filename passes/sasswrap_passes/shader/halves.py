"""What the shader passes share: each has one half for SPIR-V and one for the region IR."""

from collections.abc import Iterable
from importlib import import_module
from typing import Any

from sasswrap.api import Decline, ModulePass, Selection


class ShaderPass(ModulePass):
    """It calls `run` in the file of its own name in the IR's folder, with its options after the selection."""

    kind = ("spirv", "regions")

    def prepare(self, kind: str) -> None:
        self._half(kind)

    def _half(self, kind: str) -> Any:
        return import_module(f"sasswrap_passes.{kind}.{self.name.replace('-', '_')}")

    def run(self, module: Any, selection: Selection) -> Iterable[tuple[Any, str | Decline]]:
        return list(self._half(module.kind).run(module, selection, **vars(self)))
