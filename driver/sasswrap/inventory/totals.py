"""What makes a build big: its bytes of device code by architecture, by file and by template, and its repeats."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple

from sasswrap.inventory import symbols
from sasswrap.inventory.entries import Entry


class Total(NamedTuple):
    name: str
    kernels: int
    size: int
    repeated: int
    """The part of `size` that is a second or later copy of some code."""


class Repeat(NamedTuple):
    """Functions that have the same code for the same architecture."""

    name: str
    arch: str
    copies: int
    size: int
    """Of one copy."""
    files: list[str]


class Totals:
    """Each list has the largest first."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        copies: dict[tuple[str, str, str], list[Entry]] = {}
        self._rows: list[tuple[Entry, int, bool]] = []
        for entry in entries:
            alike = copies.setdefault((entry.kind, entry.arch, entry.code), []) if _is_code(entry) else []
            self._rows.append((entry, entry.figures.get("size") or 0, bool(alike)))
            alike.append(entry)
        template = cache(symbols.template)
        self.by_arch = self._by(lambda entry: entry.target)
        self.by_file = self._by(lambda entry: entry.file)
        self.by_template = self._by(lambda entry: template(entry.name))
        repeats = (_repeat(alike) for alike in copies.values() if len(alike) > 1)
        self.repeats = sorted(repeats, key=lambda repeat: (-(repeat.copies - 1) * repeat.size, repeat.name))
        self.size, self.repeated = (sum(column) for column in _columns(self.by_arch))

    def _by(self, name: Callable[[Entry], str]) -> list[Total]:
        sums: dict[str, list[int]] = {}
        for entry, size, is_repeat in self._rows:
            row = sums.setdefault(name(entry), [0, 0, 0])
            row[0] += entry.is_kernel
            row[1] += size
            row[2] += size * is_repeat
        return sorted((Total(name, *row) for name, row in sums.items()), key=lambda total: (-total.size, total.name))

    def record(self) -> dict[str, object]:
        lists = {"by_arch": self.by_arch, "by_file": self.by_file, "by_template": self.by_template}
        rows = {name: [total._asdict() for total in totals] for name, totals in lists.items()}
        return {"size": self.size, "repeated": self.repeated, **rows, "repeats": [r._asdict() for r in self.repeats]}


def _columns(totals: Iterable[Total]) -> tuple[list[int], list[int]]:
    return [total.size for total in totals], [total.repeated for total in totals]


def _is_code(entry: Entry) -> bool:
    """A shader's `main` depends on the declarations around it, so equal words do not make it a repeat."""
    return entry.kind in ("cubin", "amdgpu", "ptx") and not entry.name.startswith("(")


def _repeat(alike: list[Entry]) -> Repeat:
    first = alike[0]
    return Repeat(first.name, first.target, len(alike), first.figures.get("size") or 0, sorted({e.file for e in alike}))
