"""A PTX module: its functions, and the text between them."""

from __future__ import annotations

import re
from dataclasses import replace

from sasswrap.containers import ptx
from sasswrap.containers.image import Image
from sasswrap.errors import Damaged
from sasswrap.ir.kinds import Kind
from sasswrap.ir.module import IllegalEdit, Module
from sasswrap.ir.ptx import assembler
from sasswrap.ir.ptx.assembler import Assembler
from sasswrap.ir.ptx.function import PtxFunction, without_comments

# .entry NAME(...) .maxntid 256, 1, 1 {      .func .attribute(.unified(1, 2)) (.param .b32 r) NAME(...);
_START = re.compile(
    rb"\.(entry|func)\b\s*(?:\.attribute\s*\([^()]*(?:\([^()]*\)[^()]*)*\)\s*)?(?:\([^()]*\)\s*)?([\w$%]+)"
)
_END_OF_HEAD = re.compile(rb"\.pragma[\s,]*;|[{;]")
_BRACE = re.compile(rb"[{}]")


class PtxModule:
    uneditable = None

    def __init__(self, image: Image, functions: list[PtxFunction], between: list[bytes]) -> None:
        self._image, self.functions, self._between = image, functions, between

    @classmethod
    def lift(cls, image: Image) -> PtxModule:
        data, plain = image.data, without_comments(image.data)
        functions, between, done, position = [], [], 0, 0
        while start := _START.search(plain, position):
            name = start[2].decode()
            end = next((end for end in _END_OF_HEAD.finditer(plain, start.end()) if len(end[0]) == 1), None)
            if end is None:
                raise Damaged(f"it ends inside the declaration of {name}")
            position = end.end()
            if end[0] == b"{":
                position = _end_of_body(plain, position, name)
                head, body = data[start.start() : end.start()], data[end.start() : position]
                functions.append(PtxFunction(name, image.arch, start[1] == b"entry", image.max_registers, head, body))
                between.append(data[done : start.start()])
                done = position
        return cls(image, functions, [*between, data[done:]])

    def lower(self) -> bytes:
        pieces = (
            part for text, f in zip(self._between, self.functions, strict=False) for part in (text, f._head, f._body)
        )
        return b"".join(pieces) + self._between[-1]

    @property
    def text(self) -> str:
        return self.lower().decode(errors="replace")

    @property
    def preamble(self) -> str:
        return ""  # Its comments name the compiler and the source, and would differ in any two files.

    @property
    def version(self) -> tuple[int, ...]:
        """That of the PTX ISA."""
        found = re.search(rb"\.version\s+(\d+)\.(\d+)", without_comments(self._between[0]))
        return tuple(map(int, found.groups())) if found else ()

    @property
    def target(self) -> str:
        """The oldest chip that it is written for. A function's `arch` is the one that it is compiled for."""
        return ptx.read_image(self._image.data).arch

    @property
    def flags(self) -> tuple[str, ...]:
        """Those of the ptxas that will compile it, as far as they are known."""
        return assembler.flags_of(self._image)

    @property
    def assembler(self) -> Assembler:
        """Raises `Error` if there is no ptxas."""
        return Assembler.of(self._image)

    def copy(self) -> PtxModule:
        return PtxModule(self._image, [replace(function) for function in self.functions], self._between)

    def revert(self, index: int, before: Module) -> None:
        assert isinstance(before, PtxModule)
        self.functions[index] = replace(before.functions[index])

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
        changed = [index for index, function in enumerate(self.functions) if function != before.functions[index]]
        for index in set(changed) - allowed:
            raise IllegalEdit(f"it changed {self.functions[index].name}, which the block does not select")
        return {index: [] for index in changed}


def _end_of_body(plain: bytes, position: int, name: str) -> int:
    depth = 1
    for brace in _BRACE.finditer(plain, position):
        depth += 1 if brace[0] == b"{" else -1
        if not depth:
            return brace.end()
    raise Damaged(f"it ends inside the function {name}")


KIND = Kind(ptx.read_image, PtxModule.lift, programs=assembler.programs)
