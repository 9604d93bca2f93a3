"""One run of `tune`: it borrows the build tree, searches, and writes the wins."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from sasswrap import files, process
from sasswrap.binaries.selection import Filter
from sasswrap.config.selectors import normal_arch
from sasswrap.errors import Error
from sasswrap.reporting.wording import count
from sasswrap.tuning import blocks, candidates, laboratory, saved, schedules, tree
from sasswrap.tuning.benchmark import Benchmark, Settings
from sasswrap.tuning.search import Result, Search

_MARK = b"# sasswrap tune"


@dataclass(frozen=True)
class Request:
    build: str
    config: str | None
    bench: Settings
    timeout: float | None
    tries: Sequence[str]
    fn: Sequence[str]
    sm: Sequence[str]
    most_pairs: int
    min_gain: float
    """In percent."""
    output: str
    write: bool
    state: str
    restart: bool
    threads: int | None = None
    """The block size of the launches."""
    schedule: schedules.Limits | None = None
    """If this is set, the search is for moves, and not among passes."""


@dataclass
class Outcome:
    config: str
    """The path of the config, or the one that it would have."""
    had_config: bool
    wrote_config: bool = False
    results: list[Result] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    """The lines of the output file."""
    runs: int = 0
    resumed_runs: int = 0

    @property
    def wins(self) -> list[Result]:
        return [result for result in self.results if result.verdict == "win"]


@contextmanager
def tuned(request: Request, say: Callable[[str], None], track: Callable[[range], Iterable[int]]) -> Iterator[Outcome]:
    """Gives the outcome before the tree is built with the user's config again, so that it is shown if that fails."""
    architectures = _check(request)
    benchmark = Benchmark(request.bench, request.timeout)
    with tree.borrowed(request.build, request.config, say) as built:
        config = built.document.path if built.document else os.path.abspath("sasswrap.toml")
        if os.path.realpath(request.output) == os.path.realpath(config):
            raise Error(f"-o names the config {config}, which would be lost. To add the blocks to it, give --write.")
        outcome = Outcome(config, had_config=built.document is not None)
        session = _Session(request, built, benchmark, outcome, say, track)
        if request.schedule:
            session.try_moves(request.schedule)
        else:
            session.try_passes(architectures)
        outcome.lines = list(blocks.lines(outcome.wins, request.bench.command, benchmark.unit, built.document))
        text = "".join(f"{line}\n" for line in outcome.lines)
        files.write(request.output, text.encode())
        if request.write and outcome.wins:
            blocks.append(text, built.document, config, request.output)
            outcome.wrote_config = True
        yield outcome


def _check(request: Request) -> list[str]:
    """Refuses all that can be refused before the first build. Returns the architectures."""
    if request.bench.higher_is_better and not request.bench.metric:
        raise Error("--higher-is-better is for a figure that the benchmark prints. Name it with --metric REGEX.")
    if request.schedule and request.tries:
        raise Error("--schedule searches for moves, and --try among passes. Run tune once for each.")
    for path in (request.output, request.state):
        if os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or "."):
            raise Error(f"cannot write {path}. Name a file in a folder that exists.")
    if os.path.realpath(request.output) == os.path.realpath(request.state):
        raise Error(f"-o and --state both name {request.state}. Give each a file of its own.")
    if os.path.isfile(request.output) and files.read(request.output)[: len(_MARK)] not in (_MARK, b""):
        raise Error(f"{request.output} is not from tune, and would be lost. Name another file with -o.")
    saved.check(request.state, request.restart)
    try:
        return list(map(normal_arch, request.sm))
    except ValueError as error:
        raise Error(f"--sm {error}") from None


@dataclass
class _Session:
    request: Request
    built: tree.Tree
    benchmark: Benchmark
    outcome: Outcome
    say: Callable[[str], None]
    track: Callable[[range], Iterable[int]]

    def try_passes(self, architectures: list[str]) -> None:
        offered = candidates.blocks_to_try(self.built, self.request.tries)
        variants = candidates.variants(self.built, offered, self.request.fn, architectures, self.say)
        if not self.request.tries:
            chosen = Filter(self.request.fn, architectures)
            variants += candidates.swept(self.built, chosen, self.request.threads, self.say)
        kernels = {variant.kernel for variant in variants}
        self.say(f"{count(len(variants), 'variant')} of {count(len(kernels), 'kernel')} to try")
        if variants:
            with self._searching([variant.key for variant in variants]) as (search, _):
                self.outcome.results = search.run(variants)

    def try_moves(self, limits: schedules.Limits) -> None:
        subjects = schedules.subjects(self.built, Filter(self.request.fn, self.request.sm), self.say)
        if subjects:
            with self._searching([limits, *(subject.digests for subject in subjects)]) as (search, lab):
                moves = schedules.ScheduleSearch(search, self.built.folder, limits, lambda: lab.seconds)
                self.outcome.results = moves.run(subjects)

    @contextmanager
    def _searching(self, subject: object) -> Iterator[tuple[Search, laboratory.Laboratory]]:
        """`subject` tells what is searched. Timings of another subject are not resumed."""
        request, say = self.request, self.say
        facts = [laboratory.calibrate(self.built, self.benchmark), request.most_pairs, request.min_gain, subject]
        self._remark_on_the_output()
        told = self.benchmark.comparer.ignored
        state = saved.Saved(request.state, files.digest(ascii(facts).encode()), request.restart)
        if state.is_outdated:
            say(f"starting again: the code, the config or the options are not those of {request.state}")
        if state.resumed:
            say(f"resuming after {count(state.resumed, 'run')} saved in {request.state}")

        def say_if_new(text: str) -> None:
            if not state.is_replaying:
                say(text)

        lab, least = laboratory.Laboratory(self.built, self.benchmark, state), 1 + request.min_gain / 100
        is_rate = request.bench.higher_is_better
        try:
            yield Search(lab.measure, state.seed, request.most_pairs, least, is_rate, say_if_new, self.track), lab
        except process.Interrupted:
            say("stopped. The same command goes on from here")
            raise
        finally:
            for line in (line for line in self.benchmark.comparer.ignored if line not in told):
                say(f"warning: later runs of your own build varied, so what is in brackets was not compared: {line}")
        state.finish()
        self.outcome.runs, self.outcome.resumed_runs = lab.runs, state.resumed

    def _remark_on_the_output(self) -> None:
        comparer, settings = self.benchmark.comparer, self.request.bench
        if comparer.is_empty and not settings.compared:
            self.say("warning: the benchmark prints no result, so only its exit status is checked. See --compare")
        if comparer.has_timings and not settings.metric:
            self.say("timing the whole command. To go by a time that it prints, give --metric")
        if self.benchmark.has_stderr:
            self.say("the benchmark's stderr is not compared. If it holds a result, end --bench with 2>&1")
        for line in comparer.ignored:
            self.say(f"what is in brackets is not compared: {line}")
