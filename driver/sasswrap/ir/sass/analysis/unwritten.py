"""Reads of registers that no path has written."""

from __future__ import annotations

from functools import reduce
from heapq import heappop, heappush
from operator import or_

from sasswrap.ir.sass.analysis import facts, registers
from sasswrap.ir.sass.analysis.facts import Facts, Flow
from sasswrap.ir.sass.analysis.flow import ControlFlow
from sasswrap.ir.sass.function import Function


def reads(function: Function, flow: ControlFlow) -> dict[int, int]:
    """The registers, by the index of the instruction. A kernel starts with none written."""
    code = flow._facts
    elsewhere = _written_in_section(function) if not function.is_kernel or any(b.calls for b in flow.blocks) else 0
    made = [_written(code[b.start : b.stop]) for b in map(flow._indexes, flow.blocks)]
    made = [bits | elsewhere * block.calls for bits, block in zip(made, flow.blocks, strict=True)]
    start = reduce(or_, made, elsewhere) if flow.unknown else 0 if function.is_kernel else elsewhere
    entries = dict.fromkeys(range(len(made)) if flow.unknown else range(len(made))[:1], start)
    order, queued = list(entries), set(entries)
    while order:
        queued.remove(number := heappop(order))
        for successor in flow.blocks[number].successors:
            if (written := entries.get(successor, 0) | entries[number] | made[number]) != entries.get(successor):
                entries[successor] = written
                if successor not in queued:
                    queued.add(successor)
                    heappush(order, successor)
    found = {}
    for number, written in entries.items():
        for index in flow._indexes(flow.blocks[number]):
            if missing := code[index].reads & ~written:
                found[index] = missing
            written |= code[index].writes if code[index].shape.known else registers.ALL
    return found


def _written(code: list[Facts]) -> int:
    return reduce(or_, (one.writes if one.shape.known else registers.ALL for one in code), 0)


def _written_in_section(function: Function) -> int:
    """What the callers and callees of a function may write. Only private copies have theirs in their section."""
    code = facts.of_code(function._isa.sm, function._section_code)
    calls = ((index * function._span.step, one) for index, one in enumerate(code) if one.shape.flow is Flow.CALL)
    if not function._section.is_kernel or any(function._calls_out(offset, one.target(offset)) for offset, one in calls):
        return registers.ALL
    return _written(code)
