"""`sasswrap tune`: the passes that make a benchmark faster, kernel by kernel, with the evidence."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator
from typing import Any

from sasswrap import files, process
from sasswrap.cli import experiments, progress
from sasswrap.cli.experiments import say
from sasswrap.cli.output import count, show
from sasswrap.config.selectors import normal_arch
from sasswrap.errors import Error
from sasswrap.tuning import blocks, candidates, laboratory, saved, tree
from sasswrap.tuning.benchmark import Benchmark, Settings
from sasswrap.tuning.search import RISK, Result, Search

_MARK = b"# sasswrap tune"


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    experiments.add_build(parser, "benchmark")
    add("--bench", required=True, metavar="CMD", help="a shell command to time; its stdout must stay the same")
    add("--metric", metavar="REGEX", help="take the time that the benchmark prints, as with 'time: ([\\d.]+)'")
    add("--higher-is-better", action="store_true", help="the --metric is a rate, and not a time")
    add("--compare", action="append", default=[], metavar="FILE", help="a result of the benchmark that must not change")
    add("--ignore", action="append", default=[], metavar="REGEX", help="lines of its stdout that may change")
    add("--try", "--pass", dest="tries", action="append", default=[], metavar="PASS", help="as 'NAME KEY=VALUE,VALUE'")
    add("--fn", action="append", default=[], metavar="GLOB", help="only these kernels")
    add("--sm", "--arch", action="append", default=[], metavar="GLOB", help="only these architectures")
    pairs, percent = experiments.number("a count", 1, 300), experiments.number("a percentage", 0, 1000, "%")
    add("--runs", type=pairs, default=36, metavar="N", help="the most pairs of runs to test a win (default: 36)")
    add("--min-gain", type=percent, default=1, metavar="PERCENT", help="the least speed-up to keep (default: 1)")
    add("-o", "--output", default="sasswrap-tuned.toml", metavar="FILE", help="for the blocks (default: %(default)s)")
    add("--write", action="store_true", help="also add the blocks to the config")
    add("--state", default=".sasswrap-tune.jsonl", metavar="FILE", help="for the timings (default: %(default)s)")
    add("--restart", action="store_true", help="do not go on with a search that was stopped")
    parser.epilog = "Example: sasswrap tune --build 'make CC=sasswrap-nvcc' --bench ./sgemm --fn '*gemm*'"


def run(options: argparse.Namespace) -> int:
    architectures = _check(options)
    settings = Settings(options.bench, options.metric, options.higher_is_better, options.compare, options.ignore)
    benchmark = Benchmark(settings, options.timeout)
    with tree.borrowed(options.build, options.config, say) as built:
        config = built.document.path if built.document else os.path.abspath("sasswrap.toml")
        if os.path.realpath(options.output) == os.path.realpath(config):
            raise Error(f"-o names the config {config}, which would be lost. To add the blocks to it, give --write.")
        offered = candidates.blocks_to_try(built, options.tries)
        variants = candidates.variants(built, offered, options.fn, architectures, say)
        kernels = {variant.kernel for variant in variants}
        say(f"{count(len(variants), 'variant')} of {count(len(kernels), 'kernel')} to try")
        results, runs = _search(options, built, benchmark, variants) if variants else ([], {})
        wins = [result for result in results if result.verdict == "win"]
        lines = list(blocks.lines(wins, options.bench, benchmark.unit, built.document))
        text = "".join(f"{line}\n" for line in lines)
        files.write(options.output, text.encode())
        if wrote := bool(options.write and wins):
            blocks.append(text, built.document, config, options.output)
        document = {
            "config": config if built.document or wrote else None,
            "output": options.output,
            "wrote_config": wrote,
            "risk": RISK,
            "runs": 0,
            "resumed_runs": 0,
            "wins": list(map(_record, wins)),
            "variants": list(map(_record, results)),
        } | runs
        ending = [*lines[1:], "", _last_word(options, config)] if wins else [_no_win(options, results)]
        show(options.json, document, [*_table(results), *ending])
    return 0


def _check(options: argparse.Namespace) -> list[str]:
    """All that can be refused before the first build. Returns the architectures."""
    experiments.require_commands(options, "build", "bench")
    if options.higher_is_better and not options.metric:
        raise Error("--higher-is-better is for a figure that the benchmark prints. Name it with --metric REGEX.")
    for path in (options.output, options.state):
        if os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or "."):
            raise Error(f"cannot write {path}. Name a file in a folder that exists.")
    if os.path.realpath(options.output) == os.path.realpath(options.state):
        raise Error(f"-o and --state both name {options.state}. Give each a file of its own.")
    if os.path.isfile(options.output) and files.read(options.output)[: len(_MARK)] not in (_MARK, b""):
        raise Error(f"{options.output} is not from tune, and would be lost. Name another file with -o.")
    saved.check(options.state, options.restart)
    try:
        return list(map(normal_arch, options.sm))
    except ValueError as error:
        raise Error(f"--sm {error}") from None


def _search(
    options: argparse.Namespace,
    built: tree.Tree,
    benchmark: Benchmark,
    variants: list[candidates.Variant],
) -> tuple[list[Result], dict[str, int]]:
    facts = [laboratory.calibrate(built, benchmark), options.runs, options.min_gain, [v.key for v in variants]]
    if benchmark.comparer.is_empty and not options.compare:
        say("warning: the benchmark prints no result, so only its exit status is checked. See --compare")
    if benchmark.comparer.has_timings and not options.metric:
        say("timing the whole command. To go by a time that it prints, give --metric")
    for line in benchmark.comparer.varying_lines[:3]:
        say(f"a number varies between runs of your own build, and is not compared, in: {line}")
    state = saved.Saved(options.state, files.digest(ascii(facts).encode()), options.restart)
    if state.is_outdated:
        say(f"starting again: the code, the config or the options are not those of {options.state}")
    if state.resumed:
        say(f"resuming after {count(state.resumed, 'run')} saved in {options.state}")

    def say_if_new(text: str) -> None:
        if not state.is_replaying:
            say(text)

    lab, least = laboratory.Laboratory(built, benchmark, state), 1 + options.min_gain / 100
    search = Search(lab.measure, state.seed, int(options.runs), least, options.higher_is_better, say_if_new, _track)
    try:
        results = search.run(variants)
    except process.Interrupted:
        say("stopped. The same command goes on from here")
        raise
    state.finish()
    return results, {"runs": lab.runs, "resumed_runs": state.resumed}


def _track(steps: range) -> Iterator[int]:
    return progress.tracker("timing")(steps)


def _record(result: Result) -> dict[str, Any]:
    variant = result.variant
    return {
        "name": variant.block["name"],
        "function": variant.kernel.symbol or None,
        "file": variant.kernel.source or None,
        "architectures": variant.architectures,
        "block": variant.block,
        "verdict": result.verdict,
        "reason": result.reason or None,
        "evidence": result.evidence,
    }


def _table(results: list[Result]) -> Iterator[str]:
    for result in results:
        detail = blocks.describe(result.evidence) if result.evidence else result.reason
        yield f"{result.verdict.replace('-', ' '):<10}{result.variant}" + (f": {detail}" if detail else "")


def _no_win(options: argparse.Namespace, results: list[Result]) -> str:
    if results:
        return "No variant was faster beyond the noise."
    chosen = " that --try, --fn and --sm choose" if options.tries or options.fn or options.sm else ""
    return f"Nothing was timed: no pass would change a kernel{chosen}."


def _last_word(options: argparse.Namespace, config: str) -> str:
    if options.write:
        return f"The blocks are added to {config}."
    return f"The blocks are in {options.output}. To use them, add them to the end of {config}."
