"""The pass `simplify`."""

from dataclasses import dataclass

from sasswrap_passes.shader.halves import ShaderPass


@dataclass(frozen=True)
class Simplify(ShaderPass):
    """Fold a shader's swizzles and composes, and remove the values that nothing uses."""

    name = "simplify"
    idempotent = True
