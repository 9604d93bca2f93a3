"""The pass `structurize`."""

from dataclasses import dataclass

from sasswrap_passes.shader.halves import ShaderPass


@dataclass(frozen=True)
class Structurize(ShaderPass):
    """Give structured control flow to the functions of a shader that have none."""

    name = "structurize"
    idempotent = True
