"""The pass `specialise`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sasswrap_passes.shader.halves import ShaderPass


@dataclass(frozen=True)
class Specialise(ShaderPass):
    """Freeze the specialization constants that are named, and remove the code and resources that they rule out."""

    name = "specialise"
    shows_in = ShaderPass.kind

    values: dict[str, bool | int | float | list[bool | int | float]]
    keep_bindings: bool = False
    missing: Literal["error", "ignore"] = "error"

    def unapplied(self, module: Any, functions: Sequence[Any]) -> Iterator[tuple[None, str]]:
        """The constants of `values` that a finished shader still leaves open. Their values are not checked."""
        if functions and (names := self._half(module.kind).still_open(module, functions, self.values)):
            yield None, f"{', '.join(names)} can still be specialised"
