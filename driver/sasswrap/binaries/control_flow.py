"""The control-flow graph of a SASS function, as a record or in DOT."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from sasswrap.binaries import selection
from sasswrap.binaries.selection import Filter
from sasswrap.config.names import demangle
from sasswrap.containers.image import Place
from sasswrap.errors import Error
from sasswrap.ir.sass import listing
from sasswrap.ir.sass.analysis.flow import Block, ControlFlow
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.module import SassModule


def each_function(path: str, chosen: Filter, draw: Callable[[Function, Place], object]) -> list[str]:
    """Show each chosen function that has a graph, and give the reasons why others have none."""
    skipped: dict[str, None] = {}
    drawn = 0

    def see(module: SassModule, functions: list[Function], place: Place) -> None:
        nonlocal drawn
        if module.uneditable:
            skipped[module.uneditable] = None
            return
        drawn += len(functions)
        for function in functions:
            draw(function, place)

    selection.each_cubin(path, chosen, see)
    if skipped and not drawn:
        raise Error(f"{path} has no graph to draw: {next(iter(skipped))}. Build it for sm_70 or later.")
    return list(skipped)


def _lines(function: Function, block: Block, controls: bool) -> list[str]:
    if controls:
        return [listing.line(function, offset, function._load(offset), True) for offset in block.offsets]
    return [function.at(offset).text or "(not identified)" for offset in block.offsets]


def record(function: Function, with_code: bool) -> dict[str, object]:
    flow = ControlFlow(function)
    blocks = [
        {"start": block.offsets.start, "end": block.offsets.stop, "reachable": block.index in flow.reachable}
        | {name: value for name, value in vars(block).items() if name != "offsets"}
        | ({"code": _lines(function, block, False)} if with_code else {})
        for block in flow.blocks
    ]
    return {"name": function.name, "caller": function.caller, "unknown": flow.unknown, "blocks": blocks}


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


def dot(function: Function, controls: bool) -> Iterator[str]:
    flow = ControlFlow(function)
    yield f'digraph "{_escaped(function.name)}" {{'
    yield f'  label="{_escaped(demangle(function.name))} ({function.arch})"; labelloc=t;'
    yield "  node [shape=box, fontname=monospace];"
    for block in flow.blocks:
        rows = zip(block.offsets, _lines(function, block, controls), strict=True)
        label = "".join(f"{offset:04x}  {_escaped(line)}\\l" for offset, line in rows)
        style = ", style=dotted" if block.index not in flow.reachable else ", peripheries=2" if block.exits else ""
        yield f'  b{block.index} [label="{label}"{style}];'
        yield from (f"  b{block.index} -> b{successor};" for successor in block.successors)
        if block.unknown:
            yield f'  b{block.index} -> unknown [style=dashed, label="{block.unknown}"];'
    yield "}"
