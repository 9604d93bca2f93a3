"""Keeps a finished call whole, so that the next one like it needs no plan."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from sasswrap import files
from sasswrap.cache import results
from sasswrap.cache.manifest import IS_FILE, REAL_PATH
from sasswrap.cache.observer import Observer
from sasswrap.counters import Uncacheable
from sasswrap.engine.modules import loaded_modules, own_code, plugins_code
from sasswrap.wrapper.call import Call

if TYPE_CHECKING:
    from sasswrap.wrapper.patcher import Patcher


def observe(call: Call, observer: Observer, patcher: Patcher | None) -> list[bytes]:
    """The call's manifest. `observer` has what its steps depended on. Raises `Uncacheable`."""
    pipelines = list(patcher.loaded.values()) if patcher else []
    named = [path for pipeline in pipelines for path in pipeline.files]
    named += [path for pipeline in pipelines for stage in pipeline.stages for path in stage.modules()]
    own = [path for name, path in loaded_modules().items() if name.partition(".")[0] == "sasswrap"]
    own += own_code() if any(pipeline.stages for pipeline in pipelines) else []
    for path in (*call.invocation.option_files, *named, *own, *plugins_code()):
        observer.file(path)
    for path in (*(path for p in pipelines for path in p.absent), *(patcher.noted.configs() if patcher else ())):
        observer.measure(IS_FILE, path)
    for source in call.invocation.sources:  # It makes a unit's id.
        observer.measure(REAL_PATH, source)
    return observer.for_a_call()


def save(call: Call, manifest: list[bytes], result: results.Result) -> str:
    """Fill in the result's outputs and store it. Returns its key. Raises `Uncacheable`."""
    if not all(map(os.path.isfile, call.invocation.outputs)):
        raise Uncacheable("side_outputs")
    try:
        result.outputs = [files.read(path) for path in call.invocation.outputs]
        return results.save(call.store, call.key(), manifest, result)
    except OSError:
        raise Uncacheable("store_failed") from None
