"""What the shader passes share: each has one half for SPIR-V and one for the region IR."""

import shutil
from collections.abc import Iterable
from importlib import import_module
from typing import Any

from sasswrap.api import Decline, ModulePass, PassError, Selection, Violation


class ShaderPass(ModulePass):
    """It calls `run` in the file of its own name in the IR's folder, with its options after the selection."""

    kind = ("spirv", "regions")

    def prepare(self, kind: str) -> None:
        self._half(kind)

    def _half(self, kind: str) -> Any:
        return import_module(f"sasswrap_passes.{kind}.{self.name.replace('-', '_')}")

    def run(self, module: Any, selection: Selection) -> Iterable[tuple[Any, str | Decline]]:
        original = module.copy() if module.kind == "spirv" else None  # The region IR is validated as it is read.
        try:
            return list(self._half(module.kind).run(module, selection, **vars(self)))
        except (Decline, PassError, Violation):
            raise
        except Exception as error:
            if original and (fault := original.fault()):
                raise PassError(f"the input is not valid SPIR-V: {fault}") from error
            if original and not shutil.which("spirv-val"):
                raise PassError("the input is probably not valid SPIR-V; spirv-val would tell why") from error
            raise
