"""Finds the functions whose results depend on which invocations run together."""

from __future__ import annotations

import re

from sasswrap.api.graphs import predecessors
from sasswrap.api.spirv import SpirvFunction, SpirvModule, ops_of

_OPS = ops_of("Derivative", "Group", "Non-Uniform")
_OP_NAMES = re.compile(
    r"ControlBarrier|NamedBarrier|ImplicitLod|QueryLod|Footprint|Interlock|^Group|Subgroup"
    r"|CooperativeMatrix|CoopMat|SetMeshOutputs|EmitMeshTasks"
)
_IMPORTS = re.compile(r"barrier|group_|subgroup|ballot|__spirv_Group", re.IGNORECASE)


def convergent_functions(module: SpirvModule) -> dict[int, str]:
    """What each such function does, by its id."""
    functions = {function.id: function for function in module.functions}
    reasons = {id_: reason for id_, function in functions.items() if (reason := _own_reason(function))}
    callers = predecessors(functions, {id_: function.callees() for id_, function in functions.items()})
    work = [(id_, functions[id_].name, reason) for id_, reason in reasons.items()]
    while work:
        callee, culprit, reason = work.pop()
        for caller in callers[callee]:
            if caller not in reasons:
                reasons[caller] = f"reaches {culprit}, which {reason}"
                work.append((caller, culprit, reason))
    return reasons


def _own_reason(function: SpirvFunction) -> str | None:
    if not function.blocks:
        return "is imported, and named like a barrier or group operation" if _IMPORTS.search(function.name) else None
    body = function.body()
    for op in dict.fromkeys(item.op for item in body):
        if op in _OPS or _OP_NAMES.search(op):
            return f"has Op{op}"
    if any(item.op == "ExtInst" and function.module.set_of(item) == "SPV_AMD_shader_ballot" for item in body):
        return "has an instruction of SPV_AMD_shader_ballot"
    return "has an unknown instruction" if function.uneditable else None
