"""Runs every instruction but those that change where lanes go."""

import operator
import re
from functools import cache

from support.warp import arithmetic
from support.warp.program import Fault, Unsupported, check_modifiers
from support.warp.state import is_predicate

DESCRIPTOR = 0x0123456789ABCDEF
"""What the driver leaves in constant bank 0 for global loads and stores to name."""

_SIZES = {"U8": 1, "S8": 1, "U16": 2, "S16": 2, "64": 8, "128": 16}
_MEMORY_MODIFIERS = " ".join([*_SIZES, "E SYS U CONSTANT STRONG GPU CTA SM LU"])
_SOURCE_LANE = {"IDX": lambda _, b: b, "UP": operator.sub, "DOWN": operator.add, "BFLY": operator.xor}


def execute(warp, line, lanes, word):
    if handler := _HANDLERS.get(line.mnemonic):
        handler(warp, line, lanes, word)
        return
    function, results, sources = _plan(line)
    lanes = lanes[:1] if line.mnemonic[0] == "U" else lanes
    columns = [warp.registers.read(operand, lanes, width) for operand, width in sources]
    rows = [function(line.modifiers, *values) for values in zip(*columns, strict=True)]
    for index, (operand, width) in enumerate(results):
        if operand not in ("PT", "UPT"):
            warp.registers.write(operand, lanes, [row[index] for row in rows], width)


def check_known(line):
    """For an instruction whose guard holds in no lane."""
    if line.mnemonic not in _HANDLERS:
        _plan(line)


@cache
def _plan(line):
    """The function, and the width of each result and each source. A register comes before predicates."""
    name, operands = line.mnemonic.removeprefix("U"), line.operands
    if name not in arithmetic.OPERATIONS:
        raise Unsupported("no such instruction is known")
    if line.mnemonic[0] == "U" and any(re.match(r"[-~!]?[RP]", operand) for operand in (*operands, line.guard or "")):
        raise Fault("the uniform datapath has no ordinary registers")
    function, known = arithmetic.OPERATIONS[name]
    check_modifiers(line, known)
    if name in ("ISETP", "PLOP3"):
        count = 2
    else:
        count = [index for index, operand in enumerate(operands) if not is_predicate(operand)][1]
    wide = name != "SHF" and bool({"64", "U64", "S64"} & set(line.modifiers))
    results = [(one, 1 + (wide or "WIDE" in line.modifiers)) for one in sorted(operands[:count], key=is_predicate)]
    sources = [(operand, 1 + wide) for operand in operands[count:]]
    if name == "IMAD" and {"WIDE", "HI"} & set(line.modifiers):
        sources[2] = (sources[2][0], 2)
    if name == "LEA" and "HI" in line.modifiers and sources[0][0][0] in "-~":
        function = arithmetic.negating_shift_add(sources[0][0][0])
        sources[0] = (sources[0][0][1:], 1)
    return function, results, sources


def _size(line):
    check_modifiers(line, _MEMORY_MODIFIERS)
    return next((_SIZES[word] for word in line.modifiers if word in _SIZES), 4)


def _write_loaded(warp, line, lanes, values):
    size = _size(line)
    if {"S8", "S16"} & set(line.modifiers):
        values = [arithmetic.signed(value, 8 * size) for value in values]
    warp.registers.write(line.operands[0], lanes, values, max(size // 4, 1))


def _load_constant(warp, line, lanes, _):
    _write_loaded(warp, line, lanes, warp.registers.constants(line.operands[1], lanes, _size(line)))


def _places(warp, line, operand, lanes, word):
    """The memory and the address of each lane."""
    descriptor, address = re.fullmatch(r"(?:desc\[(\w+)\])?\[(.*)\]", operand).groups()
    space = line.mnemonic[-1]
    if space == "G" and 80 <= warp.kernel.sm < 90 and "UR" not in operand:
        descriptor = f"UR{word >> (32 if line.mnemonic == 'LDG' else 64) & 63}"  # In bits that do not print.
    if descriptor and warp.registers.read(descriptor, [0], 2) != [DESCRIPTOR]:
        raise Fault(f"{descriptor} does not hold the descriptor")
    memories = [warp.local[lane] if space == "L" else warp.shared if space == "S" else warp.memory for lane in lanes]
    return zip(memories, warp.registers.addresses(address, lanes, 1 + (space == "G")), strict=True)


def _load(warp, line, lanes, word):
    size, (_, operand) = _size(line), line.operands
    _write_loaded(
        warp, line, lanes, [memory.load(at, size) for memory, at in _places(warp, line, operand, lanes, word)]
    )


def _store(warp, line, lanes, word):
    size, (operand, source) = _size(line), line.operands
    values = warp.registers.read(source, lanes, max(size // 4, 1))
    for (memory, address), value in zip(_places(warp, line, operand, lanes, word), values, strict=True):
        memory.store(address, size, value)


def _read_special(warp, line, lanes, _):
    check_modifiers(line, "32")
    destination, name = line.operands
    if name not in warp.special:
        raise Unsupported(f"the special register {name}")
    width = 1 + (line.mnemonic.startswith("CS2") and not line.modifiers)
    warp.registers.write(destination, lanes, [warp.special[name][lane] for lane in lanes], width)


def _half_constant(warp, line, lanes, _):
    check_modifiers(line, "MMA")
    warp.registers.write(line.operands[0], lanes, [arithmetic.half_constant(line.operands)] * len(lanes))


def _vote(warp, line, lanes, _):
    check_modifiers(line, "ANY ALL")
    *destinations, source = line.operands
    votes = warp.registers.read(source, lanes)
    ballot = sum(vote << lane for vote, lane in zip(votes, lanes, strict=True))
    outcome = any(votes) if "ANY" in line.modifiers else all(votes)
    for operand in destinations:
        warp.registers.write(operand, lanes, [outcome if is_predicate(operand) else ballot] * len(lanes))


def _shuffle(warp, line, lanes, _):
    check_modifiers(line, " ".join(_SOURCE_LANE))
    (mode,), (in_range, destination, *sources) = line.modifiers, line.operands
    values, distances, clamps = (warp.registers.read(operand, lanes) for operand in sources)
    if set(clamps) != {0 if mode == "UP" else 31}:
        raise Unsupported("a shuffle within parts of the warp")
    wanted = [_SOURCE_LANE[mode](lane, distance & 31) for lane, distance in zip(lanes, distances, strict=True)]
    givers = [other if 0 <= other < 32 else lane for lane, other in zip(lanes, wanted, strict=True)]
    if not set(givers) <= set(lanes):
        raise Fault("a shuffle reads a lane that is not there")
    warp.registers.write(destination, lanes, [values[lanes.index(lane)] for lane in givers])
    warp.registers.write(in_range, lanes, [0 <= other < 32 for other in wanted])


def _predicates_to_register(warp, line, lanes, _):
    check_modifiers(line, "")
    destination, file, rest, mask = line.operands
    values, mask = warp.registers.read(rest, lanes), int(mask, 16)
    for bit in (bit for bit in range(7) if mask >> bit & 1):
        flags = warp.registers.read(f"{file[:-1]}{bit}", lanes)
        values = [value & ~(1 << bit) | flag << bit for value, flag in zip(values, flags, strict=True)]
    warp.registers.write(destination, lanes, values)


def _register_to_predicates(warp, line, lanes, _):
    check_modifiers(line, "")
    _, source, mask = line.operands
    name, _, byte = source.partition(".B")
    values = [value >> 8 * int(byte or 0) for value in warp.registers.read(name, lanes)]
    for bit in (bit for bit in range(7) if int(mask, 16) >> bit & 1):
        warp.registers.write(f"P{bit}", lanes, [value >> bit & 1 for value in values])


_HANDLERS = {
    **dict.fromkeys(("LDC", "ULDC", "LDCU"), _load_constant),
    **dict.fromkeys(("LDG", "LDS", "LDL"), _load),
    **dict.fromkeys(("STG", "STS", "STL"), _store),
    **dict.fromkeys(("S2R", "S2UR", "CS2R"), _read_special),
    **dict.fromkeys(("VOTE", "VOTEU"), _vote),
    **dict.fromkeys(("P2R", "UP2UR"), _predicates_to_register),
    "R2P": _register_to_predicates,
    "HFMA2": _half_constant,
    "SHFL": _shuffle,
}
