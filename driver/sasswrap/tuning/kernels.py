"""The kernels that a build's records name, and blocks that select just some of them."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sasswrap.config import names
from sasswrap.tuning.records import Record
from sasswrap.tuning.tables import Table

_FOLLOWS_THE_PATH = re.compile(r"_GLOBAL__N_|_INTERNAL_|__nv_static_")


@dataclass(frozen=True, order=True)
class Kernel:
    symbol: str
    """Empty for all that a block does to an image."""
    source: str = ""
    """Relative to the config, and only for a shader: each has a `main`, but a kernel in two units is one kernel."""

    def __str__(self) -> str:
        return " in ".join(filter(None, (names.demangle(self.symbol), self.source))) or "the whole image"


def findings(made: Iterable[Record], folder: str) -> Iterator[tuple[Kernel, dict[str, Any]]]:
    for record in made:
        for finding in record.findings:
            source = os.path.join(record.directory, finding["image"])
            if source not in record.sources and len(record.sources) == 1:
                source = record.sources[0]
            is_shader = not finding["arch"].startswith(("sm_", "compute_", "gfx")) and source in record.sources
            yield Kernel(finding["function"] or "", os.path.relpath(source, folder) if is_shader else ""), finding


class Naming:
    """Spells a kernel as shortly as it can without taking in another."""

    def __init__(self, kernels: Iterable[Kernel]) -> None:
        self._namesakes: dict[str, set[str]] = {}
        for kernel in kernels:
            self._namesakes.setdefault(_last_word(kernel.symbol), set()).add(kernel.symbol)

    def _pattern(self, symbol: str) -> str:
        others = self._namesakes.get(_last_word(symbol), set()) - {symbol}
        lasting = [names.demangle(symbol)] if _FOLLOWS_THE_PATH.search(symbol) else []
        for pattern in map(glob.escape, [_last_word(symbol), *lasting]):
            if pattern and names.matches(symbol, pattern) and not any(names.matches(s, pattern) for s in others):
                return pattern
        return glob.escape(symbol)

    def selector(self, kernels: Sequence[Kernel]) -> Table:
        """For kernels that have the same `source`."""
        table: Table = {}
        if all(kernel.symbol for kernel in kernels):
            patterns = [self._pattern(kernel.symbol) for kernel in kernels]
            table["fn"] = patterns if patterns[1:] else patterns[0]
        if source := kernels[0].source:
            table["file"] = glob.escape(source if os.sep in source else f"./{source}")
        return table

    def narrow(self, block: Table, kernels: Sequence[Kernel]) -> list[Table]:
        """`block` for these kernels alone, all of which it selects. That takes a block for each shader."""
        by_source: dict[str, list[Kernel]] = {}
        for kernel in kernels:
            by_source.setdefault(kernel.source, []).append(kernel)
        tables = [{"name": block["name"]} | self.selector(some) for some in by_source.values()]
        return [table | {key: item for key, item in block.items() if key not in (*table, "id")} for table in tables]


def _last_word(symbol: str) -> str:
    """`k` for `void ns::k<float>(float*)`."""
    signature = names.demangle(symbol).replace("(anonymous namespace)", "")
    return re.split(r"[ :]", re.split(r"[<(]", signature)[0])[-1]
