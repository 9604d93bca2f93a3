"""From words to instructions, blocks and functions, and back."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator

from sasswrap.errors import Damaged
from sasswrap.ir.spirv import grammar
from sasswrap.ir.spirv.function import LINES, Block, Definitions, SpirvFunction
from sasswrap.ir.spirv.instruction import UNKNOWN, Instruction

HEADER_WORDS = 5
_SIZE_OPERANDS = {"TypeInt": 0, "TypeFloat": 0, "TypeVector": 1, "TypeMatrix": 1}
_MAX_SIZE = 1 << 16


def unpack(data: bytes, byte_order: str) -> tuple[int, ...]:
    return struct.unpack(f"{byte_order}{len(data) // 4}I", data)


def pack(header: Iterable[int], instructions: Iterable[Instruction], byte_order: str) -> bytes:
    words = list(header)
    for instruction in instructions:
        words += instruction.words()
    return struct.pack(f"{byte_order}{len(words)}I", *words)


def split(words: tuple[int, ...]) -> Iterator[Instruction]:
    at, bound = HEADER_WORDS, words[3]
    sets: dict[int, str] = {}
    defined: set[int] = set()
    wide: set[int] = set()  # The 64-bit integer types, and their values.
    while at < len(words):
        opcode, start, end = words[at] & 0xFFFF, at + 1, at + (words[at] >> 16)
        if end == at or end > len(words):
            raise Damaged(f"the instruction at byte {4 * at:,} has {end - at} words")
        if opcode not in grammar.INSTRUCTIONS:
            yield Instruction(UNKNOWN, operands=(opcode, *words[start:end]))
            at = end
            continue
        op = grammar.INSTRUCTIONS[opcode][0]
        has_type, has_result, _ = grammar.shape(opcode)
        type_id = result = 0
        if has_result:
            start += 1 + has_type
            if start <= end:
                type_id, result = words[at + 1] if has_type else 0, words[start - 1]
            if not 0 < result < bound or (has_type and not type_id):
                raise Damaged(f"the Op{op} at byte {4 * at:,} has no result, or one outside the module's bound")
            if result in defined:
                raise Damaged(f"%{result} is defined twice")
            defined.add(result)
        operands = words[start:end]
        first = operands[0] if operands else 0
        made = Instruction(op, type_id, result, operands, 1 + (first in wide), sets.get(first, ""))
        if made.id_positions is None and len(operands) < grammar.required_operands(opcode):
            raise Damaged(f"the Op{op} at byte {4 * at:,} has {end - at} words")
        if max((type_id, *operands)) >= bound and max((type_id, *made.ids)) >= bound:
            raise Damaged(f"the Op{op} at byte {4 * at:,} uses an id outside the module's bound")
        if op in _SIZE_OPERANDS and not 0 < (size := operands[_SIZE_OPERANDS[op]]) <= _MAX_SIZE:
            raise Damaged(f"the Op{op} at byte {4 * at:,} has a size of {size:,}")
        if type_id in wide or (op == "TypeInt" and first > 32):
            wide.add(result)
        elif op == "ExtInstImport":
            sets[result] = made.string()
        yield made
        at = end


def group(module: Definitions, instructions: list[Instruction]) -> list[SpirvFunction]:
    """The functions in `instructions`, which begin with the first `OpFunction`."""
    functions: list[SpirvFunction] = []
    current: list[Instruction] = []
    for instruction in instructions:
        op = instruction.op
        if op not in ("Function", "Label", "FunctionEnd"):
            current.append(instruction)
            continue
        if (op == "Function") != (not functions or bool(functions[-1].tail)) or (
            op == "Label" and instruction.operands
        ):
            raise Damaged(f"an Op{op} is out of place")
        if op == "Function":
            current = [instruction]
            functions.append(SpirvFunction(module, current))
        elif op == "Label":
            current = []
            functions[-1].blocks.append(Block(instruction.result, current))
        else:
            current = functions[-1].tail = [instruction]
    if functions and not functions[-1].tail:
        raise Damaged("it ends inside a function")
    for function in functions:
        for block in function.blocks:
            while block.instructions and block.terminator.op in LINES:
                block.trailer = (block.instructions.pop(), *block.trailer)
            if not block.instructions:
                raise Damaged(f"the block %{block.label} is empty")
    return functions
