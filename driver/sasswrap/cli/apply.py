"""`sasswrap apply`: the passes on a finished file, and with `--check` the gate that they have been run."""

from __future__ import annotations

import argparse
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sasswrap import files
from sasswrap.binaries import selection
from sasswrap.binaries.folder import Folder
from sasswrap.cli import inputs
from sasswrap.cli.output import count, show
from sasswrap.config import find
from sasswrap.containers import walk
from sasswrap.containers.image import Image, Place
from sasswrap.engine import pipeline
from sasswrap.engine import run as engine
from sasswrap.engine.findings import Finding, Outcome
from sasswrap.engine.pipeline import Pipeline, Stage
from sasswrap.errors import CheckFailed, Error
from sasswrap.ir.kinds import KINDS, TITLES

if TYPE_CHECKING:
    from sasswrap.files import Buffer

_OUT_OF_REACH = {
    "lto": "is compiled only at the device link",
    "host-lto": "keeps any device code inside the host compiler's LTO data",
    "unknown": "is of a kind that this sasswrap does not know",
}
_NOUNS = {"cubin": "cubin", "ptx": "cubin", "amdgpu": "code object"}
_AMD, _NVIDIA = {"llvm", "amdgpu"}, {"ptx", "cubin"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help=inputs.ANY_HELP)
    parser.add_argument("-o", "--output", metavar="OUT", help="where the result goes (default: in place of INPUT)")
    parser.add_argument(
        "--check", action="store_true", help="write nothing; exit 1 if an apply pass would still change an input"
    )
    parser.add_argument("--passes", action="append", default=[], metavar="DIR", help="more plugins")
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
        os.stat(path)
        if (document := find.find(options.config, path)) is None:
            raise Error(
                f"no sasswrap.toml was found above {path} or the working directory. Name a config with --config."
            )
        if document.path not in loaded:
            loaded[document.path] = pipeline.load(document, options.passes)
        runs.append(
            _Run(path, loaded[document.path], options.check, options.keep_mlir and Folder(options.keep_mlir, path))
        )
    return (
        _check(runs, options.json) if options.check else _apply(runs[0], options.output or runs[0].path, options.json)
    )


@dataclass
class _Run:
    path: str
    pipeline: Pipeline
    checking: bool
    kept: Folder | None
    findings: list[Finding] = field(default_factory=list)
    images: Counter[str] = field(default_factory=Counter)

    def rewrite(self) -> tuple[Buffer, bool]:
        if self.pipeline.applies and not self.checking:
            return walk.rewrite(self.path, self._visit)
        walk.scan(self.path, self._visit)
        return b"", False

    def _visit(self, image: Image, place: Place) -> bytes | None:
        if image.kind in _OUT_OF_REACH:
            kinds = _AMD if image.arch.startswith(("gfx", "amd")) else _NVIDIA if image.arch else _AMD | _NVIDIA
            for stage in (stage for stage in self.pipeline.stages if kinds.intersection(stage.kinds)):
                if not image.arch or stage.block.selector.allows_arch(image.arch):
                    self._refuse(stage, image, place, _OUT_OF_REACH[image.kind])
        if image.kind not in KINDS:
            return None
        self.images[_NOUNS.get(image.kind, "module")] += image.kind != "ptx"
        for stage in self.pipeline.stages:
            if image.kind not in stage.kinds and engine.may_select(stage, image, place):
                self._refuse(
                    stage, image, place, f"is compiled already, and the pass works on {TITLES[stage.kinds[0]]}"
                )
        if self.checking:
            self._require_idempotence(image, place)
        result = engine.process(image, place, self.pipeline, lambda _: [None])
        self.findings += result.findings
        for finding in result.findings:
            if finding.mode != "apply":
                continue
            if finding.outcome is Outcome.UNDECIDED:
                raise _undecided(finding)
            if finding.outcome is Outcome.REWROTE and KINDS[image.kind].lost_at_link(image):
                raise _too_early(
                    finding.name, place, f"is relocatable {image.arch} code, and the device link undoes edits to that"
                )
        if self.kept and image.kind == "cubin":
            _keep(self.kept, image, place, result)
        return None if self.checking or result.data == image.data else result.data

    def _require_idempotence(self, image: Image, place: Place) -> None:
        for stage in self.pipeline.stages:
            if stage.block.applies and not stage.pass_.idempotent and engine.may_select(stage, image, place):
                raise Error(
                    f"{place.label} cannot show whether {stage.title} was applied, because the pass is not "
                    f"idempotent. Leave it out of the check with SASSWRAP_SKIP={stage.block.id}."
                )

    def _refuse(self, stage: Stage, image: Image, place: Place, why: str) -> None:
        if stage.block.applies:
            raise _too_early(stage.block.name, place, why)
        self.findings.append(stage.finding(place.label, image.arch, Outcome.DECLINED, f"it {why}"))


def _keep(folder: Folder, image: Image, place: Place, result: engine.Result) -> None:
    from sasswrap.ir.sass.mlir import printer

    before = selection.lift(image, place)
    after = before.replaced_by(result.data)
    for index in sorted(result.selected):
        original = before.functions[index]
        stem = folder.stem(image.arch, original.name)
        for stage, function in (("lifted", original), ("transformed", after.functions[index])):
            text = printer.module_text([(function, original)], image.arch, not before.uneditable)
            files.write(f"{stem}.{stage}.mlir", "".join(text).encode())


def _undecided(finding: Finding) -> Error:
    return Error(
        f"{finding.image} cannot show whether pass {finding.name} selects {finding.function}: {finding.message}. "
        "For a finished file, use a config that selects by sm and fn alone."
    )


def _too_early(name: str, place: Place, why: str) -> Error:
    return Error(
        f"pass {name} cannot reach {place.label}, which {why}. "
        "Build through the wrapper, or for a pass on machine code use the linked file."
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


def _blocks(runs: list[_Run]) -> Iterator[tuple[Stage, list[Finding]]]:
    """Each block with its findings in all the inputs."""
    for config in {id(job.pipeline): job.pipeline for job in runs}.values():
        findings = [finding for job in runs if job.pipeline is config for finding in job.findings]
        for stage in config.stages:
            yield stage, [finding for finding in findings if finding.block == stage.number]


def _images(runs: list[_Run]) -> str:
    total = sum((job.images for job in runs), Counter[str]())
    return " and ".join(count(number, noun) for noun, number in total.items()) or "0 cubins"


def _idle(stage: Stage) -> str:
    return f"block {stage.number}, {stage.title}, {'is required and ' if stage.block.required else ''}matched nothing"


def _apply(job: _Run, output: str, as_json: bool) -> int:
    data, changed = job.rewrite()
    try:
        engine.enforce(job.findings)
    except CheckFailed:
        show(as_json, {"input": job.path, "output": None, "changed": False, "findings": job.findings}, ())
        raise
    written = job.pipeline.applies and (changed or output != job.path)
    if written:
        inputs.write_like(output, data, job.path)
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
    idle = [_idle(stage) for stage, findings in _blocks([job]) if not findings]
    document = {"input": job.path, "output": output if written else None, "changed": changed, "findings": job.findings}
    show(as_json, document, [*_lines(job.findings), *idle, f"{job.path}: {summary}"])
    return 0


def _check(runs: list[_Run], as_json: bool) -> int:
    problems: list[str] = []
    remarks: list[str] = []
    for job in runs:
        job.rewrite()
        for finding in job.findings:
            if finding.mode == "apply" and finding.outcome in (Outcome.REWROTE, Outcome.FLAGGED):
                problems.append(str(finding).replace(": rewrote", ": would still rewrite", 1))
    for stage, own in _blocks(runs):
        if not own:
            (problems if stage.block.required else remarks).append(_idle(stage))
        elif stage.block.required:
            if undecided := [finding for finding in own if finding.outcome is Outcome.UNDECIDED]:
                raise _undecided(undecided[0])
            problems += _lines([finding for finding in own if finding.outcome is Outcome.DECLINED])
    findings = [finding for job in runs for finding in job.findings]
    verdict = f"{count(len(problems), 'problem')}" if problems else "nothing left to apply"
    summary = f"checked {_images(runs)} in {count(len(runs), 'file')}: {verdict}"
    show(as_json, {"ok": not problems, "problems": problems, "findings": findings}, [*problems, *remarks, summary])
    return CheckFailed.status if problems else 0
