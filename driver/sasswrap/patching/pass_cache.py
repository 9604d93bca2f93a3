"""The engine behind the cache: the passes run once for each image, config and selection."""

from __future__ import annotations

import glob
import json
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from sasswrap import files
from sasswrap.cache import facts
from sasswrap.cache.facts import Fact, Surroundings
from sasswrap.cache.session import Session
from sasswrap.cache.slot import Result, Slot
from sasswrap.config.selectors import Origin
from sasswrap.containers.image import Image, Place
from sasswrap.counters import Uncacheable
from sasswrap.engine import run
from sasswrap.engine.findings import Finding, Outcome
from sasswrap.engine.inputs import PassInputs
from sasswrap.engine.pipeline import Pipeline, Stage
from sasswrap.ir.kinds import KINDS

NAME = "passes"


class Only(NamedTuple):
    """The functions that count, if they and their callers are among `symbols`, all come from `origin`."""

    symbols: frozenset[str]
    origin: Origin | None


Origins = Origin | Only | dict[str, list[Origin]] | None
"""The compile that made all of an image or some of it, or for each symbol that counts the compiles that made it.

None stands for a compile that is not known.
"""


def _origins_of(origins: Origins, symbols: list[str]) -> Sequence[Origin | None]:
    if isinstance(origins, dict):
        return [origin for symbol in symbols for origin in origins.get(symbol, [])]
    if isinstance(origins, Only):
        return [origins.origin] if origins.symbols.issuperset(symbols) else []
    return [origins]


def process(session: Session | None, image: Image, place: Place, pipeline: Pipeline, origins: Origins) -> run.Result:
    stages, inputs = [stage for stage in pipeline.stages if image.kind in stage.kinds], pipeline.inputs
    work = partial(run.process, image, place, pipeline, partial(_origins_of, origins), detailed=True)
    if not (session and stages):
        result = work()
        inputs.seen()
        return result
    programs = [
        *(program for stage in stages for program in stage.pass_.programs()),
        *KINDS[image.kind].programs(image),
    ]
    words = map(session.paths.normalise_word, [pipeline.document.folder, *inputs.files, *programs])
    # A trial run of the compiler reads the files that its options name.
    named = [path for word in image.llvm_options if os.path.isfile(path := word.rpartition("=")[2])]
    contents = [files.digest(data) for data in (image.data, *map(files.read, named))]
    subject = [contents, image.arch, image.max_registers, list(map(session.paths.normalise_word, image.llvm_options))]
    identity = [NAME, subject, pipeline.digest(), [s.number for s in stages], _selection(stages, origins), list(words)]
    slot = Slot(session, identity, session.paths, os.environ)
    if found := slot.find(partial(_decode, session, place, inputs)):
        session.count(NAME, found[1], reused=True)
        return found[0]
    if image.toolchain:
        session.confirm_answers()
    start = time.monotonic()
    result = work()
    session.count(NAME, seconds := time.monotonic() - start, reused=False)
    is_hosted = any(stage.is_plugin or stage.pass_.runs_users_code for stage in stages)
    try:
        seen = _seen(slot.surroundings, inputs) if is_hosted else []
        session.later(partial(_keep, session, slot, image, result, pipeline, programs, seen, seconds))
    except Uncacheable as refusal:
        session.refuse(refusal)
    return result


def _selection(stages: list[Stage], origins: Origins) -> object:
    """Of a compile, only what the selectors make of it counts. So one more flag does not run the passes again."""
    known: dict[int, object] = {}

    def answers(origin: Origin | None) -> object:
        if id(origin) not in known:
            known[id(origin)] = [stage.block.selector.answers(origin) for stage in stages]
        return known[id(origin)]

    if isinstance(origins, Only):
        return sorted(origins.symbols), answers(origins.origin)
    if isinstance(origins, dict):
        return sorted((symbol, list(map(answers, some))) for symbol, some in origins.items())
    return answers(origins)


def _seen(surroundings: Surroundings, inputs: PassInputs) -> list[Fact]:
    if not (trace := inputs.seen()):
        return []
    trace.variables.add("PYTHONPATH")
    return surroundings.facts_of(trace)


def _keep(
    session: Session,
    slot: Slot,
    image: Image,
    result: run.Result,
    pipeline: Pipeline,
    programs: list[str],
    seen: list[Fact],
    seconds: float,
) -> None:
    surroundings, paths, inputs = slot.surroundings, session.paths, pipeline.inputs
    _refuse_changed_inputs(session, pipeline)
    found = [*seen, *surroundings.presence(inputs.absent), *surroundings.variables(["SASSWRAP_OPT"])]
    for program in programs:
        found += [surroundings.fact(facts.SEARCH, program)]
        found += [surroundings.fact(facts.FILE, path) for path in list(surroundings.search(program))[-1:]]
    findings = json.dumps([replace(finding, image="").record() for finding in result.findings]).encode()
    blobs = {files.digest(data): data for data in (result.data, findings)}
    described = {
        "data": files.digest(result.data),
        "findings": files.digest(findings),
        "read": list(map(paths.normalise_word, sorted(inputs.read_late))),
        "seconds": round(seconds, 3),
    }
    slot.keep(described, blobs, found, paths.left_in(result.data + findings) - paths.left_in(image.data))


def _refuse_changed_inputs(session: Session, pipeline: Pipeline) -> None:
    """The passes read their files at one time, and the key has the digests from another."""
    inputs, config = pipeline.inputs, pipeline.document
    if inputs.digests[config.path] != config.digest:
        raise Uncacheable("input_changed", config.path)
    for path in filter(session.disk.has_changed, inputs.digests.keys() - {config.path}):
        if not ((trace := inputs.seen()) and trace.changes.were_made_to(path)):
            raise Uncacheable("input_changed", path)


def _decode(session: Session, place: Place, inputs: PassInputs, result: Result) -> run.Result | None:
    if not {result["data"], result["findings"]} <= set(result["blobs"]):
        return None
    items = json.loads(session.blob(result["findings"]))
    findings = [Finding(**item | {"image": place.label, "outcome": Outcome(item["outcome"])}) for item in items]
    list(map(str, findings))  # It raises now, and makes this a miss, if a field has the wrong type.
    read = (os.fsdecode(session.paths.restore(os.fsencode(path))) for path in result["read"])
    inputs.note_read(filter(os.path.isfile, read))
    return run.Result(session.blob(result["data"]), findings)


def listings(surroundings: Surroundings, inputs: PassInputs) -> Iterator[Fact]:
    """These hold while the config's globs match the same files."""
    for pattern in inputs.globs:
        folders, names = os.path.split(pattern)
        while "**" in names and folders:
            folders, names = os.path.join(folders, "**"), "*"
        matched = [folder.rstrip("/") or "/" for folder in glob.glob(os.path.join(folders, ""), recursive=True)]
        yield from (surroundings.fact(facts.LISTING, os.path.join(folder, names)) for folder in matched)
        while any(mark in folders.replace("[[]", "") for mark in "*?["):  # Another folder could come to match.
            folders = os.path.dirname(folders)
            above = glob.glob(os.path.join(folders, ""), recursive=True)
            yield from (surroundings.fact(facts.LISTING, os.path.join(folder, "*")) for folder in above)


def of_the_call(session: Session, inputs: PassInputs) -> list[Fact]:
    """What loading a config depended on, whether or not a pass then ran. Raises `Uncacheable`."""
    surroundings = session.surroundings
    loaded = [(facts.FILE, path, digest) for path, digest in inputs.digests.items()]
    return [*loaded, *surroundings.presence(inputs.absent), *_seen(surroundings, inputs)]
