"""A module's specialization constants: matching the config's values to them, and freezing them."""

from __future__ import annotations

import struct
from collections.abc import Mapping

from sasswrap.api import Decline, PassError
from sasswrap.api.fold import fit, signed
from sasswrap.api.spirv import Instruction, SpirvModule, enumerant, op_name
from sasswrap_passes.spirv.folding import evaluate, is_constant, lanes_of

_FLOATS = {16: "e", 32: "f", 64: "d"}


class State:
    """Making one checks every value, and changes nothing."""

    def __init__(self, module: SpirvModule, values: Mapping[str, object], missing: str) -> None:
        self._module = module
        self._constants: dict[int, list[Instruction]] = {}
        """By SpecId. Several can share one, and then they get the same bits."""
        for item in module.declarations:
            for number in module.decorations(item.result).get("SpecId", ()):
                self._constants.setdefault(number, []).append(item)
        self._bits: dict[int, int] = {}
        self.given: dict[int, str] = {}
        """What the report says of each SpecId that has a value."""
        self.ignored: list[str] = []
        for key, value in values.items():
            if not (matches := self._find(key)):
                if missing != "ignore":
                    raise PassError(
                        f"the shader has no specialization constant {key}; it has {self._listing()}. "
                        'Correct `values`, or set missing = "ignore"'
                    )
                self.ignored.append(key)
            for number, constants in matches.items():
                self._give(number, constants, value)

    def has(self, key: str) -> bool:
        """Whether a key names a constant that is not frozen. Raises `Decline` if the names are stripped."""
        try:
            return bool(self._find(key))
        except PassError as cause:
            raise Decline(str(cause)) from None

    def _title(self, number: int) -> str:
        name = next(filter(None, (self._module.names.get(item.result) for item in self._constants[number])), "")
        return f"{name} (id {number})" if name else f"id {number}"

    def _listing(self) -> str:
        return ", ".join(map(self._title, sorted(self._constants))) or "none"

    def _find(self, key: str) -> dict[int, list[Instruction]]:
        names = self._module.names
        if key.isascii() and key.isdigit():
            return {number: items for number, items in self._constants.items() if number == int(key)}
        if self._constants and not any(names.values()):
            raise PassError(
                f"{key} cannot be found, as the shader's names are stripped (glslc -O does that without -g). "
                f"Give each value by its id; the ids are {', '.join(map(str, sorted(self._constants)))}"
            )
        named = {n: [item for item in items if names.get(item.result) == key] for n, items in self._constants.items()}
        return {number: items for number, items in named.items() if items}

    def _give(self, number: int, constants: list[Instruction], value: object) -> None:
        shown = str(value).lower()
        spellings: dict[str, int] = {}
        for scalar in (self._module.declared[constant.type] for constant in constants):
            if (bits := _bits_of(value, scalar)) is None:
                raise PassError(f"{shown} does not fit {self._title(number)}, which is {_describe(scalar)}")
            spellings[_describe(scalar)] = bits
        if len(set(spellings.values())) > 1:
            raise PassError(
                f"the constants with id {number} differ in type, and {shown} has other bits as "
                f"{' than as '.join(spellings)}. Give the value by the name of one, and the others get its bits"
            )
        (common,) = set(spellings.values())
        if self._bits.setdefault(number, common) != common:
            raise PassError(f"`values` gives {self._title(number)} two different values")
        self.given[number] = f"{self._title(number)} = {shown}"

    def freeze(self) -> set[int]:
        """Make them constants, and so whatever is calculated from them alone. Gives the ids of all those."""
        module = self._module
        frozen = {item.result: bits for number, bits in self._bits.items() for item in self._constants[number]}
        marks = {(id_, enumerant("Decoration", "SpecId")) for id_ in frozen}
        module.annotations = [i for i in module.annotations if i.op != "Decorate" or i.operands[:2] not in marks]
        module.debug = [item for item in module.debug if item.op != "Name" or item.operands[0] not in frozen]
        declarations, module.declarations = module.declarations, []
        module.index()
        decided = set(frozen)
        for item in declarations:  # They are added again one by one, so that a new constant comes before its use.
            if item.result in frozen:
                op, operands = module.spell_constant(item.type, frozen[item.result])
                item = Instruction(op, item.type, item.result, operands)
            elif item.op.startswith("SpecConstant") and item.id_positions and not decided.isdisjoint(item.ids):
                item = _folded(module, item)
                if item.op.startswith("Constant"):
                    decided.add(item.result)
            module.add(item)
        return decided


def settle_sizes(module: SpirvModule, decided: set[int]) -> None:
    """Refuse an array or a workgroup that has become empty, and keep `LocalSize` in step with the built-in."""
    for item in module.declarations:
        if item.op == "TypeArray" and item.operands[1] in decided:
            _check_size(module, item.operands[1], "the length of an array")
        elif module.decorations(item.result).get("BuiltIn") == (enumerant("BuiltIn", "WorkgroupSize"),):
            for size in decided.intersection(item.operands):
                _check_size(module, size, "the size of the workgroup")
            if item.result in decided:
                module.modes = [_resized(mode, lanes_of(module, item.result)) for mode in module.modes]
    for mode in module.modes:
        if mode.op == "ExecutionModeId" and mode.operands[1] == enumerant("ExecutionMode", "LocalSizeId"):
            for size in decided.intersection(mode.operands[2:]):
                _check_size(module, size, "the size of the workgroup")


def _resized(mode: Instruction, size: list[int]) -> Instruction:
    is_size = mode.op == "ExecutionMode" and mode.operands[1] == enumerant("ExecutionMode", "LocalSize")
    return mode.with_operands((*mode.operands[:2], *size)) if is_size else mode


def _check_size(module: SpirvModule, constant: int, what: str) -> None:
    width, is_signed = module.declared[module.declared[constant].type].operands
    bits = module.integer(constant) or 0
    if (size := signed(bits, width) if is_signed else bits) < 1:
        raise PassError(f"`values` does not fit the shader: {what} would be {size}")


def _folded(module: SpirvModule, item: Instruction) -> Instruction:
    if item.op == "SpecConstantOp":
        value = evaluate(module, op_name(item.operands[0]), item.type, item.operands[1:])
        if is_constant(module, value):
            return Instruction(module.op_of(value), item.type, item.result, module.declared[value].operands)
    elif item.op.startswith("SpecConstantComposite") and all(is_constant(module, part) for part in item.operands):
        return Instruction(item.op.removeprefix("Spec"), item.type, item.result, item.operands)
    return item


def _kind(scalar: Instruction) -> str:
    if scalar.op == "TypeInt":
        return "int" if scalar.operands[1] else "uint"
    return {("TypeBool", 0): "bool", ("TypeFloat", 1): "float"}.get((scalar.op, len(scalar.operands)), "")


def _describe(scalar: Instruction) -> str:
    kind = _kind(scalar)
    return {"bool": "a bool", "": "of a type that cannot be given"}.get(kind) or f"a {scalar.operands[0]}-bit {kind}"


def _bits_of(value: object, scalar: Instruction) -> int | None:
    kind, width = _kind(scalar), scalar.operands[0] if scalar.operands else 1
    if not kind or (fitted := fit(value, kind, width)) is None:
        return None
    return int.from_bytes(struct.pack(f"<{_FLOATS[width]}", fitted), "little") if kind == "float" else int(fitted)
