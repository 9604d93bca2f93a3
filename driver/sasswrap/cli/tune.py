"""`sasswrap tune`: the passes that make a benchmark faster, kernel by kernel, with the evidence."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from typing import Any

from sasswrap.cli import experiments, progress
from sasswrap.cli.experiments import say
from sasswrap.cli.output import show
from sasswrap.errors import Error
from sasswrap.tuning import blocks, session
from sasswrap.tuning.benchmark import Settings
from sasswrap.tuning.schedules import Limits
from sasswrap.tuning.search import RISK, Result
from sasswrap.tuning.session import Outcome, Request

_TIME_LIMIT = 600


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    experiments.add_build(parser, "benchmark")
    add("--bench", required=True, metavar="CMD", help="a shell command to time; its stdout must stay the same")
    add("--metric", metavar="REGEX", help="take the time that the benchmark prints, as with 'time: ([\\d.]+)'")
    add("--higher-is-better", action="store_true", help="the --metric is a rate, and not a time")
    add("--compare", action="append", default=[], metavar="FILE", help="a result of the benchmark that must not change")
    add("--ignore", action="append", default=[], metavar="REGEX", help="lines of its stdout that may change")
    add("--try", "--pass", dest="tries", action="append", default=[], metavar="PASS", help="as 'NAME KEY=VALUE,VALUE'")
    add("--schedule", action="store_true", help="search for moves of SASS instructions, and save them as a patch")
    seconds, trials = experiments.number("seconds", 0.001, 1e8, "s"), experiments.number("a count", 1, 1e7)
    add("--time-limit", type=seconds, metavar="SECONDS", help=f"for --schedule (default: {_TIME_LIMIT})")
    add("--trials", type=trials, metavar="N", help="for --schedule: the most for a kernel (default: by its size)")
    add("--fn", action="append", default=[], metavar="GLOB", help="only these kernels")
    add("--sm", "--arch", action="append", default=[], metavar="GLOB", help="only these architectures")
    experiments.add_threads(parser)
    pairs, percent = experiments.number("a count", 1, 300), experiments.number("a percentage", 0, 1000, "%")
    add("--runs", type=pairs, default=36, metavar="N", help="the most pairs of runs to test a win (default: 36)")
    add("--min-gain", type=percent, default=1, metavar="PERCENT", help="the least speed-up to keep (default: 1)")
    add("-o", "--output", default="sasswrap-tuned.toml", metavar="FILE", help="for the blocks (default: %(default)s)")
    add("--write", action="store_true", help="also add the blocks to the config")
    add("--state", default=".sasswrap-tune.jsonl", metavar="FILE", help="for the timings (default: %(default)s)")
    add("--restart", action="store_true", help="do not go on with a search that was stopped")
    parser.epilog = "Example: sasswrap tune --build 'make NVCC=sasswrap-nvcc' --bench ./sgemm --fn '*gemm*'"


def run(options: argparse.Namespace) -> int:
    experiments.require_commands(options, "build", "bench")
    if not options.schedule and (options.time_limit or options.trials):
        raise Error("--time-limit and --trials are for the search that --schedule starts. Give that too.")
    limits = Limits(options.time_limit or _TIME_LIMIT, options.trials and int(options.trials))
    request = Request(
        build=options.build,
        config=options.config,
        bench=Settings(options.bench, options.metric, options.higher_is_better, options.compare, options.ignore),
        timeout=options.timeout,
        tries=options.tries,
        fn=options.fn,
        sm=options.sm,
        most_pairs=int(options.runs),
        min_gain=options.min_gain,
        output=options.output,
        write=options.write,
        state=options.state,
        restart=options.restart,
        threads=options.threads and int(options.threads),
        schedule=limits if options.schedule else None,
    )
    with session.tuned(request, say, _track) as outcome:
        wins = outcome.wins
        document = {
            "config": outcome.config if outcome.had_config or outcome.wrote_config else None,
            "output": options.output,
            "wrote_config": outcome.wrote_config,
            "risk": RISK,
            "runs": outcome.runs,
            "resumed_runs": outcome.resumed_runs,
            "wins": list(map(_record, wins)),
            "variants": list(map(_record, outcome.results)),
        }
        ending = [*outcome.lines[1:], "", _last_word(options, outcome.config)]
        show(options.json, document, [*_table(outcome.results), *(ending if wins else [_no_win(options, outcome)])])
    return 0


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
        "blocks": variant.blocks,
        "verdict": result.verdict,
        "reason": result.reason or None,
        "evidence": result.evidence,
    }


def _table(results: list[Result]) -> Iterator[str]:
    for result in results:
        detail = blocks.describe(result.evidence) if result.evidence else result.reason
        yield f"{result.verdict.replace('-', ' '):<10}{result.variant}" + (f": {detail}" if detail else "")


def _no_win(options: argparse.Namespace, outcome: Outcome) -> str:
    if outcome.results or outcome.runs:
        return "No variant was faster beyond the noise."
    chosen = " that --try, --fn and --sm choose" if options.tries or options.fn or options.sm else ""
    if options.schedule:
        return f"Nothing was timed: the build's files have no kernel{chosen} with an instruction that can be moved."
    return f"Nothing was timed: no pass would change a kernel{chosen}."


def _last_word(options: argparse.Namespace, config: str) -> str:
    if options.write:
        return f"The blocks are added to {config}."
    return f"The blocks are in {options.output}. To use them, add them to the end of {config}."
