"""Functions and instructions: views over the bytes of a cubin."""

from __future__ import annotations

from collections.abc import Iterator

from sasswrap.containers.cubin import Code, Resources
from sasswrap.ir.module import IllegalEdit
from sasswrap.ir.sass import architectures, control, opcodes

WORD_SIZE = 16


class _ControlField:
    def __init__(self, field: control.Field) -> None:
        self._field = field

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instruction: Instruction, owner: type) -> int:
        return self._field.get(instruction.word)

    def __set__(self, instruction: Instruction, value: int) -> None:
        where = f"{instruction._function.name}+{instruction.offset:#x}"
        if not instruction.editable:
            raise IllegalEdit(f"the instruction at {where} is not editable")
        if not 0 <= value < 1 << self._field.width:
            raise IllegalEdit(f"{self._name} = {value} at {where} does not fit in {self._field.width} bits")
        instruction._function._store(instruction.offset, self._field.put(instruction.word, value))


class Instruction:
    """One 128-bit word. Assigning to a control field edits the function."""

    __slots__ = ("_function", "offset")

    stall = _ControlField(control.STALL)
    keep_issuing = _ControlField(control.KEEP_ISSUING)
    write_barrier = _ControlField(control.WRITE_BARRIER)
    read_barrier = _ControlField(control.READ_BARRIER)
    wait_mask = _ControlField(control.WAIT_MASK)
    reuse = _ControlField(control.REUSE)

    def __init__(self, function: Function, offset: int) -> None:
        self._function = function
        self.offset = offset
        """The address that nvdisasm prints."""

    @property
    def word(self) -> int:
        return self._function._load(self.offset)

    @property
    def mnemonic(self) -> str | None:
        """The name without modifiers, or None for an instruction that is not positively identified."""
        return opcodes.mnemonic(self.word, self._function._sm)

    @property
    def editable(self) -> bool:
        """False if it is not identified, or if a relocation will write into it."""
        return self.mnemonic is not None and self.offset not in self._function._relocated


class Function:
    """A kernel or a device function. Iterating over it gives its instructions."""

    def __init__(self, data: bytearray, arch: str, section: Code, name: str, span: range) -> None:
        self._data, self._base, self._span = data, section.offset, span
        self._extent = slice(section.offset + span.start, section.offset + span.stop)
        self._sm = architectures.number(arch)
        self._relocated = {offset - offset % WORD_SIZE for offset in section.relocated}
        self.name = name
        self.arch = arch
        self.caller: str | None = section.name if span.start else None
        """For a private copy of a function that was not inlined, the kernel that holds it."""
        self.is_kernel: bool = section.is_kernel and not span.start
        self.resources: Resources = section.resources

    @property
    def code(self) -> bytes:
        return bytes(self._data[self._extent])

    def __len__(self) -> int:
        return len(self._span)

    def __iter__(self) -> Iterator[Instruction]:
        if reason := architectures.why_uneditable(self.arch):
            raise IllegalEdit(reason)
        return (Instruction(self, offset) for offset in self._span)

    def _load(self, offset: int) -> int:
        return int.from_bytes(self._data[self._base + offset : self._base + offset + WORD_SIZE], "little")

    def _store(self, offset: int, word: int) -> None:
        self._data[self._base + offset : self._base + offset + WORD_SIZE] = word.to_bytes(WORD_SIZE, "little")

    def _changes_since(self, before: Function) -> list[Instruction]:
        old, new = before.code, self.code
        if old == new:
            return []
        starts = (at for at in range(0, len(new), WORD_SIZE) if old[at : at + WORD_SIZE] != new[at : at + WORD_SIZE])
        return [Instruction(self, self._span.start + at) for at in starts]
