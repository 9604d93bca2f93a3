"""The configs of one call, loaded, and what their selectors are told of each source."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cached_property

from sasswrap import files
from sasswrap.cache.session import Session
from sasswrap.call import Call
from sasswrap.config.document import Document, absolute
from sasswrap.config.selectors import Origin
from sasswrap.engine import pipeline
from sasswrap.engine.pipeline import Pipeline, Stage
from sasswrap.graph.model import Ask
from sasswrap.patching import pass_cache
from sasswrap.patching.coverage import Claim
from sasswrap.patching.linking import NotedUnits


def _is_machine_code(source: str) -> bool:
    return os.path.isfile(source) and files.load(source)[:4] == b"\x7fELF"


class Configs:
    """Making one loads and checks every config of the call."""

    def __init__(self, call: Call, session: Session | None, ask: Ask) -> None:
        self._call, self._session, self._ask = call, session, ask
        self.loaded: dict[str, Pipeline] = {}
        """These go by the config's path. A link adds those that its inputs name."""
        self._origins: dict[tuple[str, bool], Origin] = {}
        self.own = list(map(self._load, call.documents()))
        self.noted = NotedUnits(call, self._load)

    def _load(self, document: Document) -> Pipeline:
        if document.path not in self.loaded:
            loaded = self.loaded[document.path] = pipeline.load(document)
            if session := self._session:  # The globs are looked at now, before a pass or the user adds a match.
                session.facts.update(pass_cache.listings(session.surroundings, loaded.inputs))
        return self.loaded[document.path]

    def pipeline_of(self, source: str | None) -> Pipeline | None:
        document = self._call.config_of(source)
        return self._load(document) if document else None

    def stages_of(self, source: str | None, kinds: Iterable[str] = ()) -> list[Stage]:
        """With no `kinds`, those for any kind of image that the tool can make."""
        loaded, wanted = self.pipeline_of(source), set(kinds or self._call.invocation.kinds)
        return [stage for stage in loaded.stages if wanted.intersection(stage.kinds)] if loaded else []

    def claims_of(self, source: str | None, link_inputs: Iterable[str] = ()) -> list[Claim]:
        """Every block that could concern this source's code, or for None that of the device link."""
        pipelines = [self.pipeline_of(source), *self.noted.pipelines(list(link_inputs))]
        stages = {id(stage): stage for loaded in pipelines if loaded for stage in loaded.stages}
        origin = self.origin(source) if source else None
        is_precompiled = _is_machine_code(source) if source else self._call.invocation.links
        return [Claim(stage, source, origin, is_precompiled) for stage in stages.values()]

    @cached_property
    def _compiler_version(self) -> str:
        return self._call.invocation.version(self._call.tool, self._ask)

    def origin(self, source: str, with_version: bool = False) -> Origin:
        invocation = self._call.invocation
        with_version |= any("compiler" in stage.block.selector.origin_keys for stage in self.stages_of(source))
        if (source, with_version) not in self._origins:
            output = next((path for path, sources in invocation.products.items() if source in sources), source)
            version = self._compiler_version if with_version else ""
            origin = Origin(absolute(source), absolute(output), invocation.flags(), invocation.defines(), version)
            self._origins[source, with_version] = origin
        return self._origins[source, with_version]

    def dependencies(self) -> list[str]:
        return [path for loaded in self.own for path in loaded.inputs.dependencies()]
