"""ptxas schedules a kernel in another way if its name holds the word `cutlass`."""

from __future__ import annotations

import re
from collections.abc import Collection

from sasswrap.ir.ptx.function import without_comments

_WORD, _MARK = "cutlass", "sasswrap_alias_"


def has_schedule(kernel: str) -> bool:
    return _WORD in kernel


def renamed(ptx: bytes, kernels: Collection[str]) -> tuple[bytes, dict[str, str]]:
    """The module with the schedule of each of these kernels switched, and the true name of each alias."""
    aliases = {
        name: _MARK + (name.replace(_WORD, "xutlass") if has_schedule(name) else f"{_WORD}_{name}") for name in kernels
    }
    if not aliases:
        return ptx, {}
    names = b"|".join(re.escape(name.encode()) for name in aliases)
    pieces, done = [], 0
    # A kernel can have the name of an instruction, such as `add`, so only its declarations are renamed.
    for found in re.finditer(rb"\.entry\s+(%b)(?![\w$])" % names, without_comments(ptx)):
        pieces += [ptx[done : found.start(1)], aliases[found[1].decode()].encode()]
        done = found.end(1)
    return b"".join(pieces) + ptx[done:], {alias: name for name, alias in aliases.items()}
