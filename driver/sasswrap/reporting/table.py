"""The report as lines for a terminal. Names come last and are never cut, so that a pipe can search them."""

from __future__ import annotations

from collections.abc import Iterator

from sasswrap import counters
from sasswrap.engine.findings import Finding, Outcome, printable
from sasswrap.reporting.kernels import BY_WEIGHT, Figures, Kernel, figures
from sasswrap.reporting.records import Record
from sasswrap.reporting.summary import Summary
from sasswrap.reporting.wording import aligned, count, duration, near, some


def lines(summary: Summary) -> Iterator[str]:
    for record, kernels in summary.calls:
        yield _heading(record)
        yield from dict.fromkeys(f"  {printable(str(step))}" for step in record.placements if step.why_local)
        images: dict[str, list[Kernel]] = {}
        for kernel in kernels:
            images.setdefault(kernel.image, []).append(kernel)
        for image, own in images.items():
            yield from [f"  in {near(image)}:"] * (len(images) > 1)
            yield from _kernels(own)
        yield from [""] * bool(kernels)
    if summary.calls:
        yield from [""] * (not summary.calls[-1][1])
        yield from _blocks(summary)
        yield from _times(summary)
    yield from conclusion(summary)


def conclusion(summary: Summary) -> Iterator[str]:
    yield from (f"warning: {text}" for text in summary.verdict.warnings)
    yield from (f"problem: {text}" for text in summary.verdict.problems)
    if gone := summary.build.gone:
        yield f"left out: {count(len(gone), 'output')} whose file or source is gone; --all shows those too"
    if probes := summary.build.probes:
        yield f"left out: the failed compile of {some(map(near, probes))}, as a probe of the compiler"
    totals, problems = summary.totals(), summary.verdict.problems
    parts = [
        f"{count(totals['files'], 'file')} ({count(totals['hits'], 'cache hit')})",
        count(totals["kernels"], "function"),
    ]
    for functions, sites, verb in (
        ("changed", "rewritten", "rewritten"),
        ("would_change", "would_rewrite", "to rewrite"),
    ):
        if totals[functions]:  # Only SASS has sites.
            parts.append(f"{totals[functions]:,} {verb}" + f" at {count(totals[sites], 'site')}" * bool(totals[sites]))
    parts += [f"{totals[name]:,} {name}" for name in ("flagged", "declined", "failed") if totals[name]]
    yield f"{', '.join(parts)}: {count(len(problems), 'problem') if problems else 'no problems'}"


def _heading(record: Record) -> str:
    is_reason = record.cache not in (counters.HIT, counters.MISS)
    outcome = "failed" if record.failed else f"not cached ({record.cache})" if is_reason else f"cache {record.cache}"
    outcome = f"sasswrap apply{' failed' * record.failed}" if record.is_of_apply else outcome
    subject = " -> ".join(filter(None, (some(map(near, paths)) for paths in (record.sources, record.outputs))))
    idle = "; no block matched" if record.has_device_code and not (record.findings or record.failed) else ""
    return f"{subject}: {outcome}, {duration(record.seconds)}{idle}"


def _kernels(kernels: list[Kernel]) -> Iterator[str]:
    shown = [(kernel, finding) for kernel in kernels for finding in _worth_a_row(kernel)]
    names = list(dict.fromkeys(name for _, finding in shown for name in figures(finding)[0]))
    rows = [["arch", "block", "outcome", "sites", *names, "function"]]
    for kernel, finding in shown:
        sites, outcome = f"{finding.rewritten:,}" if finding.rewritten else "", finding.outcome.value
        resources = [_change(name, *figures(finding)) for name in names]
        title = kernel.title + (f": {finding.message}" if finding.message else "")
        rows.append([kernel.target, finding.id, outcome, sites, *resources, title])
    header, *lines = aligned(rows, numeric=range(3, 4 + len(names)))
    yield header
    for (kernel, _), line, following in zip(shown, lines, [*shown[1:], None], strict=True):
        yield line
        yield from (f"      {text}" for text in kernel.source_lines if not following or following[0] is not kernel)


def _worth_a_row(kernel: Kernel) -> list[Finding]:
    return [f for f in kernel.findings if f.message or f.outcome is not Outcome.UNCHANGED] or kernel.findings[:1]


def _change(name: str, before: Figures, after: Figures) -> str:
    if name not in before:
        return ""
    old, new = (
        "gone" if name not in side else "any" if side[name] is None else str(side[name]) for side in (before, after)
    )
    return old if old == new else f"{old} -> {new}"


def _blocks(summary: Summary) -> Iterator[str]:
    rows = [["block", "mode", "sites", "functions"]]
    for work in summary.blocks:
        outcomes = work.outcomes
        told = ", ".join(f"{outcomes[outcome]:,} {outcome.value}" for outcome in BY_WEIGHT if outcome in outcomes)
        rows.append([f"{work.block.block} {work.block.id}", work.block.mode, f"{work.sites:,}", told or "none"])
    if summary.blocks:
        yield from ("blocks:", *aligned(rows, numeric=[2]), "")


def _times(summary: Summary) -> Iterator[str]:
    steps, records = summary.times(), summary.build.records
    spent, saved = sum(record.seconds for record in records), sum(step.saved for step in steps)
    yield f"time: {duration(spent)} in {count(len(records), 'call')}; the cache saved {duration(saved)}"
    rows = [[step.name, *(duration(value) if value else "" for value in step[1:]), ""] for step in steps]
    yield from aligned([["step", "ran", "saved", ""], *rows], numeric=[1, 2])
    yield from (f"  {total:,} x {where}" for where, total in summary.placements())
    yield ""
