"""Gives kernels their own options of ptxas: the module is assembled again, and they are taken from that cubin."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import cast

from sasswrap import files
from sasswrap.cache.actions import ActionCache
from sasswrap.config.names import demangle
from sasswrap.config.selectors import Origin
from sasswrap.containers.grafting.layout import NotUnderstood
from sasswrap.containers.image import Image, Place
from sasswrap.engine import run
from sasswrap.engine.details import Details
from sasswrap.engine.findings import Finding, Outcome, printable
from sasswrap.engine.passes import GraftPass
from sasswrap.engine.pipeline import Pipeline, Stage
from sasswrap.errors import Error
from sasswrap.graph.actions import Command
from sasswrap.graph.device_code import Assembling
from sasswrap.graph.model import Graph
from sasswrap.graph.runner import Executor, Runner
from sasswrap.ir.ptx import options
from sasswrap.ir.ptx.assembler import Assembly
from sasswrap.ir.ptx.donors import Donor, donors
from sasswrap.ir.ptx.options import Conflict, Options
from sasswrap.ir.sass.module import SassModule

_Blocks = Sequence[tuple[Stage, list[str]]]
"""Each block with the kernels that it selects."""


class _Refused(Exception):
    """The message says why some kernels cannot have their options."""

    def __init__(self, kernels: Sequence[str], why: str) -> None:
        super().__init__(why)
        self.kernels = kernels


@dataclass(frozen=True)
class Reassembler:
    """Repeats the run of ptxas that made a cubin."""

    first: Assembling
    scratch: str
    cache: ActionCache | None

    def obstacle(self) -> str | None:
        kind = options.obstacle(self.first.flags)
        return kind and f"it is {kind}, in which a kernel cannot be assembled apart from what it calls"

    def graft_in(self, image: Image, place: Place, pipeline: Pipeline, origin: Origin) -> tuple[Image, list[Finding]]:
        """Runs the blocks that graft."""
        grafts = _Grafts(image, place, pipeline, self)
        return grafts.run(origin), grafts.findings

    def graft(self, base: bytes, wanted: Mapping[str, Options]) -> bytes:
        for donor in donors(self._ptx(), self.first.flags, wanted):
            if (assembly := self._assemble(donor)).cubin is None:
                raise _Refused(donor.kernels, f"ptxas refuses those options: {assembly.errors}")
            try:
                base = donor.graft(base, assembly.cubin)
            except NotUnderstood as cause:
                raise _Refused(donor.kernels, f"it cannot be grafted in with those options: {cause}") from None
        return base

    def _ptx(self) -> bytes:
        """As the passes on it have left it."""
        self._supply(self.first.ptx)
        return files.read(self.first.edited_ptx if os.path.exists(self.first.edited_ptx) else self.first.ptx)

    def _supply(self, path: str) -> None:
        if self.cache:
            self.cache.supply(path)

    def _assemble(self, donor: Donor) -> Assembly:
        first, folder = self.first, tempfile.mkdtemp(prefix="donor-", dir=self.scratch)
        ptx, cubin = os.path.join(folder, "module.ptx"), os.path.join(folder, "module.cubin")
        files.write(ptx, donor.ptx)
        argv = (first.program, *([f"-arch={first.arch}"] if first.arch else []), *donor.flags, ptx, "-o", cubin)
        command = Command(
            name="ptxas", argv=argv, env=first.env, inputs=(ptx,), outputs=(cubin,), anonymous=(ptx, cubin)
        )
        runner = Runner(self.cache or Executor(), self.scratch, [])
        status = runner.run(Graph((command,)))
        self._supply(cubin)
        said = b"".join(data for _, data in runner.messages).decode(errors="replace")
        return Assembly(files.read(cubin) if status == 0 and os.path.isfile(cubin) else None, said)


@dataclass
class _Grafts:
    """The blocks of one config that graft, on one cubin. Those in report mode are tried on top of the others."""

    image: Image
    place: Place
    pipeline: Pipeline
    reassembler: Reassembler
    findings: list[Finding] = field(default_factory=list)

    def run(self, origin: Origin) -> Image:
        plain = self._lift(self.image.data)
        blocks = [
            (stage, [plain.functions[index].name for index in sorted(indexes)])
            for stage in self.pipeline.stages
            if stage.grafts and (indexes := run.select(stage, plain, self.image, self.place, origin))
        ]
        if not blocks:
            return self.image
        if why := self.reassembler.obstacle():
            for stage, kernels in blocks:
                self.findings += run.unreached(stage, self.image, self.place, kernels, why)
            return self.image
        applied = [(stage, kernels) for stage, kernels in blocks if stage.block.applies]
        try:
            result = self._lift(self.reassembler.graft(self.image.data, self._combined(applied)))
        except _Refused as refusal:
            raise self._error(applied, refusal) from None
        for stage, kernels in blocks:
            if stage.block.applies:
                self._record(stage, kernels, plain, result)
            else:
                self._try(stage, kernels, applied, result)
        return replace(self.image, data=result.lower())

    def _lift(self, data: bytes) -> SassModule:
        return cast(SassModule, run.lift(replace(self.image, data=data), self.place))

    def _combined(self, blocks: _Blocks) -> dict[str, Options]:
        wanted: dict[str, Options] = {}
        for stage, kernels in blocks:
            own = cast(GraftPass, stage.pass_).options(self.pipeline.document.folder)
            for name in kernels:
                try:
                    wanted[name] = wanted.get(name, Options()).combined(own)
                except Conflict as option:
                    raise _Refused([name], f"two blocks give it different values of {option}") from None
        return wanted

    def _error(self, applied: _Blocks, refusal: _Refused) -> Error:
        name = refusal.kernels[0]
        stages = [stage for stage, kernels in applied if name in kernels]
        blocks = " and ".join(f"{stage.title}, block {stage.number}," for stage in stages)
        advice = "Change one, or keep them apart with fn, sm or unless" if stages[1:] else "Change the block"
        where = f"{demangle(name)} in {self.place.label} ({self.image.arch})"
        return Error(printable(f"{blocks if stages[1:] else stages[0].title} failed on {where}: {refusal}. {advice}."))

    def _try(self, stage: Stage, kernels: list[str], applied: _Blocks, now: SassModule) -> None:
        try:
            wanted = self._combined([*applied, (stage, kernels)])
            data = self.reassembler.graft(now.lower(), {name: wanted[name] for name in kernels})
        except _Refused as refusal:
            self.findings += run.unreached(stage, self.image, self.place, kernels, str(refusal))
        else:
            self._record(stage, kernels, now, self._lift(data))

    def _record(self, stage: Stage, kernels: list[str], before: SassModule, after: SassModule) -> None:
        old, new = _code_of(before), _code_of(after)
        indexes = {function.name: index for index, function in enumerate(before.functions) if not function.caller}
        details = Details("cubin", before, after, {})
        for name in kernels:
            finding = stage.finding(self.place.label, self.image.arch, Outcome.UNCHANGED, "ptxas makes the same code")
            finding.function, finding.instructions = name, len(before.functions[indexes[name]])
            finding.detail = details.of(indexes[name])
            if old[name] != new[name]:
                was, now = finding.detail["before"], finding.detail.get("after", finding.detail["before"])
                finding.outcome = Outcome.REWROTE if stage.block.applies else Outcome.WOULD_REWRITE
                finding.message = ", ".join(f"{was[n]} -> {now[n]} {n}" for n in ("registers", "instructions"))
            self.findings.append(finding)


def _code_of(module: SassModule) -> dict[str, list[object]]:
    """Each function's resources and code, with that of its private copies of what it calls."""
    parts: dict[str, list[object]] = {}
    for function in module.functions:
        parts.setdefault(function.caller or function.name, []).append((function.resources, function.code))
    return parts
