"""What LLVM's code generator makes of a module for an AMD GPU, before the build depends on it."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from sasswrap.containers import amdgpu
from sasswrap.errors import Error
from sasswrap.ir.figures import Figures, amd, occupancy
from sasswrap.ir.figures.occupancy import Occupancy
from sasswrap.ir.llvm import tools
from sasswrap.ir.llvm.module import LlvmModule


class Generated(NamedTuple):
    code: bytes
    figures: Figures
    occupancy: Occupancy | None


def generate(module: LlvmModule) -> dict[str, Generated]:
    """By the name of each function. Raises `Error` if `llc` is missing or fails."""
    if not (llc := tools.llc_beside(module.opt)):
        raise Error(
            f"the llc that belongs to {module.opt} is missing. It comes in the same package: install that again"
        )
    # A link's options for itself, such as mcpu=gfx90a, have no dash.
    options = [option for option in module.llvm_options if option.startswith("-")]
    chips = {function.arch.partition(":")[0] for function in module.functions} - {""}
    options += [f"-mcpu={chip}" for chip in chips if len(chips) == 1]
    return _generate(llc, module.lower(), *options)


@lru_cache(maxsize=32)
def _generate(llc: str, data: bytes, *options: str) -> dict[str, Generated]:
    """Trials of several settings have many modules in common."""
    try:
        parsed = amdgpu.parse(tools.run(llc, data, "-O3", "-filetype=obj", *options))
    except tools.Refused as refusal:
        raise Error(f"llc cannot generate code for it: {refusal}") from None
    figures = {name: amd.figures(parsed, name) for name in parsed.code}
    return {name: Generated(parsed.code[name], own, occupancy.of(parsed.arch, own)) for name, own in figures.items()}
