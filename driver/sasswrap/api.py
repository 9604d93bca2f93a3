"""The public Python API: all that a pass needs. No other module of sasswrap is a stable interface."""

from sasswrap.containers.cubin import Resources
from sasswrap.engine.passes import Decline, FunctionPass, ImagePass, Job, OptionError, PassError, Violation
from sasswrap.ir.ptx.function import PtxFunction
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.instruction import Instruction
from sasswrap.ir.sass.operand import Operand, Register
from sasswrap.ir.sass.saved_patch import SavedPatch

__all__ = [
    "Decline",
    "Function",
    "FunctionPass",
    "ImagePass",
    "Instruction",
    "Job",
    "Operand",
    "OptionError",
    "PassError",
    "PtxFunction",
    "Register",
    "Resources",
    "SavedPatch",
    "Violation",
]
