"""The pass `cache-hints`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sasswrap.api import Decline, Function, ModulePass, OptionError, Selection
from sasswrap.api.ptx import PtxFunction, PtxModule

_ORDERED = {"volatile", "relaxed", "acquire", "mmio", "cv"}
_CACHE_OPERATORS = {"ca", "cg", "cs", "lu"}
_IN_SASS = {"evict_first": "EF", "evict_last": "EL", "evict_unchanged": "EU", "no_allocate": "NA"}
_DEFAULT_OPERATOR = re.compile(r"--?(?:dlcm|flcm|def-load-cache|force-load-cache)\b")


@dataclass(frozen=True)
class CacheHints(ModulePass):
    """Give the global loads of each function an L1 eviction priority, or an L2 prefetch size."""

    name = "cache-hints"
    kind = "ptx"
    idempotent = True
    shows_in = ("cubin",)

    eviction: Literal["evict_first", "evict_last", "evict_unchanged", "no_allocate"] | None = None
    prefetch: Literal[64, 128, 256] | None = None

    def check(self, folder: str) -> None:
        if not (self.eviction or self.prefetch):
            raise OptionError("eviction", 'or prefetch must be set for cache-hints, as in eviction = "no_allocate".')

    def run(self, module: PtxModule, selection: Selection) -> Iterator[tuple[PtxFunction, str | Decline]]:
        objection = self._objection(module)
        for function in selection.functions:
            if objection:
                yield function, Decline(objection)
            elif count := function.add_qualifiers("ld", self._hints):
                yield function, f"hints on {count} global load{'s' * (count > 1)}"
            else:
                yield function, "it has no global load that can take another hint"

    def unapplied(self, module: Any, functions: Sequence[Function]) -> Iterator[tuple[Function, str]]:
        """The functions of a finished cubin that have loads which could take a hint, and none that has it.

        Not every load need have it: ptxas makes global loads of its own, and of generic ones.
        """
        if module.uneditable:
            raise Decline(module.uneditable)
        rivals = {_IN_SASS[self.eviction]: {*_IN_SASS.values(), "LU"}} if self.eviction else {}
        rivals |= {f"LTC{self.prefetch}B": {"LTC64B", "LTC128B", "LTC256B"}} if self.prefetch else {}
        for function in functions:
            loads = [set(load.modifiers) for load in function.select("LDG")]
            for hint, others in rivals.items():
                if not any(hint in load for load in loads) and any(
                    load.isdisjoint({*others, "STRONG"}) for load in loads
                ):
                    yield function, f"none of its global loads has the hint .{hint}"

    def _objection(self, module: PtxModule) -> str:
        if module.version < (7, 4):
            return "cache hints need PTX 7.4, which came with CUDA 11.4"
        least = 80 if self.prefetch == 256 else 75 if self.prefetch else 70
        if int(re.sub(r"\D", "", module.target)) < least:
            return f"these hints need PTX for sm_{least} or later, and this is for {module.target}"
        if self.eviction and any(map(_DEFAULT_OPERATOR.match, module.flags)):
            return "an eviction priority would override ptxas's -dlcm or -flcm, on which the code may rely"
        return ""

    def _hints(self, qualifiers: list[str]) -> list[str]:
        """A load keeps the hints that its author gave it. One that orders memory gets none."""
        if "global" not in qualifiers or not _ORDERED.isdisjoint(qualifiers):
            return []
        has_eviction = any(word in _CACHE_OPERATORS or word.startswith("L1::") for word in qualifiers)
        has_prefetch = any(re.fullmatch(r"L2::\d+B", word) for word in qualifiers)
        eviction = [f"L1::{self.eviction}"] if self.eviction and not has_eviction else []
        return eviction + ([f"L2::{self.prefetch}B"] if self.prefetch and not has_prefetch else [])
