"""The proofs of the decoder and the encoder on a whole file: `roundtrip` and `crosscheck`."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from sasswrap import files
from sasswrap.binaries import selection, text
from sasswrap.binaries.selection import Filter
from sasswrap.containers.image import Place
from sasswrap.ir.sass import crosscheck
from sasswrap.ir.sass.crosscheck import Tally
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.mlir import lowering
from sasswrap.ir.sass.module import SassModule

_STARTS_AS_MLIR = re.compile(rb'(\xef\xbb\xbf)?(\s|//.*\n)*("|module\b)')


@dataclass
class RoundTrip:
    functions: int = 0
    instructions: int = 0
    problems: list[str] = field(default_factory=list)


def round_trip(path: str, chosen: Filter) -> RoundTrip:
    result = RoundTrip()

    def see(module: SassModule, functions: list[Function], place: Place) -> None:
        for function in functions:
            result.functions += 1
            result.instructions += len(function)
            if reason := lowering.why_no_round_trip(function, not module.uneditable):
                result.problems.append(f"{place.label} {module.arch} {function.name}: {reason}")

    selection.each_cubin(path, chosen, see)
    return result


@dataclass
class Crosscheck:
    functions: list[tuple[str, str, Tally]] = field(default_factory=list)
    """The architecture, the name and the tally of each."""
    by_arch: dict[str, Tally] = field(default_factory=dict)
    total: Tally = field(default_factory=Tally)

    def add(self, arch: str, name: str, tally: Tally) -> None:
        self.functions.append((arch, name, tally))
        self.by_arch.setdefault(arch, Tally()).add(tally)
        self.total.add(tally)


def cross_check(path: str, chosen: Filter) -> Crosscheck:
    """`path` is MLIR text or a binary."""
    result = Crosscheck()

    def see(module: SassModule, functions: list[Function], _: Place) -> None:
        for function in functions:
            result.add(module.arch, function.name, crosscheck.of_function(function, not module.uneditable))

    if _STARTS_AS_MLIR.match(files.load(path)[:4096]):
        for function in text.read(path).functions():
            if chosen.wants_arch(function.arch) and chosen.wants(function):
                result.add(function.arch, function.name, crosscheck.of_text(function))
    else:
        selection.each_cubin(path, chosen, see)
    return result
