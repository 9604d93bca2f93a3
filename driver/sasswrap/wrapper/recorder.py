"""Puts a finished compile in the cache, with all that it depended on."""

from __future__ import annotations

import os
import sys
import sysconfig
from typing import TYPE_CHECKING

from sasswrap import files
from sasswrap.cache import headers, manifest, results
from sasswrap.cache.observer import Observer
from sasswrap.counters import Uncacheable
from sasswrap.plan.model import Plan
from sasswrap.wrapper.call import Call

if TYPE_CHECKING:
    from sasswrap.wrapper.patcher import Patcher

_MAX_RESULT_BYTES = 1 << 30


class Recorder:
    """Made before the plan runs. Both steps raise `Uncacheable`."""

    def __init__(self, call: Call, plan: Plan, scratch: str, patcher: Patcher | None) -> None:
        if (reason := call.why_uncacheable()) or plan.trace is None:
            raise Uncacheable(reason or "unfamiliar_plan")
        self._call, self._plan, self._scratch = call, plan, scratch
        self._pipelines = patcher.pipelines if patcher else []
        self._globs = {pattern: manifest.glob_digest(pattern) for p in self._pipelines for pattern in p.globs}
        self._collect = plan.trace()

    def save(self, result: results.Result) -> int:
        """Fill in the result's outputs and store it. Returns the bytes by which the store grew."""
        call = self._call
        if call.store.settings.read_only:
            return 0
        try:
            if not all(map(os.path.isfile, call.invocation.outputs)):
                raise Uncacheable("side_outputs")
            result.outputs = [files.read(path) for path in call.invocation.outputs]
            if sum(map(len, result.outputs)) > _MAX_RESULT_BYTES:
                raise Uncacheable("store_failed")
            return results.save(call.store, call.key(), self._observe(), result)
        except OSError:
            raise Uncacheable("store_failed") from None

    def _observe(self) -> bytes:
        observer, reads = Observer(self._call.started_ns, self._scratch), self._collect()
        headers.observe(observer, reads.searches)
        named = [path for pipeline in self._pipelines for path in pipeline.files]
        for path in (*reads.files, *self._call.invocation.option_files, *named, *_own_code()):
            if not observer.knows(path):
                observer.file(path)
        for path in reads.tool_files:
            observer.tool(path)
        for program in reads.programs:
            observer.program(program, self._plan.env.get("PATH", os.defpath))
        for name in reads.variables:
            observer.variable(name)
        for path in (path for pipeline in self._pipelines for path in pipeline.absent):
            observer.look_up(*os.path.split(path))  # If it is there now, the pass wrote it.
        for pattern, digest in self._globs.items():
            observer.glob(pattern, digest)
        for stage in (stage for pipeline in self._pipelines for stage in pipeline.stages):
            for program in stage.pass_.programs():
                observer.program(program, os.environ.get("PATH", os.defpath))
            for path in stage.modules():
                observer.tool(path)
        return observer.encode()


def _own_code() -> list[str]:
    """Loaded code that can change with no new version: a checkout of sasswrap, and what plugins import."""
    installed = tuple(os.path.join(sysconfig.get_path(name), "") for name in ("stdlib", "purelib", "platlib"))
    paths = {name: getattr(module, "__file__", None) for name, module in list(sys.modules.items())}
    return [
        path
        for name, path in paths.items()
        if path
        and name != "__main__"
        and os.path.isfile(path)
        and (name.startswith("sasswrap") or not path.startswith(installed))
    ]
