"""Where the functions of a PTX module are, found without reading their bodies.

It is for comparing libraries, where lifting each module would take longer than all the rest. It can misplace the end
of a function in hand-written text, so nothing may be edited by it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from sasswrap.errors import Damaged
from sasswrap.ir.ptx.module import START, end_of_head

_IN_AN_INITIALISER = re.compile(rb"\}\s*[;,}]")


class Span(NamedTuple):
    name: str
    is_kernel: bool
    start: int
    end: int


def functions(data: bytes) -> Iterator[Span]:
    starts = sorted(start for word in (b".entry", b".func") for start in _outside_comments(data, word))
    heads = [head for start in starts if (head := START.match(data, start))]
    for head, (start, limit) in zip(heads, pairwise([*(head.start() for head in heads), len(data)]), strict=False):
        name = head[2].decode()
        brace = end_of_head(data, head.end())
        if brace and brace[0] == b";":
            continue
        if limit == len(data):
            if not brace or data.count(b"{", start) > data.count(b"}", start):
                raise Damaged(f"it ends inside the function {name}")
            limit = next(_outside_comments(data, b".section", start), limit)  # Debug sections have braces too.
        end = limit
        while (end := data.rfind(b"}", start, end)) >= 0 and _IN_AN_INITIALISER.match(data, end):
            pass
        yield Span(name, head[1] == b"entry", start, limit if end < 0 else end + 1)


def _outside_comments(data: bytes, word: bytes, position: int = 0) -> Iterator[int]:
    while (found := data.find(word, position)) >= 0:
        line = data.rfind(b"\n", position, found) + 1 or position
        if data.find(b"//", line, found) < 0:
            yield found
        position = found + 1
