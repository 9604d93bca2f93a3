"""The depfile that nvcc writes itself, from the line markers in the preprocessed sources."""

from __future__ import annotations

import os
import re

from sasswrap import files

# # 1 "/usr/include/stdio.h" 1 3 4
_FIRST_LINE_MARKER = re.compile(rb'\n# 1 "([^"\n]*)"(.*)')
_OPENING_MARKER = re.compile(rb'# 0 "([^"\n]*)"(.*)')  # From gcc 11 on, it names the source.


def render(target: str, preprocessed: list[str], system_headers: bool, phony: bool) -> bytes:
    """Byte for byte as nvcc does, so the target is not escaped and a backslash becomes a slash."""
    names: dict[bytes, None] = {}
    for path in preprocessed:
        text = files.read(path)
        opening = [match.groups()] if (match := _OPENING_MARKER.match(text)) else []
        for name, marks in opening + _FIRST_LINE_MARKER.findall(b"\n" + text):
            if not name.startswith(b"<") and not name.endswith(b"//") and (system_headers or b"3" not in marks):
                names[name.replace(b"\\\\", b"/").replace(b" ", b"\\ ")] = None
    rule = os.fsencode(target) + b" : " + b" \\\n    ".join(names) + b"\n"
    return rule + b"".join(b"\n" + name + b":\n" for name in list(names)[1:] if phony)
