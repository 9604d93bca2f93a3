"""Holds the claims of the uniformity analysis against what happens in the interpreter."""

from collections import Counter

from sasswrap.api.analysis import effects
from sasswrap.api.uniformity import Uniformity
from support.warp.program import lift


class Claims:
    """Pass `watch` to the interpreter. `counts` says how much was put to the test."""

    def __init__(self, cubin):
        self.counts, self.false = Counter(), set()
        self._claims = {}
        for function in lift(cubin).functions:
            uniformity = Uniformity(function)
            for one in function:
                reads = (name for name in effects(one).reads if name[0] != "U")
                uniform = [name for name in reads if uniformity.is_uniform_before(one.offset, name)]
                self._claims[function.caller or function.name, one.offset] = (
                    uniformity.is_converged(one.offset),
                    uniform,
                )

    def watch(self, warp, group):
        place = warp.kernel.name, group.offset
        converged, uniform = self._claims[place]
        is_whole = len(group.lanes) == len(warp.alive)
        self.counts.update(converged=bool(converged), apart=not is_whole, uniform=len(uniform))
        if converged and not is_whole:
            self.false.add((*place, "converged"))
        self.false.update((*place, name) for name in uniform if len(set(warp.registers.read(name, group.lanes))) > 1)
