"""Finds and removes the values that no effect depends on."""

from __future__ import annotations

from collections.abc import Iterable

from sasswrap.api.regions import Construct, Function, Instruction, all_regions, statements, transfers


def needed(function: Function, roots: Iterable[str] = ()) -> set[str]:
    work = list(roots)
    needs: dict[str, list[str]] = {}
    for item in statements(function.body):
        if isinstance(item, Instruction) and item.result:
            needs[item.result] = item.args
        elif item.op in ("store", "output", "if", "switch", "branch"):
            work += item.args
    for values, receivers in transfers(function):
        for value, receiver in zip(values, receivers, strict=True):
            needs.setdefault(receiver, []).append(value)
    found = set()
    while work:
        if (value := work.pop()) not in found:
            found.add(value)
            work += needs.get(value, ())
    return found


def remove_unused(function: Function, spared: Iterable[str] = ()) -> int:
    """The number of values removed. Results and parameters go too."""
    kept, removed = needed(function, spared), 0
    for values, receivers in transfers(function):
        values[:] = [value for value, receiver in zip(values, receivers, strict=True) if receiver in kept]
    for region in all_regions(function):
        steps = [s for s in region.steps if isinstance(s, Construct) or s.result is None or s.result in kept]
        removed += len(region.steps) - len(steps)
        region.steps = steps
        for receivers in (region.params, *(step.results for step in steps if isinstance(step, Construct))):
            removed += sum(value not in kept for value in receivers)
            receivers[:] = [value for value in receivers if value in kept]
    return removed
