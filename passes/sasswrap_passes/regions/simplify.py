"""`simplify`: lane bookkeeping is folded, and unused values go. No arithmetic is touched."""

from __future__ import annotations

from collections.abc import Iterator

from sasswrap.api import Selection
from sasswrap.api.regions import (
    Function,
    Instruction,
    RegionModule,
    RegionRoutine,
    drop_unreachable,
    rename,
    statements,
)
from sasswrap_passes.regions.unused import remove_unused
from sasswrap_passes.shader.wording import count

_Lane = tuple[str, int]
"""A value, and one of its lanes."""


def run(module: RegionModule, selection: Selection) -> Iterator[tuple[RegionRoutine, str]]:
    for function in selection.functions:
        yield function, f"{count(simplify(function.code), 'value')} removed"


def simplify(function: Function) -> int:
    """The number of values removed."""
    folder = _LaneFolder(function)
    for item in statements(drop_unreachable(function)):
        rename(item, folder.equal)
        if isinstance(item, Instruction) and item.result and item.op in ("swizzle", "compose", "splat"):
            folder.fold(item, item.result)
    return remove_unused(function)


class _LaneFolder:
    def __init__(self, function: Function) -> None:
        self.types = function.types
        self.equal: dict[str, str] = {}
        self.sources: dict[str, list[_Lane]] = {}
        """For each lane of a swizzle, compose or splat, the operand's lane that it copies."""
        self.origins: dict[str, list[_Lane]] = {}
        """The same, followed back to where the lane was computed."""

    def fold(self, item: Instruction, result: str) -> None:
        lanes = self._lanes(item, result)
        origins = [self.origins[value][lane] if value in self.origins else (value, lane) for value, lane in lanes]
        if len(lanes) == 1 or (_is_one_value(origins) and item.op != "splat"):
            lanes = origins
        elif item.op != "splat":
            lanes = self._nearer_the_source(lanes)
        values = [value for value, _ in lanes]
        if lanes == self._all_of(values[0]):
            self.equal[result] = values[0]
            return
        self.sources[result], self.origins[result] = lanes, origins
        if not _is_one_value(lanes):
            if all(self.types[value].lanes == 1 for value in values):
                item.op, item.args, item.lanes = "compose", values, ()
        elif self.types[values[0]].lanes == 1:
            item.op, item.args, item.lanes = "splat", values[:1], ()
        else:
            item.op, item.args, item.lanes = "swizzle", values[:1], tuple(lane for _, lane in lanes)

    def _nearer_the_source(self, lanes: list[_Lane]) -> list[_Lane]:
        """Look through one vector after another, while one instruction can still gather the lanes."""
        while _is_one_value(lanes) and lanes[0][0] in self.sources and lanes != self._all_of(lanes[0][0]):
            behind = [self.sources[value][lane] for value, lane in lanes]
            if not _is_one_value(behind) and any(self.types[value].lanes > 1 for value, _ in behind):
                break
            lanes = behind
        return lanes

    def _lanes(self, item: Instruction, result: str) -> list[_Lane]:
        if item.lanes:
            return [(item.args[0], lane) for lane in item.lanes]
        lanes = [lane for value in item.args for lane in self._all_of(value)]
        return lanes * self.types[result].lanes if item.op == "splat" else lanes

    def _all_of(self, value: str) -> list[_Lane]:
        return [(value, lane) for lane in range(self.types[value].lanes)]


def _is_one_value(lanes: list[_Lane]) -> bool:
    return all(value == lanes[0][0] for value, _ in lanes)
