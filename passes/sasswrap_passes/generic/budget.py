"""The pass `budget`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from sasswrap.api import FunctionPass, OptionError, Violation, figures_of, occupancy_of

_FOR_NVIDIA = ("max_registers", "max_stack", "max_shared", "max_spills", "min_occupancy")


@dataclass(frozen=True)
class Budget(FunctionPass):
    """Hold each kernel to limits on registers, spills, stack bytes, static shared bytes and occupancy."""

    name = "budget"
    kind = ("cubin", "amdgpu", "spirv")
    idempotent = True
    edits = False

    max_registers: int | None = None
    max_stack: int | None = None
    max_shared: int | None = None
    max_vgprs: int | None = None
    max_sgprs: int | None = None
    max_spills: int | None = None
    max_scratch: int | None = None
    max_lds: int | None = None
    min_occupancy: float | None = None
    threads: int | None = None

    def check(self, folder: str) -> None:
        limits = {option: limit for option, limit in asdict(self).items() if limit is not None}
        for option, limit in limits.items():
            if limit < 0:
                raise OptionError(option, "cannot be negative.")
        if self.threads is not None and self.min_occupancy is None:
            raise OptionError("threads", "is the block size for min_occupancy, which is not set.")
        if self.threads is not None and not 1 <= self.threads <= 1024:
            raise OptionError("threads", "must be from 1 to 1024.")
        if self.min_occupancy is not None and not self.min_occupancy <= 100:
            raise OptionError("min_occupancy", "is in percent, and must be from 0 to 100.")
        if not limits:
            raise OptionError(
                "max_registers", "or max_spills, min_occupancy or another limit must be set for a budget."
            )
        applies = {"cubin": not limits.keys().isdisjoint(_FOR_NVIDIA), "amdgpu": True, "spirv": "max_shared" in limits}
        object.__setattr__(self, "kind", tuple(kind for kind in applies if applies[kind]))

    def run(self, function: Any) -> None:
        if not function.is_kernel:  # A kernel's figures include what it calls.
            return
        used = _used(function)
        excesses = [
            _excess(option, limit, *used[option]) for option in used if (limit := getattr(self, option)) is not None
        ]
        if self.min_occupancy is not None and "max_registers" in used:
            excesses += self._shortfall(function, self.min_occupancy)
        if any(excesses):
            raise Violation("; ".join(filter(None, excesses)))

    def _shortfall(self, kernel: Any, least: float) -> Iterator[str]:
        limit = f"min_occupancy = {least:g}"
        if found := occupancy_of(kernel, self.threads):
            if found.percent < least:
                yield (
                    f"its occupancy is {found.percent:g}% at {found.threads} threads, "
                    f"limited by {' and '.join(found.limiters)}, under {limit}"
                )
        elif occupancy_of(kernel, 1):
            yield f"its occupancy is unknown, as it has no launch bound and `threads` is not set, which fails {limit}"
        else:
            yield f"its occupancy is unknown, which fails {limit}"


def _excess(option: str, limit: int, figure: int | None, unit: str) -> str:
    if figure is not None:
        return f"it uses {figure} {unit}, over {option} = {limit}" if figure > limit else ""
    if option in ("max_stack", "max_scratch"):
        return f"it uses unbounded {unit}, over {option} = {limit}"
    return f"it uses an unknown number of {unit}, which fails {option} = {limit}"


def _used(kernel: Any) -> dict[str, tuple[int | None, str]]:
    """The figure and its unit for each limit that applies to this kind of code."""
    figures = figures_of(kernel)
    if "registers" not in figures:
        return {"max_shared": (figures["static_shared"], "bytes of shared memory")}
    if "sgprs" not in figures:
        return {
            "max_registers": (figures["registers"], "registers"),
            "max_stack": (figures["stack"], "bytes of stack"),
            "max_shared": (
                None if figures["static_shared"] is None else kernel.resources.shared,
                "bytes of shared memory",
            ),
            "max_spills": (figures["spills"], "words of spill stores"),
        }
    return {
        **dict.fromkeys(("max_registers", "max_vgprs"), (figures["registers"], "VGPRs")),
        **dict.fromkeys(("max_stack", "max_scratch"), (figures["stack"], "bytes of scratch")),
        **dict.fromkeys(("max_shared", "max_lds"), (figures["static_shared"], "bytes of LDS")),
        "max_sgprs": (figures["sgprs"], "SGPRs"),
        "max_spills": (figures["spills"], "spills"),
    }
