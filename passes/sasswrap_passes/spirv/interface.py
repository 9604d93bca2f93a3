"""Removing the functions, resources, constants and types that only removed code used."""

from __future__ import annotations

from collections.abc import Iterable

from sasswrap.api.spirv import Instruction, SpirvModule

_BOUND = ("UniformConstant", "Uniform", "StorageBuffer", "PushConstant", "AtomicCounter")
_SLOTS = {"DescriptorSet": "set", "Binding": "binding", "Location": "location"}
_INTERNAL = ("Private", "Workgroup")
_VARIABLES = ("Variable", "UntypedVariableKHR")
_MERE_MENTIONS = (
    *("EntryPoint", "Name", "MemberName", "GroupDecorate"),
    *("Decorate", "DecorateId", "DecorateString", "MemberDecorate", "MemberDecorateString"),
)
_DEBUG_INFO_NONE = 0


def unused_ids(module: SpirvModule, keep: Iterable[int] = ()) -> set[int]:
    """The functions and declarations that neither the entry points nor `keep` need."""
    functions = {function.id: function for function in module.functions}
    uses = {item.result: [item.type, *item.ids] for item in module.declarations if item.result}
    pending = [*keep, *(entry.operands[1] for entry in module.entry_points)]
    for item in module.outside_functions():
        if module.is_debug(item):
            uses[item.result] = [
                id_ for id_ in uses[item.result] if id_ not in functions and module.op_of(id_) not in _VARIABLES
            ]
        if item.op == "DecorateId" and item.operands[0] in uses:
            uses[item.operands[0]] += item.ids
        elif item.result and _always_stays(module, item):
            pending.append(item.result)
        elif not item.result and item.op not in _MERE_MENTIONS:
            pending += item.ids
    for id_, function in functions.items():
        uses[id_] = [
            used for item in (*function.head, *function.body(), *function.tail) for used in (item.type, *item.ids)
        ]
        if "LinkageAttributes" in module.decorations(id_) or any(item.result for item in function.tail):
            pending.append(id_)
    while pending:
        pending += uses.pop(pending.pop(), ())
    return set(uses)


def _always_stays(module: SpirvModule, item: Instruction) -> bool:
    """Such as the inputs and outputs, which other stages count on, and the constants that were not named."""
    if item.op in _VARIABLES and module.storage_of(item.type) not in _BOUND + _INTERNAL:
        return True
    marks = module.decorations(item.result)
    return item.op.startswith("ExtInst") or not marks.keys().isdisjoint(("SpecId", "BuiltIn", "LinkageAttributes"))


def resources(module: SpirvModule, ids: set[int]) -> dict[int, str]:
    """Those among `ids` that an application binds, each as the report names it."""
    found = []
    for item in module.declarations:
        if item.result in ids and item.op in _VARIABLES and (storage := module.storage_of(item.type)) in _BOUND:
            block = module.declared[item.type].operands[-1]
            name = module.names.get(item.result) or module.names.get(block) or f"%{item.result}"
            marks = module.decorations(item.result)
            slot = [(word, marks[mark][0]) for mark, word in _SLOTS.items() if mark in marks]
            where = ", ".join(f"{word} {number}" for word, number in slot) or storage
            found.append((not slot, slot, item.result, f"{name} ({where.replace('PushConstant', 'push constants')})"))
    return {variable: title for _, _, variable, title in sorted(found)}


def remove(module: SpirvModule, gone: set[int]) -> None:
    module.functions = [function for function in module.functions if function.id not in gone]
    for at, mode in enumerate(module.modes):
        if mode.op == "EntryPoint":
            listed = set((mode.id_positions or ())[1:])
            operands = [word for place, word in enumerate(mode.operands) if place not in listed or word not in gone]
            module.modes[at] = Instruction(mode.op, operands=operands)
    kept = []
    for item in module.declarations:
        if module.is_debug(item) and (lost := gone.intersection(item.ids)):
            none = (item.operands[0], _DEBUG_INFO_NONE)
            kept.append(Instruction("ExtInst", item.type, module.new_id(), none, set_name=module.set_of(item)))
            item = item.renamed(dict.fromkeys(lost, kept[-1].result))
        if item.result not in gone:
            kept.append(item)
    module.declarations = kept
    module.index()
