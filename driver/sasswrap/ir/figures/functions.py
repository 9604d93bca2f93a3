"""The figures and the occupancy of a lifted function, whatever its kind."""

from __future__ import annotations

from typing import Any

from sasswrap.ir.figures import Figures, amd, nvidia, occupancy
from sasswrap.ir.figures.occupancy import Occupancy
from sasswrap.ir.module import Routine


def figures_of(function: Routine) -> Figures:
    """What a function of SASS, AMD machine code or SPIR-V uses, as it was read. Other kinds have no such figures."""
    held: Any = function  # The kinds are told apart without importing each, which a compile would wait for.
    if hasattr(function, "_cubin"):
        reader = nvidia.reader(held._cubin)
        return reader.part(held._section, held._span) if function.caller else reader.figures(held._section)
    if hasattr(function, "has_dynamic_stack"):
        return amd.figures(held._module._parsed, function.name)
    if getattr(getattr(function, "module", None), "kind", "") == "spirv":
        from sasswrap.ir.figures import shader

        return shader.figures(held)
    return {}


def occupancy_of(function: Routine, threads: int | None = None) -> Occupancy | None:
    """`threads` is the block size where the kernel states none. None if the occupancy cannot be told."""
    return occupancy.of(function.arch, figures_of(function), threads)
