"""Pairs the functions of two files, and tells how each pair differs."""

from __future__ import annotations

import argparse
import difflib
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar, cast

from sasswrap import files
from sasswrap.binaries import patches
from sasswrap.cli import inputs
from sasswrap.containers import walk
from sasswrap.containers.image import Image, Place
from sasswrap.engine import run as engine
from sasswrap.ir.module import TextRoutine
from sasswrap.ir.sass import architectures, listing, saved_patch
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.saved_patch import SavedPatch

T = TypeVar("T")
Either = Function | TextRoutine
Key = tuple[str, str, tuple[str, str], int]
"""The kind, the architecture, the name with the caller's, and how many such came before."""
Line = tuple[str, int | None, str]
"""A sign, an offset and text."""


@dataclass
class Preamble:
    """What a module has outside its functions, compared as if it were one."""

    text: str
    arch: str
    name = "(outside the functions)"
    caller = None
    is_kernel = False
    figures: Mapping[str, int | None] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.text.splitlines())


@dataclass
class Change:
    kind: str
    arch: str
    name: str
    old: Either | None
    new: Either | None

    @cached_property
    def resources(self) -> dict[str, tuple[object, object]]:
        if self.old is None or self.new is None:
            return {}
        before, after = _figures(self.old), _figures(self.new)
        return {name: (before[name], after[name]) for name in before if before[name] != after[name]}

    @cached_property
    def lines(self) -> list[Line]:
        old, new = self.old, self.new
        if old is None or new is None:
            return []
        if isinstance(old, Function) and isinstance(new, Function) and len(old) == len(new):
            return [(sign, at, _line(f, at)) for at in new._changes_since(old) for sign, f in (("-", old), ("+", new))]
        rows = [_rows(old), _rows(new)]
        matcher = difflib.SequenceMatcher(None, [text for _, text in rows[0]], [text for _, text in rows[1]])
        found: list[Line] = []
        for tag, *bounds in matcher.get_opcodes():
            if tag != "equal":
                found += [("-", *row) for row in rows[0][bounds[0] : bounds[1]]]
                found += [("+", *row) for row in rows[1][bounds[2] : bounds[3]]]
        return found

    @property
    def count(self) -> int:
        return max(Counter(sign for sign, _, _ in self.lines).values(), default=0)

    @property
    def size(self) -> int:
        """In what `count` counts."""
        sides = (side for side in (self.old, self.new) if side is not None)
        return max(len(side) if isinstance(side, Function) else len(side.text.splitlines()) for side in sides)

    def record(self) -> dict[str, object]:
        status = "added" if self.old is None else "removed" if self.new is None else "changed"
        sides = {
            side: [
                {"offset": offset, "text": " ".join(text.split())} for mark, offset, text in self.lines if mark == sign
            ]
            for side, sign in (("old", "-"), ("new", "+"))
        }
        return {
            "kind": self.kind,
            "arch": self.arch,
            "name": self.name,
            "status": status,
            "resources": self.resources,
            **sides,
        }


def _figures(function: Either) -> Mapping[str, object]:
    return vars(function.resources) if isinstance(function, Function) else function.figures


def _line(function: Function, offset: int) -> str:
    return listing.line(function, offset, function._load(offset), not architectures.why_uneditable(function.arch))


def _rows(function: Either) -> list[tuple[int | None, str]]:
    if not isinstance(function, Function):
        return [(None, line) for line in function.text.splitlines()]
    return [(offset, _line(function, offset)) for offset in function._span]


class Comparison:
    """Each file is read twice, so that only the functions that differ stay in memory."""

    def __init__(self, old: str, new: str, options: argparse.Namespace) -> None:
        self._options, self._paths = options, (old, new)
        self._digests = [self._collect(path, lambda _, function: _digests(function)) for path in self._paths]
        keys = list(self._digests[0] | self._digests[1])
        differing = {key for key in keys if self._digests[0].get(key) != self._digests[1].get(key)}
        olds, news = (self._collect(path, lambda key, f: f if key in differing else None) for path in self._paths)
        self.functions = sum(key[2][0] != Preamble.name for key in keys)
        self.changes = [
            Change(key[0], key[1], named.name, olds.get(key), news.get(key))
            for key in keys
            if (named := news.get(key) if key in news else olds.get(key)) is not None
        ]

    def _collect(self, path: str, take: Callable[[Key, Either], T | None]) -> dict[Key, T]:
        found: dict[Key, T] = {}
        seen: Counter[object] = Counter()

        def see(image: Image, place: Place) -> None:
            if inputs.is_readable(image) and (not image.arch or inputs.wants_arch(self._options, image.arch)):
                module = engine.lift(image, place)
                preamble = [Preamble(text, image.arch)] if (text := getattr(module, "preamble", "")) else []
                for function in cast(list[Either], [*preamble, *module.functions]):
                    seen[name := (image.kind, image.arch, saved_patch.key(function.name, function.caller))] += 1
                    key = (*name, seen[name])
                    if inputs.wants(self._options, function) and (taken := take(key, function)) is not None:
                        found[key] = taken

        walk.scan(path, see)
        return found

    def as_patch(self) -> SavedPatch:
        changes = [(change.name, change.arch, change.old, change.new) for change in self.changes]
        originals = [(key[1], key[2], digest) for key, (digest, _) in self._digests[0].items() if key[0] == "cubin"]
        return patches.between(*self._paths, changes, originals)


def _digests(function: Either) -> tuple[str, object]:
    if not isinstance(function, Function):
        return files.digest(function.text.encode(errors="replace")), function.figures
    return SavedPatch.digest(function), function.resources
