"""An instruction: a view of one word of a function. Assigning to a field edits the function."""

from __future__ import annotations

from collections.abc import Iterable

from sasswrap.ir.module import IllegalEdit
from sasswrap.ir.sass import control
from sasswrap.ir.sass.isa import OPCODE_MASK
from sasswrap.ir.sass.operand import Operand
from sasswrap.ir.sass.statement import Statement
from sasswrap.ir.sass.words import Words


class _ControlField:
    def __set_name__(self, owner: type, name: str) -> None:
        self._name, self._field = name, control.FIELDS[name]

    def __get__(self, instruction: Instruction, owner: type) -> int:
        return self._field.get(instruction.word)

    def __set__(self, instruction: Instruction, value: int) -> None:
        function, offset = instruction._function, instruction.offset
        word = function._editable_word(offset)
        if not 0 <= value < 1 << self._field.width:
            raise IllegalEdit(
                f"{self._name} = {value} at {function._at(offset)} does not fit in {self._field.width} bits"
            )
        function._store(offset, self._field.put(word, value))


class Instruction:
    __slots__ = ("_function", "offset")

    stall = _ControlField()
    keep_issuing = _ControlField()
    write_barrier = _ControlField()
    read_barrier = _ControlField()
    wait_mask = _ControlField()
    reuse = _ControlField()

    def __init__(self, function: Words, offset: int) -> None:
        self._function = function
        self.offset = offset
        """The address that nvdisasm prints."""

    def __repr__(self) -> str:
        return f"<Instruction at {self.offset:#x}: {self.text or f'{self.word:#034x}'}>"

    @property
    def word(self) -> int:
        return self._function._load(self.offset)

    @property
    def opcode(self) -> int:
        return self.word & OPCODE_MASK

    @property
    def mnemonic(self) -> str | None:
        """The name without modifiers, or None for a carrier: an instruction that is not positively identified."""
        form = self._function._isa.identify(self.word)
        return form.mnemonic if form else None

    @property
    def editable(self) -> bool:
        """False for a carrier, and if a relocation will write into it."""
        return self.mnemonic is not None and self.offset not in self._function._relocated

    @property
    def _statement(self) -> Statement:
        function, offset = self._function, self.offset
        found = function._isa.decode(function._load(offset), offset)
        return found[1] if found else _CARRIER

    @property
    def modifiers(self) -> tuple[str, ...]:
        return self._statement.modifiers

    @modifiers.setter
    def modifiers(self, modifiers: Iterable[str]) -> None:
        words = modifiers.split(".") if isinstance(modifiers, str) else modifiers
        self._function._rewrite(self.offset, self._statement._replace(modifiers=tuple(filter(None, words))))

    @property
    def guard(self) -> Operand | None:
        """The predicate that it runs under, or None if it always runs."""
        return self._statement.guard

    @guard.setter
    def guard(self, guard: Operand | str | None) -> None:
        operand = Operand.parse(guard.removeprefix("@")) if guard and isinstance(guard, str) else guard or None
        self._function._rewrite(self.offset, self._statement._replace(guard=operand))

    @property
    def operands(self) -> tuple[Operand, ...]:
        return self._statement.operands

    @operands.setter
    def operands(self, operands: Iterable[Operand | str]) -> None:
        parsed = tuple(Operand.parse(operand) if isinstance(operand, str) else operand for operand in operands)
        self._function._rewrite(self.offset, self._statement._replace(operands=parsed))

    def set_operand(self, index: int, operand: Operand | str) -> None:
        operands: list[Operand | str] = list(self.operands)
        if not -len(operands) <= index < len(operands):
            self._function._editable_word(self.offset)
            raise IllegalEdit(f"the instruction at {self._function._at(self.offset)} has no operand {index}")
        operands[index] = operand
        self.operands = operands

    @property
    def text(self) -> str | None:
        """As nvdisasm prints it, or None for a carrier. Assigning sets all but the control code at once."""
        return self._function._isa.text(self.word, self.offset)

    @text.setter
    def text(self, text: str) -> None:
        try:
            statement = Statement.parse(text)
        except ValueError as error:
            raise IllegalEdit(f"at {self._function._at(self.offset)}, {error}") from None
        self._function._rewrite(self.offset, statement)

    @property
    def source(self) -> str | None:
        """`text` without `.reuse` and with the bits of each NaN. Assigning it to `text` changes nothing."""
        return self._statement.source() or None


_CARRIER = Statement("", (), None, ())
