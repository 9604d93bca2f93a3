"""`break-flags` on SPIR-V. Every construct stays, so invocations come together again where they did before."""

from __future__ import annotations

from sasswrap.api import Decline, Selection
from sasswrap.api.spirv import SpirvFunction, SpirvModule
from sasswrap_passes.shader.wording import count
from sasswrap_passes.spirv.exits import lacks_merges, route_exits
from sasswrap_passes.spirv.remarks import Remarks, edit_each
from sasswrap_passes.spirv.rewiring import rewiring


def run(module: SpirvModule, selection: Selection) -> Remarks:
    return edit_each(selection, _break_flags)


def _break_flags(function: SpirvFunction) -> str:
    if lacks_merges(function):
        raise Decline("it lacks merge instructions: run structurize first")
    with rewiring(function):
        routed = route_exits(function, for_wgsl=True)
    return f"{count(routed, 'exit')} routed"
