"""The figures of a SPIR-V entry point. A size that rests on a specialization constant is unknown."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

from sasswrap.ir.figures import Figures
from sasswrap.ir.spirv import grammar
from sasswrap.ir.spirv.declarations import Declarations
from sasswrap.ir.spirv.function import Definitions, SpirvFunction

_WITH_WORKGROUPS = frozenset(("compute", "kernel", "task", "mesh"))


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
    reader = _reader(function.module)
    reached, found = reader.reached(function), reader.interface(function)
    sizes = found.workgroup_size
    return {
        "static_shared": reader.shared_bytes(reached),
        **({} if sizes is None else {"threads": None if None in sizes else math.prod(filter(None, sizes))}),
        "size": sum(one.size for one in reached),
        "instructions": sum(one.instructions for one in reached),
        "bindings": len(found.bindings),
        "spec_constants": len(found.spec_constants),
    }


def interface(entry: SpirvFunction) -> Interface:
    return _reader(entry.module).interface(entry)


class _Use(NamedTuple):
    """What one function has and uses."""

    size: int
    instructions: int
    callees: list[int]
    variables: set[int]


class _Reader:
    """It goes through a module once, however many entry points that has."""

    def __init__(self, module: Definitions) -> None:
        self._module, self._layouts = module, _layouts(module)
        variables = {item.result for item in module.declarations if item.op in ("Variable", "UntypedVariableKHR")}
        self._uses = {
            f.id: _Use(
                _size(f), len(f), f.callees(), {id_ for item in f.body() for id_ in item.ids if id_ in variables}
            )
            for f in module.functions
        }
        decorated = [(item, module.decorations(item.result)) for item in module.declarations]
        self._spec_ids = sorted({number for _, found in decorated for number in found.get("SpecId", ())})
        self._built_in: list[int | None] | None = None
        for item, found in decorated:
            if item.op.endswith("Composite") and found.get("BuiltIn") == (
                grammar.enumerant("BuiltIn", "WorkgroupSize"),
            ):
                self._built_in = list(map(module.integer, item.operands))
        self._modes: dict[int, list[int | None]] = {}
        plain, by_ids = ((grammar.enumerant("ExecutionMode", name),) for name in ("LocalSize", "LocalSizeId"))
        for mode in module.modes:
            if mode.op.startswith("ExecutionMode") and (kind := mode.operands[1:2]) in (plain, by_ids):
                self._modes[mode.operands[0]] = [n if kind == plain else module.integer(n) for n in mode.operands[2:]]

    def reached(self, entry: SpirvFunction) -> list[_Use]:
        found, seen = [self._uses[entry.id]], {entry.id}
        for use in found:
            fresh = [id_ for id_ in dict.fromkeys(use.callees) if id_ in self._uses and id_ not in seen]
            seen.update(fresh)
            found += map(self._uses.__getitem__, fresh)
        return found

    def interface(self, entry: SpirvFunction) -> Interface:
        used = map(self._module.decorations, _variables(self.reached(entry)))
        bindings = {((one.get("DescriptorSet") or (0,))[0], one["Binding"][0]) for one in used if one.get("Binding")}
        size = None
        if entry.id in self._modes or not _WITH_WORKGROUPS.isdisjoint(entry.arch.split("+")):
            size = self._built_in or self._modes.get(entry.id) or [None] * 3  # The built-in takes precedence.
        return Interface(size, sorted(bindings), self._spec_ids)

    def shared_bytes(self, reached: list[_Use]) -> int | None:
        """Vulkan's bound: variables follow each other by the std430 rules, and blocks with offsets alias each other."""
        module, end = self._module, 0
        for variable in map(module.declared.__getitem__, _variables(reached)):
            if module.storage_of(variable.type) == "Workgroup":
                operands = (module.declared[variable.type] if variable.op == "Variable" else variable).operands
                if len(operands) < 2 or not (layout := self._layouts.get(operands[1])):
                    return None
                aliases = "Block" in module.decorations(operands[1])
                end = max(end, layout.size) if aliases else _aligned(end, layout.alignment) + layout.size
        return end


@lru_cache(maxsize=1)
def _reader(module: Definitions) -> _Reader:
    return _Reader(module)


def _variables(reached: list[_Use]) -> list[int]:
    return sorted({id_ for use in reached for id_ in use.variables})


def _size(function: SpirvFunction) -> int:
    return 4 * sum(len(item.words()) for item in function)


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
