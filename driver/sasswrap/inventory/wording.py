"""A comparison in words, as the terminal, the Markdown and the page all have it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from sasswrap.inventory.changes import Change, Comparison, Shift, Value
from sasswrap.inventory.entries import target
from sasswrap.reporting.wording import count, size_in_words

_RESTATED = ("static_shared", "spill_stores", "allocated_vgprs", "instructions")


class ArchTotal(NamedTuple):
    """The old and the new value of each."""

    target: str
    kernels: tuple[int, int]
    spilling: tuple[int, int]
    size: tuple[int, int]


def value(name: str, number: Value) -> str:
    if number is None:
        return "none" if name == "threads" else "unknown"
    return f"{number:g}%" if name == "occupancy" else str(number)


def outcome(change: Change) -> str:
    if change.old is None or change.new is None:
        return "missing" if change.shifts else change.status
    return "worse" if change.worse else "better" if any(shift.loss < 0 for shift in change.shifts) else "changed"


def shift(one: Shift, arrow: str = "->") -> str:
    if one.old is None and one.new is None:
        return f"{one.key} unknown"
    text = f"{one.key} {value(one.key, one.old)} {arrow} {value(one.key, one.new)}"
    if one.key == "size" and one.old and one.new:
        return f"{text} ({one.new / one.old - 1:+.1%})"
    return f"{text} at {one.threads} threads" if one.threads else text


def details(change: Change, arrow: str = "->") -> list[tuple[str, str]]:
    """Each thing that differs, with its key."""
    if change.old is None or change.new is None:
        figures = change.entry.figures
        return [(n, f"{n} {value(n, figures[n])}") for n in ("spills", "registers", "size") if figures.get(n, 0) != 0]
    found = {s.key: shift(s, arrow) for s in change.shifts if s.old != s.new or s.key in change.failed}
    for name, (old, new) in change.figures.items():
        if name not in found and name not in _RESTATED:
            found[name] = f"{name} {value(name, old)} {arrow} {value(name, new)}"
    unseen = [name for name in change.differences if not found or name in ("signature", "target")]
    return [*found.items(), *((name, differs(name)) for name in unseen)]


def differs(part: str) -> str:
    return "its attributes differ" if part == "attributes" else f"its {part} differs"


def place(change: Change, arrow: str = "->") -> str:
    old, new = change.old, change.new
    return f"{old.file} {arrow} {new.file}" if old and new and old.file != new.file else change.entry.file


def tally(counts: Mapping[str, int]) -> str:
    parts = [f"{counts[name]:,} {name}" for name in ("worse", "better") if counts[name]]
    changed = f"{counts['changed']:,} changed" + f" ({', '.join(parts)})" * bool(parts)
    rest = [f"{counts[name]:,} {name}" for name in ("added", "removed") if counts[name]]
    rest += [f"{count(counts['other'], 'difference')} outside the kernels"] * bool(counts["other"])
    return f"{count(counts['compared'], 'kernel')} compared: {', '.join([changed, *rest])}"


def verdict(comparison: Comparison) -> str:
    """It is empty if nothing was to be checked."""
    if unread := len(comparison.old.problems) + len(comparison.new.problems):
        return f"{count(unread, 'file')} could not be read"
    failures = [change.failed for change in comparison.failures]
    if failures:
        keys = [key for key in comparison.rules if any(key in failed for failed in failures)]
        return f"{count(len(failures), 'kernel')} failed on {', '.join(keys)}"
    return f"no kernel failed on {', '.join(comparison.rules)}" if comparison.rules else ""


def by_arch(comparison: Comparison) -> list[ArchTotal]:
    sums: dict[tuple[str, str], list[int]] = {}
    for side, build in enumerate((comparison.old, comparison.new)):
        for entry in build.entries:
            if (row := sums.get(key := (entry.kind, entry.arch))) is None:
                row = sums[key] = [0] * 6
            row[side] += entry.is_kernel
            row[2 + side] += entry.is_kernel and bool(entry.figures.get("spills"))
            row[4 + side] += entry.figures.get("size") or 0
    found = [ArchTotal(target(*key), (r[0], r[1]), (r[2], r[3]), (r[4], r[5])) for key, r in sums.items()]
    return sorted(found, key=lambda total: (len(total.target), total.target))


def arch_cells(total: ArchTotal, arrow: str = "->") -> list[str]:
    """The kernels, those that spill, and the bytes."""
    cells = [f"{a:,}" if a == b else f"{a:,} {arrow} {b:,}" for a, b in (total.kernels, total.spilling)]
    old, new = total.size
    growth = f" ({new / old - 1:+.1%})" if old and new else ""
    return [*cells, size_in_words(new) if old == new else f"{size_in_words(old)} {arrow} {size_in_words(new)}{growth}"]
