"""A text of the region IR as the engine sees it. A function that no pass changes keeps its bytes and comments."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from sasswrap.containers import regions
from sasswrap.containers.image import Image
from sasswrap.ir.kinds import Kind
from sasswrap.ir.module import IllegalEdit, Module
from sasswrap.ir.regions.nodes import Function, Invalid
from sasswrap.ir.regions.parse import parse, parse_all
from sasswrap.ir.regions.printer import HEADER, function_text
from sasswrap.ir.regions.validate import validate
from sasswrap.ir.regions.walk import statements

_STAGES = ("vertex", "fragment", "compute")


@dataclass(eq=False)
class RegionRoutine:
    code: Function
    """Passes edit this in place."""
    source: str
    """As it was written."""
    printed: str
    """What `source` prints as."""
    caller = None
    is_kernel = True

    @property
    def name(self) -> str:
        return self.code.name.strip('@"')

    @property
    def arch(self) -> str:
        return "+".join(word for word in self.code.attributes if word in _STAGES)

    @property
    def text(self) -> str:
        return function_text(self.code)

    @property
    def figures(self) -> Mapping[str, int | None]:
        ops = Counter(item.op for item in statements(self.code.body))
        return {"variables": len(self.code.variables), "loads": ops["load"], "resources": len(self.code.resources)}

    def __len__(self) -> int:
        return sum(1 for _ in statements(self.code.body))

    def copy(self) -> RegionRoutine:
        code = parse(HEADER + self.text)
        code.next_value = self.code.next_value
        return RegionRoutine(code, self.source, self.printed)


class RegionModule:
    kind = "regions"
    uneditable = None
    preamble = ""

    def __init__(self, functions: list[RegionRoutine], between: list[str]) -> None:
        self.functions, self._between = functions, between

    @classmethod
    def lift(cls, image: Image) -> RegionModule:
        text, functions, between, done = image.data.decode(errors="surrogateescape"), [], [], 0
        for function, span in parse_all(text):
            functions.append(RegionRoutine(function, text[span], function_text(function)))
            between.append(text[done : span.start])
            done = span.stop
        return cls(functions, [*between, text[done:]])

    def lower(self) -> bytes:
        pieces = [self._between[0]]
        for function, after in zip(self.functions, self._between[1:], strict=True):
            text = function.text
            pieces += [function.source if text == function.printed else text.replace("\n", self._newline), after]
        return "".join(pieces).encode(errors="surrogateescape")

    @cached_property
    def _newline(self) -> str:
        return "\r\n" if "\r\n" in self._between[0] else "\n"

    @property
    def text(self) -> str:
        return HEADER + "".join(f"{function.text}\n" for function in self.functions)

    def copy(self) -> RegionModule:
        return RegionModule([function.copy() for function in self.functions], self._between)

    def revert(self, index: int, before: Module) -> None:
        assert isinstance(before, RegionModule)
        self.functions[index] = before.functions[index].copy()

    def replaced_by(self, data: bytes) -> RegionModule:
        try:
            new = self.lift(regions.read_image(data))
        except Invalid as cause:
            raise IllegalEdit(f"the result is not valid region IR: {cause}") from None
        if [function.name for function in new.functions] != [function.name for function in self.functions]:
            raise IllegalEdit("the result does not have the same functions in the same order")
        return new

    def verify(self, before: Module, allowed: set[int], structural: bool) -> dict[int, list[int]]:
        assert isinstance(before, RegionModule)
        changed = [i for i, function in enumerate(self.functions) if function.text != before.functions[i].text]
        for index in changed:
            function = self.functions[index]
            if index not in allowed:
                raise IllegalEdit(f"it changed {function.name}, which the block does not select")
            try:
                validate(function.code)
            except Invalid as cause:
                raise IllegalEdit(f"{function.name} is no longer valid: {cause}") from None
        return {index: [] for index in changed}


KIND = Kind(regions.read_image, RegionModule.lift)
