"""A comparison as a comment for a pull request. It stays well under GitHub's limit of 65,536 characters."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping

from sasswrap.engine.findings import printable
from sasswrap.inventory import symbols, wording
from sasswrap.inventory.changes import Change, Comparison
from sasswrap.inventory.code import Spills
from sasswrap.reporting.wording import count

MAX_ROWS = 100
_OPEN_ROWS, _MAX_ARCHS, _MAX_PROBLEMS, _MAX_LINES = 15, 30, 10, 3
_MAX_NAME, _MAX_TABLE_BYTES = 160, 40_000
_ARROW = "→"
_FIT_FOR_A_CODE_SPAN = re.compile(r"[\w:<>(),*&\[\]{}#.+$~% /-]+")
_HEAD = ["| | kernel | target | file | change |", "|---|---|---|---|---|"]


def render(comparison: Comparison, spills: Mapping[int, Spills]) -> str:
    return "\n".join([*_lines(comparison, spills), ""])


def _lines(comparison: Comparison, spills: Mapping[int, Spills]) -> Iterator[str]:
    changes = comparison.changes
    headline = wording.verdict(comparison) or (count(len(changes), "change") if changes else "no change")
    yield from (f"### GPU kernels: {headline}", "", f"{wording.tally(comparison.counts())}.")
    for problem in [*comparison.old.problems, *comparison.new.problems][:_MAX_PROBLEMS]:
        yield from ("", f"- {_text(problem)}")
    rows, size = [], 0
    for change in changes[:MAX_ROWS]:
        row = _row(change, spills.get(id(change.new), []))
        if (size := size + len(row.encode())) > _MAX_TABLE_BYTES:
            break
        rows.append(row)
    yield from ("", *_HEAD, *rows[:_OPEN_ROWS]) if rows else ()
    if rest := rows[_OPEN_ROWS:]:
        yield from _folded(f"{len(rest)} more", [*_HEAD, *rest])
    if len(changes) > len(rows):
        yield from ("", f"{count(len(changes) - len(rows), 'smaller change')} left out.")
    totals = [
        f"| {_text(total.target, 40)} | {' | '.join(wording.arch_cells(total, _ARROW))} |"
        for total in wording.by_arch(comparison)[:_MAX_ARCHS]
    ]
    yield from _folded("Totals", ["| target | kernels | spilling | size |", "|---|--:|--:|--:|", *totals])


def _folded(summary: str, lines: list[str]) -> list[str]:
    return ["", f"<details><summary>{summary}</summary>", "", *lines, "", "</details>"]


def _row(change: Change, spills: Spills) -> str:
    outcome = "**failed**" if change.failed else wording.outcome(change)
    outcome += ", missing" * ("missing" in change.failed)
    told = [f"**{text}**" if key in change.failed else text for key, text in wording.details(change, _ARROW)]
    lines = [_text(f"{os.path.basename(str(line['file']))}:{line['line']}") for line in spills[:_MAX_LINES]]
    cell = ", ".join(told) + f"; spills at {', '.join(lines)}" * bool(lines)
    entry = change.entry
    names = map(_text, (symbols.short(entry.name), entry.target, wording.place(change)))
    return f"| {' | '.join([outcome, *names, cell])} |"


def _text(name: str, most: int = _MAX_NAME) -> str:
    """A name as code. A code span cannot hold every character in a table, so an odd name is spelt in entities."""
    name = printable(name).strip() or "-"
    name = name if len(name) <= most else f"{name[: most - 3]}..."
    if _FIT_FOR_A_CODE_SPAN.fullmatch(name):
        return f"`{name}`"
    return f"<code>{''.join(c if c.isalnum() or c == ' ' else f'&#{ord(c)};' for c in name)}</code>"
