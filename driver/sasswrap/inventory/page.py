"""A comparison as one HTML page, which has no script: a plot of old against new for each figure, and the changes."""

from __future__ import annotations

import html
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from string import Template

from sasswrap import files, reporting
from sasswrap.engine.findings import printable
from sasswrap.inventory import symbols, wording
from sasswrap.inventory.changes import USUAL_BLOCKS, Change, Comparison
from sasswrap.inventory.code import Spills
from sasswrap.inventory.entries import Entry
from sasswrap.inventory.measures import FIGURE_OF
from sasswrap.ir.figures import occupancy
from sasswrap.reporting.wording import count

MAX_ROWS = 1000
_MAX_NAME = 400
_ARROW = "→"
_PLOTS = {
    "registers": "Registers",
    "occupancy": "Occupancy, percent",
    "spills": "Spills, words",
    "stack": "Stack, bytes",
    "shared": "Shared memory, bytes",
    "size": "Code, bytes",
}
_LEFT, _TOP, _SIDE, _CELL = 46, 8, 220, 3
_TONES = {"worse": "flagged", "missing": "flagged", "better": "rewrote", "added": "would-rewrite"}

Point = tuple[float, float, Entry]


def render(comparison: Comparison, old: str, new: str, spills: Mapping[int, Spills]) -> bytes:
    counts, changes = comparison.counts(), comparison.changes
    problems = [*comparison.old.problems, *comparison.new.problems]
    tiles = {"compared": "", "worse": "flagged", "better": "rewrote", "added": "would-rewrite", "removed": "declined"}
    totals = ([_text(total.target), *wording.arch_cells(total, _ARROW)] for total in wording.by_arch(comparison))
    page = Template(_asset(os.path.dirname(__file__), "page.html")).substitute(
        style=_asset(reporting.__path__[0], "page.css"),
        builds=_text(f"{old} {_ARROW} {new}"),
        tone="problem" if counts["failed"] or problems else "ok" if comparison.rules else "unchanged",
        verdict=_text(wording.verdict(comparison) or count(len(changes), "change")),
        tiles="".join(
            f'<div class="card"><b class="{tone if counts[name] and tone else "plain"}">{counts[name]:,}</b>'
            f'<span class="muted">kernels {name}</span></div>'
            for name, tone in tiles.items()
        ),
        notices="".join(f'<li class="problem">{_text(problem)}</li>' for problem in problems),
        plots="".join(_plot(key, points) for key in _PLOTS if (points := list(_points(comparison, key)))),
        totals="".join(map(_table_row, totals)),
        changes="\n".join(_row(change, spills.get(id(change.new), [])) for change in changes[:MAX_ROWS]),
        shown=f"The first {MAX_ROWS:,} of " * (len(changes) > MAX_ROWS) + count(len(changes), "change"),
    )
    return page.encode()


def _asset(package: str, name: str) -> str:
    return files.read(os.path.join(package, "assets", name)).decode()


def _text(text: str) -> str:
    return html.escape(printable(text if len(text) <= _MAX_NAME else f"{text[:_MAX_NAME]}..."))


def _row(change: Change, spills: Spills) -> str:
    outcome = wording.outcome(change)
    told = [
        f"<b>{_text(text)}</b>" if key in change.failed else _text(text)
        for key, text in wording.details(change, _ARROW)
    ]
    places = ", ".join(f"{os.path.basename(str(line['file']))}:{line['line']}" for line in spills[:3])
    lines = f'<div class="muted">spills at {_text(places)}</div>' * bool(places)
    badge = f'<span class="badge {_TONES.get(outcome, "unchanged")}">{"failed" if change.failed else outcome}</span>'
    cells = [badge, f"<code>{_text(symbols.short(change.entry.name))}</code>", _text(change.entry.target)]
    return _table_row([*cells, _text(wording.place(change, _ARROW)), ", ".join(told) + lines])


def _table_row(cells: Sequence[str]) -> str:
    return f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"


def _points(comparison: Comparison, key: str) -> Iterator[Point]:
    for pair in comparison.kernel_pairs:
        if key == "occupancy":
            threads = comparison.threads or (USUAL_BLOCKS[0] if pair[1].kind == "cubin" else None)
            old, new = (occupancy.percent(entry.arch, entry.figures, threads) for entry in pair)
        else:
            old, new = (entry.figures.get(FIGURE_OF[key]) for entry in pair)
        if old is not None and new is not None:
            yield old, new, pair[1]


def _plot(key: str, points: Sequence[Point]) -> str:
    """Kernels that fall on one spot share a dot, so the page's size is bounded. Bytes and words have a log scale."""
    highest = max(max(old, new) for old, new, _ in points)
    if not highest:
        return ""
    is_linear = key in ("registers", "occupancy")
    if is_linear:
        step = 25 if key == "occupancy" else max(8, 1 << math.ceil(math.log2(highest / 4)))
        ticks = [step * n for n in range(math.ceil(highest / step) + 1)]
    else:
        lowest = min(min(old, new) for old, new, _ in points)
        powers = range(int(math.log10(max(lowest, 1))), int(math.log10(highest)) + 2)
        ticks = [0] * (lowest < 1) + [10**power for power in powers if power or lowest >= 1]
    first, last = (float(tick) if is_linear else math.log1p(tick) for tick in (ticks[0], ticks[-1]))

    def along(value: float) -> float:
        return _SIDE * ((value if is_linear else math.log1p(value)) - first) / (last - first)

    dots: dict[tuple[str, int, int], list[Point]] = {}
    for point in points:
        old, new, _ = point
        tone = "unchanged" if old == new else "flagged" if (new < old) == (key == "occupancy") else "rewrote"
        dots.setdefault((tone, round(along(old) / _CELL), round(along(new) / _CELL)), []).append(point)
    bottom, right = _TOP + _SIDE, _LEFT + _SIDE
    marks = [f'<path class="axis" d="M{_LEFT} {bottom}L{right} {_TOP}"/>']
    for tick in ticks:
        x, y, label = _LEFT + along(tick), bottom - along(tick), _short(tick)
        marks.append(
            f'<path class="grid" d="M{x:.0f} {_TOP}V{bottom}M{_LEFT} {y:.0f}H{right}"/>'
            f'<text x="{x:.0f}" y="{bottom + 15}">{label}</text>'
            f'<text class="y" x="{_LEFT - 7}" y="{y + 3:.0f}">{label}</text>'
        )
    for (tone, _, _), alike in sorted(dots.items(), reverse=True):
        old, new, kernel = alike[0]
        title = f"{old:g} {_ARROW} {new:g}: {kernel.target} {symbols.short(kernel.name)[:120]}"
        title += f", and {len(alike) - 1:,} more" * (len(alike) > 1)
        marks.append(
            f'<circle class="{tone}" cx="{_LEFT + along(old):.0f}" cy="{bottom - along(new):.0f}" '
            f'r="{2.5 + math.log10(len(alike)) * 1.5:.1f}"><title>{_text(title)}</title></circle>'
        )
    worse, better = (sum(len(alike) for dot, alike in dots.items() if dot[0] == t) for t in ("flagged", "rewrote"))
    return (
        f'<figure class="card"><h2>{_PLOTS[key]}</h2><svg viewBox="0 0 {right + 14} {bottom + 32}" role="img" '
        f'aria-label="{_PLOTS[key]}, old against new">{"".join(marks)}<text x="{_LEFT + _SIDE // 2}" y="{bottom + 29}">'
        f'old</text><text transform="translate(9 {_TOP + _SIDE // 2}) rotate(-90)">new</text></svg><div class="legend">'
        f'<span class="flagged"><i></i>{worse:,} worse</span><span class="rewrote"><i></i>{better:,} better</span>'
        f'<span class="unchanged"><i></i>{len(points) - worse - better:,} the same</span></div></figure>'
    )


def _short(number: int) -> str:
    return f"{number // 10**6}M" if number >= 10**6 else f"{number // 1000}k" if number >= 1000 else str(number)
