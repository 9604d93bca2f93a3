"""The region IR for passes and tools: its nodes, text form, validator and interpreter."""

from sasswrap.ir.regions.interpret import Outcome, OutOfSteps, Trap, chosen, compute, interpret
from sasswrap.ir.regions.module import RegionModule, RegionRoutine
from sasswrap.ir.regions.nodes import (
    Construct,
    Edge,
    Ending,
    Function,
    Instruction,
    Invalid,
    Region,
    Resource,
    Variable,
    literal,
)
from sasswrap.ir.regions.operations import meaning
from sasswrap.ir.regions.parse import parse
from sasswrap.ir.regions.printer import to_text
from sasswrap.ir.regions.types import BOOL, U32, Lanes, Type
from sasswrap.ir.regions.validate import validate
from sasswrap.ir.regions.walk import (
    all_regions,
    dominators,
    drop_unreachable,
    operand_lists,
    rename,
    statements,
    transfers,
)

__all__ = [
    "BOOL",
    "U32",
    "Construct",
    "Edge",
    "Ending",
    "Function",
    "Instruction",
    "Invalid",
    "Lanes",
    "OutOfSteps",
    "Outcome",
    "Region",
    "RegionModule",
    "RegionRoutine",
    "Resource",
    "Trap",
    "Type",
    "Variable",
    "all_regions",
    "chosen",
    "compute",
    "dominators",
    "drop_unreachable",
    "interpret",
    "literal",
    "meaning",
    "operand_lists",
    "parse",
    "rename",
    "statements",
    "to_text",
    "transfers",
    "validate",
]
