"""Puts the control codes right around edited instructions. Stalls only grow, and reuse flags are only cleared."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from sasswrap.api import Decline, Function, Instruction
from sasswrap.api.analysis import ControlFlow, effects, required_stall

NO_BARRIER = 7
_ARITHMETIC = frozenset({"UIADD3", "UIMAD", "ULOP3", "USHF", "ULEA", "UPRMT", "USEL"})
_MOVES = frozenset({"UMOV", "ULDC"})
_LONGEST = 13
"""Cycles. No result of fixed latency takes longer to reach a uniform register."""
_LONGEST_WHILE_ISSUING = 11
_FARTHEST_REUSE = 64
_FLAGGED = re.compile(r"\bR(\d+)\|?\.reuse")


def drop_reuse(function: Function, flow: ControlFlow, offset: int) -> None:
    """Before an edit: clear the instruction's flags, and those that keep a register for it."""
    instruction, block = function.at(offset), flow.block_at(offset).offsets
    wanted = _registers(instruction, "R")[0]
    instruction.reuse = 0
    for earlier in map(function.at, reversed(block[: block.index(offset)][-_FARTHEST_REUSE:])):
        if not wanted:
            break
        if earlier.reuse and wanted.intersection(f"R{number}" for number in _FLAGGED.findall(earlier.text or "")):
            _editable(earlier).reuse = 0
        wanted -= _registers(earlier, "R")[1] if earlier.guard is None else set()


def lengthen_stalls(function: Function, flow: ControlFlow, edited: Collection[int], sm: int) -> int:
    """Gives the number of cycles that it adds. It goes backwards, so that one stall serves all that span it."""
    added = 0
    for offset in sorted(_shortly_before(flow, edited), reverse=True):
        first = function.at(offset)
        if first.mnemonic and (first.mnemonic[0] == "U" or any(_registers(first, "UR"))):
            pairs = (
                (one, gap)
                for one, gap in _shortly_after(function, flow, first)
                if offset in edited or one.offset in edited
            )
            added += _stall(first, max((_gap(first, second, sm) - gap for second, gap in pairs), default=0))
    return added


def _stall(instruction: Instruction, cycles: int) -> int:
    if cycles <= 0:
        return 0
    if not instruction.stall:
        raise Decline(f"the stall at {instruction.offset:#x} must grow, and its 0 may mean a wait for everything")
    _editable(instruction).stall += cycles
    if instruction.stall > _LONGEST_WHILE_ISSUING:
        instruction.reuse = instruction.keep_issuing = 0
    return cycles


def _editable(instruction: Instruction) -> Instruction:
    if not instruction.editable:
        raise Decline(f"the control code at {instruction.offset:#x} must change, and a relocation points there")
    return instruction


def _gap(first: Instruction, second: Instruction, sm: int) -> int:
    """The fewest cycles that ptxas leaves between two such instructions."""
    (reads, writes), (later_reads, later_writes) = _registers(first, "UR"), _registers(second, "UR")
    computes, computes_next = first.mnemonic in _ARITHMETIC, second.mnemonic in _ARITHMETIC
    one_at_a_time = _ARITHMETIC | _MOVES if sm < 90 else _ARITHMETIC
    gaps = [2 * one_at_a_time.issuperset((first.mnemonic, second.mnemonic))]
    if computes and reads & later_writes and not computes_next:
        gaps.append(3)
    if first.write_barrier == NO_BARRIER:
        if writes & later_reads:  # The verifier knows pairs of units, and not all. These hold for whole classes.
            computed = 4 if computes_next else 7 if second.mnemonic in _MOVES else 6
            gaps.append(computed if computes else 2 if first.mnemonic in _MOVES else _LONGEST)
            gaps.append(min(required_stall(first, second) or 0, _LONGEST))
        if writes & later_writes and not computes_next:
            gaps.append(7 if second.mnemonic in _MOVES else _LONGEST)
    return max(gaps)


def _registers(instruction: Instruction, file: str) -> tuple[set[str], set[str]]:
    """Those that it reads, and those that it writes."""
    known = effects(instruction)
    assert known, "the pass declines a function with a carrier"
    reads, writes = ({name for name in names if name.startswith(file)} for names in (known.reads, known.writes))
    return reads, writes


def _shortly_before(flow: ControlFlow, offsets: Collection[int]) -> set[int]:
    """Those offsets, and all from which one can be reached in the longest latency."""
    found, edge = set(offsets), set(offsets)
    for _ in range(_LONGEST):
        edge = {earlier for offset in edge for earlier in _neighbours(flow, offset, backwards=True)} - found
        found |= edge
    return found


def _shortly_after(function: Function, flow: ControlFlow, first: Instruction) -> Iterator[tuple[Instruction, int]]:
    """Each instruction that can follow within the longest latency, and after how few cycles."""
    soonest: dict[int, int] = {}
    waiting = [(first.offset, first.stall)]
    while waiting:
        offset, cycles = waiting.pop()
        for later in _neighbours(flow, offset, backwards=False):
            if cycles < soonest.get(later, _LONGEST):
                soonest[later] = cycles
                waiting.append((later, cycles + function.at(later).stall))
    return ((function.at(offset), cycles) for offset, cycles in soonest.items())


def _neighbours(flow: ControlFlow, offset: int, backwards: bool) -> list[int]:
    block = flow.block_at(offset)
    if (beside := offset + block.offsets.step * (-1 if backwards else 1)) in block.offsets:
        return [beside]
    return [flow.blocks[one].offsets[-backwards] for one in (block.predecessors if backwards else block.successors)]
