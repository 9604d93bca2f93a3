"""Which of a function's variables can become values."""

from __future__ import annotations

from sasswrap.api.spirv import Declarations, Instruction, SpirvFunction

MAX_SCALARS = 256
"""A larger variable is promoted only if it is always read and written whole."""
CHAINS = ("AccessChain", "InBoundsAccessChain", "PtrAccessChain", "InBoundsPtrAccessChain")
_ALIGNED_OR_NONTEMPORAL = 0b110


def is_ordinary(access: Instruction) -> bool:
    """Whether a load or a store is neither volatile nor part of a synchronization."""
    masks = access.operands[1:2] if access.op == "Load" else access.operands[2:3]
    return not (masks and masks[0] & ~_ALIGNED_OR_NONTEMPORAL)


class Promotable:
    def __init__(self, function: SpirvFunction) -> None:
        self._module = module = function.module
        self._small: dict[int, bool] = {}
        self.types = {
            item.result: module.declared[item.type].operands[1]
            for item in function.blocks[0].instructions
            if item.op == "Variable" and _holds_values(module, item)
        }
        """The type that each variable holds."""
        self.places: dict[int, tuple[int, tuple[int, ...]]] = {variable: (variable, ()) for variable in self.types}
        """For each pointer into one, the variable and the constant indexes."""
        self.declares: dict[int, list[Instruction]] = {}
        """Each one's `DebugDeclare`s."""
        if self.types:
            body = function.body()
            for item in body:
                if item.op in CHAINS and item.operands[0] in self.places:
                    self._follow(item)
            escaped = {self.places[pointer][0] for item in body for pointer in self._escapes(item)}
            self.types = {variable: held for variable, held in self.types.items() if variable not in escaped}
            self.places = {pointer: place for pointer, place in self.places.items() if place[0] not in escaped}

    def _follow(self, chain: Instruction) -> None:
        variable, path = self.places[chain.operands[0]]
        indexes = [self._module.integer(index) for index in chain.operands[1:]]
        if "Ptr" in chain.op and indexes.pop(0) != 0:
            return
        path += tuple(-1 if index is None else index for index in indexes)
        held = self.types[variable]
        if not self._is_small(held):
            return
        for index in path:
            count, members = self._members(held)
            if not 0 <= index < count:
                return
            held = members[index % len(members)]
        self.places[chain.result] = (variable, path)

    def _members(self, type_id: int) -> tuple[int, tuple[int, ...]]:
        """How many there are, and their types. An array whose length is not yet known counts as having none."""
        op, operands = self._module.declared[type_id].op, self._module.declared[type_id].operands
        if op == "TypeStruct":
            return len(operands), operands
        if op == "TypeArray":
            return self._module.integer(operands[1]) or 0, operands[:1]
        return (operands[1], operands[:1]) if op in ("TypeVector", "TypeMatrix") else (0, ())

    def _is_small(self, type_id: int) -> bool:
        if type_id not in self._small:
            pending, scalars = [(type_id, 0)], 0
            while pending and scalars + len(pending) <= MAX_SCALARS:
                inner, depth = pending.pop()
                count, members = self._members(inner)
                scalars += 1 if not count else MAX_SCALARS + 1 if depth > MAX_SCALARS else 0
                pending += [(members[at % len(members)], depth + 1) for at in range(min(count, MAX_SCALARS + 1))]
            self._small[type_id] = scalars + len(pending) <= MAX_SCALARS
        return self._small[type_id]

    def _escapes(self, item: Instruction) -> list[int]:
        """The pointers that an instruction uses in a way that needs memory."""
        if self.places.keys().isdisjoint(item.operands) or (item.op in CHAINS and item.result in self.places):
            return []
        ids = item.ids
        if item.op in ("Load", "Store") and is_ordinary(item):
            del ids[0]
        elif self._module.is_debug(item) and self._module.extended_op(item) == "DebugDeclare" and ids[2] in self.types:
            self.declares.setdefault(ids.pop(2), []).append(item)
        return [id_ for id_ in ids if id_ in self.places]


def _holds_values(module: Declarations, variable: Instruction) -> bool:
    return (
        module.op_of(variable.type) == "TypePointer"
        and module.can_pass_through_phi(module.declared[variable.type].operands[1])
        and "Volatile" not in module.decorations(variable.result)
    )
