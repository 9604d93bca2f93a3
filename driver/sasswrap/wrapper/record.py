"""What a call that was not a whole hit has to tell: lines for a person, and a JSON record for `sasswrap report`."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING

from sasswrap import files
from sasswrap.engine.findings import SCHEMA

if TYPE_CHECKING:
    from sasswrap.cache.memo import Tally
    from sasswrap.wrapper.call import Call
    from sasswrap.wrapper.patcher import Patcher


def of(call: Call, patcher: Patcher | None, tally: Tally | None) -> tuple[bytes, bytes]:
    findings = patcher.findings if patcher else []
    record = {
        "schema": SCHEMA,
        "tool": call.tool,
        "directory": os.getcwd(),
        "sources": call.invocation.sources,
        "outputs": call.invocation.outputs,
        "config": call.config and call.config.path,
        "findings": [finding.record() for finding in findings],
    }
    lines = "".join(f"sasswrap: {finding}\n" for finding in findings)
    return files.encode(lines), f"{json.dumps(record)}\n".encode()
