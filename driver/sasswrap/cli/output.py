"""Printing results, as lines or as JSON."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping

from sasswrap import files
from sasswrap.engine.findings import SCHEMA, Finding, printable


def show(as_json: bool, document: Mapping[str, object], lines: Iterable[str]) -> None:
    if as_json:
        lines = [json.dumps({"schema": SCHEMA, **document}, default=_plain)]
    files.emit(1, b"".join(files.encode(printable(line) + "\n") for line in lines))


def _plain(value: object) -> object:
    return value.record() if isinstance(value, Finding) else vars(value)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
