"""`sasswrap inspect`: the kernels of files or whole builds, their figures, and on request their code."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence
from importlib import import_module

from sasswrap import files
from sasswrap.cli import inputs, inspect_text, output, progress
from sasswrap.cli.output import count, show
from sasswrap.errors import Error
from sasswrap.inventory import baseline, builds, entries, measures, sources
from sasswrap.inventory.builds import Build
from sasswrap.inventory.entries import Entry
from sasswrap.inventory.scanning import Found, Scan
from sasswrap.inventory.totals import Totals


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help=inputs.BUILD_HELP)
    parser.add_argument("--code", action="store_true", help="list the instructions too, with their control codes")
    parser.add_argument("--sort", choices=measures.SORT_KEYS, help="rank the kernels, the worst first")
    parser.add_argument("--save", metavar="FILE", help="write a baseline for `sasswrap diff`")
    inputs.add_threads(parser)
    views = parser.add_mutually_exclusive_group()
    views.add_argument("--cfg", action="store_true", help="draw each SASS function's control-flow graph, in DOT")
    views.add_argument("--host", action="store_true", help="find each kernel's host stub, and what launches it")
    inputs.add_filters(parser)
    parser.epilog = "Example: sasswrap inspect build/ --sort spills --save kernels.baseline"


def run(options: argparse.Namespace) -> int:
    view = next((name for name in ("cfg", "host", "code") if getattr(options, name)), None)
    is_ranked = options.sort or options.save or any(map(baseline.is_baseline, options.inputs))
    if view and is_ranked:
        raise Error(f"--{view} does not go with --sort, --save or a baseline.")
    if view in ("cfg", "host"):
        if len(options.inputs) > 1 or sources.is_collection(options.inputs[0]):
            raise Error(f"--{view} takes one file, and no folder or wheel.")
        options.input = sources.rereadable(options.inputs[0])
        status: int = import_module(f"sasswrap.cli.inspect_{view}").run(options)
        return status
    build = _rank(options) if is_ranked else _list(options)
    builds.fail_on(build.problems, f"{options.save} was not written." * bool(options.save))
    return 0


def _list(options: argparse.Namespace) -> Build:
    from sasswrap.inventory import description

    chosen, images = inputs.chosen(options), list[object]()
    build, functions = builds.find(options.inputs, chosen), 0
    code = None if not options.code else "records" if options.json else "text"

    def work(found: Found) -> tuple[object, int, list[Entry]] | None:
        if not (record := description.of_image(found, chosen, options.threads, code)):
            return None
        shown = record if options.json else list(inspect_text.image(record))
        return shown, len(record["functions"]), entries.of_image(found, chosen)

    def see(result: tuple[object, int, list[Entry]]) -> None:
        nonlocal functions
        shown, functions = result[0], functions + result[1]
        build.entries += result[2]
        images.append(shown if options.json else None)
        if isinstance(shown, list):  # Printed as they come, so that a library's code need not fit in memory.
            show(False, {}, shown)

    Scan(build.sources, work, problems=build.problems).run(see, progress.meter("reading"), parallel=not options.code)
    build.require_the_only_file()
    totals = Totals(entries.settle(build.entries))
    lines = inspect_text.totals(totals) if len(images) > 1 and not options.code else ()
    summary = f"{_subject(options.inputs)}: {count(len(images), 'image')}, {count(functions, 'function')}"
    summary += _why_none(options) * (not functions)
    show(options.json, _head(options, build) | {"images": images, "totals": totals.record()}, [*lines, summary])
    return build


def _rank(options: argparse.Namespace) -> Build:
    if options.save == "-" and (options.json or options.sort):
        raise Error("the baseline cannot share stdout with other results. Name a file after --save.")
    if options.save:
        inputs.refuse_to_overwrite(options.save, *options.inputs)
    build = builds.read(options.inputs, inputs.chosen(options), progress.meter("reading"))
    kernels, saved = build.kernels, options.save if not build.problems else None
    if saved and not kernels:
        raise Error(f"no kernel was found in {_subject(options.inputs)}, so there is no baseline to save.")
    if saved == "-":
        output.emit(baseline.text(build.entries))
        return build
    if saved:
        inputs.refuse_to_overwrite(saved, *{build.sources[one.address[0]].path for one in build.entries if one.address})
        if os.path.isfile(saved) and os.path.getsize(saved) and not baseline.is_baseline(saved):
            raise Error(
                f"{saved} is no baseline, and --save would overwrite it. Name another file, or delete that one."
            )
        files.write(saved, baseline.text(build.entries))
    document, lines = _head(options, build) | {"saved": saved, "count": len(kernels)}, list[str]()
    if options.sort or not options.save:
        from sasswrap.inventory import description

        ranked = measures.ranked(kernels, options.sort or "name", options.threads)
        records, totals = [description.of_kernel(kernel, options.threads) for kernel in ranked], Totals(build.entries)
        document |= {"kernels": records, "totals": totals.record()}
        lines = [] if options.json else [*inspect_text.ranking(records, options.sort), *inspect_text.totals(totals)]
    summary = f"{_subject(options.inputs)}: {count(len(kernels), 'kernel')}" + f"; wrote {saved}" * bool(saved)
    summary += _why_none(options) * (not kernels)
    show(options.json, document, [*lines, summary])
    return build


def _why_none(options: argparse.Namespace) -> str:
    flags = " and ".join(f"--{name}" for name in ("fn", "sm") if getattr(options, name))
    return f" chosen by {flags}" * bool(flags) + ". A glob must match a whole name, as '*gemm*' does" * bool(options.fn)


def _head(options: argparse.Namespace, build: Build) -> dict[str, object]:
    return {"input": options.inputs[0], "inputs": options.inputs, "problems": build.problems}


def _subject(paths: Sequence[str]) -> str:
    return paths[0] if len(paths) == 1 else count(len(paths), "input")
