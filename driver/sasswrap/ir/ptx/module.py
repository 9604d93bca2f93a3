"""A PTX module: its functions, and the text between them."""

from __future__ import annotations

import copy
import re
from dataclasses import replace
from functools import cached_property

from sasswrap.containers import ptx
from sasswrap.containers.image import Image
from sasswrap.errors import Damaged
from sasswrap.ir.kinds import Kind
from sasswrap.ir.module import IllegalEdit, Module
from sasswrap.ir.on_demand import OnDemand
from sasswrap.ir.ptx import assembler
from sasswrap.ir.ptx.assembler import Assembler
from sasswrap.ir.ptx.function import SKIPPED, PtxFunction, without_comments

# .entry NAME(...) .maxntid 256, 1, 1 {      .func .attribute(.unified(1, 2)) (.param .b32 r) NAME(...);
START = re.compile(
    rb"\.(entry|func)\b\s*(?:\.attribute\s*\([^()]*(?:\([^()]*\)[^()]*)*\)\s*)?(?:\([^()]*\)\s*)?([\w$%]+)"
)
_KEYWORD, _END_OF_HEAD, _BRACE = (
    re.compile(SKIPPED.pattern + b"|" + wanted, re.DOTALL)
    for wanted in (rb"\.(?:entry|func)\b", rb"\.pragma\b|\{|;", rb"\{|\}")
)
_LONGEST_HEAD = 1 << 16


class PtxModule:
    uneditable = None

    def __init__(self, image: Image, functions: list[PtxFunction], spans: list[tuple[int, int]]) -> None:
        self._image, self._lifted, self._spans = image, functions, spans
        self._start_from({})

    def _start_from(self, edited: dict[int, PtxFunction]) -> None:
        lifted, self._inherited = self._lifted, edited
        self.functions = OnDemand(len(lifted), lambda index: replace(edited.get(index, lifted[index])))

    def _current(self, index: int) -> PtxFunction:
        return self.functions.made.get(index, self._inherited.get(index, self._lifted[index]))

    @classmethod
    def lift(cls, image: Image) -> PtxModule:
        """The text between the functions is not copied, as tables of constants can make it very large."""
        data, functions, spans, position = image.data, [], [], 0
        while start := _next_keyword(data, position):
            end = end_of_head(data, start.end())
            head = data[start.start() : end.start() if end else start.end() + _LONGEST_HEAD]
            if not (named := START.match(without_comments(head))):
                position = start.end()
                continue
            name = named[2].decode()
            if end is None:
                raise Damaged(f"it ends inside the declaration of {name}")
            position = end.end()
            if end[0] == b"{":
                position = _end_of_body(data, position, name)
                body = data[end.start() : position]
                functions.append(PtxFunction(name, image.arch, named[1] == b"entry", image.max_registers, head, body))
                spans.append((start.start(), position))
        return cls(image, functions, spans)

    def lower(self) -> bytes:
        view, done = memoryview(self._image.data), 0
        pieces: list[bytes | memoryview] = []
        for index in sorted(self._inherited.keys() | self.functions.made.keys()):
            if (function := self._current(index)) != self._lifted[index]:
                pieces += (view[done : self._spans[index][0]], function._head, function._body)
                done = self._spans[index][1]
        return b"".join((*pieces, view[done:])) if pieces else self._image.data

    @property
    def text(self) -> str:
        return self.lower().decode(errors="replace")

    @property
    def preamble(self) -> str:
        return ""  # Its comments name the compiler and the source, and would differ in any two files.

    @property
    def version(self) -> tuple[int, ...]:
        """That of the PTX ISA."""
        found = re.search(rb"\.version\s+(\d+)\.(\d+)", without_comments(self._image.data[:_LONGEST_HEAD]))
        return tuple(map(int, found.groups())) if found else ()

    @property
    def target(self) -> str:
        """The oldest chip that it is written for. A function's `arch` is the one that it is compiled for."""
        return ptx.read_image(self._image.data).arch

    @property
    def flags(self) -> tuple[str, ...]:
        """Those of the ptxas that will compile it, as far as they are known."""
        return assembler.flags_of(self._image)

    @cached_property
    def assembler(self) -> Assembler:
        """Raises `Error` if there is no ptxas."""
        return Assembler.of(self._image)

    def copy(self) -> PtxModule:
        made = copy.copy(self)
        made._start_from(self._inherited | {index: replace(one) for index, one in self.functions.made.items()})
        return made

    def with_one_kernel(self, name: str) -> PtxModule:
        """The others become device functions with no parameters and no code, which ptxas drops."""
        made = self.copy()
        for function in made.functions:
            if function.is_kernel and function.name != name:
                function.is_kernel, function._head, function._body = False, f".func {function.name}".encode(), b"{}"
        return made

    def revert(self, index: int, before: Module) -> None:
        assert isinstance(before, PtxModule)
        self.functions[index] = replace(before._current(index))

    def replaced_by(self, data: bytes) -> PtxModule:
        try:
            target = ptx.read_image(data).arch
            new = self.lift(replace(self._image, data=data))
        except Damaged as cause:
            raise IllegalEdit(f"the result is not valid PTX: {cause}") from None
        if target != self.target:
            raise IllegalEdit(f"the result has another target, {target}")
        if [function.name for function in new.functions] != [function.name for function in self.functions]:
            raise IllegalEdit("the result does not have the same functions in the same order")
        return new

    def verify(self, before: Module, allowed: set[int], structural: bool) -> dict[int, list[int]]:
        assert isinstance(before, PtxModule)
        is_copy = self._lifted is before._lifted
        suspects = sorted(self.functions.made) if is_copy else range(len(self._lifted))
        changed = [index for index in suspects if self._current(index) != before._current(index)]
        for index in set(changed) - allowed:
            raise IllegalEdit(f"it changed {self.functions[index].name}, which the block does not select")
        return {index: [] for index in changed}


def _next(pattern: re.Pattern[bytes], data: bytes, position: int) -> re.Match[bytes] | None:
    """The next match that is no comment and no string."""
    return next((found for found in pattern.finditer(data, position) if data[found.start()] not in b'/"'), None)


def _next_keyword(data: bytes, position: int) -> re.Match[bytes] | None:
    """A table of constants has no dot, and searching for one is far quicker than a pattern."""
    dot = -1
    while dot >= position or (dot := data.find(b".", position)) >= 0:
        slash = data.find(b"/", position, dot) % (len(data) + 1)
        start = min(dot, slash, data.find(b'"', position, min(dot, slash)) % (len(data) + 1))
        if (found := _KEYWORD.match(data, start)) and start == dot:
            return found
        position = found.end() if found else start + 1
    return None


def end_of_head(data: bytes, position: int) -> re.Match[bytes] | None:
    """The brace that opens a function's body, or the semicolon that ends a mere declaration."""
    in_pragma = False
    while (found := _next(_END_OF_HEAD, data, position)) and (found[0] == b".pragma" or in_pragma):
        in_pragma, position = found[0] == b".pragma", found.end()
    return found


def _end_of_body(data: bytes, position: int, name: str) -> int:
    depth = 1
    for found in _BRACE.finditer(data, position):
        if (first := data[found.start()]) in b"{}":
            depth += 1 if first == ord("{") else -1
            if not depth:
                return found.end()
    raise Damaged(f"it ends inside the function {name}")


KIND = Kind(ptx.read_image, PtxModule.lift, programs=assembler.programs, keeps_functions=True)
