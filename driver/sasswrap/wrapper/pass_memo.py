"""The engine behind the cache: the passes run once for each image, config and selection."""

from __future__ import annotations

import functools
import json
import os
import time
from dataclasses import replace

from sasswrap import files
from sasswrap.cache import key
from sasswrap.cache.memo import Memo, Slot
from sasswrap.containers.image import Image, Place
from sasswrap.engine import run
from sasswrap.engine.findings import Finding, Outcome
from sasswrap.engine.modules import plugins_code
from sasswrap.engine.pipeline import Pipeline
from sasswrap.ir.kinds import KINDS
from sasswrap.plan.recipe import Reads

NAME = "passes"


def process(memo: Memo | None, image: Image, place: Place, pipeline: Pipeline, origins: run.Origins) -> run.Result:
    stages = [stage for stage in pipeline.stages if image.kind in stage.kinds]
    if not (memo and stages):
        return run.process(image, place, pipeline, origins, detailed=True)
    # Of the compile, only what the selectors make of it counts. So one more flag does not run the passes again.
    sources = [origins(run.symbols_of(function)) for function in run.lift(image, place).functions]
    distinct = {id(origin): origin for some in sources for origin in some}
    answers = {name: [stage.block.selector.answers(origin) for stage in stages] for name, origin in distinct.items()}
    selection = [[answers[id(origin)] for origin in some] for some in sources]
    programs = [program for stage in stages for program in stage.pass_.programs()]
    programs += KINDS[image.kind].programs(image)
    env = key.variables(os.environ, (*key.FOR_PROGRAMS, *key.FOR_PASSES))
    words = [pipeline.document.folder, *pipeline.files, *programs, *(f"{name}={value}" for name, value in env.items())]
    subject = [files.digest(image.data), image.arch, image.max_registers, image.llvm_options]
    facts = [NAME, subject, pipeline.digest(), [stage.number for stage in stages]]
    loose = list(map(memo.spelling.loosen_word, words))
    slot = Slot(memo, [facts, selection, loose], memo.spelling, os.environ.get("PATH", os.defpath))
    if found := slot.find(functools.partial(_decode, place)):
        memo.count(NAME, found[1], reused=True)
        return found[0]
    start = time.monotonic()
    result = run.process(image, place, pipeline, origins, detailed=True)
    memo.count(NAME, seconds := time.monotonic() - start, reused=False)
    parts = [result.data, json.dumps([replace(finding, image="").record() for finding in result.findings]).encode()]
    reads = Reads(programs, [*pipeline.files, *plugins_code()], probed=pipeline.absent)
    pinned = memo.spelling.left_in(b"".join(parts)) - memo.spelling.left_in(image.data)
    memo.later(functools.partial(slot.keep, parts, reads, pinned, seconds))
    return result


def _decode(place: Place, parts: list[bytes]) -> run.Result:
    data, text = parts
    findings = [
        Finding(**item | {"image": place.label, "outcome": Outcome(item["outcome"])}) for item in json.loads(text)
    ]
    list(map(str, findings))  # It raises now, and makes this a miss, if a field has the wrong type.
    return run.Result(data, findings)
