"""What ptxas says of edits to a module's kernels, before the build depends on them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from sasswrap.containers import cubin
from sasswrap.errors import Error
from sasswrap.ir.ptx.assembler import Assembler, Assembly
from sasswrap.ir.ptx.module import PtxModule

# ptxas warning : Value of threads per SM for entry k is out of range. .minnctapersm will be ignored
_IGNORED = re.compile(r"warning *: (.* for entry '?([\w$%]+)'? .*will be ignored)")


def registers(module: PtxModule, kernels: Sequence[str]) -> dict[str, int]:
    """The count of each of these kernels that ptxas can tell. A device link may raise that of a kernel with calls."""
    try:
        assembler, assembly = first_run(module, kernels)
    except Error:
        return {}
    if assembly.cubin is None:
        return {}
    sure = set(kernels)
    if assembler.is_relocatable:
        sure -= {function.name for function in module.functions if function.has_instruction("call")}
    found = cubin.Cubin(assembly.cubin).functions()
    return {code.name: code.resources.registers for code in found if code.name in sure}


def refusals(before: PtxModule, after: PtxModule) -> dict[str, str]:
    """Why ptxas refuses or ignores the edit, for each kernel where it does. Raises `Error` if there is no ptxas."""
    edited = {new.name: index for index, new in enumerate(after.functions) if new != before.functions[index]}
    if not edited:
        return {}
    assembler = after.assembler

    def judge(names: list[str], assembly: Assembly | None = None) -> dict[str, str]:
        if assembly is None:
            some = before.copy()
            for name in names:
                some.functions[edited[name]] = after.functions[edited[name]]
            assembly = assembler.run(some.lower(), names)
        if assembly.cubin is not None:
            ignored = _IGNORED.findall(assembly.messages)
            return {name: f"ptxas would ignore it: {message}" for message, name in ignored if name in names}
        if len(names) == 1:
            return {names[0]: f"ptxas would refuse it: {assembly.errors}"}
        return judge(names[: len(names) // 2]) | judge(names[len(names) // 2 :])  # Its errors name no kernel.

    names = list(edited)
    if (assembly := assembler.run(after.lower(), names)).cubin is not None:
        return judge(names, assembly)
    fitting, plain = first_run(before, names)
    if plain.cubin is None:
        return dict.fromkeys(names, f"ptxas refuses the module as it is: {plain.errors}")
    if fitting == assembler:
        return judge(names, assembly)
    assembler = fitting
    return judge(names)


def first_run(module: PtxModule, kernels: Sequence[str]) -> tuple[Assembler, Assembly]:
    """A file of PTX does not say that it is relocatable, but ptxas then misses what other files define."""
    assembler = module.assembler
    assembly = assembler.run(module.lower(), kernels)
    if assembly.cubin is None and "Unresolved extern" in assembly.errors:
        assembler = assembler.with_flags("-c")
        assembly = assembler.run(module.lower(), kernels)
    return assembler, assembly
