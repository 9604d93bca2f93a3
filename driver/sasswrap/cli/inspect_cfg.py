"""`sasswrap inspect --cfg`: the control-flow graph of each SASS function, in DOT or JSON."""

from __future__ import annotations

import argparse
from collections.abc import Iterator

from sasswrap.binaries import selection
from sasswrap.cli import inputs
from sasswrap.cli.output import show
from sasswrap.config.names import demangle
from sasswrap.containers.image import Place
from sasswrap.errors import Error
from sasswrap.ir.sass import listing
from sasswrap.ir.sass.analysis.flow import Block, ControlFlow
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.module import SassModule


def run(options: argparse.Namespace) -> int:
    records: list[dict[str, object]] = []
    skipped: dict[str, None] = {}
    drawn = 0

    def see(module: SassModule, chosen: list[Function], place: Place) -> None:
        nonlocal drawn
        if module.uneditable:
            skipped[module.uneditable] = None
            return
        for function in chosen:
            drawn += 1
            if options.json:
                records.append({"image": place.label, "arch": module.arch} | _record(function, options.code))
            else:
                show(False, {}, _dot(function, options.code))

    selection.each_cubin(options.input, inputs.chosen(options), see)
    if skipped and not drawn:
        raise Error(f"{options.input} has no graph to draw: {next(iter(skipped))}. Build it for sm_70 or later.")
    document = {"input": options.input, "functions": records, "skipped": list(skipped)}
    show(options.json, document, (f"// Not drawn: {reason}." for reason in skipped))
    return 0


def _lines(function: Function, block: Block, controls: bool) -> list[str]:
    if controls:
        return [listing.line(function, offset, function._load(offset), True) for offset in block.offsets]
    return [function.at(offset).text or "(not identified)" for offset in block.offsets]


def _record(function: Function, with_code: bool) -> dict[str, object]:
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


def _dot(function: Function, controls: bool) -> Iterator[str]:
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
