"""The report as one HTML page that needs no other file. Names reach it as JSON, and its script sets them as text."""

from __future__ import annotations

import base64
import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Sequence
from string import Template

from sasswrap import files
from sasswrap.engine.findings import Finding, Outcome, printable
from sasswrap.ir.sass import architectures, isa, listing
from sasswrap.reporting.kernels import BY_WEIGHT, Kernel, figures
from sasswrap.reporting.summary import Summary
from sasswrap.reporting.wording import near, some

_MAX_DIFF_ROWS = 30_000
_MIN_ROWS_EACH = 2

Placed = tuple[int, Kernel]
"""With the index of its call."""


def render(summary: Summary, track: Callable[[Sequence[Placed]], Iterable[Placed]] = iter) -> bytes:
    placed = [(index, kernel) for index, (_, kernels) in enumerate(summary.calls) for kernel in kernels]
    share = _fair_share([len(_diff_of(f)) for kernel in summary.kernels for f in kernel.findings])
    configs = [path for record in summary.build.records for path in record.configs]
    data = summary.head() | {
        "project": printable(os.path.basename(os.path.dirname(min(configs, key=len)))) if configs else "",
        "built": max((record.time for record in summary.build.records), default=None),
        "outcomes": [outcome.value for outcome in BY_WEIGHT],
        "files": [
            {
                "source": printable(some(map(near, record.sources))),
                "output": printable(some(map(near, record.outputs))),
                "cache": record.cache,
                "seconds": record.seconds,
                "saved": round(sum(step.seconds for step in record.steps if step.reused), 3),
            }
            for record, _ in summary.calls
        ],
        "kernels": [_kernel(index, kernel, share) for index, kernel in track(placed)],
    }
    script = _asset("page.js")
    page = Template(_asset("page.html")).substitute(
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=re.sub("[<>&]", lambda match: f"\\u{ord(match[0]):04x}", json.dumps(data, separators=(",", ":"))),
    )
    return page.encode()


def _asset(name: str) -> str:
    return files.read(os.path.join(os.path.dirname(__file__), "assets", name)).decode()


def _diff_of(finding: Finding) -> Sequence[object]:
    detail = finding.detail or {}
    return detail.get("words") or detail.get("lines") or ()


def _fair_share(lengths: list[int]) -> int:
    """The most rows of each diff with which all together stay within the limit."""
    left = _MAX_DIFF_ROWS
    for done, length in enumerate(sorted(lengths)):
        if length > (share := left // (len(lengths) - done)):
            return max(share, _MIN_ROWS_EACH)
        left -= length
    return _MAX_DIFF_ROWS


def _kernel(file: int, kernel: Kernel, share: int) -> dict[str, object]:
    return {
        "file": file,
        "image": printable(near(kernel.image)),
        "arch": printable(kernel.target),
        "name": printable(kernel.title),
        "symbol": printable(kernel.function or ""),
        "outcome": kernel.outcome.value,
        "rewritten": kernel.sites(Outcome.REWROTE),
        "found": kernel.sites(Outcome.WOULD_REWRITE),
        "before": kernel.before,
        "after": None if kernel.after == kernel.before else kernel.after,
        "findings": [_finding(finding, share) for finding in kernel.findings],
    } | ({"source": list(map(printable, lines))} if (lines := kernel.source_lines) else {})


def _finding(finding: Finding, share: int) -> dict[str, object]:
    detail, (before, after) = finding.detail or {}, figures(finding)
    lines = detail.get("lines", [])
    fields = {
        "id": finding.id,
        "mode": finding.mode,
        "outcome": finding.outcome.value,
        "sites": finding.rewritten,
        "message": finding.message,
        "removed": detail.get("removed"),
        "changes": {name: [before.get(name), new] for name, new in after.items() if before.get(name) != new},
        "code": [
            [offset, *(_instruction(finding.arch, int(offset), str(word)) for word in words)]
            for offset, *words in detail.get("words", [])[:share]
        ],
        "lines": lines[:share] + ["..."] * (len(lines) > share),
    }
    return {name: value for name, value in fields.items() if value}


def _instruction(arch: str, offset: int, digits: str) -> list[str]:
    """Its text and its control code."""
    if not digits:
        return ["", ""]
    if arch not in architectures.EDITABLE_NAMES:
        return [f"0x{digits}", ""]
    word = int(digits, 16)
    return [isa.load(architectures.number(arch)).text(word, offset) or f"0x{digits}", listing._control(word)]
