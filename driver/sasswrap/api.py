"""The public Python API: all that a pass needs. No other module of sasswrap is a stable interface."""

from sasswrap.containers.cubin import Resources
from sasswrap.engine.passes import Decline, FunctionPass, ImagePass, Job, OptionError, PassError, Violation
from sasswrap.ir.sass.function import Function, Instruction

__all__ = [
    "Decline",
    "Function",
    "FunctionPass",
    "ImagePass",
    "Instruction",
    "Job",
    "OptionError",
    "PassError",
    "Resources",
    "Violation",
]
