"""What the passes that limit a kernel's registers have in common."""

import re

from sasswrap.api import Function, PtxFunction
from sasswrap.api.ptx import PtxModule

_REGISTERS_PER_BLOCK = 65536
SETS_ITS_REGISTERS = "it uses setmaxnreg, which can wait for ever if the kernel starts with fewer registers"
OVERRIDDEN = "ptxas would ignore it, as the command has -override-directive-values with a limit of its own"


def registers_for(threads: int) -> int:
    """The most registers with which a block of this size can be launched. Warps are placed four at a time."""
    return _REGISTERS_PER_BLOCK // (-(-threads // 128) * 128) // 8 * 8


def register_limit(function: PtxFunction) -> int | None:
    """`.maxnreg` overrides the block size, and that overrides -maxrregcount."""
    if function.max_registers is not None:
        return function.max_registers
    return registers_for(function.max_threads) if function.max_threads else function.default_max_registers


def is_overridden(module: PtxModule) -> bool:
    """Whether the limits in ptxas's flags outrank those that a kernel states."""
    names = {re.sub(r"^-+|=.*", "", flag) for flag in module.flags}
    return "override-directive-values" in names and not names.isdisjoint(("maxrregcount", "maxntid", "minnctapersm"))


def sets_its_registers(kernel: Function) -> bool:
    """Whether a compiled kernel has setmaxnreg, for which the passes decline it. That came with sm_90a."""
    return kernel.arch[-1] in "af" and any(kernel.select("USETMAXREG"))
