"""The pass `promote`."""

from dataclasses import dataclass

from sasswrap_passes.shader.halves import ShaderPass


@dataclass(frozen=True)
class Promote(ShaderPass):
    """Turn a shader's local variables into SSA values."""

    name = "promote"
    idempotent = True
