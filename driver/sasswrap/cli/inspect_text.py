"""The tables of `sasswrap inspect`. Names come last and are never cut, so that a pipe can search them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sasswrap.config.names import demangle
from sasswrap.inventory.entries import target
from sasswrap.inventory.measures import FIGURE_OF
from sasswrap.inventory.totals import Totals
from sasswrap.reporting.wording import aligned, count, size_in_words, some, spill_line

Record = Mapping[str, Any]

_TOP = 10
_OCCUPANCY = ("occupancy", "limited_by", "threads")
# The columns of each kind: those that are shown if a function has something in them, and those that are always shown.
_COLUMNS = {
    "cubin": (
        (*_OCCUPANCY, "spill_stores", "spill_loads", "barriers", "constants", "static_shared"),
        ("instructions", "registers", "stack", "shared"),
    ),
    "amdgpu": ((*_OCCUPANCY, "size"), ("vgprs", "agprs", "sgprs", "vgpr_spills", "sgpr_spills", "scratch", "lds")),
    "spirv": (
        ("instructions", "workgroup_size", "static_shared", "bindings", "spec_constants"),
        ("blocks", "variables", "variable_loads"),
    ),
    "ptx": ((), ()),
}
_RANKED = (*_OCCUPANCY, "registers", "spills", "stack", "static_shared", "size")
_NO_FIGURES = ("name", "demangled", "kernel", "caller", "code")
_OF_THE_KERNEL = ("registers", "stack", "shared")


def image(record: Record) -> Iterator[str]:
    kind = " ".join(filter(None, (record["arch"], "relocatable" * record["relocatable"], record["kind"])))
    sizes = [count(record["size"], "byte")] if record["size"] else []
    sizes += [f"{record['constants']:,} of them __constant__"] if record.get("constants") else []
    reason = f"; not editable: {record['uneditable']}" if record["uneditable"] else ""
    yield f"{record['image']}: {', '.join([kind, *sizes])}{reason}"
    functions = record["functions"]
    own = [name for function in functions[:1] for name in function if name not in _NO_FIGURES]
    optional, always = _COLUMNS.get(record["kind"], ((), own))
    columns = [*(name for name in optional if any(_tells(function, name) for function in functions)), *always]
    rows = [[*(_cell(function, name) for name in columns), _title(function)] for function in functions]
    header, *lines = aligned([[*columns, "function"], *rows], range(len(columns)))
    yield from [header] * bool(functions and columns)
    for function, line in zip(functions, lines, strict=True):
        yield line
        yield from (f"      spills at {spill_line(one)}" for one in function.get("spill_lines", ()))
        yield from (f"      {text.expandtabs(4)}" for text in function.get("code", ()))


def _tells(function: Record, name: str) -> bool:
    if name == "static_shared" and "shared" in function:
        return bool(function.get(name, function["shared"]) != function["shared"])
    return _cell(function, name) not in ("", "0", "-")


def _cell(function: Record, name: str) -> str:
    if name not in function or (function.get("caller") and name in _OF_THE_KERNEL):
        return ""
    value = function[name]
    if name == "occupancy" and function["best_occupancy"] is not None:
        return f"{'<=' * (value is None)}{function['best_occupancy']:g}%"
    if value is None:
        is_unstated = name in ("threads", "limited_by", "workgroup_size") or not function.get("kernel", True)
        return "-" if is_unstated else "unknown"
    if name == "workgroup_size":
        return "x".join("?" if size is None else str(size) for size in value)
    return "+".join(value) if name == "limited_by" else str(value)


def _title(function: Record) -> str:
    role = f" (part of {demangle(function['caller'])})" if function["caller"] else " (device function)"
    return str(function["demangled"]) + role * (not function["kernel"])


def ranking(kernels: Sequence[Record], key: str | None) -> Iterator[str]:
    names = dict.fromkeys((*_RANKED, *([FIGURE_OF[key]] if key and key != "name" else [])))
    columns = [name for name in names if any(name in kernel for kernel in kernels)]
    rows = [
        [*(_cell(k, name) for name in columns), target(k["kind"], k["arch"]), f"{k['demangled']} in {k['file']}"]
        for k in kernels
    ]
    yield from aligned([[*columns, "target", "kernel"], *rows], range(len(columns))) if kernels else ()


def totals(found: Totals) -> Iterator[str]:
    for title, rows in (("architecture", found.by_arch), ("file", found.by_file), ("template", found.by_template)):
        shown = rows if title == "architecture" else rows[:_TOP]
        table = [
            [
                size_in_words(row.size),
                f"{row.size / (found.size or 1):.0%}",
                f"{row.kernels:,}",
                _size(row.repeated),
                row.name,
            ]
            for row in shown
        ]
        if table:
            yield from (
                "",
                f"by {title}:",
                *aligned([["size", "share", "kernels", "repeated", title], *table], range(4)),
            )
            yield from [f"  and {len(rows) - len(shown):,} more"] * (len(rows) > len(shown))
    if repeats := found.repeats:
        yield from ("", f"duplicate code: {size_in_words(found.repeated)} is there twice or more")
        table = [
            [size_in_words(one.size), str(one.copies), one.arch, f"{demangle(one.name)} in {some(one.files)}"]
            for one in repeats[:_TOP]
        ]
        yield from aligned([["size", "copies", "target", "function"], *table], range(2))
        yield from [f"  and {len(repeats) - _TOP:,} more"] * (len(repeats) > _TOP)
    yield ""


def _size(size: int) -> str:
    return size_in_words(size) if size else ""
