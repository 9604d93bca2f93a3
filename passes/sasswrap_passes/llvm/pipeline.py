"""The pass `llvm-pipeline`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sasswrap.api import Decline, ModulePass, OptionError, Selection

if TYPE_CHECKING:
    from sasswrap.api.llvm import LlvmFunction, LlvmModule


@dataclass(frozen=True)
class LlvmPipeline(ModulePass):
    """Run a pipeline of the toolchain's own `opt` on the selected functions."""

    name = "llvm-pipeline"
    kind = "llvm"

    passes: str | tuple[str, ...]

    @property
    def _pipeline(self) -> str:
        return (self.passes if isinstance(self.passes, str) else ",".join(self.passes)).strip()

    def check(self, folder: str) -> None:
        if not self._pipeline:
            raise OptionError("passes", 'must be a pipeline of opt, such as "sroa,instcombine".')

    def run(self, module: LlvmModule, selection: Selection) -> Iterator[tuple[LlvmFunction, str | Decline]]:
        chosen = [function for function in selection.functions if "optnone" not in function.attributes]
        if chosen:
            module.run(self._pipeline, {function.name for function in chosen})
        after = {function.name: function for function in module.functions}
        for old in selection.functions:
            if (new := after.get(old.name)) is None:
                yield old, "removed"
            elif new.text != old.text:
                yield old, f"instructions {len(old)} -> {len(new)}"
            elif "optnone" in old.attributes:
                yield old, Decline("it is marked optnone, as all are at -O0")
