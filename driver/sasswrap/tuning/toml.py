"""Writes a config, which tomli only reads."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

Table = dict[str, Any]


def config(root: Mapping[str, Any], blocks: Sequence[Table]) -> str:
    """`root`, with `blocks` in the place of its own."""
    lines = list(pairs({key: item for key, item in root.items() if key != "pass"}))
    for table in blocks:
        lines += ["[[pass]]", *pairs(table)]
    return "".join(f"{line}\n" for line in lines)


def pairs(table: Mapping[str, Any]) -> Iterator[str]:
    for key, item in table.items():
        yield f"{key if re.fullmatch(r'[A-Za-z0-9_-]+', key) else value(key)} = {value(item)}"


def value(item: object) -> str:
    if isinstance(item, str):
        return '"' + "".join(map(_escaped, item)) + '"'
    if isinstance(item, (list, tuple)):
        return f"[{', '.join(map(value, item))}]"
    if isinstance(item, dict):
        return f"{{ {', '.join(pairs(item))} }}"
    return str(item).lower() if isinstance(item, bool) else str(item)


def _escaped(character: str) -> str:
    if character in '"\\':
        return f"\\{character}"
    return character if character.isprintable() else f"\\U{ord(character):08x}"
