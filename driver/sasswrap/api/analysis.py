"""Analyses of a SASS function for passes. Each describes the function as it was when the analysis was made."""

from sasswrap.ir.sass.analysis.dataflow import ENTRY, DefUse, Effects, Liveness, effects
from sasswrap.ir.sass.analysis.flow import Block, ControlFlow

__all__ = ["ENTRY", "Block", "ControlFlow", "DefUse", "Effects", "Liveness", "effects"]
