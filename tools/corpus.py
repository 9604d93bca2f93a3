"""The gate for the decoder and for every SASS pass, over real libraries. `make corpus` runs it.

It fails unless every cubin and function round-trips, 99.9% of each architecture's instructions are decoded, all
of those agree with nvdisasm and re-encode from their fields, nvdisasm accepts every word that a pass writes, and
a second run of the pass changes nothing. The verifier must find nothing, before or after a pass, and check 90% of the
instructions.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from dataclasses import dataclass, field, replace
from pathlib import Path

from rich.console import Console
from rich.progress import Progress
from rich.table import Table

from sass_tables import oracle
from sasswrap.config.document import Document
from sasswrap.containers import walk
from sasswrap.containers.grafting import reader, writer
from sasswrap.containers.grafting.layout import NotUnderstood
from sasswrap.containers.image import Image, Place
from sasswrap.engine import pipeline, run
from sasswrap.engine.pipeline import Pipeline
from sasswrap.ir.sass import architectures, audit, control, crosscheck, isa
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.mlir import lowering
from sasswrap.ir.sass.module import KIND, SassModule
from sasswrap.ir.sass.saved_patch import Entry, SavedPatch

_BUILT_IN = """
[[pass]]
name = "natural-yield"
mode = "apply"
[[pass]]
name = "ffma-interleave"
mode = "apply"
[[pass]]
name = "ffma-deftz"
mode = "apply"
allow_inexact = true
[[pass]]
name = "scalar-to-uniform"
mode = "apply"
experimental = true
[[pass]]
name = "move-loads"
mode = "apply"
experimental = true
"""
_PATCH = '[[pass]]\nname = "patch"\npath = "edit.toml"\nmode = "apply"\nexperimental = true'
_LEAST_DECODED = 0.999
_LEAST_VERIFIED = 0.9
_BATCH_BYTES = 48 << 20  # nvdisasm takes a second to start.
_MOST_REMEMBERED = 3_000_000
_MOST_PROBLEMS = 40
# Stalls and barriers do not print.
_PRINTED = ~control.MASK | control.KEEP_ISSUING.put(control.REUSE.put(0, 15), 1)
_agreed: dict[int, set[int]] = {}


@dataclass
class Outcome:
    arch: str
    counts: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)
    unknown: Counter[str] = field(default_factory=Counter)


class Batch:
    """Cubins of one architecture."""

    def __init__(self, arch: str, config: str | None, whole: bool) -> None:
        self._outcome, self._sm, self._whole = Outcome(arch), architectures.number(arch), whole
        self._config = config
        self._words: dict[int, int] = {}
        self._carriers: Counter[int] = Counter()

    def check(self, images: list[tuple[Image, Place]]) -> Outcome:
        loaded = pipeline.load(Document(self._config)) if self._config else None
        alone = [replace(loaded, stages=[stage]) for stage in loaded.stages] if loaded else []
        for image, place in images:
            module = SassModule.lift(image)
            self._check_functions(module, place)
            self._check_writer(image, place)
            for one in [] if module.uneditable else alone:
                self._check_pass(image, place, one)
        self._ask_nvdisasm()
        return self._outcome

    def _fail(self, what: str, detail: str) -> None:
        self._outcome.counts[what] += 1
        if self._outcome.counts[what] <= _MOST_PROBLEMS:
            self._outcome.problems.append(f"{self._outcome.arch}: {what}: {detail}")

    def _check_functions(self, module: SassModule, place: Place) -> None:
        counts, decodes = self._outcome.counts, not module.uneditable
        for function in module.functions:
            counts.update(functions=1, instructions=len(function))
            if reason := lowering.why_no_round_trip(function, decodes):
                self._fail("no round trip", f"{function.name} in {place.label}: {reason}")
            if not decodes:
                continue
            counts["verified"] += self._verify(function, place.label)
            tally = crosscheck.of_function(function, decodes)
            counts.update(decoded=tally.instructions - tally.carriers, carried=tally.carried_bits)
            for offset, message in tally.mismatches:
                self._fail("mismatch", f"{function.at(offset).text}: {message}")
            self._words.update((word & _PRINTED, word) for _, word in function._words())
            if tally.carriers:
                self._carriers.update(one.word & _PRINTED for one in function if not one.mnemonic)

    def _check_writer(self, image: Image, place: Place) -> None:
        try:
            if image.final and writer.write(reader.read(image.data)) != image.data:
                self._fail("the writer gives other bytes", place.label)
        except NotUnderstood as reason:
            self._fail("the writer refuses it", f"{place.label}: {reason}")

    def _verify(self, function: Function, subject: str) -> int:
        problems, checked = audit.of_function(function)
        for problem in problems:
            self._fail("alarm", f"{subject}: {problem.message}")
        return checked

    def _check_pass(self, image: Image, place: Place, loaded: Pipeline) -> None:
        name = loaded.stages[0].block.id
        first = run.process(image, place, loaded, lambda _: [None])
        self._outcome.counts[f"by {name}"] += sum(finding.rewritten for finding in first.findings)
        if first.data == image.data:
            return
        patched = replace(image, data=first.data)
        if (
            loaded.stages[0].pass_.idempotent
            and run.process(patched, place, loaded, lambda _: [None]).data != first.data
        ):
            self._fail("a second run changes more", f"{name} on {place.label}")
        pairs = list(zip(SassModule.lift(image).functions, SassModule.lift(patched).functions, strict=True))
        for old, new in pairs:  # Under keys of their own, so that their control codes are judged too.
            self._words.update((~word, word) for word in map(new._load, new._changes_since(old)))
            if old.code != new.code:  # In full, where the engine looks only at what the edit can affect.
                self._verify(new, f"after {name} on {place.label}")
        if self._outcome.counts[f"whole after {name}"] < self._whole or not KIND.same_but_for_code(
            image.data, first.data
        ):
            self._outcome.counts[f"whole after {name}"] += 1
            self._check_whole(patched, f"{name} on {place.label}")
        if name != "patch" and (changed := next(((a, b) for a, b in pairs if a.code != b.code), None)):
            self._check_as_a_patch(image, place, Entry.between(*changed))

    def _check_whole(self, image: Image, subject: str) -> None:
        with tempfile.NamedTemporaryFile() as file:
            file.write(image.data)
            file.flush()
            done = subprocess.run([oracle.tool("nvdisasm", self._sm), "-c", "-ndf", file.name], capture_output=True)
        if done.returncode or b"INVALID" in done.stdout:
            self._fail("nvdisasm refuses", f"{subject}: {done.stderr[:200]!r}")

    def _check_as_a_patch(self, image: Image, place: Place, entry: Entry) -> None:
        """The edit of one function, saved and made again by `patch`, which checks the bytes itself."""
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "edit.toml").write_text(SavedPatch([entry]).text())
            Path(folder, "c.toml").write_text(_PATCH)
            before = self._outcome.counts["by patch"]
            self._check_pass(image, place, pipeline.load(Document(f"{folder}/c.toml")))
        if self._outcome.counts["by patch"] - before < max(len(entry.edits) * (not entry.moves), 1):
            self._fail("a patch does not apply", f"{entry.name} in {place.label}")

    def _ask_nvdisasm(self) -> None:
        agreed = _agreed.setdefault(self._sm, set())
        if sum(map(len, _agreed.values())) > _MOST_REMEMBERED:
            _agreed.clear()
        keys = [key for key in self._words if key not in agreed]
        for key, answer in zip(keys, oracle.disassemble([self._words[key] for key in keys], self._sm), strict=True):
            word = self._words[key]
            if (ours := isa.load(self._sm).text(word, answer.address if answer else 0)) is None:
                name = answer.text.split()[answer.text[0] == "@"] if answer else f"opcode {word & 0xFFF:#x}"
                self._outcome.unknown[name] += self._carriers[key]
            elif answer and answer.says(ours):
                agreed.add(key)
            else:
                self._fail("disagreement", f"{word:#034x} is `{ours}`, and to nvdisasm `{answer and answer.text}`")


def gate(paths: list[str], config: str | None, jobs: int, whole: bool, advance: Callable[[int], None]) -> list[Outcome]:
    totals: dict[str, Outcome] = {}
    waiting: dict[str, list[tuple[Image, Place]]] = {}
    running: dict[Future[Outcome], int] = {}
    with ProcessPoolExecutor(jobs) as pool:

        def collect(most: int) -> None:
            while len(running) > most:
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    found = future.result()
                    total = totals.setdefault(found.arch, Outcome(found.arch))
                    total.counts.update(found.counts)
                    total.unknown.update(found.unknown)
                    total.problems += found.problems
                    advance(running.pop(future))

        def submit(arch: str) -> None:
            collect(jobs)
            images = waiting.pop(arch)
            running[pool.submit(Batch(arch, config, whole).check, images)] = sum(len(image.data) for image, _ in images)

        def see(image: Image, place: Place) -> None:
            if image.kind == "cubin":
                waiting.setdefault(arch := image.arch.rstrip("af"), []).append((image, place))
                if sum(len(one.data) for one, _ in waiting[arch]) > _BATCH_BYTES:
                    submit(arch)

        for path in paths:
            walk.scan(path, see)
        for arch in list(waiting):
            submit(arch)
        collect(0)
    return sorted(totals.values(), key=lambda outcome: architectures.number(outcome.arch))


def problems_of(outcome: Outcome) -> list[str]:
    counts, problems = outcome.counts, outcome.problems[:_MOST_PROBLEMS]
    if architectures.why_uneditable(outcome.arch):
        return problems
    if counts["decoded"] < _LEAST_DECODED * counts["instructions"]:
        problems.append(f"{outcome.arch}: too few decoded: {outcome.unknown.most_common(8)}")
    if counts["verified"] < _LEAST_VERIFIED * counts["instructions"]:
        problems.append(f"{outcome.arch}: too few verified: {counts['verified']:,} of {counts['instructions']:,}")
    return problems


def _table(outcomes: list[Outcome]) -> Table:
    passes = list(dict.fromkeys(name for outcome in outcomes for name in outcome.counts if name.startswith("by ")))
    columns = ["functions", "instructions", "not decoded", "disagreement", "mismatch", "carried", "verified", "alarm"]
    columns += passes
    table = Table("", *columns, box=None)
    for name, counts in [
        *((o.arch, o.counts) for o in outcomes),
        ("all", sum((o.counts for o in outcomes), Counter[str]())),
    ]:
        figures = Counter(counts, **{"not decoded": counts["instructions"] - counts["decoded"]})
        table.add_row(name, *(f"{figures[column]:,}" for column in columns))
    return table


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", nargs="+")
    parser.add_argument("--config", help="gate its apply blocks, each by itself, in place of the built-in passes")
    parser.add_argument("--no-passes", action="store_true", help="measure the decoder alone")
    parser.add_argument(
        "--words-only", action="store_true", help="give nvdisasm no whole cubin unless more than code changed"
    )
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--json", action="store_true")
    options, sizes = parser.parse_args(), list[int]()
    for path in options.libraries:
        walk.scan(path, lambda image, _: sizes.append(len(image.data) if image.kind == "cubin" else 0))
    with (
        tempfile.NamedTemporaryFile("w", suffix=".toml") as built_in,
        Progress(console=Console(stderr=True)) as progress,
    ):
        print(_BUILT_IN, file=built_in, flush=True)
        config = None if options.no_passes else os.path.abspath(options.config or built_in.name)
        task = progress.add_task("cubins", total=sum(sizes))
        outcomes = gate(
            options.libraries, config, options.jobs, not options.words_only, lambda n: progress.advance(task, n)
        )
    problems = [problem for outcome in outcomes for problem in problems_of(outcome)] + ["no cubins"] * (not outcomes)
    if options.json:
        print(json.dumps({"problems": problems, "counts": {outcome.arch: outcome.counts for outcome in outcomes}}))
    else:
        Console(width=200).print(_table(outcomes))
        unknown = sum((outcome.unknown for outcome in outcomes), Counter[str]())
        print(
            "Commonest among those not decoded:",
            ", ".join(f"{name} {n:,}" for name, n in unknown.most_common(12)) or "none",
        )
        print("\n".join(problems) or "The gate is passed.")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
