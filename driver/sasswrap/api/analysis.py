"""Analyses of a SASS function for passes. Each describes the function as it was when the analysis was made."""

from sasswrap.ir.sass.analysis.dataflow import ENTRY, DefUse, Effects, Liveness, effects
from sasswrap.ir.sass.analysis.flow import Block, ControlFlow
from sasswrap.ir.sass.hazards.code import Hazard
from sasswrap.ir.sass.hazards.verify import find_hazards, required_stall

__all__ = [
    "ENTRY",
    "Block",
    "ControlFlow",
    "DefUse",
    "Effects",
    "Hazard",
    "Liveness",
    "effects",
    "find_hazards",
    "required_stall",
]
