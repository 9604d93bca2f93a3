"""The public Python API: all that a pass needs, and `patch`. No module outside this package is a stable interface.

The names of one IR are loaded when they are first used, so that a pass on another does not wait for them.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from sasswrap.engine.findings import Finding, Outcome
from sasswrap.engine.passes import (
    Decline,
    FunctionPass,
    ImagePass,
    Job,
    ModulePass,
    OptionError,
    PassError,
    Selection,
    Violation,
)
from sasswrap.errors import CheckFailed, ConfigError, Error, InputError, PassFailed, Unreachable

if TYPE_CHECKING:
    from sasswrap.api._patch import Patched, patch
    from sasswrap.containers.cubin import Resources
    from sasswrap.ir.amdgpu.module import AmdgpuFunction
    from sasswrap.ir.figures.functions import figures_of, occupancy_of
    from sasswrap.ir.ptx.function import PtxFunction
    from sasswrap.ir.sass.function import Function
    from sasswrap.ir.sass.instruction import Instruction
    from sasswrap.ir.sass.operand import Operand, Register
    from sasswrap.ir.sass.saved_patch import SavedPatch

_HOMES = {
    "AmdgpuFunction": "ir.amdgpu.module",
    "Function": "ir.sass.function",
    "Instruction": "ir.sass.instruction",
    "Operand": "ir.sass.operand",
    "Patched": "api._patch",
    "PtxFunction": "ir.ptx.function",
    "Register": "ir.sass.operand",
    "Resources": "containers.cubin",
    "SavedPatch": "ir.sass.saved_patch",
    "figures_of": "ir.figures.functions",
    "occupancy_of": "ir.figures.functions",
    "patch": "api._patch",
}

__all__ = [
    "AmdgpuFunction",
    "CheckFailed",
    "ConfigError",
    "Decline",
    "Error",
    "Finding",
    "Function",
    "FunctionPass",
    "ImagePass",
    "InputError",
    "Instruction",
    "Job",
    "ModulePass",
    "Operand",
    "OptionError",
    "Outcome",
    "PassError",
    "PassFailed",
    "Patched",
    "PtxFunction",
    "Register",
    "Resources",
    "SavedPatch",
    "Selection",
    "Unreachable",
    "Violation",
    "figures_of",
    "occupancy_of",
    "patch",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"sasswrap.{_HOMES[name]}"), name)
