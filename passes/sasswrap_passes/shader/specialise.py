"""The pass `specialise`."""

from dataclasses import dataclass
from typing import Literal

from sasswrap_passes.shader.halves import ShaderPass


@dataclass(frozen=True)
class Specialise(ShaderPass):
    """Freeze the specialization constants that are named, and remove the code and resources that they rule out."""

    name = "specialise"

    values: dict[str, bool | int | float | list[bool | int | float]]
    keep_bindings: bool = False
    missing: Literal["error", "ignore"] = "error"
