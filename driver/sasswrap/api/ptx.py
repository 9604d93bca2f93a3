"""The API for passes on a whole module of PTX."""

from sasswrap.engine.passes import GraftPass
from sasswrap.ir.ptx.function import PtxFunction
from sasswrap.ir.ptx.module import PtxModule
from sasswrap.ir.ptx.options import Options
from sasswrap.ir.ptx.trial import refusals, registers

__all__ = ["GraftPass", "Options", "PtxFunction", "PtxModule", "refusals", "registers"]
