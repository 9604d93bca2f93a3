"""Printing results, as lines or as JSON."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping

from sasswrap.engine.findings import SCHEMA, printable


def show(as_json: bool, document: Mapping[str, object], lines: Iterable[str]) -> None:
    if as_json:
        print(json.dumps({"schema": SCHEMA, **document}, default=vars))
    else:
        for line in lines:
            print(printable(line))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
