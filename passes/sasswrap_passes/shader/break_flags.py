"""The pass `break-flags`."""

from dataclasses import dataclass

from sasswrap_passes.shader.halves import ShaderPass


@dataclass(frozen=True)
class BreakFlags(ShaderPass):
    """Route the exits that WGSL cannot take, such as leaving a loop from inside a switch, through a flag."""

    name = "break-flags"
    idempotent = True
