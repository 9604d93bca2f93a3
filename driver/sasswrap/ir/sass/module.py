"""A lifted cubin, and the checks that every edit to it must pass."""

from __future__ import annotations

import copy
from collections.abc import Sequence

from sasswrap.containers.cubin import Code, Cubin, parse, read_image, same_but_for_code
from sasswrap.containers.image import Image
from sasswrap.errors import Damaged
from sasswrap.ir.kinds import Kind
from sasswrap.ir.module import IllegalEdit, Module
from sasswrap.ir.on_demand import OnDemand
from sasswrap.ir.sass import architectures, checks
from sasswrap.ir.sass.form import WORD_SIZE
from sasswrap.ir.sass.function import Function, functions_in
from sasswrap.ir.sass.moves import records


class SassModule:
    def __init__(self, cubin: Cubin, sections: list[Code], data: bytearray) -> None:
        self._cubin, self._data = cubin, data
        self.arch = cubin.arch
        self.uneditable = architectures.why_uneditable(cubin.arch)
        if not self.uneditable and not cubin.known_layout:
            self.uneditable = "the cubin's ELF layout is not one that this sasswrap knows"
        step = WORD_SIZE if architectures.number(cubin.arch) >= architectures.EDITABLE[0] else WORD_SIZE // 2
        self._lifted = [function for section in sections for function in functions_in(data, cubin, section, step)]
        self.functions: Sequence[Function] = self._lifted

    @classmethod
    def lift(cls, image: Image) -> SassModule:
        return cls._of(image.data)

    @classmethod
    def _of(cls, data: bytes) -> SassModule:
        cubin = parse(data)
        editable = (section for section in cubin.elf.sections if section.name.startswith((".text.", ".nv.info.")))
        end = max((section.offset + section.size for section in editable), default=0)
        return cls(cubin, cubin.functions(), bytearray(cubin.view[:end]))  # The data after that can be very large.

    def lower(self) -> bytes:
        data = self._cubin.data
        return data if data.startswith(self._data) else b"".join((self._data, self._cubin.view[len(self._data) :]))

    def copy(self) -> SassModule:
        made, lifted, data = copy.copy(self), self._lifted, bytearray(self._data)
        made._data, made.functions = data, OnDemand(len(lifted), lambda index: lifted[index]._over(data))
        return made

    def revert(self, index: int, before: Module) -> None:
        assert isinstance(before, SassModule)
        function = self.functions[index]
        if function._stores:
            records.Records(function).restore(before.functions[index])
        self._data[function._extent] = before._data[function._extent]

    def replaced_by(self, data: bytes) -> SassModule:
        try:
            new = self._of(data)
        except Damaged as cause:
            raise IllegalEdit(f"the result is not a valid cubin: {cause}") from None
        if new._cubin.arch != self._cubin.arch:
            raise IllegalEdit(f"the result is for {new._cubin.arch}, not {self._cubin.arch}")
        if new._cubin.final != self._cubin.final or new.uneditable != self.uneditable:
            raise IllegalEdit("the result is another type of cubin")
        places: dict[tuple[str | None, str], list[Function]] = {}
        for function in new.functions:
            places.setdefault((function.caller, function.name), []).append(function)
        new.functions = new._lifted = []
        for function in self.functions:
            if not (namesakes := places.get((function.caller, function.name))):
                raise IllegalEdit(f"the result lacks the function {function.name}")
            new._lifted.append(namesakes.pop(0))
        if added := [name for (_, name), rest in places.items() if rest]:
            raise IllegalEdit(f"the result has a new function, {added[0]}")
        return new

    def verify(self, before: Module, allowed: set[int], structural: bool) -> dict[int, list[int]]:
        assert isinstance(before, SassModule)
        touched = {self.functions[index].caller or self.functions[index].name for index in allowed}
        changes = {}
        # An earlier pass may have moved instructions, and with them the records that `before` was parsed with.
        is_foreign = self._cubin is not before._cubin
        was = Cubin(before.lower()) if is_foreign and not before._cubin.data.startswith(before._data) else before._cubin
        is_contained = not is_foreign and self._differs_only_in(allowed, before)
        for index in sorted(allowed) if is_contained else range(len(before.functions)):
            old, new = before.functions[index], self.functions[index]
            if index not in allowed:
                beside_code = (
                    is_foreign
                    and (new.caller or new.name) not in touched
                    and (old.resources, was.metadata(old.name)) != (new.resources, self._cubin.metadata(new.name))
                )
                if old.code != new.code or beside_code:
                    raise IllegalEdit(f"it changed {new.name}, which the block does not select")
                continue
            offsets = checks.check_edit(new, old, structural)
            if offsets or len(old) != len(new):
                changes[index] = offsets
        return changes

    def _differs_only_in(self, indexes: set[int], before: SassModule) -> bool:
        rest = bytearray(self._data)
        for extent in (self._lifted[index]._extent for index in indexes):
            rest[extent] = before._data[extent]
        return rest == before._data


def _same_but_for_instructions(old: bytes, new: bytes) -> bool:
    """The recorded offsets of instructions move with them, and no container knows of either."""
    if len(old) != len(new):
        return False
    undone, cubin = bytearray(new), parse(old)
    for position in (at for code in cubin.functions() for at in records.positions(cubin, code.name)):
        undone[position : position + 4] = old[position : position + 4]
    return same_but_for_code(old, bytes(undone))


KIND = Kind(
    read_image,
    SassModule.lift,
    _same_but_for_instructions,
    architectures.EDITABLE_NAMES,
    architectures.lost_at_link,
    architectures.linkable_for,
    made_from="ptx",
    keeps_functions=True,
)
