"""The record that `sasswrap apply` leaves for `report`, beside that of the compile which made its input."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress

from sasswrap import environment, files
from sasswrap.cache.store import Store
from sasswrap.config.settings import CacheSettings
from sasswrap.engine.findings import APPLIED, SCHEMA, Finding
from sasswrap.engine.pipeline import Pipeline
from sasswrap.records import call_record


class ApplyRecord:
    """It is made before `source` can be overwritten."""

    def __init__(self, source: str, output: str, loaded: Pipeline) -> None:
        self._source, self._output, self._pipeline, self._started = source, output, loaded, time.time()
        self._store = Store(CacheSettings(loaded.document))
        self._place = call_record.place(self._store, [os.path.abspath(output)], has_config=True, tag=".apply")
        self._input_digest = self._digest(source)

    def _digest(self, path: str) -> str | None:
        return files.digest(memoryview(files.load(path))) if self._place and os.path.isfile(path) else None

    def _made_from(self, path: str) -> list[str]:
        """The input's digest, after those of the contents that earlier runs in the same place began with."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            earlier = json.loads(files.read(path))
            if earlier["products"][0]["digest"] == self._input_digest:
                return list(dict.fromkeys([*earlier["made_from"], self._input_digest or ""]))
        return [self._input_digest or ""]

    def publish(self, findings: Sequence[Finding], written: bool, error: str | None = None) -> None:
        """If it succeeded and wrote nothing, the record is of the input as it is."""
        if not self._place or not self._input_digest:
            return
        output, document = self._output if written or error else self._source, self._pipeline.document
        record = {
            "cache": "failed" if error else APPLIED,
            "time": time.time(),
            "seconds": round(time.time() - self._started, 3),
            "configs": [{"path": document.path, "digest": document.digest}],
            "schema": SCHEMA,
            "tool": APPLIED,
            "directory": os.getcwd(),
            "sources": [self._source],
            "device_sources": [self._source],
            "outputs": [output],
            "config": document.path,
            "links": True,  # What was deferred to a device link is done here.
            "error": error,
            "made_from": self._made_from(self._place[0]),
            "products": [{"path": output, "sources": [self._source], "digest": self._digest(output), "ptx": []}],
            "skipped": environment.skipped_blocks(),
            "blocks": call_record.blocks([self._pipeline]),
            "steps": [],
            "findings": [finding.record() for finding in findings],
        }
        call_record.write(self._store, self._place, f"{json.dumps(record)}\n".encode())
