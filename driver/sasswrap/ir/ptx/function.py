"""A function of a PTX module."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field

from sasswrap.ir.module import IllegalEdit

_SKIPPED = re.compile(rb'//[^\n]*|/\*.*?\*/|"(?:[^"\\\n]|\\.)*"', re.DOTALL)
_NUMBER = rb"(?:0[xX][0-9a-fA-F]+|0[bB][01]+|\d+)U?"
_MAX_REGISTERS = re.compile(rb"\.maxnreg\s+(%b)" % _NUMBER)
_THREADS = re.compile(rb"\.(?:max|req)ntid\s+(%b(?:\s*,\s*%b)*)" % (_NUMBER, _NUMBER))


def without_comments(text: bytes) -> bytes:
    """Comments and strings become spaces, so that all else stays in its place."""
    return _SKIPPED.sub(lambda match: b" " * len(match[0]), text)


def _number(text: bytes) -> int:
    text = text.strip().removesuffix(b"U")
    return (
        int(text, 8)
        if re.fullmatch(rb"0[0-7]+", text)
        else int(text.lstrip(b"0") or b"0")
        if text.isdigit()
        else int(text, 0)
    )


@dataclass
class PtxFunction:
    name: str
    arch: str
    is_kernel: bool
    default_max_registers: int | None
    """What ptxas's -maxrregcount gives a kernel that has no limit of its own."""
    _head: bytes = field(repr=False)
    """From `.entry` or `.func` up to the brace."""
    _body: bytes = field(repr=False)
    caller: None = None

    def __len__(self) -> int:
        return self._body.count(b";")

    @property
    def text(self) -> str:
        return (self._head + self._body).decode(errors="replace")

    @property
    def figures(self) -> dict[str, int | None]:
        return {"max_registers": self.max_registers}

    @property
    def max_threads(self) -> int | None:
        """The size of a block by `.maxntid` or `.reqntid`, which `__launch_bounds__` gives."""
        found = _THREADS.search(without_comments(self._head))
        return math.prod(map(_number, found[1].split(b","))) if found else None

    @property
    def max_registers(self) -> int | None:
        """The `.maxnreg` directive."""
        found = _MAX_REGISTERS.findall(without_comments(self._head))
        return _number(found[-1]) if found else None

    @max_registers.setter
    def max_registers(self, count: int) -> None:
        if not self.is_kernel or type(count) is not int or not 1 <= count <= 255:
            raise IllegalEdit(f".maxnreg {count} is illegal on {self.name}: it takes a kernel, and 1 to 255")
        if count == self.max_registers:
            return
        if found := list(_MAX_REGISTERS.finditer(without_comments(self._head))):
            self._head = b"%b%d%b" % (self._head[: found[-1].start(1)], count, self._head[found[-1].end(1) :])
        else:  # On the brace's line, as debug info holds the line numbers of the other functions.
            self._head += b"%b.maxnreg %d " % (b"" if self._head[-1:].isspace() else b" ", count)
