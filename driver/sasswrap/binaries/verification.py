"""What is wrong with the SASS of whole files, by itself or against an earlier version."""

from __future__ import annotations

import gc
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from sasswrap.binaries import selection, surroundings
from sasswrap.binaries.originals import Originals
from sasswrap.binaries.selection import Filter
from sasswrap.containers.image import Place
from sasswrap.errors import Error
from sasswrap.ir.sass import audit
from sasswrap.ir.sass.audit import Problem
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.module import SassModule


@dataclass
class Verification:
    chosen: Filter
    findings: list[dict[str, object]] = field(default_factory=list)
    by_arch: dict[str, Counter[str]] = field(default_factory=dict)
    """The counts of `functions`, `instructions`, those that were `checked`, and `findings`.

    A comparison also counts the functions that have `changed`, and the `moves` in them.
    """
    left_out: Counter[str] = field(default_factory=Counter)
    """The instructions that cannot be verified, by the reason."""

    @property
    def total(self) -> Counter[str]:
        return sum(self.by_arch.values(), Counter[str]())

    def add_file(self, path: str) -> None:
        before = self.total["functions"]
        self._walk(path, self._audit)
        if self.left_out and before == self.total["functions"]:
            reason = next(reversed(self.left_out))
            raise Error(f"nothing in {path} can be verified: {reason}. Build it for sm_70 to sm_121.")

    def add_pair(self, path: str, against: str) -> None:
        """Hold each function of `path` to its namesake in `against`. What is wrong with both is no finding."""
        with tempfile.TemporaryFile() as scratch:
            originals = Originals(scratch)
            self._walk(against, originals.add)
            self._walk(path, lambda _, functions, place: self._compare(functions, originals, place))
        for gone in originals.not_taken():
            self._note(gone.label, gone.arch, gone.name, [_missing(gone.name, path)])

    def _walk(self, path: str, see: Callable[[SassModule, list[Function], Place], None]) -> None:
        gc.set_threshold(100_000)  # The facts of millions of words are tuples with no cycles among them.
        selection.each_cubin(path, self.chosen, see, in_data=True)

    def _audit(self, module: SassModule, functions: list[Function], place: Place) -> None:
        for function in functions:
            if module.uneditable:
                self.left_out[module.uneditable] += len(function)
                continue
            found, checked = audit.of_function(function)
            tally = self._note(place.label, module.arch, function.name, found)
            tally.update(functions=1, instructions=len(function), checked=checked)

    def _compare(self, functions: list[Function], originals: Originals, place: Place) -> None:
        from sasswrap.ir.sass import equivalence

        for function in functions:
            old = originals.take(function)
            proof = equivalence.prove(function, old) if old is not None else None
            if old is not None and proof and not proof.problems and (reason := surroundings.difference(function, old)):
                proof = equivalence.unproven(function, reason)
            found = proof.problems if proof else [_missing(function.name, "the old file")]
            tally = self._note(place.label, function.arch, function.name, found)
            tally.update(functions=1, instructions=len(function), checked=len(function) * (not found))
            tally.update(changed=old is None or old.code != function.code, moves=proof.moves if proof else 0)

    def _note(self, image: str, arch: str, name: str, problems: list[Problem]) -> Counter[str]:
        self.findings.extend({"image": image, "arch": arch, "function": name} | one._asdict() for one in problems)
        tally = self.by_arch.setdefault(arch, Counter())
        tally.update(findings=len(problems))
        return tally


def _missing(name: str, where: str) -> Problem:
    return Problem("missing", 0, 0, None, f"{name} is not in {where}")
