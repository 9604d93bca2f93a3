"""What a function calls, with which constant arguments, and which addresses it takes. Capstone decodes it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import capstone

from sasswrap.ir.host.program import Program, Span

_NEAR = re.compile(r"\[rip(?: ([-+]) (\w+))?\]")
_CONSTANT = re.compile(r"-?(0x[0-9a-f]+|\d+)")
_SCRATCH = ("rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11")
_REGISTERS = {
    part: f"r{name}"
    for name in ("ax", "bx", "cx", "dx", "si", "di", "bp")
    for part in (f"r{name}", f"e{name}", name, f"{name.rstrip('x')}l")
} | {f"r{number}{size}": f"r{number}" for number in range(8, 16) for size in ("", "d", "w", "b")}
# An entry of the PLT: perhaps endbr64, mold's mov to r11d, and bnd; then a jump through the GOT.
_PLT_ENTRY = re.compile(rb"(?:\xf3\x0f\x1e\xfa)?(?:\x41\xbb.{4})?\xf2?\xff\x25(.{4})", re.DOTALL)
_BATCH = 1 << 16
_LONGEST_INSTRUCTION = 15
MINUS_ONE = 0xFFFFFFFF


@dataclass(frozen=True)
class Call:
    target: int | None
    rsi: int | None
    rdx: int | None
    rcx: int | None
    r8: int | None


@dataclass
class Summary:
    calls: set[int] = field(default_factory=set)
    jumps: set[int] = field(default_factory=set)
    """Out of the function: tail calls, and its cold part."""
    takes: set[int] = field(default_factory=set)
    """Addresses in its operands, and those that it loads from a constant pointer."""
    with_arguments: list[Call] = field(default_factory=list)
    """The calls whose second to fourth arguments are all known."""


class Reader:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._decoder = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
        self._decoder.skipdata = True
        self._summaries: dict[Span, Summary] = {}
        self.plt: dict[int, int] = {}
        """Where each entry leads."""
        for region in program.regions:
            for entry in _PLT_ENTRY.finditer(region.data) if region.name.startswith(".plt") else ():
                slot = region.start + entry.end() + int.from_bytes(entry[1], "little", signed=True)
                if slot in program.pointers:
                    self.plt[region.start + entry.start()] = program.pointers[slot]

    def summary(self, function: Span) -> Summary:
        if function not in self._summaries:
            self._summaries[function] = self._read(function)
        return self._summaries[function]

    def _instructions(self, function: Span) -> Iterator[tuple[int, str, str]]:
        """Each with the address after it. In batches, as capstone holds a whole batch in memory."""
        position = function.start
        while position < function.end:
            stop = min(function.end, position + _BATCH)
            code = self._program.read(position, min(function.end, stop + _LONGEST_INSTRUCTION) - position)
            for address, size, mnemonic, operands in self._decoder.disasm_lite(code, position):
                if address >= stop:
                    break
                position = address + size
                yield position, mnemonic.rpartition(" ")[2], operands
            position = max(position, stop)

    def _read(self, function: Span) -> Summary:
        """Follows constants through registers in the order of the code, which is enough where arguments are set."""
        summary = Summary()
        known: dict[str, int | None] = {}
        pushed = None
        for after, mnemonic, operands in self._instructions(function):
            first, _, second = operands.partition(", ")
            is_branch = mnemonic == "call" or mnemonic[0] == "j"
            value, address = self._value(second or first, after, known, mnemonic, is_branch)
            if not is_branch:
                summary.takes.update(filter(None, (address, None if (second or first) in _REGISTERS else value)))
                if (register := _REGISTERS.get(first)) and mnemonic not in ("push", "cmp", "test"):
                    is_set = mnemonic in ("mov", "movabs", "lea") or (mnemonic == "or" and value == MINUS_ONE)
                    known[register] = pushed if mnemonic == "pop" else value if is_set else None
                pushed = value if mnemonic == "push" else pushed
            elif mnemonic == "call" or value is None or not function.start <= value < function.end:
                if value:
                    (summary.calls if mnemonic == "call" else summary.jumps).add(value)
                call = Call(value, known.get("rsi"), known.get("rdx"), known.get("rcx"), known.get("r8"))
                summary.with_arguments += [call] if call.rsi and call.rdx and call.rcx else []
                if mnemonic in ("call", "jmp"):
                    known |= dict.fromkeys(_SCRATCH)
        return summary

    def _value(
        self, operand: str, after: int, known: dict[str, int | None], mnemonic: str, is_branch: bool
    ) -> tuple[int | None, int | None]:
        """An operand's value, and its address if it is in memory."""
        if operand in _REGISTERS:
            return known.get(_REGISTERS[operand]), None
        if near := _NEAR.search(operand):
            address = after + (int(near[1] + near[2], 0) if near[1] else 0)
            value = address if mnemonic == "lea" else self._program.pointers.get(address)
            return value and self.plt.get(value, value), address
        if not _CONSTANT.fullmatch(operand):
            return None, None
        if (value := int(operand, 0)) in (-1, MINUS_ONE, (1 << 64) - 1):
            return MINUS_ONE, None
        return self.plt.get(value, value) if is_branch or self._program.has_fixed_addresses else None, None
