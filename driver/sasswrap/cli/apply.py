"""`sasswrap apply`: the passes on a finished file, and with `--check` the gate that they have been run."""

from __future__ import annotations

import argparse
import os
import stat
from collections import Counter
from collections.abc import Iterator
from functools import partial

from sasswrap.binaries.folder import Folder
from sasswrap.cli import inputs
from sasswrap.cli.output import count, show
from sasswrap.config import find
from sasswrap.engine import pipeline
from sasswrap.engine import run as engine
from sasswrap.engine.findings import Finding, Outcome
from sasswrap.engine.pipeline import Pipeline, Stage
from sasswrap.errors import CheckFailed, Error
from sasswrap.ir.kinds import KINDS
from sasswrap.patching import finished
from sasswrap.patching.finished import FinishedFile
from sasswrap.records.apply_record import ApplyRecord

_NOUNS = {"cubin": "cubin", "ptx": "cubin", "amdgpu": "code object"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help=inputs.ANY_HELP)
    parser.add_argument("-o", "--output", metavar="OUT", help="where the result goes (default: in place of INPUT)")
    parser.add_argument(
        "--check",
        action="store_true",
        help="write nothing; exit 1 if a block in apply mode would still change an input, or flags a kernel",
    )
    parser.add_argument(
        "--passes", action="append", default=[], metavar="DIR", help="also load the plugins in this folder"
    )
    parser.add_argument("--keep-mlir", metavar="DIR", help="write each matched function as text, before and after")
    parser.epilog = "Example: sasswrap apply libkernels.so -o patched.so"


def run(options: argparse.Namespace) -> int:
    if options.check and (options.output or options.keep_mlir):
        raise Error(f"--check writes nothing. Leave out {'-o' if options.output else '--keep-mlir'}.")
    if not options.check and len(options.inputs) > 1:
        raise Error("apply takes one input, unless it is with --check.")
    loaded: dict[str, Pipeline] = {}
    runs = []
    for path in options.inputs:
        if stat.S_ISDIR(os.stat(path).st_mode) or path.endswith(".whl"):
            raise Error(f"{path} is a folder or a wheel, and apply takes files. Name the programs and libraries in it.")
        if (document := find.find(options.config, path)) is None:
            raise Error(
                f"no sasswrap.toml was found above {path} or the working directory. Name a config with --config."
            )
        if document.path not in loaded:
            loaded[document.path] = pipeline.load(document, options.passes)
        runs.append(job := FinishedFile(path, loaded[document.path], options.check))
        if options.keep_mlir:
            from sasswrap.binaries import text

            job.on_result = partial(text.keep_stages, Folder(options.keep_mlir, path))
    return (
        _check(runs, options.json) if options.check else _apply(runs[0], options.output or runs[0].path, options.json)
    )


def _lines(findings: list[Finding]) -> Iterator[str]:
    """Functions that stay as they are would drown the rest, and so would one reason given for each."""
    declined: dict[tuple[str, str, str, str], int] = {}
    for finding in findings:
        if finding.outcome is Outcome.DECLINED and finding.function:
            reason = (finding.id, finding.mode, finding.arch, finding.message)
            declined[reason] = declined.get(reason, 0) + 1
            if declined[reason] > 3:
                continue
        if finding.outcome is not Outcome.UNCHANGED or finding.message:
            yield str(finding)
    for (block, mode, arch, message), total in declined.items():
        if total > 3:
            yield f"{block} [{mode}] {arch}: declined {total - 3:,} more: {message}"


def _images(runs: list[FinishedFile]) -> str:
    total = Counter[str]()
    for kind, number in (pair for job in runs for pair in job.images.items() if pair[0] in KINDS):
        total[_NOUNS.get(kind, "module")] += number * (kind != "ptx")
    return " and ".join(count(number, noun) for noun, number in total.items()) or "0 cubins"


def _idle(stage: Stage) -> str:
    return f"block {stage.number}, {stage.title}, {'is required and ' if stage.block.required else ''}matched nothing"


def _apply(job: FinishedFile, output: str, as_json: bool) -> int:
    record = ApplyRecord(job.path, output, job.pipeline)
    try:
        data, changed = job.run()
        engine.enforce(job.findings)
        written = job.pipeline.applies and (changed or output != job.path)
        if written:
            inputs.write_like(output, data, job.path)
    except Error as error:
        if isinstance(error, CheckFailed):
            show(as_json, {"input": job.path, "output": None, "changed": False, "findings": job.findings}, ())
        if job.images:  # Else it was given the wrong file, which is no part of the build.
            record.publish(job.findings, written=False, error=str(error))
        raise
    record.publish(job.findings, written)
    matched = {(f.image, f.function) for f in job.findings if f.function and f.outcome is not Outcome.UNDECIDED}
    rewritten = sum(finding.rewritten for finding in job.findings if finding.outcome is Outcome.REWROTE)
    flagged = sum(finding.rewritten for finding in job.findings if finding.outcome is Outcome.WOULD_REWRITE)
    ending = f"wrote {output}" if written else "nothing written"
    if not job.pipeline.applies:
        ending += ': no block has mode = "apply"'
    noun = "instruction"
    if not rewritten and not flagged and not job.images["cubin"]:  # Only in machine code are instructions counted.
        outcomes = [(f.image, f.function, f.outcome) for f in job.findings if f.function]
        rewritten, flagged = (
            sum(o is wanted for *_, o in set(outcomes)) for wanted in (Outcome.REWROTE, Outcome.WOULD_REWRITE)
        )
        noun = "function"
    summary = (
        f"{_images([job])}, {count(len(matched), 'function')} matched, "
        f"{count(rewritten, noun)} rewritten{f', {flagged:,} flagged' * bool(flagged)}; {ending}"
    )
    idle = [_idle(stage) for stage, findings in finished.by_block([job]) if not findings]
    document = {"input": job.path, "output": output if written else None, "changed": changed, "findings": job.findings}
    show(as_json, document, [*_lines(job.findings), *idle, f"{job.path}: {summary}"])
    return 0


def _check(runs: list[FinishedFile], as_json: bool) -> int:
    gate = finished.check(runs)
    problems = [str(finding).replace(": rewrote", ": would still rewrite", 1) for finding in gate.unapplied]
    problems += [*(_idle(stage) for stage in gate.idle if stage.block.required), *_lines(gate.declined)]
    remarks = [_idle(stage) for stage in gate.idle if not stage.block.required]
    findings = [finding for job in runs for finding in job.findings]
    verdict = f"{count(len(problems), 'problem')}" if problems else "nothing left to apply"
    summary = f"checked {_images(runs)} in {count(len(runs), 'file')}: {verdict}"
    show(as_json, {"ok": not problems, "problems": problems, "findings": findings}, [*problems, *remarks, summary])
    return CheckFailed.status if problems else 0
