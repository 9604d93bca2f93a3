"""Removing the values that nothing uses, and the variables that nothing reads."""

from __future__ import annotations

from collections.abc import Collection

from sasswrap.api.spirv import Instruction, SpirvFunction, SpirvModule, enumerant, ops_of
from sasswrap_passes.spirv.variables import CHAINS, is_ordinary

_CALCULATIONS = ops_of("Arithmetic", "Bit", "Composite", "Conversion", "Relational_and_Logical", "Derivative")
_PURE = frozenset(
    {op for op in _CALCULATIONS if not op.startswith("Cooperative") and not op.endswith("INTEL")}
    | {op for op in ops_of("Image") if any(word in op for word in ("Sample", "Fetch", "Gather", "Query", "Resident"))}
    | {*CHAINS, "Phi", "Variable", "Undef", "ArrayLength", "Image", "ImageTexelPointer"}
)
_MATHEMATICS = ("GLSL.std.450", "OpenCL.std")
_VOLATILE_OR_VISIBLE_TEXEL = 0xA00


class Sweeper:
    """Debug information keeps nothing alive, so that -g does not change the code."""

    def __init__(self, module: SpirvModule) -> None:
        self._module = module
        volatile = enumerant("Decoration", "Volatile")
        self._has_volatile = any(
            item.operands[1 + (item.op == "MemberDecorate") :] == (volatile,) for item in module.annotations
        )

    def unused(self, function: SpirvFunction, keep: Collection[int] = ()) -> set[int]:
        """The values and variables, and the pointers into those variables. Those in `keep` count as used."""
        values, body = function.definitions(), function.body()
        variables = {item.result: item.result for item in body if item.op == "Variable"}
        stored: dict[int, list[int]] = {}
        pending = [*keep, *(item.result for item in function.head)]
        for item in body:
            if item.op in CHAINS and item.operands[0] in variables:
                variables[item.result] = variables[item.operands[0]]
            elif item.op == "Store" and item.operands[0] in variables and is_ordinary(item):
                stored.setdefault(variables[item.operands[0]], []).extend(item.operands[:2])
            elif self._module.is_debug(item):
                del values[item.result]
            elif item.op not in _PURE and not self._only_reads(item, values, variables):
                pending += (item.result,) if item.result else item.ids
        while pending:
            if used := values.pop(pending.pop(), None):
                pending += used.ids
                pending += stored.get(used.result, ())
        return set(values)

    def _only_reads(self, item: Instruction, values: dict[int, Instruction], variables: dict[int, int]) -> bool:
        module = self._module
        if item.op == "Load":
            variable = variables.get(item.operands[0])
            volatile = "Volatile" in module.decorations(variable) if variable else self._has_volatile
            return is_ordinary(item) and not volatile
        if item.op in ("ImageRead", "ImageSparseRead"):
            return not (self._has_volatile or any(mask & _VOLATILE_OR_VISIBLE_TEXEL for mask in item.operands[2:3]))
        if module.set_of(item) not in _MATHEMATICS:
            return False
        arguments = (values.get(id_) or module.declared.get(id_) for id_ in item.ids)
        return not any(argument and module.storage_of(argument.type) for argument in arguments)

    def sweep(self, function: SpirvFunction, keep: Collection[int] = ()) -> int:
        """The number of values and variables that went."""
        if not (unused := self.unused(function, keep)):
            return 0
        types = {item.result: item.type for item in function.body() if item.result in unused}
        for block in function.blocks:
            kept = []
            for item in block.instructions:
                if item.result in unused:
                    continue
                if unused.isdisjoint(item.operands) or not (gone := unused.intersection(item.ids)):
                    kept.append(item)
                elif self._can_be_undefined(item, gone, types):
                    kept.append(item.renamed({value: self._module.undef(types[value]) for value in gone}))
            block.instructions = kept
        return len(unused)

    def _can_be_undefined(self, item: Instruction, gone: set[int], types: dict[int, int]) -> bool:
        """A debugger then shows the variable as optimised out."""
        is_value = self._module.extended_op(item) == "DebugValue" and gone == {item.operands[3]}
        return is_value and self._module.can_pass_through_phi(types[item.operands[3]])
