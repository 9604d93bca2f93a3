"""The figures of a SPIR-V entry point. A size that rests on a specialization constant is unknown."""

from __future__ import annotations

import math
from typing import NamedTuple

from sasswrap.ir.figures import Figures
from sasswrap.ir.spirv import grammar
from sasswrap.ir.spirv.declarations import Declarations
from sasswrap.ir.spirv.function import SpirvFunction
from sasswrap.ir.spirv.instruction import Instruction


class Interface(NamedTuple):
    workgroup_size: list[int | None] | None
    """None for a stage that has no workgroups."""
    bindings: list[tuple[int, int]]
    """The descriptor set and the binding of each resource that the entry point uses."""
    spec_constants: list[int]
    """The module's SpecIds."""


class _Layout(NamedTuple):
    size: int
    alignment: int


def figures(function: SpirvFunction) -> Figures:
    if not function.is_kernel:
        return {"size": _size(function)}
    reached, found = _reached(function), interface(function)
    sizes = found.workgroup_size
    return {
        "static_shared": _shared_bytes(function.module, _variables(reached)),
        **({} if sizes is None else {"threads": None if None in sizes else math.prod(filter(None, sizes))}),
        "size": sum(map(_size, reached)),
        "instructions": sum(map(len, reached)),
        "bindings": len(found.bindings),
        "spec_constants": len(found.spec_constants),
    }


def interface(entry: SpirvFunction) -> Interface:
    module = entry.module
    used = [module.decorations(variable.result) for variable in _variables(_reached(entry))]
    bindings = {((one.get("DescriptorSet") or (0,))[0], one["Binding"][0]) for one in used if one.get("Binding")}
    ids = {number for item in module.declarations for number in module.decorations(item.result).get("SpecId", ())}
    return Interface(_workgroup_size(entry), sorted(bindings), sorted(ids))


def _size(function: SpirvFunction) -> int:
    return 4 * sum(len(item.words()) for item in function)


def _reached(entry: SpirvFunction) -> list[SpirvFunction]:
    by_id = {function.id: function for function in entry.module.functions}
    found, seen = [entry], {entry.id}
    for function in found:
        fresh = [by_id[id_] for id_ in dict.fromkeys(function.callees()) if id_ in by_id and id_ not in seen]
        seen.update(callee.id for callee in fresh)
        found += fresh
    return found


def _variables(functions: list[SpirvFunction]) -> list[Instruction]:
    """The global variables that these functions use, in the order of their ids."""
    declared = functions[0].module.declared
    used = {id_ for function in functions for item in function.body() for id_ in item.ids if id_ in declared}
    return [declared[id_] for id_ in sorted(used) if declared[id_].op in ("Variable", "UntypedVariableKHR")]


def _workgroup_size(entry: SpirvFunction) -> list[int | None] | None:
    module, found = entry.module, None
    local_size, by_ids = (grammar.enumerant("ExecutionMode", name) for name in ("LocalSize", "LocalSizeId"))
    for mode in module.modes:
        if mode.op.startswith("ExecutionMode") and mode.operands[:2] in ((entry.id, local_size), (entry.id, by_ids)):
            found = [module.integer(word) if mode.operands[1] == by_ids else word for word in mode.operands[2:]]
    if found is None and not {"compute", "kernel", "task", "mesh"}.intersection(entry.arch.split("+")):
        return None
    built_in = (grammar.enumerant("BuiltIn", "WorkgroupSize"),)
    for item in module.declarations:  # The built-in takes precedence over the mode.
        if item.op.endswith("ConstantComposite") and module.decorations(item.result).get("BuiltIn") == built_in:
            found = list(map(module.integer, item.operands))
    return found or [None] * 3


def _shared_bytes(module: Declarations, variables: list[Instruction]) -> int | None:
    """Vulkan's bound: the variables follow each other by the std430 rules, and blocks with offsets alias each other."""
    end, layouts = 0, _layouts(module)
    for variable in variables:
        if module.storage_of(variable.type) == "Workgroup":
            operands = (module.declared[variable.type] if variable.op == "Variable" else variable).operands
            if len(operands) < 2 or not (layout := layouts.get(operands[1])):
                return None
            aliases = "Block" in module.decorations(operands[1])
            end = max(end, layout.size) if aliases else _aligned(end, layout.alignment) + layout.size
    return end


def _aligned(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


def _layouts(module: Declarations) -> dict[int, _Layout]:
    """The layout of each type whose size is known. A type is declared after its parts."""
    offset = grammar.enumerant("Decoration", "Offset")
    rows = (item.operands for item in module.annotations if item.op == "MemberDecorate")
    offsets = {(row[0], row[1]): row[3] for row in rows if row[2:3] == (offset,) and len(row) > 3}
    found: dict[int, _Layout] = {}
    for item in module.declarations:
        op, operands = item.op, item.operands
        part = found.get(operands[0]) if len(operands) > 1 else None
        if op in ("TypeBool", "TypeInt", "TypeFloat", "TypePointer"):
            size = {"TypeBool": 4, "TypePointer": 8}.get(op) or max(1, operands[0] // 8)
            found[item.result] = _Layout(size, size)
        elif op == "TypeVector" and part:
            found[item.result] = _Layout(part.size * operands[1], part.size * max(1, operands[1] + operands[1] % 2))
        elif op in ("TypeMatrix", "TypeArray") and part:
            if (length := operands[1] if op == "TypeMatrix" else module.integer(operands[1])) is not None:
                stated = module.decorations(item.result).get("ArrayStride")
                stride = stated[0] if stated else _aligned(part.size, part.alignment)
                found[item.result] = _Layout(min(stride * length, 1 << 64), part.alignment)
        elif op == "TypeStruct" and all(member in found for member in operands):
            end, alignment = 0, 1
            for index, member in enumerate(map(found.__getitem__, operands)):
                start = offsets.get((item.result, index), _aligned(end, member.alignment))
                end, alignment = max(end, start + member.size), max(alignment, member.alignment)
            found[item.result] = _Layout(end if (item.result, 0) in offsets else _aligned(end, alignment), alignment)
    return found
