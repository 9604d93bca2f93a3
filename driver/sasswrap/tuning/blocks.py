"""The wins as `[[pass]]` blocks, each under its evidence."""

from __future__ import annotations

import datetime
import os
import stat
from collections.abc import Iterator, Sequence

import tomli

from sasswrap import files
from sasswrap.config.document import Document
from sasswrap.engine.findings import printable
from sasswrap.errors import Error
from sasswrap.tuning import tables
from sasswrap.tuning.search import Evidence, Result


def describe(evidence: Evidence) -> str:
    return f"{evidence.speed_up:.3f}x (95% interval {evidence.low:.3f} to {evidence.high:.3f})"


def lines(wins: Sequence[Result], bench: str, unit: str, document: Document | None) -> Iterator[str]:
    header = "[[tool.sasswrap.pass]]" if bool(document and document.is_nested) else "[[pass]]"
    yield printable(f"# sasswrap tune, {datetime.date.today()}, with the benchmark: {bench}")
    if not wins:
        yield "# No variant was faster beyond the noise."
    if wins[1:]:
        yield "# Each block was measured on top of those before it."
    for win in wins:
        evidence = win.evidence
        assert evidence
        medians = f"{evidence.before:.4g} to {evidence.after:.4g} {unit}".strip()
        yield ""
        yield printable(f"# {win.variant.kernel}: speed-up {describe(evidence)}, with the same output.")
        yield f"# Median {medians} over {evidence.pairs} pairs of runs; p = {evidence.p:.1e}."
        if len(win.variant.architectures) > 1:
            yield f"# It edits {', '.join(win.variant.architectures)}. Set sm to the one that was measured."
        for block in win.variant.blocks:
            yield from (header, *tables.pairs(block))


def append(text: str, document: Document | None, path: str, kept_in: str) -> None:
    """Add to the end of the config at `path`, and change no byte that it has."""
    old = document.data if document else b""
    advice = f"Copy the blocks from {kept_in}."
    if (files.read(path) if os.path.exists(path) else b"") != old:
        raise Error(f"{path} was edited while tune ran, and is left as it is. {advice}")
    if old:
        text = ("\n" if old.endswith(b"\n") else "\n\n") + text
    new = old + text.replace("\n", "\r\n" if b"\r\n" in old else "\n").encode()
    try:
        tomli.loads(new.decode("utf-8-sig"))
    except ValueError:
        raise Error(f"{path} is written in a way that cannot take more blocks at its end. {advice}") from None
    files.write(path, new, stat.S_IMODE(os.stat(path).st_mode) if os.path.exists(path) else None)
