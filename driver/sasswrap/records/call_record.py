"""What a call has to tell: lines for a person, and a JSON record for `sasswrap report`."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from sasswrap import counters, environment, files
from sasswrap.cache import stats
from sasswrap.cache.store import REPORTS
from sasswrap.call import Call
from sasswrap.engine.findings import SCHEMA, Finding, printable

if TYPE_CHECKING:
    from sasswrap.cache.replay import Replay
    from sasswrap.engine.pipeline import Pipeline


@dataclass
class CallRecord:
    call: Call
    pipelines: Sequence[Pipeline] = ()
    findings: Sequence[Finding] = ()
    timings: Sequence[tuple[str, float, bool]] = ()
    unpatched_ptx: Mapping[str, list[dict[str, object]]] = field(default_factory=dict)
    """This goes by the product."""
    error: str | None = None
    placements: Sequence[counters.Placement] = ()

    @cached_property
    def _rest(self) -> bytes:
        """The JSON after the outcome and the times."""
        call, invocation = self.call, self.call.invocation
        documents = [*call.documents(), *(pipeline.document for pipeline in self.pipelines)]
        record = {
            "configs": list({d.path: {"path": d.path, "digest": d.digest} for d in documents}.values()),
            "schema": SCHEMA,
            "tool": call.tool,
            "command": [call.name, *call.words()],
            "directory": os.getcwd(),
            "sources": invocation.sources,
            "device_sources": invocation.device_sources,
            "outputs": invocation.outputs,
            "config": call.config and call.config.path,
            "links": invocation.links,
            **({"in_memory": True} if invocation.is_in_memory else {}),
            "error": self.error,
            "products": [
                {
                    "path": path,
                    "sources": sources,
                    "digest": self._digest(path),
                    "ptx": self.unpatched_ptx.get(path, []),
                }
                for path, sources in (invocation.products or {"-": invocation.sources}).items()
            ],
            "skipped": environment.skipped_blocks(),
            "blocks": [
                {
                    "config": pipeline.document.path,
                    "block": stage.number,
                    "id": stage.block.id,
                    "name": stage.block.name,
                    "mode": "apply" if stage.block.applies else "report",
                    "required": stage.block.required,
                }
                for pipeline in self.pipelines
                for stage in pipeline.stages
            ],
            "steps": [{"name": name, "seconds": round(s, 3), "reused": reused} for name, s, reused in self.timings],
            "placements": [placement._asdict() for placement in self.placements],
            "findings": [finding.record() for finding in self.findings],  # They come last, so a reader can stop.
        }
        return f"{json.dumps(record)[1:]}\n".encode()

    def _digest(self, path: str) -> str | None:
        """None for a file that this call has not written, as when the real tool is about to take over."""
        with suppress(OSError):
            if self.pipelines and path != "-" and self.call.has_written(path):
                return files.digest(memoryview(files.load(path)))
        return None

    @property
    def _subjects(self) -> list[str]:
        """The code may go to stdout."""
        return list(self.call.invocation.products) or self.call.invocation.sources

    def _lines(self, outcome: str, remark: str = "", more: str = "") -> bytes:
        is_cached = outcome in (counters.HIT, counters.MISS)
        verdict = f"cache {outcome}" if is_cached else f"not cached: {counters.REASONS[outcome]}"
        placed = dict.fromkeys(map(str, self.placements if outcome != counters.HIT else ()))
        lines = [
            *map(str, self.findings),
            *placed,
            *[more] * bool(more),
            f"{' '.join(self._subjects)}: {verdict}{remark}",
        ]
        return files.encode("".join(f"sasswrap: {printable(line)}\n" for line in lines))

    def _path(self) -> tuple[str, bool] | None:
        """Where the record goes, and whether that is in the cache."""
        name = os.path.basename(next(iter(self._subjects), "")).lstrip(".")[:50]
        name += f"-{files.digest(os.fsencode(os.path.join(os.getcwd(), ' '.join(self._subjects))))[:16]}.json"
        if folder := os.environ.get("SASSWRAP_REPORT_DIR"):
            return os.path.join(folder, name), False
        if self._uses_the_cache() and (self.call.config or self.pipelines):
            return os.path.join(self.call.store.settings.dir, REPORTS, name), True
        return None

    def _uses_the_cache(self) -> bool:
        return not (environment.switch("SASSWRAP_NO_CACHE") or self.call.store.settings.read_only)

    def publish(self, outcome: str, sums: dict[str, int], remark: str = "", more: str = "") -> None:
        """`outcome` is a counter's name. `more` is a line of its own."""
        store, now = self.call.store, time.time()
        if environment.switch("SASSWRAP_VERBOSE"):
            files.tell(self._lines(outcome, remark, more))
        if log := os.environ.get("SASSWRAP_LOG"):
            with _warning_for(log), open(log, "ab", buffering=0) as file:
                file.write(self._lines(outcome, remark, more))
        if place := self._path():
            (path, is_in_cache), this_time = place, (outcome.encode(), now, max(0, now - self.call.started))
            record = b'{"cache": "%s", "time": %.6f, "seconds": %.3f, %s' % (*this_time, self._rest)
            with suppress(OSError) if is_in_cache else _warning_for(path):
                if not is_in_cache:
                    os.makedirs(os.path.dirname(path), exist_ok=True)
                (store.write if is_in_cache else files.write)(path, record)
        size = stats.add(store, {outcome: 1, stats.BYTES: store.growth, **sums}) if self._uses_the_cache() else {}
        if 0 < store.settings.max_size < size.get(stats.BYTES, 0):
            from sasswrap.cache import upkeep

            upkeep.trim_unless_busy(store)

    def publish_again(self, replay: Replay, milliseconds: int) -> None:
        """Have the launcher do for a hit what `publish` would."""
        store = self.call.store
        if environment.switch("SASSWRAP_VERBOSE"):
            replay.say(2, self._lines(counters.HIT))
        if log := os.environ.get("SASSWRAP_LOG"):
            replay.append(log, self._lines(counters.HIT))
        if place := self._path():
            replay.write_record(place[0], self._rest, store.mode(0o666) if place[1] else None)
        amounts = {counters.HIT: 1, counters.MILLISECONDS_SAVED: milliseconds}
        replay.count(os.path.join(store.settings.dir, stats.FILE), amounts)


@contextmanager
def _warning_for(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        files.tell(files.encode(f"sasswrap: warning: cannot write {printable(path)}: {error.strerror}.\n"))
