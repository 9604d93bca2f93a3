"""The passes on a finished file, and the gate that they have been run on it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from sasswrap.cache.session import Session
from sasswrap.containers import walk
from sasswrap.containers.image import Image, Place
from sasswrap.engine import run as engine
from sasswrap.engine.findings import Finding, Outcome
from sasswrap.engine.passes import Decline
from sasswrap.engine.pipeline import Pipeline, Stage
from sasswrap.errors import Error, Unreachable
from sasswrap.files import Buffer
from sasswrap.ir.kinds import KINDS
from sasswrap.patching import pass_cache
from sasswrap.patching.coverage import Claim, Coverage, Ledger

_ADVICE = "Build through the wrapper, or for a pass on machine code use the linked file."


@dataclass
class FinishedFile:
    path: str
    pipeline: Pipeline
    only_checks: bool = False
    on_result: Callable[[Image, Place, engine.Result], object] = lambda image, place, result: None
    findings: list[Finding] = field(default_factory=list)
    images: Counter[str] = field(default_factory=Counter)
    """The number of each kind."""
    data: bytes | None = None
    """The contents, where `path` is only a name for them."""
    session: Session | None = None
    """Where the results of the passes are cached, if anywhere."""

    def run(self) -> tuple[Buffer, bool]:
        """The patched contents, and whether they differ. The file stays as it is."""
        self._ledger = Ledger()
        self._coverage = Coverage(list(map(Claim, self.pipeline.stages)), self._ledger, _ADVICE)
        if self.data is not None:
            result = walk.rewrite_buffer(bytearray(self.data), Place(self.path), self._visit)
        elif self.pipeline.applies and not self.only_checks:
            result = walk.rewrite(self.path, self._visit)
        else:
            walk.scan(self.path, self._visit)
            result = b"", False
        self.findings += self._coverage.findings()
        return result

    def _visit(self, image: Image, place: Place) -> bytes | None:
        self.images[image.kind] += 1
        self._ledger.add(image.data)  # Each image is about to be shown to the passes for its kind.
        stages = self.pipeline.stages if self.only_checks else []
        judged = {stage.number: stage for stage in stages if stage.block.applies and image.kind in stage.pass_.shows_in}
        self._coverage.see(image, place, judged)
        if image.kind not in KINDS:
            return None
        rest = replace(self.pipeline, stages=[stage for stage in self.pipeline.stages if stage.number not in judged])
        shown = _judge(image, place, judged.values(), rest.stages) if self.only_checks else []
        if self.data is None:
            result = engine.process(image, place, rest, lambda _: [None])
        else:
            result = pass_cache.process(self.session, image, place, rest, None)
        self.findings += [*shown, *result.findings]
        for finding in (finding for finding in shown if finding.outcome is Outcome.UNDECIDED):
            raise undecided(finding)
        for finding in (finding for finding in result.findings if finding.mode == "apply"):
            if finding.outcome is Outcome.UNDECIDED:
                raise undecided(finding)
            if finding.outcome is Outcome.REWROTE and KINDS[image.kind].lost_at_link(image):
                why = f"it is relocatable {image.arch} code, and the device link undoes edits to that"
                raise Unreachable(f"pass {finding.name} cannot reach {place.label}: {why}. {_ADVICE}")
        self.on_result(image, place, result)
        return None if self.only_checks or result.data == image.data else result.data


def _judge(image: Image, place: Place, showing: Iterable[Stage], others: list[Stage]) -> list[Finding]:
    """The findings of the blocks whose effect the image shows. The others are judged by running them again."""
    finished, findings = engine.FinishedImage(image, place), []

    def cannot_show(stage: Stage, why: object) -> Error:
        return Error(
            f"{place.label} cannot show whether {stage.title} was applied, because {why}. "
            f"Leave it out of the check with SASSWRAP_SKIP={stage.block.id}; `sasswrap report --check` can prove it."
        )

    for stage in others:
        if stage.block.applies and not stage.pass_.idempotent and finished.may_select(stage):
            raise cannot_show(stage, "the pass is not idempotent: a second run may change the code again")
    for stage in showing:
        try:
            findings += finished.judge(stage)
        except Decline as why:
            raise cannot_show(stage, why) from None
    return findings


def undecided(finding: Finding) -> Error:
    return Unreachable(
        f"{finding.image} cannot show whether pass {finding.name} selects {finding.function}: {finding.message}. "
        "For a finished file, use a config that selects by sm and fn alone."
    )


def by_block(runs: list[FinishedFile]) -> Iterator[tuple[Stage, list[Finding]]]:
    """Each block with its findings in all the inputs."""
    for config in {id(job.pipeline): job.pipeline for job in runs}.values():
        findings: dict[int, list[Finding]] = {}
        for finding in (finding for job in runs if job.pipeline is config for finding in job.findings):
            findings.setdefault(finding.block, []).append(finding)
        for stage in config.stages:
            yield stage, findings.get(stage.number, [])


@dataclass
class Gate:
    """What stands between some finished files and the verdict that they are patched."""

    unapplied: list[Finding] = field(default_factory=list)
    declined: list[Finding] = field(default_factory=list)
    """These are of blocks that are required, or that name the architecture."""
    idle: list[Stage] = field(default_factory=list)


def check(runs: list[FinishedFile]) -> Gate:
    gate = Gate()
    for job in runs:
        job.run()
        gate.unapplied += [
            f for f in job.findings if f.mode == "apply" and f.outcome in (Outcome.REWROTE, Outcome.FLAGGED)
        ]
    if not any(job.images for job in runs):
        subject = f"{runs[0].path} holds no" if len(runs) == 1 else "none of the inputs holds"
        raise Error(f"{subject} device code, so there is nothing to check. Name the file that has the kernels.")
    for stage, own in by_block(runs):
        if stage.block.required and (open_ := [finding for finding in own if finding.outcome is Outcome.UNDECIDED]):
            raise undecided(open_[0])
        gate.idle += [stage] * (not own)
        gate.declined += [f for f in own if f.outcome is Outcome.DECLINED and (stage.block.required or f.unmet)]
    return gate
