"""Tables of a config as TOML, in the forms that tune and bisect show them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import tomlkit

from sasswrap.config.schema import BLOCK_KEYS

Table = dict[str, Any]


def title(block: Table) -> str:
    """A block's pass with its options."""
    options = {key: item for key, item in block.items() if key not in BLOCK_KEYS}
    return str(block["name"]) + (f" ({', '.join(pairs(options))})" if options else "")


def inline(table: Mapping[str, Any]) -> str:
    """The table on one line, in braces."""
    return f"{{ {', '.join(pairs(table))} }}"


def pairs(table: Mapping[str, Any]) -> list[str]:
    """A line for each key. A table in a value stays on its line."""
    holder = tomlkit.inline_table()
    holder.update(table)
    return [f"{key.as_string().strip()} = {item.as_string()}" for key, item in holder.value.body if key is not None]
