"""The value of an integer or bool instruction whose operands are constants. Floats are moved, never calculated."""

from __future__ import annotations

from collections.abc import Sequence

from sasswrap.api.fold import convert, fold
from sasswrap.api.spirv import Declarations

_ORDERS = {"LessThan": "lt", "LessThanEqual": "le", "GreaterThan": "gt", "GreaterThanEqual": "ge"}
_OPERATIONS = (
    {"IAdd": "add", "ISub": "sub", "IMul": "mul", "SNegate": "neg", "IEqual": "eq", "INotEqual": "ne"}
    | {"BitwiseAnd": "and", "BitwiseOr": "or", "BitwiseXor": "xor", "Not": "not"}
    | {"ShiftLeftLogical": "shl", "ShiftRightLogical": "lshr", "ShiftRightArithmetic": "ashr"}
    | {"LogicalAnd": "and", "LogicalOr": "or", "LogicalNot": "not", "LogicalEqual": "eq", "LogicalNotEqual": "ne"}
    | {op: op.lower() for op in ("UDiv", "UMod", "SDiv", "SRem", "SMod", "UMin", "UMax", "SMin", "SMax", "SAbs")}
    | {sign + op: sign.lower() + short for sign in "SU" for op, short in _ORDERS.items()}
)
_CONSTANTS = ("Constant", "ConstantTrue", "ConstantFalse", "ConstantNull", "ConstantComposite")


def is_constant(module: Declarations, value: int) -> bool:
    return module.op_of(value) in _CONSTANTS


def lanes_of(module: Declarations, value: int) -> list[int]:
    """The bits of each lane of an integer or bool constant. Empty for any other value."""
    if not is_constant(module, value):
        return []
    item = module.declared[value]
    if module.op_of(item.type) != "TypeVector":
        parts: Sequence[int] = [value]
    elif item.op == "ConstantNull":
        return [0] * module.declared[item.type].operands[1] if _width(module, item.type) else []
    else:
        parts = item.operands
    lanes = [lane for lane in map(module.integer, parts) if lane is not None]
    return lanes if len(lanes) == len(parts) else []


def evaluate(module: Declarations, op: str, type_id: int, operands: Sequence[int]) -> int:
    """The id of a constant, or of the operand that is chosen, that equals the result. 0 if there is none."""
    if op == "CopyObject":
        return operands[0] if is_constant(module, operands[0]) else 0
    if op == "Select" and len(choice := set(lanes_of(module, operands[0]))) == 1:
        return operands[1] if choice == {1} else operands[2]
    if op in ("LogicalAnd", "LogicalOr"):
        for one, other in (operands, operands[::-1]):
            if len(known := set(lanes_of(module, one))) == 1:
                return one if known == {op == "LogicalOr"} else other
    if op == "CompositeExtract":
        value = operands[0]
        for index in operands[1:]:
            parts = module.declared[value].operands if module.op_of(value) == "ConstantComposite" else ()
            value = parts[index] if index < len(parts) else 0
        return value
    lanes = _calculate(module, op, type_id, operands) if _width(module, type_id) else []
    if not lanes or None in lanes:
        return 0
    scalar = _scalar_type(module, type_id)
    parts = tuple(module.constant(scalar, lane or 0) for lane in lanes)
    return parts[0] if scalar == type_id else module.declare("ConstantComposite", type_id, parts)


def _calculate(module: Declarations, op: str, type_id: int, operands: Sequence[int]) -> Sequence[int | None]:
    values = [
        lanes_of(module, id_) for id_ in (operands[:2] if op in ("VectorShuffle", "CompositeInsert") else operands)
    ]
    if not values or not all(values):
        return []
    first, joined = values[0], [lane for value in values for lane in value]
    width, result_width = _width(module, module.declared[operands[0]].type), _width(module, type_id)
    if op in _OPERATIONS:
        return [fold(_OPERATIONS[op], lane, width) for lane in zip(*values, strict=True)]
    if op in ("SConvert", "UConvert") or (op == "Bitcast" and width == result_width):
        return [convert(lane, width, result_width, op == "SConvert") for lane in first]
    if op in ("Any", "All"):
        return [int(any(first) if op == "Any" else all(first))]
    if op == "Select":
        return [one if choice else other for choice, one, other in zip(*values, strict=True)]
    if op == "VectorShuffle":
        return [joined[at] if at < len(joined) else None for at in operands[2:]]
    if op == "CompositeInsert":
        return [first[0] if at == operands[2] else lane for at, lane in enumerate(values[1])]
    return joined if op == "CompositeConstruct" else []


def _scalar_type(module: Declarations, type_id: int) -> int:
    return module.declared[type_id].operands[0] if module.op_of(type_id) == "TypeVector" else type_id


def _width(module: Declarations, type_id: int) -> int:
    """Of each lane. 0 unless that is an integer or a bool."""
    op = module.op_of(scalar := _scalar_type(module, type_id))
    return module.declared[scalar].operands[0] if op == "TypeInt" else int(op == "TypeBool")
