"""What a SPIR-V module has before its functions: names, decorations, types, constants and variables."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from sasswrap.errors import Damaged
from sasswrap.ir.spirv import grammar
from sasswrap.ir.spirv.instruction import Instruction, join_words, split_words, string_words

NAMES = ("Name", "MemberName")
DECORATIONS = ("Decorate", "DecorateId", "DecorateString")
MEMBER_DECORATIONS = ("MemberDecorate", "MemberDecorateString", "MemberDecorateIdEXT")
_LARGEST_WORD = 0xFFFFFFFF
_DEBUG_SETS = ("NonSemantic.Shader.DebugInfo.", "OpenCL.DebugInfo.100")
_SECTION_OF = {
    **dict.fromkeys(("Capability", "Extension", "ExtInstImport", "MemoryModel", "SamplerImageAddressingModeNV"), 0),
    **dict.fromkeys(("EntryPoint", "ExecutionMode", "ExecutionModeId"), 0),
    **dict.fromkeys(("String", "Source", "SourceContinued", "SourceExtension", *NAMES), 1),
    "ModuleProcessed": 2,
    **dict.fromkeys((*DECORATIONS, *MEMBER_DECORATIONS, "DecorationGroup", "GroupDecorate", "GroupMemberDecorate"), 2),
}


class Declarations:
    """Read the four lists freely. Change them through the methods, or call `index` afterwards."""

    def __init__(self, instructions: list[Instruction], bound: int) -> None:
        self.bound = bound
        ends = [0, 0, 0]
        for position, instruction in enumerate(instructions, 1):
            if (section := _SECTION_OF.get(instruction.op)) is not None:
                ends[section:] = [position] * (3 - section)
        self.modes = instructions[: ends[0]]
        """Capabilities, imports, entry points and execution modes."""
        self.debug = instructions[ends[0] : ends[1]]
        self.annotations = instructions[ends[1] : ends[2]]
        self.declarations = instructions[ends[2] :]
        """Types, constants, variables and debug information."""
        self.index()

    def index(self) -> None:
        self.declared = {item.result: item for item in self.outside_functions() if item.result}
        """Everything outside functions, by id."""
        self.names = {i.operands[0]: i.string(1) for i in self.debug if i.op == "Name" and i.operands}
        self._sets = {item.result: item.string() for item in self.modes if item.op == "ExtInstImport"}
        self._decorations: dict[int, dict[str, tuple[int, ...]]] = {}
        for item in self.annotations:
            self._note(item)
        self._shared: dict[tuple[str, int, tuple[int, ...]], int] = {}
        for item in self.declarations:
            self._share(item)

    def _share(self, item: Instruction) -> None:
        if item.result and item.result not in self._decorations:
            self._shared.setdefault((item.op, item.type, item.operands), item.result)

    def _note(self, item: Instruction) -> None:
        if item.op in DECORATIONS and len(item.operands) > 1:
            name = grammar.enumerants("Decoration").get(item.operands[1], (str(item.operands[1]), ""))[0]
            self._decorations.setdefault(item.operands[0], {})[name] = item.operands[2:]
        elif item.op == "GroupDecorate":
            for target in item.operands[1:]:
                self._decorations.setdefault(target, {}).update(self.decorations(item.operands[0]))

    def outside_functions(self) -> Iterator[Instruction]:
        for section in (self.modes, self.debug, self.annotations, self.declarations):
            yield from section

    @property
    def entry_points(self) -> list[Instruction]:
        return [item for item in self.modes if item.op == "EntryPoint" and item.id_positions]

    def has_capability(self, name: str) -> bool:
        return Instruction("Capability", operands=[grammar.enumerant("Capability", name)]) in self.modes

    def decorations(self, target: int) -> dict[str, tuple[int, ...]]:
        """The operands of each of its decorations, by name. Those of a struct's members are not here."""
        return self._decorations.get(target, {})

    def is_plain(self, value: int) -> bool:
        """Whether an equal value can stand for it: it has no decoration that would be lost, such as `NonUniform`."""
        return value not in self._decorations or self._decorations[value].keys() <= {"RelaxedPrecision"}

    def decorate(self, target: int, decoration: str, *operands: int) -> None:
        words = (target, grammar.enumerant("Decoration", decoration), *operands)
        self.annotations.append(Instruction("Decorate", operands=words))
        self._note(self.annotations[-1])

    def add_name(self, target: int, name: str) -> None:
        self.debug.append(Instruction("Name", operands=(target, *string_words(name))))
        self.names[target] = name

    def set_of(self, instruction: Instruction) -> str:
        """The name of an extended instruction's set. It is empty for any other instruction."""
        is_extended = instruction.op.startswith("ExtInst") and len(instruction.operands) > 1
        return self._sets.get(instruction.operands[0], "") if is_extended else ""

    def extended_op(self, instruction: Instruction) -> str:
        """The name of an extended instruction, such as `Sqrt`. It is empty if that is not known."""
        name = self.set_of(instruction)
        return grammar.extended(name).get(instruction.operands[1], ("", ""))[0] if name else ""

    def is_debug(self, instruction: Instruction) -> bool:
        """Whether it is debug information, such as `DebugDeclare`."""
        return instruction.op.startswith("ExtInst") and self.set_of(instruction).startswith(_DEBUG_SETS)

    def new_id(self) -> int:
        if self.bound >= _LARGEST_WORD:
            raise Damaged("the input's id bound leaves no room for new ids")
        self.bound += 1
        return self.bound - 1

    def declare(self, op: str, type_id: int = 0, operands: Iterable[int] = ()) -> int:
        """The id of this type or constant, which is added if the module lacks it."""
        key = (op, type_id, tuple(operands))
        if key not in self._shared:
            self.add(Instruction(op, type_id, self.new_id(), key[2]))
        return self._shared[key]

    def add(self, declaration: Instruction) -> None:
        self.declarations.append(declaration)
        if declaration.result:
            self.declared[declaration.result] = declaration
        self._share(declaration)

    def bool_type(self) -> int:
        return self.declare("TypeBool")

    def int_type(self, width: int = 32, signed: bool = False) -> int:
        return self.declare("TypeInt", 0, (width, int(signed)))

    def pointer_type(self, pointee: int, storage: str = "Function") -> int:
        return self.declare("TypePointer", 0, (grammar.enumerant("StorageClass", storage), pointee))

    def undef(self, type_id: int) -> int:
        return self.declare("Undef", type_id)

    def constant(self, type_id: int, value: int) -> int:
        """The id of a scalar constant. A float is given by its bits."""
        op, operands = self.spell_constant(type_id, value)
        return self.declare(op, type_id, operands)

    def spell_constant(self, type_id: int, value: int) -> tuple[str, list[int]]:
        """The op and the operands of a scalar constant."""
        scalar = self.declared[type_id]
        if scalar.op == "TypeBool":
            return "ConstantTrue" if value else "ConstantFalse", []
        width = scalar.operands[0]
        value &= (1 << width) - 1
        if scalar.op == "TypeInt" and scalar.operands[1] and value >> width - 1:
            value -= 1 << width
        return "Constant", split_words(value, (width + 31) // 32)

    def op_of(self, id_: int) -> str:
        """The op that declares an id. It is empty if that is in a function, or unknown."""
        return self.declared[id_].op if id_ in self.declared else ""

    def integer(self, id_: int) -> int | None:
        """The bits of an integer or bool constant. None for anything else, such as a specialization constant."""
        item = self.declared.get(id_)
        if item is None or self.op_of(item.type) not in ("TypeInt", "TypeBool"):
            return None
        if item.op == "Constant":
            return join_words(item.operands) & (1 << self.declared[item.type].operands[0]) - 1
        return {"ConstantTrue": 1, "ConstantFalse": 0, "ConstantNull": 0}.get(item.op)

    def storage_of(self, pointer_type: int) -> str:
        """The storage class of a pointer type. It is empty for any other type."""
        if self.op_of(pointer_type) not in ("TypePointer", "TypeUntypedPointerKHR"):
            return ""
        return grammar.enumerants("StorageClass").get(self.declared[pointer_type].operands[0], ("unknown", ""))[0]

    def can_pass_through_phi(self, type_id: int) -> bool:
        """False for an image, a logical pointer or another opaque type, and for whatever holds one."""
        pending, seen = [type_id], {type_id}
        while pending:
            op = self.op_of(inner := pending.pop())
            if op in ("TypeArray", "TypeStruct"):
                parts = set(self.declared[inner].operands[: 1 if op == "TypeArray" else None]) - seen
                seen |= parts
                pending += parts
            elif op == "TypePointer":
                if self.storage_of(inner) != "PhysicalStorageBuffer" and not self.has_capability("Addresses"):
                    return False
            elif op not in ("TypeBool", "TypeInt", "TypeFloat", "TypeVector", "TypeMatrix") and not op.startswith(
                ("TypeCooperative", "TypeVectorId", "TypeTensorLayout", "TypeTensorView")
            ):
                return False
        return True
