"""Puts patch steps into a plan, at the point where each image becomes final."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import product

from sasswrap import environment, files
from sasswrap.cache.manifest import GLOB
from sasswrap.cache.memo import Memo
from sasswrap.config.document import Document, absolute
from sasswrap.config.selectors import Origin, Subject
from sasswrap.containers.image import Image, Place
from sasswrap.engine import pipeline, run
from sasswrap.engine.findings import Finding, Outcome
from sasswrap.engine.modules import own_digest
from sasswrap.engine.pipeline import Pipeline, Stage
from sasswrap.errors import Damaged, Error
from sasswrap.ir.kinds import KINDS
from sasswrap.plan.model import Feed, Link, Plan, Site, Unit
from sasswrap.plan.recipe import Ask
from sasswrap.wrapper import notes, pass_memo
from sasswrap.wrapper.call import Call
from sasswrap.wrapper.linking import NotedUnits


class Patcher:
    """Making one loads and checks every config of the call."""

    def __init__(self, call: Call, memo: Memo | None, ask: Ask) -> None:
        self._call, self._memo, self._ask = call, memo, ask
        self.loaded: dict[str, Pipeline] = {}
        """By the config's path. A link adds those that its inputs name."""
        self._relocatable: dict[str, list[Image]] = {}
        self._has_machine_code: set[str] = set()
        self._wanted: set[str] = set()
        self._unread: list[Feed] = []
        self.findings: list[Finding] = []
        self.pipelines = [self._load(document) for document in {d.path: d for d in call.configs.values() if d}.values()]
        self.files = list(dict.fromkeys(path for loaded in self.pipelines for path in loaded.files))
        self.noted = NotedUnits(call, self._load)

    def _load(self, document: Document) -> Pipeline:
        if document.path not in self.loaded:
            loaded = self.loaded[document.path] = pipeline.load(document)
            if self._memo:
                for pattern in loaded.globs:  # Now, before a pass or the user adds a match.
                    self._memo.everything.measure(GLOB, pattern)
        return self.loaded[document.path]

    def pipeline_of(self, source: str | None) -> Pipeline | None:
        document = self._call.configs.get(source)
        loaded = document and self._load(document)
        return loaded if loaded and self._concerns(loaded.stages, self._call.invocation.kinds) else None

    @staticmethod
    def _concerns(stages: list[Stage], kinds: Sequence[str]) -> list[Stage]:
        return [stage for stage in stages if not set(kinds).isdisjoint(stage.kinds)]

    @cached_property
    def _compiler_version(self) -> str:
        return self._call.invocation.version(self._call.tool, self._ask)

    def _stages_of(self, source: str | None, *kinds: str) -> list[Stage]:
        loaded = self.pipeline_of(source)
        return self._concerns(loaded.stages, kinds or self._call.invocation.kinds) if loaded else []

    def may_apply_to(self, source: str | None) -> bool:
        """Whether an apply block could select any function of this source, or for None of the link."""
        selectors = [stage.block.selector for stage in self._stages_of(source) if stage.block.applies]
        return any(
            selector(Subject(origin=self._origin(source) if source else None)) is not False for selector in selectors
        )

    def _origin(self, source: str, with_version: bool = False) -> Origin:
        invocation = self._call.invocation
        with_version |= any("compiler" in stage.block.selector.origin_keys for stage in self._stages_of(source))
        output = next((path for path, sources in invocation.products.items() if source in sources), source)
        version = self._compiler_version if with_version else ""
        return Origin(absolute(source), absolute(output), invocation.flags(), invocation.defines(), version)

    def prepare(self) -> None:
        """Do now what would else hold up the first pass."""
        if self.pipelines:
            own_digest()
        for kind in self._wanted:
            for stage in (stage for source in self._call.configs for stage in self._stages_of(source, kind)):
                KINDS[kind].prepare()
                if not stage.is_plugin:  # A plugin's code runs only where it can be watched.
                    stage.pass_.prepare(kind)

    def add_steps(self, plan: Plan) -> bool:
        """False if there is nothing that any pass could see."""
        count = len(plan.steps)
        for feed in plan.feeds:
            if self._stages_of(feed.source, feed.kind):
                plan.insert_before(feed.step, partial(self._patch_feed, feed))
                plan.insert_after(feed.step, partial(self._refuse_unread, feed))
        for site in plan.sites:
            sources = [site.source] if site.source else self._call.configs
            if any(self._stages_of(source, site.kind) for source in sources) or (
                site.source is None and self.noted.read(site.link_inputs())
            ):
                self._wanted.add(site.kind)
                plan.insert_after(site.step, partial(self._patch_site, site, site.divert()))
        for unit in plan.units:
            if self.pipeline_of(unit.source):
                plan.insert_after(unit.step, partial(self.finish_unit, unit))
        return len(plan.steps) > count

    def _patch_site(self, site: Site, unpatched: str) -> None:
        place = Place(site.source or f"the device link of {' '.join(self._call.invocation.products)}")
        if site.out_of_reach:
            self._refuse(site, place, site.out_of_reach)
        if site.out_of_reach or not os.path.exists(unpatched):  # As for `-Xptxas --help`.
            return
        try:
            image = KINDS[site.kind].read(files.read(unpatched))
        except Damaged as cause:
            raise Place(f"the {site.kind} from {place.label}").damaged(cause) from None
        image = replace(image, arch=site.arch or image.arch, toolchain=site.toolchain, llvm_options=site.llvm_options)
        if site.source is None:
            data = self.patch_linked(image, place, site.link_inputs(), None)
        else:
            data = self.patch_compiled(image, place, site.source)
        files.write(site.path, data)
        if self._memo and data != image.data and KINDS[site.kind].same_but_for_code(image.data, data):
            self._memo.patches[site.path] = [(image.data, data)]

    def _refuse(self, site: Site, place: Place, why: str) -> None:
        stages = (
            self._stages_of(site.source, site.kind)
            if site.source
            else self._stages_at_link(site.kind, site.link_inputs())
        )
        subject = Subject(site.arch, origin=self._origin(site.source) if site.source else None)
        for stage in (stage for stage in stages if stage.block.selector(subject) is not False):
            if stage.block.applies:
                raise Error(f"{stage.title} cannot reach {place.label}: {why}, or leave it out of the block.")
            self.findings.append(stage.finding(place.label, site.arch or "", Outcome.DECLINED, why.partition(". ")[0]))

    def _patch_feed(self, feed: Feed) -> None:
        if feed.path is None:
            for stage in self._stages_of(feed.source, feed.kind):
                if stage.block.applies and stage.block.selector(Subject(origin=self._origin(feed.source))) is not False:
                    raise Error(f"{stage.title} cannot reach PTX that is in no plain file. Put it in one.")
        elif os.path.isfile(feed.path):
            try:
                image = KINDS[feed.kind].read(files.read(feed.path))
                image = replace(image, arch=feed.arch or image.arch, max_registers=feed.max_registers)
                run.lift(image, Place(feed.source))
            except Damaged:
                self._unread.append(feed)  # The compiler has its own words for that, if it agrees.
                return
            if (data := self.patch_compiled(image, Place(feed.source), feed.source)) != image.data:
                feed.substitute(data)

    def _refuse_unread(self, feed: Feed) -> None:
        if feed in self._unread and any(stage.block.applies for stage in self._stages_of(feed.source, feed.kind)):
            raise Error(
                f"the PTX of {feed.source} cannot be read, so its passes cannot run. Leave them out with SASSWRAP_SKIP."
            )

    def missed_by_link(self, image: Image, place: Place, inputs: list[str]) -> Stage | None:
        """An apply block that wanted the IR from which a link has made this image."""
        stages = self._stages_at_link("llvm", inputs) if KINDS[image.kind].made_from == "llvm" else []
        return next((stage for stage in stages if stage.block.applies and run.may_select(stage, image, place)), None)

    def _stages_at_link(self, kind: str, inputs: list[str]) -> list[Stage]:
        noted = [stage for loaded in self.noted.pipelines(inputs) for stage in loaded.stages]
        return self._stages_of(None, kind) + self._concerns(noted, [kind])

    def missed_by(self, image: Image, place: Place, source: str) -> Stage | None:
        """An apply block that wanted what this image was compiled from."""
        stages = (stage for stage in self._stages_of(source, KINDS[image.kind].made_from or "") if stage.block.applies)
        return next((stage for stage in stages if run.may_select(stage, image, place, self._origin(source))), None)

    def _process(self, image: Image, place: Place, loaded: Pipeline, origins: run.Origins) -> Image:
        result = pass_memo.process(self._memo, image, place, loaded, origins)
        self.findings += result.findings
        run.enforce(result.findings)
        return replace(image, data=result.data)

    def patch_compiled(self, image: Image, place: Place, source: str) -> bytes:
        if not (loaded := self.pipeline_of(source)):
            return image.data
        if image.kind == "cubin":
            self._has_machine_code.add(source)
        if not image.final:
            self._relocatable.setdefault(source, []).append(image)
            loaded = loaded.reports_only()
        origin = self._origin(source)
        return self._process(image, place, loaded, lambda _: [origin]).data

    def patch_linked(self, image: Image, place: Place, inputs: list[str], source: str | None) -> bytes:
        """A function follows the config of the unit that defined it, and else the link's own.

        `source` is where the functions that no note claims come from, if that is known.
        """
        if not image.final:  # A partial link. The notes stay in the objects for the last one.
            return image.data
        symbols = [function.name for function in run.lift(image, place).functions]
        claimed: set[str] = set()
        claims = list(self.noted.claims(inputs, symbols))
        for loaded, origins in claims:
            claimed |= origins.keys()
            image = self._process(image, place, loaded, partial(_origins_among, origins))
        rest = set(symbols) - claimed
        own = self.pipeline_of(source)
        if claims and not self._call.configs.get(source):
            # The toolkit's device runtime has no compile of its own here. It follows the units that pulled it in.
            own = claims[0][0]
            rest = self.noted.runtime_functions(inputs, own, image.arch, rest)
        if own:
            origin = self._origin(source) if source else None
            image = self._process(image, place, own, lambda names: [origin] if rest.issuperset(names) else [])
        return image.data

    def finish_unit(self, unit: Unit) -> None:
        """Hand relocatable code on to the link, if an apply block wants it."""
        if unit.bypasses:
            self._refuse_bypassed(unit, unit.bypasses)
        stages = self._stages_of(unit.source, *unit.kinds)
        images = self._relocatable.get(unit.source, [])
        if not unit.relocatable and not images:
            if unit.source not in self._has_machine_code:
                reason = "it is PTX alone, which the driver compiles"
                self._record(stages, unit, unit.architectures, Outcome.DECLINED, reason)
            return
        if not stages:
            return
        symbols = unit.functions() | {f.name for image in images for f in run.lift(image, Place(unit.source)).functions}
        targets = list(dict.fromkeys([*(image.arch for image in images), *unit.architectures]))
        origin = self._origin(unit.source)

        def matching(archs: list[str]) -> list[Stage]:
            subjects = [Subject(arch, [symbol], origin) for arch in archs for symbol in symbols]
            return [stage for stage in stages if stage.block.applies and any(map(stage.block.selector, subjects))]

        certain = matching(targets)
        if certain or matching(KINDS[unit.kinds[0]].linkable_for(targets, bool(images))):
            note = self._note(unit, symbols, certain)
            holder = unit.attach(note.encode())
            if self._memo:
                earlier = self._memo.patches.get(holder, [])
                self._memo.patches[holder] = [*earlier, (notes.ANY_DIGEST, note.digest.encode())]
            self._record(certain, unit, targets, Outcome.DEFERRED, "it runs at the device link")

    def _refuse_bypassed(self, unit: Unit, kind: str) -> None:
        stages = self._stages_of(unit.source, kind)
        reason = f"link-time optimisation makes its {kind.upper()} anew inside nvlink"
        origin, symbols = self._origin(unit.source), unit.functions() if stages else ()
        for stage, arch, symbol in product(stages, unit.architectures, symbols):
            if stage.block.applies and stage.block.selector(Subject(arch, [symbol], origin)):
                raise Error(
                    f"{stage.title} matches {unit.source}, and cannot reach it: {reason}. "
                    "Compile that file without -dlto, or leave it out of the block."
                )
        self._record(
            [stage for stage in stages if not stage.block.applies], unit, unit.architectures, Outcome.DECLINED, reason
        )

    def _note(self, unit: Unit, symbols: set[str], certain: list[Stage]) -> notes.Note:
        loaded = self.pipeline_of(unit.source)
        assert loaded
        unseen = unit.link is Link.ELSEWHERE or (unit.link is Link.BY_DRIVER and self._call.launched)
        if certain and unseen and not loaded.link_wrapped:
            wrapper = f"sasswrap-{self._call.name.replace('ptxas', 'nvcc')}"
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
            origin=self._origin(unit.source, with_version=True),
            functions=frozenset(map(notes.fingerprint, symbols)),
        )

    def _record(self, stages: list[Stage], unit: Unit, archs: list[str], outcome: Outcome, message: str) -> None:
        origin = self._origin(unit.source)
        for stage, arch in product(stages, archs):
            if stage.block.selector(Subject(arch, origin=origin)) is not False:
                self.findings.append(stage.finding(unit.source, arch, outcome, message))


def _origins_among(known: dict[str, list[Origin]], symbols: list[str]) -> list[Origin]:
    return [origin for symbol in symbols for origin in known.get(symbol, [])]
