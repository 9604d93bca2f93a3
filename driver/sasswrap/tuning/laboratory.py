"""Gives the search its figures: saved ones first, and then new ones from a build and a run each."""

from __future__ import annotations

import dataclasses
import os
import re
import time
from collections.abc import Sequence
from typing import Any

from sasswrap import __version__, files
from sasswrap.engine import pipeline
from sasswrap.engine.findings import Outcome
from sasswrap.errors import Error
from sasswrap.tuning.benchmark import Benchmark, Rejected
from sasswrap.tuning.candidates import Variant
from sasswrap.tuning.saved import Saved
from sasswrap.tuning.search import Redundant
from sasswrap.tuning.tree import BuildFailed, Tree, digest_of

_FIRST_RUNS = 3


def calibrate(tree: Tree, benchmark: Benchmark) -> str:
    """Warm up, and learn what the user's own build prints. Returns a digest of all that later figures depend on."""
    tree.build(tree.blocks)
    words = re.findall(r"[^\s;&|()<>'\"]+", benchmark.settings.command)
    programs = [word for word in words if word.endswith((".py", ".sh")) or os.access(word, os.X_OK)]
    facts = [
        __version__,
        tree.digest(),
        tree.document and pipeline.load(tree.document).digest(),
        dataclasses.astuple(benchmark.settings),
        [digest_of(path) for path in programs if os.path.isfile(path)],
    ]
    try:
        for _ in range(_FIRST_RUNS):
            benchmark.run(tree.env, is_own=True)
    except Rejected as reason:
        raise Error(f"with your own config, {reason}. Make --bench work with it first.") from None
    return files.digest(ascii(facts).encode())


class Laboratory:
    def __init__(self, tree: Tree, benchmark: Benchmark, saved: Saved) -> None:
        self._tree, self._benchmark, self._saved = tree, benchmark, saved
        self.runs = 0
        self.seconds = 0.0
        """The time of all runs, with the saved ones and with the work between them."""
        self._last = time.monotonic()
        self._makers = {tree.digest(): "your own build"}

    def measure(self, variants: Sequence[Variant]) -> float:
        keys = [variant.key for variant in variants]
        if not (row := self._saved.recall(keys)):
            row = {"blocks": keys} | self._run(variants)
            self._saved.add(row := row | {"seconds": round(time.monotonic() - self._last, 4)})
        self.runs, self._last = self.runs + 1, time.monotonic()
        self.seconds += seconds if isinstance(seconds := row.get("seconds"), float) else 0
        if len(variants) == 1 and "code" in row:
            self._makers.setdefault(str(row["code"]), str(variants[0]))
        if "verdict" in row:
            raise (Redundant if row["verdict"] == "same-code" else Rejected)(row["reason"])
        return float(row["figure"])

    def _run(self, variants: Sequence[Variant]) -> dict[str, Any]:
        """Each run follows a build, also one of the same variant, so that all start alike."""
        tree = self._tree
        try:
            made = tree.build([*tree.blocks, *(block for variant in variants for block in variant.blocks)])
            earlier = len(tree.blocks) + sum(len(variant.blocks) for variant in variants[:-1])
            outcomes = [
                finding["outcome"] for record in made for finding in record.findings if finding["block"] > earlier
            ]
            if variants and Outcome.REWROTE not in outcomes:
                return {"verdict": "same-code", "reason": "it changed nothing"}
            code = tree.digest()
            maker = self._makers.get(code)
            if len(variants) == 1 and maker not in (None, str(variants[0])) and all(r.left_a_file for r in made):
                return {"verdict": "same-code", "reason": f"it makes the same code as {maker}"}
            figure = self._benchmark.run(tree.env, is_own=not variants)
        except (BuildFailed, Rejected) as reason:
            if not variants:  # Not saved, as the next try may go better.
                raise Error(f"with your own config, {reason}. Run tune again to go on.") from None
            return {"verdict": "rejected", "reason": str(reason)}
        tree.check_configs()
        return {"figure": figure, "code": code}
