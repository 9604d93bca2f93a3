"""An image with its functions and their figures, as `inspect` shows it."""

from __future__ import annotations

from typing import Any

from sasswrap.binaries.selection import Filter
from sasswrap.config.names import demangle
from sasswrap.engine import run as engine
from sasswrap.inventory import entries
from sasswrap.inventory.entries import Entry
from sasswrap.inventory.scanning import Found
from sasswrap.ir.figures import Figures, nvidia, occupancy
from sasswrap.ir.figures.functions import figures_of
from sasswrap.ir.module import Routine, TextRoutine
from sasswrap.ir.sass import listing
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.module import SassModule
from sasswrap.ir.source_lines import LineTable

Record = dict[str, Any]


def of_image(found: Found, chosen: Filter, threads: int | None, code: str | None = None) -> Record | None:
    """`code` is "text" or "records", to have the instructions in that form. None if the image is not chosen."""
    image = found.image
    if image.arch and not chosen.wants_arch(image.arch):
        return None
    record: Record = {"image": found.place.label, "kind": image.kind, "arch": image.arch}
    record |= {"size": len(image.data) or None, "relocatable": not image.final}
    record |= {"uneditable": "it is not read", "functions": []}
    if entries.is_readable(image):
        module = engine.lift(image, found.place)
        functions = [f for f in module.functions if chosen.wants(f) and chosen.wants_arch(f.arch)]
        record["arch"] = image.arch or " ".join(dict.fromkeys(filter(None, (f.arch for f in functions))))
        record["uneditable"] = module.uneditable
        record["functions"] = [_function(function, image.kind, threads) for function in functions]
        table = LineTable(module._cubin) if code and isinstance(module, SassModule) else None
        for function, fields in zip(functions, record["functions"], strict=True) if code else ():
            fields |= _code(function, table, not module.uneditable, code == "records")
        if isinstance(module, SassModule):
            bank = module._cubin.section(".nv.constant3")
            record["constants"] = bank.size if bank else 0
    return record if record["functions"] or not (chosen.fn or (chosen.sm and not image.arch)) else None


def of_kernel(kernel: Entry, threads: int | None) -> Record:
    head = {"name": kernel.symbol or kernel.name, "demangled": kernel.title, "kind": kernel.kind, "arch": kernel.arch}
    return head | {"file": kernel.file} | kernel.figures | _occupancy(kernel.arch, kernel.figures, threads, kernel.kind)


def _function(function: Routine, kind: str, threads: int | None) -> Record:
    assert isinstance(function, (Function, TextRoutine))
    record: Record = {"name": function.name, "demangled": demangle(function.name), "kernel": function.is_kernel}
    record["caller"] = function.caller
    if isinstance(function, Function):
        record |= {"instructions": len(function)} | vars(function.resources)
    else:
        record |= function.figures
    figures = figures_of(function)
    record |= figures | _occupancy(function.arch, figures, threads, kind)
    held: Any = function
    if kind == "ptx" and function.is_kernel:
        record |= entries.UNTIL_COMPILED | {"threads": held.max_threads}
    elif kind == "spirv" and function.is_kernel:
        from sasswrap.ir.figures import shader

        interface = shader.interface(held)
        record |= {"workgroup_size": interface.workgroup_size, "spec_ids": interface.spec_constants}
        record["descriptors"] = [{"set": number, "binding": binding} for number, binding in interface.bindings]
    return record


def _occupancy(arch: str, figures: Figures, threads: int | None, kind: str) -> Record:
    """Without a block size the occupancy is unknown, and `best_occupancy` is the most that any size gives."""
    if kind == "ptx" or not occupancy.applies(figures):
        return {}
    found = occupancy.of(arch, figures, threads)
    best = found or occupancy.best(arch, figures)
    return {
        "occupancy": found and found.percent,
        "best_occupancy": best and best.percent,
        "warps": best and best.warps,
        "limited_by": best and list(best.limiters),
    }


def _code(function: Routine, table: LineTable | None, decodes: bool, as_records: bool) -> Record:
    if not isinstance(function, Function):
        assert isinstance(function, TextRoutine)
        return {"code": function.text.splitlines()}
    assert table is not None
    spilled = {access.offset: access for access in nvidia.reader(function._cubin).spills(function._section) or ()}
    code: list[object] = []
    last = None
    for offset, word in function._words():
        source = table.at(function._section, offset)
        role = ("spill" if spilled[offset].is_store else "refill") if offset in spilled else None
        if as_records:
            extra = {"source": source and source._asdict(), "spill": role}
            code.append(listing.record(function, offset, word, decodes) | {k: v for k, v in extra.items() if v})
            continue
        code += [f"// {source}"] * bool(source and source != last)
        code.append(f"/*{offset:04x}*/ {listing.line(function, offset, word, decodes)}" + f" ({role})" * bool(role))
        last = source
    return {"code": code, "spill_lines": table.spills(function._section, function._span)}
