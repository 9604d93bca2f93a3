"""Runs the passes on the images of one call, leaves notes for the link, and keeps the ledger of both."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING

from sasswrap import environment
from sasswrap.cache.session import Session
from sasswrap.call import Call
from sasswrap.config.selectors import Origin, Subject
from sasswrap.containers.image import Image, Place
from sasswrap.engine import run
from sasswrap.engine.findings import Finding, Outcome
from sasswrap.engine.pipeline import Pipeline, Stage
from sasswrap.errors import Error
from sasswrap.graph.device_code import Link, Unit
from sasswrap.graph.model import Ask
from sasswrap.ir.kinds import KINDS, runs_on
from sasswrap.patching import notes, pass_cache
from sasswrap.patching.configs import Configs
from sasswrap.patching.coverage import Ledger

if TYPE_CHECKING:
    from sasswrap.patching.grafts import Reassembler


class Patcher:
    def __init__(self, call: Call, session: Session | None, ask: Ask) -> None:
        self.call, self.session = call, session
        self.configs = Configs(call, session, ask)
        self.findings: list[Finding] = []
        self.ledger = Ledger(has_ir=call.name in ("hipcc", "clang"))
        self._relocatable: dict[str, list[Image]] = {}

    def _process(self, image: Image, place: Place, loaded: Pipeline, origins: pass_cache.Origins) -> Image:
        if image.kind == "llvm":
            loaded = replace(loaded, stages=[stage for stage in loaded.stages if stage.runs_on(image.arch or "*")])
        result = pass_cache.process(self.session, image, place, loaded, origins)
        self.findings += result.findings
        run.enforce(result.findings)
        return replace(image, data=result.data)

    def patch_compiled(self, image: Image, place: Place, source: str, again: Reassembler | None = None) -> bytes:
        """`again` is for a cubin whose run of ptxas can be repeated."""
        if loaded := self.configs.pipeline_of(source):
            if again:
                image, findings = again.graft_in(image, place, loaded, self.configs.origin(source))
                self.findings += findings
                loaded = loaded.without_grafts()
            if not image.final:
                self._relocatable.setdefault(source, []).append(image)
                loaded = loaded.reports_only()
            image = self._process(image, place, loaded, self.configs.origin(source))
        self._enter(image, source)
        return image.data

    def patch_linked(self, image: Image, place: Place, inputs: Sequence[str], source: str | None) -> bytes:
        """A function follows the config of the unit that defined it, and else the link's own.

        `source` is where the functions that no note claims come from, if that is known.
        """
        if not image.final:  # It is a partial link. The notes stay in the objects for the last one.
            self.ledger.add(image.data)
            return image.data
        noted, own = self.configs.noted, self.configs.pipeline_of(source)
        functions = run.lift(image, place).functions
        claims = list(noted.claims(inputs, [function.name for function in functions]))
        for loaded, origins in claims:
            image = self._process(image, place, loaded, origins)
        claimed = {symbol for _, origins in claims for symbol in origins}
        rest = {function.name for function in functions} - claimed
        if claims and not own:
            # The toolkit's device runtime has no compile of its own here. It follows the units that pulled it in.
            own = claims[0][0]
            rest = noted.runtime_functions(inputs, own, image.arch, rest)
        if own:
            origin = self.configs.origin(source) if source else None
            image = self._process(image, place, own, pass_cache.Only(frozenset(rest), origin))
        self._enter(image, None)
        return image.data

    def _enter(self, image: Image, source: str | None) -> None:
        self.ledger.handed_over.add((source, image.kind))
        if image.final:
            self.ledger.add(image.data)

    def finish_unit(self, unit: Unit) -> notes.Note | None:
        """Hand relocatable code on to the link, if an apply block wants it."""
        if unit.bypasses:
            self._refuse_bypassed(unit, unit.bypasses)
        stages, images = self.configs.stages_of(unit.source, unit.kinds), self._relocatable.get(unit.source, [])
        if unit.relocatable or images:
            self.ledger.left_to_the_link.add(unit.source)
        if not (stages and (unit.relocatable or images)):
            return None
        symbols = _symbols(unit, images)
        targets = list(dict.fromkeys([*(image.arch for image in images), *unit.architectures]))
        origin = self.configs.origin(unit.source)

        def matching(archs: list[str]) -> list[Stage]:
            subjects = [Subject(arch, [symbol], origin) for arch in archs for symbol in symbols]
            return [stage for stage in stages if stage.block.applies and any(map(stage.block.selector, subjects))]

        certain = matching(targets)
        own = [arch for arch in targets if runs_on(unit.kinds[0], arch)]  # OpenMP has both vendors in one unit.
        if not (certain or matching(KINDS[unit.kinds[0]].linkable_for(own, bool(images)))):
            return None
        unit.attach((note := self._note(unit, symbols, certain)).encode())
        self._record(certain, unit, targets, Outcome.DEFERRED, "it runs at the device link")
        return note

    def _refuse_bypassed(self, unit: Unit, kind: str) -> None:
        stages = [stage for stage in self.configs.stages_of(unit.source) if kind in stage.kinds or stage.grafts]
        reason = f"link-time optimisation makes its {kind.upper()} anew inside nvlink"
        origin, symbols = self.configs.origin(unit.source), _symbols(unit, []) if stages else ()
        for stage, arch, symbol in product(stages, unit.architectures, symbols):
            if stage.block.applies and stage.block.selector(Subject(arch, [symbol], origin)):
                raise Error(
                    f"{stage.title} matches {unit.source}, and cannot reach it: {reason}. "
                    "Compile that file without -dlto or -foffload-lto, or leave it out of the block."
                )
        self._record([s for s in stages if not s.block.applies], unit, unit.architectures, Outcome.DECLINED, reason)

    def _note(self, unit: Unit, symbols: set[str], certain: list[Stage]) -> notes.Note:
        loaded = self.configs.pipeline_of(unit.source)
        assert loaded
        unseen = unit.link is Link.ELSEWHERE or (unit.link is Link.BY_DRIVER and self.call.launched)
        if certain and unseen and not loaded.link_wrapped:
            wrapper = f"sasswrap-{self.call.name if self.call.name in ('hipcc', 'clang') else 'nvcc'}"
            raise Error(
                f"{certain[0].title} matches {unit.source}, whose code is relocatable and can be patched only at the "
                f"device link, and sasswrap may not see that link. Make {wrapper} the compiler for compiles and "
                "links alike. If the device link does run through sasswrap, set link_wrapped = true in "
                f"{loaded.document.path}."
            )
        return notes.Note(
            config=loaded.document.path,
            digest=loaded.digest(),
            skipped=environment.skipped_blocks(),
            origin=self.configs.origin(unit.source, with_version=True),
            functions=frozenset(map(notes.fingerprint, symbols)),
        )

    def _record(self, stages: list[Stage], unit: Unit, archs: Sequence[str], outcome: Outcome, message: str) -> None:
        origin: Origin = self.configs.origin(unit.source)
        for stage, arch in product(stages, archs):
            if stage.runs_on(arch or "*") and stage.block.selector(Subject(arch, origin=origin)) is not False:
                self.findings.append(stage.finding(unit.source, arch, outcome, message))


def _symbols(unit: Unit, images: list[Image]) -> set[str]:
    modules = (run.lift(image, Place(unit.source)) for image in (*images, *unit.images()))
    return unit.functions() | {function.name for module in modules for function in module.functions}
