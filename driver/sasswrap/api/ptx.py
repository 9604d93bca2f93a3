"""The API for passes on a whole module of PTX."""

from sasswrap.ir.ptx.function import PtxFunction
from sasswrap.ir.ptx.module import PtxModule
from sasswrap.ir.ptx.trial import refusals, registers

__all__ = ["PtxFunction", "PtxModule", "refusals", "registers"]
