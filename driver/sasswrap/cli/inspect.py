"""`sasswrap inspect`: the images in a file, their functions and resources, and on request their code."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from sasswrap.cli import inputs
from sasswrap.cli.output import count, show
from sasswrap.config.names import demangle
from sasswrap.containers import walk
from sasswrap.containers.image import Image, Place
from sasswrap.engine import run as engine
from sasswrap.ir.module import TextRoutine
from sasswrap.ir.sass import listing
from sasswrap.ir.sass.function import Function

_COLUMNS = ("instructions", "registers", "stack", "shared")
_NO_FIGURES = ("name", "demangled", "kernel", "caller", "code")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help=inputs.ANY_HELP)
    parser.add_argument("--code", action="store_true", help="list the instructions too, with their control codes")
    views = parser.add_mutually_exclusive_group()
    views.add_argument("--cfg", action="store_true", help="draw each SASS function's control-flow graph, in DOT")
    views.add_argument("--host", action="store_true", help="find each kernel's host stub, and what launches it")
    inputs.add_filters(parser)
    parser.epilog = "Example: sasswrap inspect app --sm sm_90 --fn '*gemm*' --code"


def run(options: argparse.Namespace) -> int:
    if options.cfg or options.host:
        status: int = import_module(f"sasswrap.cli.inspect_{'cfg' if options.cfg else 'host'}").run(options)
        return status
    images: list[dict[str, Any]] = []

    def see(image: Image, place: Place) -> None:
        if not inputs.wants_arch(options, image.arch) and image.arch:
            return
        if (found := _describe(image, place, options))["functions"] or not (
            options.fn or (options.sm and not image.arch)
        ):
            if not options.json:  # Printed as they come, so that a library need not fit in memory.
                show(False, {}, _lines(found))
                found = {"functions": [None] * len(found["functions"])}
            images.append(found)

    walk.scan(options.input, see)
    functions = sum(len(image["functions"]) for image in images)
    summary = f"{options.input}: {count(len(images), 'image')}, {count(functions, 'function')}"
    show(options.json, {"input": options.input, "images": images}, [summary])
    return 0


def _describe(image: Image, place: Place, options: argparse.Namespace) -> dict[str, Any]:
    found = {"image": place.label, "kind": image.kind, "arch": image.arch, "size": len(image.data) or None}
    found |= {"relocatable": not image.final}
    if not inputs.is_readable(image):
        return found | {"uneditable": "it is not read", "functions": []}
    module = engine.lift(image, place)
    chosen = [f for f in module.functions if inputs.wants(options, f) and inputs.wants_arch(options, f.arch)]
    return found | {
        "arch": image.arch or " ".join(dict.fromkeys(filter(None, (function.arch for function in chosen)))),
        "uneditable": module.uneditable,
        "functions": [_function(f, not module.uneditable, options) for f in chosen],
    }


def _function(function: object, decodes: bool, options: argparse.Namespace) -> dict[str, Any]:
    assert isinstance(function, (Function, TextRoutine))
    found = {
        "name": function.name,
        "demangled": demangle(function.name),
        "kernel": function.is_kernel,
        "caller": function.caller,
    }
    if not isinstance(function, Function):
        return {**found, **function.figures, **({"code": function.text.splitlines()} if options.code else {})}
    found |= {"instructions": len(function)} | vars(function.resources)
    if not options.code:
        return found
    if options.json:
        return found | {"code": [listing.record(function, *pair, decodes) for pair in function._words()]}
    return found | {
        "code": [f"/*{at:04x}*/ {listing.line(function, at, word, decodes)}" for at, word in function._words()]
    }


def _lines(image: dict[str, Any]) -> Iterator[str]:
    kind = " ".join(filter(None, (image["arch"], "relocatable" * image["relocatable"], image["kind"])))
    size = f", {count(image['size'], 'byte')}" if image["size"] else ""
    yield f"{image['image']}: {kind}{size}" + (f"; not editable: {image['uneditable']}" if image["uneditable"] else "")
    figured = [name for function in image["functions"][:1] for name in function if name not in _NO_FIGURES]
    columns, unknown = {"cubin": (_COLUMNS, "any"), "ptx": ((), "")}.get(image["kind"], (figured, "-"))
    if image["functions"] and columns:
        yield f"  {'  '.join(columns)}  function"
    for function in image["functions"]:
        shown = {} if function["caller"] else function  # A private copy's resources are its kernel's.
        figures = {name: shown.get(name, "") for name in columns} | {"instructions": function.get("instructions")}
        cells = "".join(f"{unknown if figures[name] is None else figures[name]:>{len(name)}}  " for name in columns)
        role = (
            ""
            if function["kernel"]
            else f" (part of {demangle(function['caller'])})"
            if function["caller"]
            else " (device function)"
        )
        yield f"  {cells}{function['demangled']}{role}"
        yield from (f"      {line.expandtabs(4)}" for line in function.get("code", ()))
