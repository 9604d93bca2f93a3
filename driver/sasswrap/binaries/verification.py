"""The illegal instructions and the scheduling hazards in the SASS of whole files."""

from __future__ import annotations

import gc
from collections import Counter
from dataclasses import dataclass, field

from sasswrap.binaries import selection
from sasswrap.binaries.selection import Filter
from sasswrap.containers.image import Place
from sasswrap.errors import Error
from sasswrap.ir.sass import audit
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.module import SassModule


@dataclass
class Verification:
    chosen: Filter
    findings: list[dict[str, object]] = field(default_factory=list)
    by_arch: dict[str, Counter[str]] = field(default_factory=dict)
    """The counts of `functions`, `instructions`, those that were `checked`, and `findings`."""
    left_out: Counter[str] = field(default_factory=Counter)
    """The instructions that cannot be verified, by the reason."""

    @property
    def total(self) -> Counter[str]:
        return sum(self.by_arch.values(), Counter[str]())

    def add_file(self, path: str) -> None:
        gc.set_threshold(100_000)  # The facts of millions of words are tuples with no cycles among them.
        before = self.total["functions"]
        selection.each_cubin(path, self.chosen, self._add_cubin)
        if self.left_out and before == self.total["functions"]:
            reason = next(reversed(self.left_out))
            raise Error(f"nothing in {path} can be verified: {reason}. Build it for sm_70 to sm_121.")

    def _add_cubin(self, module: SassModule, functions: list[Function], place: Place) -> None:
        for function in functions:
            if module.uneditable:
                self.left_out[module.uneditable] += len(function)
                continue
            found, checked = audit.of_function(function)
            tally = self.by_arch.setdefault(module.arch, Counter())
            tally.update(functions=1, instructions=len(function), checked=checked, findings=len(found))
            where = {"image": place.label, "arch": module.arch, "function": function.name}
            self.findings.extend(where | finding._asdict() for finding in found)
