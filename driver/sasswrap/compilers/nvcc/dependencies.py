"""The depfile that nvcc writes itself, from the line markers in the preprocessed sources."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass

from sasswrap import files
from sasswrap.graph.actions import Action

# # 1 "/usr/include/stdio.h" 1 3 4
_FIRST_LINE_MARKER = re.compile(rb'\n# 1 "([^"\n]*)"(.*)')
_OPENING_MARKER = re.compile(rb'# 0 "([^"\n]*)"(.*)')  # From gcc 11 on, it names the source.


@dataclass(frozen=True, kw_only=True)
class WriteDepfile(Action):
    """Byte for byte as nvcc does, so the target is not escaped and a backslash becomes a slash."""

    target: str
    system_headers: bool
    phony: bool

    def perform(self) -> None:
        names: dict[bytes, None] = {}
        for text in map(files.read, self.inputs):
            opening = [match.groups()] if (match := _OPENING_MARKER.match(text)) else []
            for name, marks in opening + _FIRST_LINE_MARKER.findall(b"\n" + text):
                if (
                    not name.startswith(b"<")
                    and not name.endswith(b"//")
                    and (self.system_headers or b"3" not in marks)
                ):
                    names[name.replace(b"\\\\", b"/").replace(b" ", b"\\ ")] = None
        rule = os.fsencode(self.target) + b" : " + b" \\\n    ".join(names) + b"\n"
        files.write_output(
            self.outputs[0], rule + b"".join(b"\n" + name + b":\n" for name in list(names)[1:] if self.phony)
        )
