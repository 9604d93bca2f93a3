"""The variants worth a try: each pass, with some of its options, on each kernel that it would change."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

import tomli

from sasswrap.binaries.selection import Filter
from sasswrap.config import names, schema, selectors
from sasswrap.engine.findings import Outcome
from sasswrap.engine.options import options_of
from sasswrap.engine.passes import Pass
from sasswrap.engine.pipeline import load_registry
from sasswrap.errors import Error
from sasswrap.tuning import kernels, tables
from sasswrap.tuning.kernels import Kernel
from sasswrap.tuning.sweep import nvidia, session
from sasswrap.tuning.tables import Table
from sasswrap.tuning.tree import BuildFailed, Tree

_VALUES: dict[str, dict[str, list[Any]]] = {
    "natural-yield": {"max_stall": [2, 1, 4]},
    "max-registers": {"max_registers": list(nvidia.CAPS)},
}
_OPTION = re.compile(r"[\s:,]+(?=[\w-]+\s*=)")


@dataclass(frozen=True)
class Variant:
    """One block more for one kernel, or several that work only together."""

    kernel: Kernel
    block: Table
    architectures: tuple[str, ...]
    companions: tuple[Table, ...] = ()

    @property
    def blocks(self) -> list[Table]:
        return [self.block, *self.companions]

    @property
    def key(self) -> str:
        return " ".join(map(tables.inline, self.blocks))

    def __str__(self) -> str:
        return f"{' + '.join(map(tables.title, self.blocks))} on {self.kernel}"


def parse(text: str) -> list[Table]:
    """`NAME KEY=VALUE,VALUE KEY=VALUE` as a block for each combination."""
    name, *settings = _OPTION.split(text.strip())
    choices = {}
    for key, _, values in (setting.partition("=") for setting in settings):
        try:
            choices[key.strip().replace("-", "_")] = tomli.loads(f"v = [{values}]")["v"]
        except tomli.TOMLDecodeError:
            choices[key.strip().replace("-", "_")] = [word.strip() for word in values.split(",")]
    if not all(choices.values()):
        raise Error(f"--try {text!r} has an option with no value. Write it like 'natural-yield max_stall=1,2'.")
    choices = _VALUES.get(name, {}) | choices
    return [{"name": name, **dict(zip(choices, row, strict=True))} for row in itertools.product(*choices.values())]


def blocks_to_try(tree: Tree, asked: Sequence[str]) -> list[Table]:
    """Those asked for, or else the config's report blocks and every pass that needs no option and no consent."""
    offered = [block for text in asked for block in parse(text)] or [*_report_blocks(tree), *_of_every_pass(tree)]
    usable = {}
    for block in offered:
        try:
            stages = tree.load(block | {"mode": "apply"})
        except Error as error:
            if asked:
                raise Error(f"--try {block['name']}: {error}") from None
            continue
        if stages and stages[0].pass_.edits:
            usable[tables.inline(block)] = block
    return list(usable.values())


def _report_blocks(tree: Tree) -> Iterator[Table]:
    for block in tree.blocks:
        if block.get("mode", "").strip().lower() != "apply":
            yield {key: item for key, item in block.items() if key not in ("mode", "id", "required")}


def _of_every_pass(tree: Tree) -> Iterator[Table]:
    registry = load_registry(schema.read(tree.document) if tree.document else None)
    for name in registry.names():
        try:
            cls = registry.get(name)
        except Error:  # It needs an extra that is not installed.
            continue
        if cls and cls.name == name and (name not in nvidia.PASSES or name in registry.sources):
            yield from _of_one_pass(cls, is_plugin=name in registry.sources)


def _of_one_pass(cls: type[Pass], is_plugin: bool) -> Iterator[Table]:
    """A switch can be consent to something, so none is turned on unasked."""
    yield from [{"name": cls.name}] if is_plugin else parse(cls.name)
    for option in options_of(cls).values():
        for member in get_args(option.type) if get_origin(option.type) is Literal else ():
            if member != option.default:
                yield {"name": cls.name, option.name: member}


def variants(
    tree: Tree, blocks: list[Table], fn: Sequence[str], sm: Sequence[str], say: Callable[[str], None]
) -> list[Variant]:
    """A build in report mode tells which kernels each block would change."""
    try:
        found = _survey(tree, blocks)
    except BuildFailed:
        found = []
        for block in blocks:
            try:
                found += _survey(tree, [block])
            except BuildFailed as failure:
                say(f"{tables.title(block)} is left out: {failure}")
    naming = kernels.Naming(kernel for _, kernel, _ in found)
    places: dict[tuple[Kernel, int], list[str]] = {}
    for block, kernel, arch in found:
        wanted = not fn or any(names.matches(kernel.symbol, pattern) for pattern in fn)
        if arch and wanted and (not sm or any(selectors.arch_matches(arch, pattern) for pattern in sm)):
            places.setdefault((kernel, blocks.index(block)), []).append(arch)
    made = {}
    for (kernel, index), listed in sorted(places.items()):
        archs = sorted(set(listed))
        (block,) = naming.narrow(blocks[index], [kernel])
        if sm:
            block = {key: item for key, item in block.items() if key != "arch"} | {"sm": archs}
        variant = Variant(kernel, block | {"mode": "apply"}, tuple(archs))
        made[variant.key] = variant
    return list(made.values())


def _survey(tree: Tree, blocks: list[Table]) -> list[tuple[Table, Kernel, str | None]]:
    """Each block with each kernel that it saw, and the architecture if it would change the kernel there."""
    seen = [
        (blocks[index], kernel, finding)
        for kernel, finding in kernels.findings(tree.build([*tree.blocks, *blocks]), tree.folder)
        if (index := finding["block"] - len(tree.blocks) - 1) >= 0
    ]
    named = {(id(block), finding["image"]) for block, kernel, finding in seen if kernel.symbol and _changes(finding)}
    found = []
    for block, kernel, finding in seen:
        is_covered = not kernel.symbol and (id(block), finding["image"]) in named
        found.append((block, kernel, finding["arch"] if _changes(finding) and not is_covered else None))
    return found


def _changes(finding: dict[str, Any]) -> bool:
    return bool(finding["outcome"] == Outcome.WOULD_REWRITE)


def swept(tree: Tree, chosen: Filter, threads: int | None, say: Callable[[str], None]) -> list[Variant]:
    """The compiler settings that a sweep of each kernel keeps."""
    say("sweeping the compiler settings of each kernel")
    try:
        sweeps, naming = session.of_build(tree, chosen, threads)
    except Error as failure:
        say(f"compiler settings are left out: {failure}")
        return []
    made = {}
    for sweep in sweeps:
        kernel = Kernel(sweep.symbol)
        archs = sorted(other.arch for other in sweeps if other.symbol == sweep.symbol)
        more = ({"sm": archs} if chosen.sm else {}) | {"mode": "apply"}
        for setting in sweep.worth_timing():
            first, *rest = (naming.narrow(block, [kernel])[0] | more for block in setting)
            variant = Variant(kernel, first, tuple(archs), tuple(rest))
            made[variant.key] = variant
    return list(made.values())
