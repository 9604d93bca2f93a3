"""What the wrappers recorded of a build."""

from __future__ import annotations

import glob
import json
import os
import re
from dataclasses import dataclass
from typing import Any

from sasswrap import files
from sasswrap.engine.findings import APPLIED, SCHEMA

# What CMake, Meson, SCons and Autoconf compile once, to try the compiler.
_PROBE = re.compile(r"/(CMakeScratch|CMakeTmp|CompilerId\w+|meson-private|\.sconf_temp)/|/conftest[^/]*$")


@dataclass(frozen=True)
class Record:
    """One wrapped call that succeeded. Paths are absolute."""

    directory: str
    sources: tuple[str, ...]
    outputs: tuple[str, ...]
    config: str | None
    findings: list[dict[str, Any]]

    @property
    def left_a_file(self) -> bool:
        return any(os.path.isfile(path) and not path.startswith("/dev/") for path in self.outputs)


def read(folder: str) -> list[Record]:
    """A folder can be shared with other versions of sasswrap, so what is not understood is passed over."""
    found = []
    for path in sorted(glob.glob(os.path.join(glob.escape(folder), "*.json"))):
        try:
            fields = json.loads(files.read(path))
            if fields["schema"] == SCHEMA and fields["cache"] not in ("failed", APPLIED):
                directory = fields["directory"]
                sources, outputs = (
                    tuple(os.path.join(directory, name) for name in fields[key]) for key in ("sources", "outputs")
                )
                if outputs and not _PROBE.search(outputs[0]):
                    found.append(Record(directory, sources, outputs, fields["config"], fields["findings"]))
        except (OSError, ValueError, KeyError, TypeError):
            continue
    return found
