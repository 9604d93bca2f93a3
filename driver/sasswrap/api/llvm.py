"""The API for passes on LLVM IR."""

from sasswrap.ir.llvm.codegen import Generated, generate
from sasswrap.ir.llvm.function import LlvmFunction
from sasswrap.ir.llvm.module import LlvmModule
from sasswrap.ir.llvm.signatures import Signature, signatures
from sasswrap.ir.llvm.uses import Use, uses

__all__ = ["Generated", "LlvmFunction", "LlvmModule", "Signature", "Use", "generate", "signatures", "uses"]
