"""`simplify` on SPIR-V: lanes and needless phis are folded, and then what nothing uses goes."""

from __future__ import annotations

from sasswrap.api import Selection
from sasswrap.api.graphs import reverse_postorder
from sasswrap.api.spirv import SpirvFunction, SpirvModule
from sasswrap_passes.spirv.dead import Sweeper
from sasswrap_passes.spirv.lanes import LaneFolder
from sasswrap_passes.spirv.promote import promote
from sasswrap_passes.spirv.remarks import Remarks, counts, edit_each
from sasswrap_passes.spirv.variables import Promotable


def run(module: SpirvModule, selection: Selection) -> Remarks:
    sweeper = Sweeper(module)
    return edit_each(selection, lambda function: _simplify(function, sweeper))


def _simplify(function: SpirvFunction, sweeper: Sweeper) -> str:
    """A function that `promote` has finished with stays so, although an index may turn out to be constant."""
    was_promoted = not Promotable(function).types
    folded = removed = promoted = 0
    while True:
        folded += _fold_phis(function) + LaneFolder(function).run()
        while phis := _fold_phis(function):
            folded += phis + LaneFolder(function).run()
        removed += sweeper.sweep(function)
        if not (was_promoted and (freed := promote(function))):
            break
        promoted += freed
    return counts(
        (folded, "value", "values", "folded"),
        (removed, "unused value", "unused values", "removed"),
        (promoted, "variable", "variables", "promoted"),
    )


def _fold_phis(function: SpirvFunction) -> int:
    """Replace each phi that chooses between one value and itself."""
    module = function.module
    phis = [item for item in function.body() if item.op == "Phi" and module.is_plain(item.result)]
    reached = set(reverse_postorder(function.blocks[0].label, function.graph())) if phis else set()
    choices = {item.result: {value for value, source in item.pairs if source in reached} for item in phis}
    users: dict[int, set[int]] = {}
    for result, values in choices.items():
        for value in values:
            users.setdefault(value, set()).add(result)
    same: dict[int, int] = {}
    pending = list(choices)[::-1]
    while pending:
        result = pending.pop()
        choices[result].discard(result)
        if result not in same and len(choices[result]) == 1:
            (value,) = choices[result]
            same[result] = value
            for user in sorted(users.pop(result, ())):
                if user not in same:
                    choices[user].discard(result)
                    choices[user].add(value)
                    users.setdefault(value, set()).add(user)
                    pending.append(user)
    for result in reversed(same):  # A value is replaced only after those that it replaces.
        same[result] = same.get(same[result], same[result])
    if same:
        for block in function.blocks:
            block.instructions = [item.renamed(same) for item in block.instructions if item.result not in same]
    return len(same)
