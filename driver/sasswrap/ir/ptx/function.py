"""A function of a PTX module. An edit adds no line, as debug info holds the line numbers of the other functions."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from sasswrap.ir.module import IllegalEdit

SKIPPED = re.compile(rb'//[^\n]*|/\*.*?\*/|"(?:[^"\\\n]|\\.)*"', re.DOTALL)
_NUMBER = rb"(?:0[xX][0-9a-fA-F]+|0[bB][01]+|\d+)U?"
_NUMBERS = rb"\.%b\s+(%b(?:\s*,\s*%b)*)"
_SPILL_TO_SHARED = b'"enable_smem_spilling"'
_INSTRUCTION = rb"(?<![\w$%%.])%b((?:\s*\.[\w:]+)*)(?![\w$]|\s*:)"


def without_comments(text: bytes) -> bytes:
    """Comments and strings become spaces, so that all else stays in its place."""
    return SKIPPED.sub(lambda match: b" " * len(match[0]), text)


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

    def _directive(self, name: str) -> re.Match[bytes] | None:
        found = list(re.finditer(_NUMBERS % (name.encode(), _NUMBER, _NUMBER), without_comments(self._head)))
        return found[-1] if found else None

    def _get(self, name: str) -> int | None:
        found = self._directive(name)
        return math.prod(map(_number, found[1].split(b","))) if found else None

    def _set(self, name: str, count: int, most: int, rest: str = "") -> None:
        if not self.is_kernel or type(count) is not int or not 1 <= count <= most:
            raise IllegalEdit(f".{name} {count} is illegal on {self.name}: it takes a kernel, and 1 to {most}")
        if count == self._get(name):
            return
        value = f"{count}{rest}".encode()
        if found := self._directive(name):
            value += b"\n" * found[1].count(b"\n")
            self._head = self._head[: found.start(1)] + value + self._head[found.end(1) :]
        else:
            self._head += b"%b.%b %b " % (b"" if self._head[-1:].isspace() else b" ", name.encode(), value)

    @property
    def required_threads(self) -> int | None:
        """The exact size of a block, by `.reqntid`."""
        return self._get("reqntid")

    @property
    def max_threads(self) -> int | None:
        """The size of a block by `.maxntid` or `.reqntid`, which `__launch_bounds__` gives."""
        return self._get("maxntid") or self.required_threads

    @max_threads.setter
    def max_threads(self, count: int) -> None:
        if self.required_threads:
            raise IllegalEdit(f".maxntid is illegal on {self.name}, which has .reqntid")
        self._set("maxntid", count, 1024, ", 1, 1")

    @property
    def min_blocks(self) -> int | None:
        """The `.minnctapersm` directive."""
        return self._get("minnctapersm")

    @min_blocks.setter
    def min_blocks(self, count: int) -> None:
        self._set("minnctapersm", count, 32)

    @property
    def max_registers(self) -> int | None:
        """The `.maxnreg` directive."""
        return self._get("maxnreg")

    @max_registers.setter
    def max_registers(self, count: int) -> None:
        self._set("maxnreg", count, 255)

    def _spill_pragmas(self) -> list[tuple[int, int]]:
        plain = SKIPPED.sub(lambda m: m[0] if m[0] == _SPILL_TO_SHARED else b" " * len(m[0]), self._body)
        return [found.span() for found in re.finditer(rb"\.pragma\s*%b\s*;" % _SPILL_TO_SHARED, plain)]

    @property
    def spills_to_shared(self) -> bool:
        """The pragma `enable_smem_spilling`."""
        return bool(self._spill_pragmas())

    @spills_to_shared.setter
    def spills_to_shared(self, wanted: bool) -> None:
        if not wanted:
            for start, end in reversed(self._spill_pragmas()):
                self._body = self._body[:start] + b"\n" * self._body.count(b"\n", start, end) + self._body[end:]
        elif not self.spills_to_shared:
            self._body = b"{ .pragma %b;%b" % (_SPILL_TO_SHARED, self._body[1:])

    def has_instruction(self, opcode: str) -> bool:
        return bool(re.search(_INSTRUCTION % re.escape(opcode.encode()), without_comments(self._body)))

    def add_qualifiers(self, opcode: str, choose: Callable[[list[str]], Sequence[str]]) -> int:
        """`choose` gets an instruction's qualifiers, as in `["global", "f32"]`, and gives those to add.

        Returns the number of instructions that changed.
        """
        pieces, done = [], 0
        for found in re.finditer(_INSTRUCTION % re.escape(opcode.encode()), without_comments(self._body)):
            qualifiers = list(re.finditer(rb"\.([\w:]+)", found[1]))
            if added := choose([qualifier[1].decode() for qualifier in qualifiers]):
                shape = (q.start() for q in qualifiers if re.fullmatch(rb"[vbsuf]\d+", q[1]))
                place = found.start(1) + next(shape, len(found[1]))
                pieces.append(self._body[done:place] + "".join(f".{word}" for word in added).encode())
                done = place
        self._body = b"".join(pieces) + self._body[done:]
        return len(pieces)
