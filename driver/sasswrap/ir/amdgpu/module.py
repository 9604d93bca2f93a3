"""A lifted AMD code object."""

from __future__ import annotations

import re
import subprocess
import tempfile
from dataclasses import dataclass, field
from functools import cached_property

from sasswrap.containers import amdgpu
from sasswrap.errors import Damaged
from sasswrap.ir.figures import amd
from sasswrap.ir.kinds import Kind
from sasswrap.ir.llvm import tools
from sasswrap.ir.module import IllegalEdit, Module

# 0000000000001600 <surface>:
# 	s_load_dwordx4 s[0:3], s[4:5], 0x0                         // 000000001600: C00A0002 00000000
_LISTED = re.compile(r"^[0-9a-f]+ <(.*)>:\n((?:\t.*\n)*)", re.MULTILINE)
_LINE = re.compile(r"\t(.*?)\s*//[^:]*:((?: [0-9A-F]+)+)")


@dataclass(frozen=True)
class AmdgpuFunction:
    name: str
    arch: str
    code: bytes = field(repr=False)
    is_kernel: bool
    figures: dict[str, int | None]
    """A kernel's include what it calls. A device function has none."""
    has_dynamic_stack: bool
    """It recurses or calls through a pointer, so `scratch` is only the least that it needs."""
    _module: AmdgpuModule = field(repr=False, compare=False)
    caller: None = None

    def __len__(self) -> int:
        """In words, as the instructions are not decoded."""
        return len(self.code) // 4

    @property
    def text(self) -> str:
        """From llvm-objdump, or without that the words."""
        lines, size = [], 0
        for instruction, words in _LINE.findall(self._module.listing.get(self.name, "")):
            if size < len(self.code):  # The rest is padding.
                lines.append(instruction)
                size += len(words.replace(" ", "")) // 2
        rest = range(size, len(self.code), 4)
        return "\n".join([*lines, *(f".long {int.from_bytes(self.code[at : at + 4], 'little'):#010x}" for at in rest)])


class AmdgpuModule:
    kind = "amdgpu"
    uneditable = None
    preamble = ""

    def __init__(self, data: bytes) -> None:
        self._data, self._parsed = data, amdgpu.parse(data)
        self.functions = [self._function(name, code) for name, code in self._parsed.code.items()]

    def _function(self, name: str, code: bytes) -> AmdgpuFunction:
        kernel = self._parsed.kernels.get(name)
        figures = amd.counts(name, kernel)
        dynamic = bool(kernel and kernel.get(".uses_dynamic_stack"))
        return AmdgpuFunction(name, self._parsed.arch, code, kernel is not None, figures, dynamic, self)

    @cached_property
    def listing(self) -> dict[str, str]:
        if not (objdump := tools.newest("llvm-objdump")):
            return {}
        with tempfile.NamedTemporaryFile(prefix="sasswrap-") as file:
            file.write(self._data)
            file.flush()
            done = subprocess.run([objdump, "--disassemble", "-z", file.name], capture_output=True, check=False)
        return dict(_LISTED.findall(done.stdout.decode(errors="backslashreplace")))

    @property
    def text(self) -> str:
        return "".join(f"{function.name}:\n{function.text}\n\n" for function in self.functions)

    def lower(self) -> bytes:
        return self._data

    def copy(self) -> AmdgpuModule:
        return self

    def revert(self, index: int, before: Module) -> None:
        """A function has nothing that can be set."""

    def replaced_by(self, data: bytes) -> AmdgpuModule:
        try:
            new = AmdgpuModule(data)
        except Damaged as cause:
            raise IllegalEdit(f"the result is not a valid code object: {cause}") from None
        if new._parsed.arch != self._parsed.arch:
            raise IllegalEdit(f"the result is for {new._parsed.arch}, not {self._parsed.arch}")
        if list(new._parsed.code) != list(self._parsed.code):
            raise IllegalEdit("the result does not have the same functions in the same order")
        return new

    def verify(self, before: Module, allowed: set[int], structural: bool) -> dict[int, list[int]]:
        assert isinstance(before, AmdgpuModule)
        changes = {}
        for index, (old, new) in enumerate(zip(before.functions, self.functions, strict=True)):
            if old != new or before._parsed.kernels.get(old.name) != self._parsed.kernels.get(new.name):
                if index not in allowed:
                    raise IllegalEdit(f"it changed {new.name}, which the block does not select")
                changes[index] = [
                    at for at in range(0, len(new.code), 4) if old.code[at : at + 4] != new.code[at : at + 4]
                ]
        return changes


KIND = Kind(amdgpu.read_image, lambda image: AmdgpuModule(image.data), made_from="llvm")
