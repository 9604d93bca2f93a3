"""What a pass on SPIR-V works with."""

from sasswrap.ir.spirv.declarations import Declarations
from sasswrap.ir.spirv.function import Block, SpirvFunction
from sasswrap.ir.spirv.grammar import enumerant, op_name, ops_of
from sasswrap.ir.spirv.instruction import Instruction, phi
from sasswrap.ir.spirv.module import SpirvModule

__all__ = [
    "Block",
    "Declarations",
    "Instruction",
    "SpirvFunction",
    "SpirvModule",
    "enumerant",
    "op_name",
    "ops_of",
    "phi",
]
