"""`sasswrap diff`: what changed between two files, instruction by instruction."""

from __future__ import annotations

import argparse
import filecmp
from collections.abc import Iterator

from sasswrap import files
from sasswrap.cli import comparison, inputs
from sasswrap.cli.comparison import Change
from sasswrap.cli.output import count, show
from sasswrap.config.names import demangle
from sasswrap.errors import CheckFailed, Error
from sasswrap.ir.kinds import TITLES


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="A B", help=f"the old and the new: {inputs.ANY_HELP}")
    parser.add_argument(
        "--patch", nargs="?", const="-", metavar="FILE", help="save the edit for the pass `patch` (default: to stdout)"
    )
    parser.add_argument("-o", "--output", metavar="FILE", help="another way to name the file for --patch")
    parser.add_argument("--exit-code", action="store_true", help="exit 1 if any function differs")
    inputs.add_filters(parser)
    parser.epilog = "Example: sasswrap diff kernel.cubin edited.cubin --patch kernel.patch.toml"


def run(options: argparse.Namespace) -> int:
    if len(options.inputs) == 1 and options.patch not in (None, "-"):  # As in `diff --patch A B`.
        options.inputs, options.patch = [options.patch, *options.inputs], "-"
    if len(options.inputs) != 2:
        raise Error("diff takes two files, the old and the new.")
    if options.output and not options.patch:
        raise Error("-o names the file for --patch. Give that too, or redirect the output.")
    old, new = options.inputs
    compared = comparison.Comparison(old, new, options)
    changes, saved = compared.changes, (options.output or options.patch)
    functions = sum(not isinstance(change.old, comparison.Preamble) for change in changes)
    edited = sum(change.count for change in changes)
    summary = f"{functions:,} of {count(compared.functions, 'function')} differ, in {count(edited, 'instruction')}"
    if not changes and not options.fn and not options.sm and not filecmp.cmp(old, new, shallow=False):
        summary += "; other bytes do differ"
    if saved:
        text = compared.as_patch().text()
        if saved == "-" and not options.json:
            files.emit(1, text.encode())
            return 0
        if saved == "-":
            raise Error("the patch and the JSON cannot both go to stdout. Name a file after --patch.")
        inputs.refuse_to_overwrite(saved, old, new)
        files.write(saved, text.encode())
        summary += f"; wrote {saved}"
    document = {"old": old, "new": new, "same": not changes, "patch": saved, "functions": [c.record() for c in changes]}
    show(options.json, document, [*(line for change in changes for line in _lines(change, old, new)), summary])
    return CheckFailed.status if changes and options.exit_code else 0


def _lines(change: Change, old: str, new: str) -> Iterator[str]:
    kind = "" if change.kind in ("cubin", "amdgpu") else TITLES[change.kind]
    title = " ".join(filter(None, (change.arch, kind, demangle(change.name))))
    if change.old is None or change.new is None:
        yield f"{title}: only in {new if change.old is None else old}"
        return
    figures = "".join(f"; {name} {a} -> {b}" for name, (a, b) in change.resources.items())
    yield f"{title}: {change.count:,} of {count(change.size, 'instruction')} changed{figures}"
    for sign, offset, text in change.lines:
        yield f"{sign} {'' if offset is None else f'/*{offset:04x}*/ '}{text.expandtabs(4)}"
