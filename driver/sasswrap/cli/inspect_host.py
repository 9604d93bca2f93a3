"""`sasswrap inspect --host`: each kernel's host stub, and the functions that launch it."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from typing import Any

from sasswrap.binaries import launches
from sasswrap.cli import inputs
from sasswrap.cli.output import count, show
from sasswrap.errors import Error

_LISTS = {
    "helpers": "through",
    "launchers": "launched by",
    "referrers": "address taken by",
    "stored": "address kept at",
}


def run(options: argparse.Namespace) -> int:
    if options.sm or options.code:
        raise Error(f"{'--sm' if options.sm else '--code'} is for device code, and does not go with --host.")
    found, is_linked = launches.find(options.input, inputs.chosen(options))
    lines = [line for entry in found for line in _lines(entry, is_linked)]
    summary = f"{options.input}: {count(len(found), 'kernel')} registered"
    show(options.json, {"input": options.input, "kernels": found}, [*lines, summary])
    return 0


def _lines(entry: dict[str, Any], is_linked: bool) -> Iterator[str]:
    def row(label: str, function: dict[str, Any]) -> str:
        section = "" if is_linked else f"{function['section'][:24]}+"
        member = f"({function['member']})" if function["member"] else ""
        return f"  {label:<17}{member}{section}{function['address']:#x}  {function['demangled'] or ''}".rstrip()

    yield entry["demangled"]
    yield row("stub", entry["stub"]) if entry["stub"] else "  its stub is in another file"
    yield from (row(label, function) for key, label in _LISTS.items() for function in entry[key])
    if not entry["launchers"]:
        yield "  no launch was found in this file"
