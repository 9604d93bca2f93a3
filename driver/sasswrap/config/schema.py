"""A whole config, checked. Pass names and options are the engine's to check."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from sasswrap.compilers.registry import TOOLS
from sasswrap.config import selectors, settings
from sasswrap.config.document import Document
from sasswrap.config.lines import KeyPath
from sasswrap.errors import near, suggest

_TOP_SETTINGS = ("requires", "plugins", "plugin_timeout", "link_wrapped")
_TOP_KEYS = (*_TOP_SETTINGS, "cache", "tools", "pass")
BLOCK_KEYS = ("name", "mode", "id", "inputs", "required", "when", "unless", *selectors.DIRECT_KEYS)
KEY_HINTS = {
    **dict.fromkeys(settings.KEYS, "It belongs under [cache]."),
    **dict.fromkeys(TOOLS, "It belongs under [tools]."),
    **dict.fromkeys(BLOCK_KEYS, "It belongs under a [[pass]] header."),
    **dict.fromkeys(_TOP_SETTINGS, "It belongs at the top, above the first header."),
    **dict.fromkeys(("kernel", "kernels", "function", "functions"), "A [[pass]] block selects kernels with fn."),
}
"""What to say of a key that is in the wrong table, or is another word for one."""
PLUGIN_TIMEOUT = 30
_MODES = ["report", "apply"]


@dataclass(frozen=True)
class Block:
    """One `[[pass]]`."""

    where: KeyPath
    name: str
    id: str
    applies: bool
    required: bool
    selector: selectors.Selector
    inputs: list[str]
    options: dict[str, Any]


@dataclass(frozen=True)
class Config:
    document: Document
    plugins: list[str]
    plugin_timeout: float
    link_wrapped: bool
    blocks: list[Block]


def read(document: Document) -> Config:
    document.check_requires()
    root = document.table((), document.root, _TOP_KEYS, KEY_HINTS)
    settings.CacheSettings(document)
    settings.tools(document)
    tables = root.get("pass", [])
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise document.error(("pass",), "each pass needs its own [[pass]] header, with double brackets.")
    blocks = [_block(document, ("pass", index), table) for index, table in enumerate(tables)]
    ids = set()
    for block, table in zip(blocks, tables, strict=True):
        if "id" in table:
            if block.id in ids:
                raise document.error((*block.where, "id"), f"the id {block.id!r} is taken. Choose another.")
            ids.add(block.id)
    plugins = document.strings(("plugins",), root.get("plugins", []))
    timeout = root.get("plugin_timeout", PLUGIN_TIMEOUT)
    if type(timeout) not in (int, float) or not 0 < timeout <= 86400:
        raise document.error(("plugin_timeout",), f"plugin_timeout must be seconds, up to a day, not {timeout!r}.")
    return Config(document, plugins, timeout, _flag(document, (), root, "link_wrapped"), blocks)


def _block(document: Document, where: KeyPath, table: dict[str, Any]) -> Block:
    if "name" not in table:
        if key := near("name", [key for key in table if key not in BLOCK_KEYS]):
            raise document.error((*where, key), f"unknown key {key!r} in pass. Did you mean 'name'?")
        raise document.error(where, "this pass has no name. `sasswrap passes` lists the names.")
    name = _word(document, where, table, "name", "")
    mode = _word(document, where, table, "mode", "report")
    if mode.lower() not in _MODES:
        raise document.error((*where, "mode"), f"unknown mode {mode!r}. {suggest(mode, _MODES)}")
    return Block(
        where=where,
        name=name,
        id=_word(document, where, table, "id", name),
        applies=mode.lower() == "apply",
        required=_flag(document, where, table, "required"),
        selector=selectors.read(document, where, table),
        inputs=document.strings((*where, "inputs"), table.get("inputs", [])),
        options={key: value for key, value in table.items() if key not in BLOCK_KEYS},
    )


def _word(document: Document, where: KeyPath, table: dict[str, Any], key: str, default: str) -> str:
    value = table.get(key, default)
    if not isinstance(value, str) or not value.strip():
        raise document.error((*where, key), f"{key} must be a word in quotes, not {value!r}.")
    return value.strip()


def _flag(document: Document, where: KeyPath, table: dict[str, Any], key: str) -> bool:
    value = table.get(key, False)
    if not isinstance(value, bool):
        raise document.error((*where, key), f"{key} must be true or false, without quotes.")
    return value
