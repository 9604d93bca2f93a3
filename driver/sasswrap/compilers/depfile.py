"""Make's dependency files: reading a compiler's, and adding to one."""

from __future__ import annotations

import os
import re

from sasswrap.errors import Error

_UNSPELLABLE = re.compile(r"[\n\r\t;|]|\\$")
_ESCAPED = re.compile(r"\\([ \t#:])|\$(\$)")


def prerequisites(text: bytes) -> list[str]:
    """The files in the first rule."""
    rule = os.fsdecode(text).replace("\\\n", " ").partition("\n")[0]
    names = re.findall(r"(?:\\[ \t]|[^ \t])+", re.split(r":(?:\s|$)", rule, maxsplit=1)[-1])
    return [_ESCAPED.sub(lambda match: match[1] or match[2], name) for name in names]


def extend(text: bytes, paths: list[str], every_rule: bool = False) -> bytes:
    """Add `paths` to the first rule, and as phony targets, so that make survives their deletion."""
    if not paths:
        return text
    names = [_escape(path) for path in paths]
    more = b"".join(b" \\\n    " + name for name in names)
    ended = text if text.endswith(b"\n") else text + b"\n"
    rules = re.sub(rb"(?<![\\\n])\n", lambda _: more + b"\n", ended, count=0 if every_rule else 1)
    return rules + b"".join(b"\n" + name + b":\n" for name in names)


def _escape(path: str) -> bytes:
    if _UNSPELLABLE.search(path):
        path = os.path.relpath(path)
    if _UNSPELLABLE.search(path):
        raise Error(f"a depfile cannot name {path!r}, so make would miss an edit to it. Rename it.")
    return os.fsencode(re.sub(r"(\\*)([ #:])", r"\1\1\\\2", path).replace("$", "$$"))
