"""Make's dependency files: reading a compiler's, and adding to one."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from sasswrap.errors import Error

# Ninja up to 1.11 ends a name at some of these, and Make takes others for a pattern or an archive's member.
_TROUBLESOME = re.compile(r"""[&'"*?<>^`%\[\]()\\\x00-\x1f\x7f;|=]""")
_ESCAPED = re.compile(r"\\([ \t#:])|\$(\$)")


def prerequisites(text: bytes) -> list[str]:
    """The files in the first rule."""
    rule = os.fsdecode(text).replace("\\\n", " ").partition("\n")[0]
    names = re.findall(r"(?:\\[ \t]|[^ \t])+", re.split(r":(?:\s|$)", rule, maxsplit=1)[-1])
    return [_ESCAPED.sub(lambda match: match[1] or match[2], name) for name in names]


def extend(text: bytes, paths: list[str], every_rule: bool, stand_in: Callable[[str], str]) -> bytes:
    """Add those of `paths` that the first rule lacks, and as phony targets too, so that Make survives their deletion.

    `stand_in` gives a link with a plain name, for a path that has no spelling that both Make and Ninja read.
    """
    listed = set(prerequisites(text))
    spelled = dict.fromkeys(_spelling(path, stand_in) for path in paths)
    if not (names := [_escape(path) for path in spelled if path not in listed]):
        return text
    more = b"".join(b" \\\n    " + name for name in names)
    ended = text if text.endswith(b"\n") else text + b"\n"
    phony = rb"(?m)^[^\n]*:$"
    rules = re.sub(
        phony + rb"\n|(?<![\\\n])\n",
        lambda end: more + b"\n" if end[0] == b"\n" else end[0],
        ended,
        count=0 if every_rule else 1,
    )
    return rules + b"".join(b"\n" + name + b":\n" for name in names)


def _spelling(path: str, stand_in: Callable[[str], str]) -> str:
    """A relative path steps out of the working folder as the kernel does, so it starts from the real one."""
    relative = os.path.relpath(os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path)))
    for choice in (path, relative):
        if not _TROUBLESOME.search(choice):
            return choice
    if _TROUBLESOME.search(link := stand_in(path)):
        raise Error(f"a depfile cannot name {path!r}, so the build would miss an edit to it. Rename it.")
    return link


def _escape(path: str) -> bytes:
    return os.fsencode(re.sub(r"([ #:])", r"\\\1", path).replace("$", "$$"))
