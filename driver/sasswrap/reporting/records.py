"""Reads the record of a wrapped call. It may be damaged, or from a version that wrote fewer fields."""

from __future__ import annotations

import json
import os
from array import array
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar, cast

from sasswrap import counters, files
from sasswrap.engine.findings import APPLIED, SCHEMA, Detail, Finding, Outcome
from sasswrap.errors import Damaged, Error

T = TypeVar("T")
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)


class Block(NamedTuple):
    config: str
    block: int
    id: str
    name: str
    mode: str
    required: bool


class Step(NamedTuple):
    name: str
    seconds: float
    reused: bool


class Ptx(NamedTuple):
    arch: str
    blocks: list[str]
    """The ids of those whose edits it lacks."""
    cubins: list[str]


class Product(NamedTuple):
    path: str
    sources: list[str]
    digest: str | None
    ptx: list[Ptx]


class Compile(NamedTuple):
    directory: str
    tool: str
    name: str
    """The tool's name in the registry."""
    args: list[str]


@dataclass
class Record:
    """Paths are absolute. So is a finding's `image`, if that is a source."""

    cache: str
    time: float
    seconds: float
    tool: str
    links: bool
    has_device_code: bool
    error: str | None
    configs: dict[str, str | None]
    """The digest of each."""
    skipped: list[str]
    products: list[Product]
    blocks: list[Block]
    steps: list[Step]
    findings: list[Finding]
    placements: list[counters.Placement]
    images: list[str] = field(default_factory=list)
    """The digests of a compile's images, as the passes left them."""
    made_from: list[str] = field(default_factory=list)
    """For `apply`, the digests of the contents that it began with."""
    process: int | None = None
    """For a JIT's compile, whose files are soon deleted, the id of the process that asked for it."""
    compile: Compile | None = None
    """A command may be run again, so none is taken from another user's record."""
    is_in_memory: bool = False
    """It is of a compile inside a program, whose sources and products are no files."""

    @property
    def is_of_apply(self) -> bool:
        return self.tool == APPLIED

    @property
    def failed(self) -> bool:
        return self.cache == "failed"

    @property
    def sources(self) -> list[str]:
        return list(dict.fromkeys(source for product in self.products for source in product.sources))

    @property
    def outputs(self) -> list[str]:
        return [product.path for product in self.products]

    def drop(self, product: Product) -> None:
        """Forget one output, and what was found in the sources that went into it alone."""
        self.products.remove(product)
        gone = set(product.sources) - set(self.sources)
        self.findings = [finding for finding in self.findings if finding.image not in gone]


def read(path: str, with_findings: bool = True) -> Record | None:
    """None for JSON that is something else."""
    data = files.read(path)
    head, found, _ = data.partition(b', "findings": ')
    if not with_findings and found and b'"products": ' in head:
        data = head + b', "findings": []}'
    try:
        table = json.loads(data)
        if not isinstance(table, dict) or not {"schema", "outputs"} <= table.keys():
            return None
        if table["schema"] != SCHEMA:
            raise Error(f"{path} is a record in another format than {SCHEMA}. Use the sasswrap that wrote it.")
        record = _record(table, (status := os.stat(path)).st_mtime)
        if status.st_uid == os.geteuid() and (words := _texts(table.get("command", []))):
            record.compile = Compile(table["directory"], record.tool, words[0], words[1:])
        return record
    except _MALFORMED:
        raise Damaged(f"{path} is no whole record. Delete it, and build its file again.") from None


def _record(table: dict[str, Any], written: float) -> Record:
    directory, cache = _is(str, table["directory"]), _is(str, table["cache"])

    def absolute(path: object) -> str:
        if b"\0" in os.fsencode(whole := os.path.join(directory, _is(str, path))):
            raise ValueError(path)
        return "-" if path == "-" else os.path.normpath(whole)

    sources = {source: absolute(source) for source in _is(list, table["sources"])}
    products = table.get("products", [{"path": path, "sources": list(sources)} for path in table["outputs"][:1]])
    configs = table.get("configs", [{"path": path} for path in [table.get("config")] if path])
    return Record(
        cache,
        _number(table.get("time", written)),
        _number(table.get("seconds", 0)),
        _is(str, table["tool"]),
        bool(table.get("links")),
        bool(table.get("device_sources") or table["findings"]),
        _optional(table.get("error")),
        {absolute(config["path"]): _optional(config.get("digest")) for config in configs},
        _texts(table.get("skipped", [])),
        [
            Product(
                absolute(item["path"]),
                list(map(absolute, item["sources"])),
                _optional(item.get("digest")),
                [Ptx(_is(str, p["arch"]), _texts(p["blocks"]), _texts(p["cubins"])) for p in item.get("ptx", [])],
            )
            for item in products
        ],
        [Block(absolute(item["config"]), *_block(item), bool(item["required"])) for item in table.get("blocks", [])],
        [
            # A hit replays the record of the call that filled the cache.
            Step(_is(str, item["name"]), _number(item["seconds"]), bool(item["reused"]) or cache == counters.HIT)
            for item in table.get("steps", [])
        ],
        [_finding(item, sources) for item in _is(list, table["findings"])],
        [
            counters.Placement(_is(str, item["name"]), _optional(item["why_local"]), _is(str, item["cause"]))
            for item in table.get("placements", [])
            if cache != counters.HIT
        ],
        _texts(table.get("images", [])),
        _texts(table.get("made_from", [])),
        None if table.get("process") is None else _is(int, table["process"]),
        is_in_memory=bool(table.get("in_memory")),
    )


def _block(item: dict[str, Any]) -> tuple[int, str, str, str]:
    return _is(int, item["block"]), _is(str, item["id"]), _is(str, item["name"]), _is(str, item["mode"])


def _finding(item: dict[str, Any], sources: dict[str, str]) -> Finding:
    number, id_, name, mode = _block(item)
    return Finding(
        name,
        number,
        id_,
        mode,
        sources.get(item["image"]) or _is(str, item["image"]),
        _is(str, item["arch"]),
        _optional(item["function"]),
        Outcome(item["outcome"]),
        _is(str, item.get("message", "")),
        _is(int, item.get("instructions", 0)),
        array("I", item.get("offsets", [])),
        _is(int, item.get("rewritten", 0)),
        _detail(item["detail"]) if "detail" in item else None,
        bool(item.get("unmet")),
    )


def _detail(item: dict[str, Any]) -> Detail:
    _texts([item["kind"], item.get("caller", ""), *_texts(item.get("lines", []))])
    for figure in (*item["before"].values(), *item.get("after", {}).values()):
        _number(0 if figure is None else figure)
    for offset, *words in _is(list, item.get("words", [])):
        _old, _new = (int(word or "0", 16) for word in _texts(words))
        _is(int, offset)
    return cast(Detail, item)


def _is(kind: type[T], value: object) -> T:
    if not isinstance(value, kind):
        raise TypeError(value)
    return value


def _optional(value: object) -> str | None:
    return None if value is None else _is(str, value)


def _texts(value: object) -> list[str]:
    return [_is(str, item) for item in _is(list, value)]


def _number(value: float) -> float:
    if not 0 <= value < 1e11:
        raise ValueError(value)
    return value
