"""Folding the instructions that only move lanes and members about."""

from __future__ import annotations

from sasswrap.api.spirv import Instruction, SpirvFunction

Lane = tuple[int, int, int]
"""The vector that a lane comes from, its index there, and a scalar that holds it. Either id may be 0."""
Place = tuple[int, tuple[int, ...]]

_MOVES = ("VectorShuffle", "CompositeConstruct", "CompositeInsert", "CompositeExtract", "CopyObject")
_UNDEFINED_LANE = 0xFFFFFFFF


class LaneFolder:
    """One walk over a function. A value with a decoration that matters is neither changed nor looked through."""

    def __init__(self, function: SpirvFunction) -> None:
        self._function, self._module = function, function.module
        self._values = function.definitions()
        self._moves: dict[int, Instruction] = {}
        self._lanes: dict[int, list[Lane]] = {}
        self._places: dict[Place, Place] = {}

    def run(self) -> int:
        """The number of instructions that it changed or removed."""
        same: dict[int, int] = {}
        count = 0
        for block in self._function.blocks:
            kept = []
            for item in block.instructions:
                if item.op in _MOVES and self._module.is_plain(item.result):
                    item = item.renamed(same)
                    folded = self._fold(item)
                    count += folded is not item
                    if isinstance(folded, int):
                        same[item.result] = folded
                        continue
                    item = self._moves[item.result] = folded
                kept.append(item)
            block.instructions = kept
        self._function.rename(same)
        return count

    def _fold(self, item: Instruction) -> Instruction | int:
        """The instruction to take its place, or the id of an equal value."""
        if item.op == "CopyObject":
            return item.operands[0] if self._module.can_pass_through_phi(item.type) else item
        if item.op == "CompositeExtract":
            value, path = self._origin((item.operands[0], item.operands[1:]))
            if not path:
                return value if self._module.can_pass_through_phi(item.type) else item
            return (
                item
                if (value, *path) == item.operands
                else Instruction(item.op, item.type, item.result, (value, *path))
            )
        if self._module.op_of(item.type) != "TypeVector" or not (lanes := self._gather(item)):
            return item
        self._lanes[item.result] = lanes
        if folded := self._shuffle(item, lanes):
            return folded
        if all(scalars := tuple(scalar for _, _, scalar in lanes)):
            is_same = item.op == "CompositeConstruct" and item.operands == scalars
            return item if is_same else Instruction("CompositeConstruct", item.type, item.result, scalars)
        return self._merge_shuffles(item) if item.op == "VectorShuffle" else item

    def _type(self, value: int) -> int:
        item = self._values.get(value) or self._module.declared.get(value)
        return item.type if item else 0

    def _own_lanes(self, value: int) -> list[Lane]:
        """Empty for what is not a vector."""
        if self._module.op_of(type_id := self._type(value)) != "TypeVector":
            return []
        return [(value, index, 0) for index in range(self._module.declared[type_id].operands[1])]

    def _lanes_of(self, value: int) -> list[Lane]:
        if value in self._lanes:
            return self._lanes[value]
        if lanes := self._own_lanes(value):
            if self._module.op_of(value) == "ConstantComposite":
                return [(value, at, scalar) for at, scalar in enumerate(self._module.declared[value].operands)]
            return lanes
        move = self._moves.get(value)
        if move and move.op == "CompositeExtract" and self._own_lanes(move.operands[0]):
            return [(move.operands[0], move.operands[1], value)]
        return [(0, 0, value)]

    def _gather(self, item: Instruction) -> list[Lane]:
        """Empty if a lane is undefined."""
        if item.op == "CompositeConstruct":
            return [lane for part in item.operands for lane in self._lanes_of(part)]
        first, second = map(self._lanes_of, item.operands[:2])
        if item.op == "CompositeInsert":
            return [first[0] if at == item.operands[2] else lane for at, lane in enumerate(second)]
        return [] if _UNDEFINED_LANE in item.operands[2:] else [(first + second)[at] for at in item.operands[2:]]

    def _shuffle(self, item: Instruction, lanes: list[Lane]) -> Instruction | int | None:
        """It as one swizzle, if it is one."""
        vectors = list(dict.fromkeys(vector for vector, _, _ in lanes))
        if 0 in vectors or len(vectors) > (2 if item.op == "VectorShuffle" else 1):
            return None
        wanted: list[Lane] = [(vector, index, 0) for vector, index, _ in lanes]
        if wanted == self._own_lanes(vectors[0]):
            return vectors[0]
        if item.op == "VectorShuffle" and wanted == self._chosen(item):
            return item
        both = self._own_lanes(vectors[0]) + self._own_lanes(vectors[-1])
        return Instruction("VectorShuffle", item.type, item.result, (vectors[0], vectors[-1], *map(both.index, wanted)))

    def _chosen(self, shuffle: Instruction) -> list[Lane]:
        both = self._own_lanes(shuffle.operands[0]) + self._own_lanes(shuffle.operands[1])
        return [both[at] for at in shuffle.operands[2:]]

    def _merge_shuffles(self, item: Instruction) -> Instruction | int:
        """For a swizzle of a swizzle whose lanes lead back to too many values."""
        lanes = []
        for vector, index, _ in self._chosen(item):
            is_shuffle = vector in self._lanes and self._moves[vector].op == "VectorShuffle"
            lanes.append(self._chosen(self._moves[vector])[index] if is_shuffle else (vector, index, 0))
        return self._shuffle(item, lanes) or item

    def _origin(self, place: Place) -> Place:
        """The earliest value that holds a member, and the indexes into that."""
        way: set[Place] = set()
        while place not in self._places and place not in way and (earlier := self._step_back(*place)):
            way.add(place)
            place = earlier
        place = self._places.get(place, place)
        self._places.update(dict.fromkeys(way, place))
        return place

    def _step_back(self, value: int, path: tuple[int, ...]) -> Place | None:
        if not path:
            return None
        if value in self._lanes:
            vector, index, scalar = self._lanes[value][path[0]]
            return (scalar, ()) if scalar else (vector, (index,))
        move = self._moves.get(value) or self._module.declared.get(value)
        if move is None or self._module.op_of(move.type) not in ("TypeStruct", "TypeArray", "TypeMatrix", "TypeVector"):
            return None
        if move.op in ("CompositeConstruct", "ConstantComposite") and path[0] < len(move.operands):
            return move.operands[path[0]], path[1:]
        if move.op == "CompositeInsert":
            part, whole, *indexes = move.operands
            if any(mine != its for mine, its in zip(path, indexes, strict=False)):
                return whole, path
            return (part, path[len(indexes) :]) if len(path) >= len(indexes) else None
        return None
