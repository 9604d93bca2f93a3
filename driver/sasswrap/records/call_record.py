"""What a call has to tell: lines for a person, and a JSON record for `sasswrap report`."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from sasswrap import counters, environment, files
from sasswrap.cache import stats
from sasswrap.cache.store import REPORTS, Store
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
    images: Collection[str] = ()
    """Their digests, as the passes left them."""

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
            "images": [] if invocation.links else sorted(self.images),
            "process": os.getppid() if self._is_just_in_time() else None,
            "blocks": blocks(self.pipelines),
            "steps": [{"name": name, "seconds": round(s, 3), "reused": reused} for name, s, reused in self.timings],
            "placements": [placement._asdict() for placement in self.placements],
            "findings": [finding.record() for finding in self.findings],  # They come last, so a reader can stop.
        }
        return f"{json.dumps(record)[1:]}\n".encode()

    def _is_just_in_time(self) -> bool:
        """A JIT compiler such as Triton gives ptxas a temporary file, and then deletes that and the cubin."""
        if self.call.name != "ptxas" or not self.call.config:
            return False
        named = (os.environ.get(name) for name in ("TMPDIR", "TEMP", "TMP"))
        temporary, project = map(os.path.realpath, (next(filter(None, named), "/tmp"), self.call.config.folder))
        folders = [os.path.realpath(os.path.dirname(path)) for path in self.call.invocation.sources]
        return bool(folders) and all(
            folder == temporary
            or (f"{folder}/".startswith(f"{temporary}/") and not f"{folder}/".startswith(f"{project}/"))
            for folder in folders
        )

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

    def _place(self) -> tuple[str, bool] | None:
        return place(self.call.store, self._subjects, has_config=bool(self.call.config or self.pipelines))

    def publish(self, outcome: str, sums: dict[str, int], remark: str = "", more: str = "") -> None:
        """`outcome` is a counter's name. `more` is a line of its own."""
        store, now = self.call.store, time.time()
        if environment.switch("SASSWRAP_VERBOSE"):
            files.tell(self._lines(outcome, remark, more))
        if log := os.environ.get("SASSWRAP_LOG"):
            with _warning_for(log), open(log, "ab", buffering=0) as file:
                file.write(self._lines(outcome, remark, more))
        if where := self._place():
            this_time = (outcome.encode(), now, max(0, now - self.call.started))
            write(store, where, b'{"cache": "%s", "time": %.6f, "seconds": %.3f, %s' % (*this_time, self._rest))
        size = stats.add(store, {outcome: 1, stats.BYTES: store.growth, **sums}) if _uses_the_cache(store) else {}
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
        if where := self._place():
            replay.write_record(where[0], self._rest, store.mode(0o666) if where[1] else None)
        amounts = {counters.HIT: 1, counters.MILLISECONDS_SAVED: milliseconds}
        replay.count(os.path.join(store.settings.dir, stats.FILE), amounts)


def blocks(pipelines: Sequence[Pipeline]) -> list[dict[str, object]]:
    return [
        {
            "config": pipeline.document.path,
            "block": stage.number,
            "id": stage.block.id,
            "name": stage.block.name,
            "mode": "apply" if stage.block.applies else "report",
            "required": stage.block.required,
        }
        for pipeline in pipelines
        for stage in pipeline.stages
    ]


def place(store: Store, subjects: list[str], has_config: bool, tag: str = "") -> tuple[str, bool] | None:
    """Where the record of these files goes, and whether that is in the cache."""
    name = os.path.basename(next(iter(subjects), "")).lstrip(".")[:50] + tag
    name += f"-{files.digest(os.fsencode(os.path.join(os.getcwd(), ' '.join(subjects))))[:16]}.json"
    if folder := os.environ.get("SASSWRAP_REPORT_DIR"):
        return os.path.join(folder, name), False
    return (os.path.join(store.settings.dir, REPORTS, name), True) if has_config and _uses_the_cache(store) else None


def write(store: Store, where: tuple[str, bool], record: bytes) -> None:
    path, is_in_cache = where
    with suppress(OSError) if is_in_cache else _warning_for(path):
        if not is_in_cache:
            os.makedirs(os.path.dirname(path), exist_ok=True)
        (store.write if is_in_cache else files.write)(path, record)


def _uses_the_cache(store: Store) -> bool:
    return not (environment.switch("SASSWRAP_NO_CACHE") or store.settings.read_only)


@contextmanager
def _warning_for(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        files.tell(files.encode(f"sasswrap: warning: cannot write {printable(path)}: {error.strerror}.\n"))
