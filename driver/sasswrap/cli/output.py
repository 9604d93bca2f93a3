"""Printing results, as lines or as JSON."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping

from sasswrap import files
from sasswrap.cli import progress, terminal
from sasswrap.engine.findings import SCHEMA, Finding, printable
from sasswrap.reporting.wording import count

__all__ = ["count", "emit", "show"]


def show(as_json: bool, document: Mapping[str, object], lines: Iterable[str]) -> None:
    if as_json:
        lines = [json.dumps({"schema": SCHEMA, **document}, default=_plain)]
    lines = map(printable, lines)
    if not as_json and terminal.has_colour(1):
        lines = map(terminal.highlight, lines)
    emit(b"".join(files.encode(line + "\n") for line in lines))


def emit(text: bytes) -> None:
    if os.isatty(1):
        progress.make_way()
    files.emit(1, text)


def _plain(value: object) -> object:
    return value.record() if isinstance(value, Finding) else vars(value)
