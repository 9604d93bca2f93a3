"""Warp uniformity of a SASS function, and the room that it leaves on the uniform datapath."""

from sasswrap.ir.sass.analysis.uniformity import Uniformity
from sasswrap.ir.sass.analysis.uniformity_room import spare_uniform_registers, word_for

__all__ = ["Uniformity", "spare_uniform_registers", "word_for"]
