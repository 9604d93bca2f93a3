"""The keys of `--sort` and `--fail-on`."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

from sasswrap.errors import Error, suggest
from sasswrap.inventory.entries import Entry
from sasswrap.ir.figures import occupancy

KEYS = ("spills", "occupancy", "missing", "stack", "registers", "shared", "size")
"""What a comparison can fail on. The first is the worst."""
SORT_KEYS = (*(key for key in KEYS if key != "missing"), "constants", "barriers", "instructions", "name")
FIGURE_OF = {key: "static_shared" if key == "shared" else key for key in SORT_KEYS}
_RULE = re.compile(r"([^=]*?)\s*(?:=\s*(\d+\.?\d*|\.\d+)\s*(%?))?")


class Tolerance(NamedTuple):
    amount: float = 0
    is_relative: bool = False

    def allows(self, old: float, loss: float) -> bool:
        """`loss` is by how much it got worse. Occupancy is in tenths of a percent, which are not exact as floats."""
        return loss <= (self.amount * old / 100 if self.is_relative else self.amount) + 1e-9


def rules(options: Iterable[str]) -> dict[str, Tolerance]:
    """From texts such as `spills,size=5%`."""
    found = {}
    for text in (part.strip() for option in options for part in option.split(",")):
        if not (rule := _RULE.fullmatch(text)):
            raise Error(f"--fail-on cannot read '{text}'. A tolerance is a number or a percentage, as in size=5%.")
        if (key := rule[1].lower()) not in KEYS:
            raise Error(f"--fail-on has no key '{key}'. {suggest(key, KEYS)}")
        found[key] = Tolerance(float(rule[2] or 0), bool(rule[3]))
    return found


def ranked(kernels: Iterable[Entry], key: str, threads: int | None) -> list[Entry]:
    """The worst comes first. What is unknown comes before that, and PTX and what has no such figure come last."""

    def badness(kernel: Entry) -> float:
        if kernel.kind == "ptx" and key != "size":
            return -math.inf
        if key != "occupancy":
            value = kernel.figures.get(FIGURE_OF[key], -math.inf)
            return math.inf if value is None else value
        if not occupancy.applies(kernel.figures):
            return -math.inf
        found = occupancy.of(kernel.arch, kernel.figures, threads) or occupancy.best(kernel.arch, kernel.figures)
        return -found.percent if found else math.inf

    if key == "name":
        return sorted(kernels, key=lambda kernel: (kernel.title, kernel.arch, kernel.file))
    return sorted(kernels, key=lambda kernel: (-badness(kernel), kernel.name, kernel.arch, kernel.file))
