"""The checks of `sasswrap doctor`: the config, the environment, the last build, and each tool that a project needs."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from sasswrap import environment
from sasswrap.cache.remote import client
from sasswrap.cache.workers import trial
from sasswrap.compilers.registry import TOOLS
from sasswrap.config import find, settings, variables
from sasswrap.config.document import Document
from sasswrap.engine import pipeline
from sasswrap.engine.findings import printable
from sasswrap.engine.pipeline import Pipeline, Stage
from sasswrap.errors import Error
from sasswrap.integration import places, probes, survey, toolbox
from sasswrap.integration.toolbox import Tool
from sasswrap.reporting import builds
from sasswrap.reporting.blocks import Work
from sasswrap.reporting.summary import Summary
from sasswrap.watch import report as watcher

TrackTools = Callable[[list[Tool]], Iterable[Tool]]
_SECRET = ("SASSWRAP_CACHE_REMOTE", "SASSWRAP_CACHE_REMOTE_TOKEN")


def run(config: str | None, tools: Sequence[str], track_records: builds.Track, track_tools: TrackTools) -> Checkup:
    """With no `tools` named, those that the project needs are proved."""
    checkup = Checkup()
    document, loaded = checkup.read_config(config)
    checkup.check_environment(document)
    if loaded:
        checkup.check_blocks(loaded, track_records)
    found = survey.of(document.folder if document and not document.explicit else os.getcwd())
    named: dict[str, tuple[str, ...]] = {f"`doctor {name}`": (name,) for name in tools}
    checkup.check_tools(document if loaded else None, named or toolbox.needs(found, loaded), track_tools)
    return checkup


@dataclass
class Block:
    block: int
    id: str
    name: str
    mode: str
    required: bool
    matched: int | None
    """The functions and images in the last build. None if that did not have this block."""


@dataclass
class Checkup:
    """The fields are those of `doctor --json`."""

    config: str | None = None
    blocks: list[Block] = field(default_factory=list)
    cache: str | None = None
    remote: str | None = None
    workers: str | None = None
    """What became of a trial step, under `remote_execute`."""
    variables: dict[str, str] = field(default_factory=dict)
    tools: list[Tool] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def read_config(self, named: str | None) -> tuple[Document | None, Pipeline | None]:
        document = None
        try:
            if document := find.find(named, None):
                self.config = document.path
                return document, pipeline.load(document)
            find.require(None, os.getcwd())
            self.warnings.append("there is no config here, so sasswrap only caches. `sasswrap init` writes one.")
        except Error as error:
            self.problems.append(str(error))
        return document, None

    def check_environment(self, document: Document | None) -> None:
        own = sorted(name for name in os.environ if name.startswith("SASSWRAP_"))
        self.variables = {name: "(set)" if name in _SECRET else os.environ[name] for name in own}
        for name in own:
            if meant := variables.meant_by(name):
                self.warnings.append(f"sasswrap reads no variable {name}. Did you mean {meant}?")
        if not shutil.which("sasswrap-nvcc"):
            self.warnings.append(f"the wrappers are not on PATH. Add {os.path.dirname(places.wrapper('nvcc'))} to it.")
        if not watcher.is_available():
            self.warnings.append(
                "sasswrap was installed with no C compiler, so it patches and does not cache. "
                "Install one, and then sasswrap again."
            )
        try:
            if environment.switch("SASSWRAP_DISABLE"):
                self.problems.append("SASSWRAP_DISABLE is set, so no pass runs. Unset it.")
            cache = settings.CacheSettings(document)
        except Error as error:
            self.problems += [str(error)] * (str(error) not in self.problems)
            return
        self.cache, self.remote, nearest = cache.dir, cache.remote_shown, cache.dir
        while not os.path.lexists(nearest):
            nearest = os.path.dirname(nearest)
        if not (cache.read_only or (os.path.isdir(nearest) and os.access(nearest, os.W_OK))):
            self.warnings.append(
                f"{cache.dir} cannot be written, so nothing is cached or recorded. Set SASSWRAP_CACHE_DIR."
            )
        if cache.remote and (trouble := client.try_out(cache)):
            self.warnings.append(f"the remote cache {cache.remote_shown} {trouble}.")
        if cache.remote_execute:
            self.check_workers(cache)

    def check_workers(self, cache: settings.CacheSettings) -> None:
        if not cache.uses_workers:
            self.warnings.append("`remote_execute` has no effect, as `remote` is no grpc:// or grpcs:// URL.")
            return
        self.workers = printable(str(placement := trial.run(cache)))
        if placement.why_local:
            self.warnings.append(
                f"{cache.remote_shown} runs no step, so builds run here. Check the server and `remote_*`."
            )

    def check_blocks(self, loaded: Pipeline, track: builds.Track) -> None:
        try:
            built = Summary(builds.last(None, loaded.document, track=track)).blocks
        except Error as error:
            self.warnings.append(str(error))
            built = []
        own = [work for work in built if os.path.realpath(work.block.config) == os.path.realpath(loaded.document.path)]
        for stage in loaded.stages:
            block, work = stage.block, _work_of(stage, own)
            matched = None if work is None else 0 if work.is_idle else len(work.findings)
            mode = "apply" if block.applies else "report"
            self.blocks.append(Block(stage.number, block.id, block.name, mode, block.required, matched))
            if matched == 0:
                (self.problems if block.required else self.warnings).append(
                    f"block {stage.number}, {stage.title}, matched nothing in the last build. Check its selectors."
                )

    def check_tools(self, document: Document | None, needs: dict[str, tuple[str, ...]], track: TrackTools) -> None:
        configured = settings.tools(document)
        self.tools = [toolbox.look_for(name, configured.get(name)) for name in TOOLS]
        self.problems += [tool.error for tool in self.tools if tool.error and tool.named_by]
        needs = needs or {"a build": tuple(TOOLS)}
        wanted = [tool for tool in self.tools if tool.path and any(tool.name in some for some in needs.values())]
        working = set()
        for tool in track(wanted):
            tool.version = toolbox.version_of(tool.name, tool.path or "")
            works, tool.intercepted, tool.proof = probes.prove(tool.name, tool.path or "")
            working |= {tool.name} if works else set()
            if not tool.intercepted:
                (self.problems if works or tool.named_by else self.warnings).append(f"{tool.name}: {tool.proof}")
        for reason, some in needs.items():
            if not working.intersection(some):
                errors = [tool.error for tool in self.tools if tool.name == some[0] and not tool.named_by]
                self.problems.append(
                    " ".join([f"no {' or '.join(some)} works for {reason}:", *filter(None, errors)]).rstrip(":")
                )


def _work_of(stage: Stage, built: list[Work]) -> Work | None:
    return next((work for work in built if (work.block.block, work.block.id) == (stage.number, stage.block.id)), None)
