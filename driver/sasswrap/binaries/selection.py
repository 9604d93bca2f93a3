"""Going through the cubins of a finished file, and choosing among their functions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sasswrap import files
from sasswrap.config import names, selectors
from sasswrap.containers import walk
from sasswrap.containers.image import Image, Place
from sasswrap.engine import run as engine
from sasswrap.errors import Error
from sasswrap.ir.module import Routine
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.module import SassModule

See = Callable[[SassModule, list[Function], Place], object]


@dataclass(frozen=True)
class Filter:
    """The globs of `--fn` and `--sm`. With none, everything is chosen."""

    fn: Sequence[str] = ()
    sm: Sequence[str] = ()

    def wants_arch(self, arch: str) -> bool:
        try:
            return not self.sm or any(selectors.arch_matches(arch, selectors.normal_arch(glob)) for glob in self.sm)
        except ValueError as error:
            raise Error(f"--sm {error}") from None

    def wants(self, function: Routine) -> bool:
        return self.wants_symbols(engine.symbols_of(function))

    def wants_symbols(self, symbols: Sequence[str]) -> bool:
        return not self.fn or any(names.matches(symbol, glob) for glob in self.fn for symbol in symbols)


def lift(image: Image, place: Place) -> SassModule:
    module = engine.lift(image, place)
    assert isinstance(module, SassModule)
    return module


def each_cubin(path: str, chosen: Filter, see: See, in_data: bool = False) -> None:
    """Show each cubin with its chosen functions. Choosing none is an error: a check of nothing must not pass."""
    found = []

    def visit(image: Image, place: Place) -> None:
        if image.kind == "cubin" and chosen.wants_arch(image.arch):
            module = lift(image, place)
            functions = list(filter(chosen.wants, module.functions))
            found.append(bool(functions))
            see(module, functions, place)

    walk.scan_buffer(files.load(path), Place(path), visit, in_data)
    if not found or (chosen.fn and not any(found)):
        which = " that --fn and --sm choose" if chosen.fn or chosen.sm else ""
        raise Error(f"{path} holds no SASS{which}. `sasswrap inspect` lists what it has.")
