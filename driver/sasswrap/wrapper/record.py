"""What a call that was not a whole hit has to tell: lines for a person, and a JSON record for `sasswrap report`."""

from __future__ import annotations

import functools
import json
import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from sasswrap import environment, files
from sasswrap.engine.findings import SCHEMA
from sasswrap.errors import Error

if TYPE_CHECKING:
    from sasswrap.cache.memo import Tally
    from sasswrap.wrapper.call import Call
    from sasswrap.wrapper.patcher import Patcher


def of(call: Call, patcher: Patcher | None, tally: Tally | None) -> tuple[bytes, bytes]:
    findings = patcher.findings if patcher else []
    pipelines = list(patcher.loaded.values()) if patcher else []
    documents = [*filter(None, call.configs.values()), *(pipeline.document for pipeline in pipelines)]
    failure = sys.exc_info()[1]  # A call that sasswrap fails is recorded while the error is on its way out.
    record = {
        "configs": list({d.path: {"path": d.path, "digest": d.digest} for d in documents}.values()),  # The first.
        "schema": SCHEMA,
        "tool": call.tool,
        "directory": os.getcwd(),
        "sources": call.invocation.sources,
        "device_sources": call.invocation.device_sources,
        "outputs": call.invocation.outputs,
        "config": call.config and call.config.path,
        "links": call.invocation.links,
        "error": str(failure) if isinstance(failure, Error) else None,
        "products": _products(call, patcher),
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
            for pipeline in pipelines
            for stage in pipeline.stages
        ],
        "steps": [
            {"name": name, "seconds": round(seconds, 3), "reused": reused}
            for name, seconds, reused in (tally.timings if tally else [])
        ],
        "findings": [finding.record() for finding in findings],  # The last, so that a reader can stop before it.
    }
    lines = "".join(f"sasswrap: {finding}\n" for finding in findings)
    return files.encode(lines), f"{json.dumps(record)}\n".encode()


@functools.cache
def _products(call: Call, patcher: Patcher | None) -> list[dict[str, object]]:
    products: list[dict[str, object]] = []
    for path, sources in (call.invocation.products or {"-": call.invocation.sources}).items():
        digest = _digest_if_new(path, call.started_ns) if patcher and patcher.loaded and path != "-" else None
        ptx: list[dict[str, object]] = []
        if (
            patcher
            and path != "-"
            and os.path.isfile(path)
            and "ptx" in call.invocation.kinds
            and any(loaded.applies for loaded in patcher.loaded.values())
        ):
            from sasswrap.wrapper import embedded_ptx

            ptx = embedded_ptx.unpatched(call, patcher, path)
        products.append({"path": path, "sources": sources, "digest": digest, "ptx": ptx})
    return products


def _digest_if_new(path: str, started_ns: int) -> str | None:
    """None for a file that this call has not written, as when the real tool is about to take over."""
    with suppress(OSError):
        if os.path.isfile(path) and os.stat(path).st_ctime_ns >= started_ns:
            return files.digest(memoryview(files.load(path)))
    return None
