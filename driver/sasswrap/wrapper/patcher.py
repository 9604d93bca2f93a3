"""Puts patch steps into a plan, at the point where each image becomes final."""

from __future__ import annotations

import os
from dataclasses import replace
from functools import cached_property, partial

from sasswrap import environment, files
from sasswrap.config.document import Document, absolute
from sasswrap.config.selectors import Origin, Subject
from sasswrap.containers import cubin
from sasswrap.containers.image import Image, Place
from sasswrap.engine import pipeline, run
from sasswrap.engine.findings import Finding, Outcome
from sasswrap.engine.pipeline import Pipeline, Stage
from sasswrap.errors import Damaged, Error
from sasswrap.ir.sass import architectures
from sasswrap.plan.model import Link, Plan, Site, Unit
from sasswrap.wrapper import notes
from sasswrap.wrapper.call import Call
from sasswrap.wrapper.linking import NotedUnits


class Patcher:
    """Making one loads and checks every config of the call."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._loaded: dict[str, Pipeline] = {}
        self._relocatable: dict[str, list[Image]] = {}
        self._has_machine_code: set[str] = set()
        self.findings: list[Finding] = []
        self.pipelines = [self._load(document) for document in {d.path: d for d in call.configs.values() if d}.values()]
        self.files = list(dict.fromkeys(path for loaded in self.pipelines for path in loaded.files))
        self.noted = NotedUnits(call, self._load)

    def _load(self, document: Document) -> Pipeline:
        if document.path not in self._loaded:
            self._loaded[document.path] = pipeline.load(document)
        return self._loaded[document.path]

    def pipeline_of(self, source: str | None) -> Pipeline | None:
        document = self._call.configs.get(source)
        loaded = document and self._load(document)
        return loaded if loaded and loaded.stages else None

    @cached_property
    def _compiler_version(self) -> str:
        return self._call.invocation.version(self._call.tool)

    def origin(self, source: str, with_version: bool = False) -> Origin:
        invocation, loaded = self._call.invocation, self.pipeline_of(source)
        with_version |= (
            any("compiler" in stage.block.selector.origin_keys for stage in loaded.stages) if loaded else False
        )
        output = next((path for path, sources in invocation.products.items() if source in sources), source)
        version = self._compiler_version if with_version else ""
        return Origin(absolute(source), absolute(output), invocation.flags(), invocation.defines(), version)

    def add_steps(self, plan: Plan) -> bool:
        """False if there is nothing that any pass could see."""
        count = len(plan.steps)
        has_passes = any(loaded.stages for loaded in self.pipelines)
        for site in plan.sites:
            if self.pipeline_of(site.source) or (
                site.source is None and (has_passes or self.noted.read(site.link_inputs()))
            ):
                plan.insert_after(site.step, partial(self._patch_site, site, site.divert()))
        for unit in plan.units:
            if self.pipeline_of(unit.source):
                plan.insert_after(unit.step, partial(self.finish_unit, unit))
        return len(plan.steps) > count

    def _patch_site(self, site: Site, unpatched: str) -> None:
        place = Place(site.source or f"the device link of {' '.join(self._call.invocation.products)}")
        if not os.path.exists(unpatched):  # As for `-Xptxas --help`.
            return
        try:
            image = cubin.read_image(files.read(unpatched))
        except Damaged as cause:
            raise Place(f"the cubin from {place.label}").damaged(cause) from None
        if site.source is None:
            data = self.patch_linked(image, place, site.link_inputs(), None)
        else:
            data = self.patch_compiled(image, place, site.source)
        files.write(site.path, data)

    def _process(self, image: Image, place: Place, loaded: Pipeline, origins: run.Origins) -> Image:
        result = run.process(image, place, loaded, origins)
        self.findings += result.findings
        run.enforce(result.findings)
        return replace(image, data=result.data)

    def patch_compiled(self, image: Image, place: Place, source: str) -> bytes:
        if not (loaded := self.pipeline_of(source)):
            return image.data
        self._has_machine_code.add(source)
        if not image.final:
            self._relocatable.setdefault(source, []).append(image)
            loaded = loaded.reports_only()
        origin = self.origin(source)
        return self._process(image, place, loaded, lambda _: [origin]).data

    def patch_linked(self, image: Image, place: Place, inputs: list[str], source: str | None) -> bytes:
        """A function follows the config of the unit that defined it, and else the link's own.

        `source` is where the functions that no note claims come from, if that is known.
        """
        if not image.final:  # A partial link. The notes stay in the objects for the last one.
            return image.data
        symbols = [function.name for function in run.lift(image, place).functions]
        claimed: set[str] = set()
        for loaded, origins in self.noted.claims(inputs, symbols):
            claimed |= origins.keys()
            image = self._process(image, place, loaded, partial(_origins_among, origins))
        if own := self.pipeline_of(source):
            origin = self.origin(source) if source else None
            image = self._process(image, place, own, lambda names: [] if claimed.intersection(names) else [origin])
        return image.data

    def finish_unit(self, unit: Unit) -> None:
        """Hand relocatable code on to the link, if an apply block wants it."""
        loaded, images = self.pipeline_of(unit.source), self._relocatable.get(unit.source, [])
        assert loaded
        if not unit.relocatable and not images:
            if unit.source not in self._has_machine_code:
                self._record(
                    loaded.stages,
                    unit,
                    unit.architectures,
                    Outcome.DECLINED,
                    "it is PTX alone, which the driver compiles",
                )
            return
        place = Place(unit.source)
        symbols = unit.functions() | {f.name for image in images for f in run.lift(image, place).functions}
        targets = [image.arch for image in images] or unit.architectures
        targets = list(dict.fromkeys([*targets, *unit.architectures]))
        # A link may be for a later chip than the compile.
        later = architectures.later_than(targets, same_family=bool(images))
        origin = self.origin(unit.source)

        def matching(archs: list[str]) -> list[Stage]:
            subjects = [Subject(arch, [symbol], origin) for arch in archs for symbol in symbols]
            return [
                stage for stage in loaded.stages if stage.block.applies and any(map(stage.block.selector, subjects))
            ]

        certain = matching(targets)
        unseen = unit.link is Link.ELSEWHERE or (unit.link is Link.BY_DRIVER and self._call.launched)
        if certain and unseen and not loaded.link_wrapped:
            raise Error(
                f"{certain[0].title} matches {unit.source}, whose code is relocatable and can be patched only at the "
                "device link, and sasswrap may not see that link. Make sasswrap-nvcc the compiler for compiles and "
                "links alike. If the device link does run through sasswrap, set link_wrapped = true in "
                f"{loaded.document.path}."
            )
        if certain or matching(later):
            fingerprints = frozenset(map(notes.fingerprint, symbols))
            origin = self.origin(unit.source, with_version=True)
            unit.attach(
                notes.Note(
                    loaded.document.path, loaded.digest(), environment.skipped_blocks(), origin, fingerprints
                ).encode()
            )
            self._record(certain, unit, targets, Outcome.DEFERRED, "it runs at the device link")

    def _record(self, stages: list[Stage], unit: Unit, archs: list[str], outcome: Outcome, message: str) -> None:
        for stage in stages:
            self.findings += [
                stage.finding(unit.source, a, outcome, message) for a in archs if stage.block.selector.allows_arch(a)
            ]


def _origins_among(known: dict[str, list[Origin]], symbols: list[str]) -> list[Origin]:
    return [origin for symbol in symbols for origin in known.get(symbol, [])]
