"""A SPIR-V module. Reading and writing it changes no word."""

from __future__ import annotations

from importlib import import_module

from sasswrap.containers import spirv
from sasswrap.containers.image import Image
from sasswrap.errors import Damaged
from sasswrap.ir.kinds import Kind
from sasswrap.ir.module import IllegalEdit, Module
from sasswrap.ir.spirv import binary
from sasswrap.ir.spirv.contents import Contents
from sasswrap.ir.spirv.instruction import string_bytes

MAX_NESTING = 1023


class SpirvModule(Contents):
    """The names and decorations of whatever a pass removes go by themselves."""

    kind = "spirv"
    uneditable = None
    _is_foreign = False

    @classmethod
    def lift(cls, image: Image) -> SpirvModule:
        arch, byte_order = spirv.read_image(image.data).arch, spirv.byte_order(image.data)
        words = binary.unpack(image.data, byte_order)
        instructions = list(binary.split(words))
        first = next((at for at, item in enumerate(instructions) if item.op == "Function"), len(instructions))
        module = cls(words[: binary.HEADER_WORDS], byte_order, instructions[:first], words[3])
        module.functions = binary.group(module, instructions[first:])
        module._unseen = frozenset(module._described() - {item.result for item in instructions})
        module._introduce_functions(arch)
        for function in module.functions:
            if function.nests_deeper_than(MAX_NESTING):
                raise Damaged(f"control flow in {function.name!r} is nested over {MAX_NESTING:,} deep, SPIR-V's limit")
        return module

    def _introduce_functions(self, arch: str) -> None:
        calls = {function.id: function.callees() for function in self.functions}
        entry_names = {entry.operands[1]: entry.string(2) for entry in self.entry_points[::-1]}
        reached: dict[str, set[int]] = {}
        for entry in self.entry_points:
            seen, pending = reached.setdefault(spirv.stage_of(entry.operands[0]), set()), [entry.operands[1]]
            while pending:
                if (callee := pending.pop()) not in seen:
                    seen.add(callee)
                    pending += calls.get(callee, ())
        for function in self.functions:
            linked = string_bytes(self.decorations(function.id).get("LinkageAttributes", ())).decode(errors="replace")
            source = self.names.get(function.id, "").partition("(")[0]  # glslang writes `shade(vf3;f1;`.
            function.name = source or entry_names.get(function.id) or linked or f"%{function.id}"
            function.arch = "+".join(stage for stage, seen in reached.items() if function.id in seen) or arch
            function.is_kernel = function.id in entry_names

    @property
    def text(self) -> str:
        from sasswrap.ir.spirv.text import disassemble

        return "; SPIR-V\n; Version: {}.{}\n".format(*self.version) + disassemble(self, self)

    @property
    def preamble(self) -> str:
        from sasswrap.ir.spirv.text import disassemble

        return disassemble(self, self.outside_functions())

    def copy(self) -> SpirvModule:
        made = SpirvModule(self.header, self._byte_order, list(self.outside_functions()), self.bound)
        made.functions, made._unseen = [function.copy(made) for function in self.functions], self._unseen
        return made

    def revert(self, index: int, before: Module) -> None:
        assert isinstance(before, SpirvModule)
        self.functions[index] = before.functions[index].copy(self)

    def replaced_by(self, data: bytes) -> SpirvModule:
        try:
            return self.lift(spirv.read_image(data))
        except Damaged as cause:
            raise IllegalEdit(f"the result is not valid SPIR-V: {cause}") from None

    def fault(self) -> str | None:
        """Why this is not valid SPIR-V, if that can be told."""
        from sasswrap.ir.spirv.checks import fault_of

        return fault_of(self)

    def take(self, data: bytes) -> None:
        """Become the module that another program has made of this one."""
        new = self.replaced_by(data)
        vars(self).update(vars(new), functions=[function.copy(self) for function in new.functions], _is_foreign=True)

    def verify(self, before: Module, allowed: set[int], structural: bool) -> dict[int, list[int]]:
        from sasswrap.ir.spirv.checks import verify

        assert isinstance(before, SpirvModule)
        return {index: [] for index in verify(before, self, allowed, structural and not self._is_foreign)}


def _prepare() -> None:
    for name in ("sasswrap.ir.spirv.checks", "sasswrap.ir.spirv.text", "difflib"):
        import_module(name)


KIND = Kind(spirv.read_image, SpirvModule.lift, prepare=_prepare)
