"""A form: one opcode with one list of kinds of operand, and where in the word each of its fields lies."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from sasswrap.ir.sass import floats
from sasswrap.ir.sass.operand import ZERO, Access, Atom, Operand
from sasswrap.ir.sass.statement import Statement, imad_alias

T = TypeVar("T")
GUARD_MASK = 0xF000
WORD_SIZE = 16
_MAX_KEPT_OPERANDS = 2048
_GUARDS = {
    file: [
        None if bits == 7 else Operand(f"{'!' * (bits >> 3)}<{file}>", (bits & 7,), ((1, "read"),))
        for bits in range(16)
    ]
    for file in ("P", "UP")
}
_GUARD_BITS = {
    file: {None: 7, f"{file}T": 7} | {guard.source: bits for bits, guard in enumerate(guards) if guard}
    for file, guards in _GUARDS.items()
}
_DIRECTIONS = {"r": "read", "w": "write", "x": "read-write", "?": None}


class Choice(Generic[T]):
    """Bits that pick from a table. A value that the table lacks was refused by nvdisasm, or never tried."""

    def __init__(self, mask: int, table: dict[int, T]) -> None:
        self.mask, self.table = mask, table
        self._backwards: dict[T, int] = {}

    def bits_for(self, entry: T) -> int | None:
        """Of several that mean the same, the first, which is the one that compilers use most."""
        if not self._backwards:
            self._backwards = {entry: bits for bits, entry in reversed(self.table.items())}
        return self._backwards.get(entry)


class Field:
    """A number: `base`, plus each run of bits times its weight. `kind` is a slot's name, or a float format."""

    def __init__(self, kind: str, base: int, runs: Sequence[Sequence[int]]) -> None:
        self.kind, self.base = kind, base
        self.runs = sorted(
            ((start, (1 << length) - 1, weight) for start, length, weight in runs), key=lambda r: abs(r[2])
        )
        self.mask = sum(ones << start for start, ones, _ in self.runs)

    def get(self, word: int, zero: int) -> Atom:
        """`zero` is the encoding of URZ."""
        value = self.base
        for start, ones, weight in self.runs:
            value += (word >> start & ones) * weight
        if self.kind in floats.FORMATS:
            return floats.spell(value, self.kind)
        return ZERO if value == zero and self.kind == "UR" else value

    def put(self, atom: Atom, zero: int) -> int | None:
        """The bits, or None if it does not fit."""
        value = self.number(atom, zero)
        if value is None:
            return None
        rest, bits = value - self.base, 0
        for start, ones, weight in self.runs:
            part = rest // weight & ones
            rest, bits = rest - part * weight, bits | part << start
        # 0xffffffff and -0x1 are one 32-bit immediate, whichever way nvdisasm prints it.
        wraps = (
            self.kind == "I" and self.mask.bit_count() == 32 and abs(rest) == 1 << 32 and -(1 << 31) <= value < 1 << 32
        )
        return bits if rest == 0 or wraps else None

    def number(self, atom: Atom, zero: int) -> int | None:
        if self.kind in floats.FORMATS:
            return floats.read(atom, self.kind) if isinstance(atom, str) else None
        if isinstance(atom, str):  # To the parser, a decimal number is a float.
            return int(atom) if atom.lstrip("+-").isdigit() and len(atom) < 22 else None
        if self.kind == "UR":
            return zero if atom == ZERO else None if atom >= zero else atom
        return atom


class OperandForm:
    def __init__(self, templates: Choice[str], fields: list[Field]) -> None:
        self.templates, self.fields = templates, fields
        self.mask = templates.mask
        for field in fields:
            self.mask |= field.mask
        self.is_target = any(field.kind == "T" for field in fields)
        self._encoded: dict[str, int | None] = {}

    def put(self, operand: Operand, address: int, zero: int) -> int | None:
        if self.is_target:
            return self._put(operand, address, zero)
        if (text := operand.source) not in self._encoded:
            if len(self._encoded) >= _MAX_KEPT_OPERANDS:
                self._encoded.clear()
            self._encoded[text] = self._put(operand, address, zero)
        return self._encoded[text]

    def _put(self, operand: Operand, address: int, zero: int) -> int | None:
        template = operand._template.replace("<T>", "<I>")
        bits = self.templates.bits_for(template)
        if bits is None and template == "<F>":
            bits = self.templates.bits_for("<I>")
        if bits is None:
            return None
        for field, atom in zip(self.fields, operand._atoms, strict=True):
            if field.kind == "T" and (target := field.number(atom, zero)) is not None:
                atom = target - address
            if (part := field.put(atom, zero)) is None:
                return None
            bits |= part
        return bits


class Form:
    """A form as a table holds it.

    A table is `tables/sm_NN.jsonl.zst`: a line that lists the opcodes, then a line of forms for each. A choice is
    `[mask, keys, entries]`. These are the keys of a form:

    - `mnemonic`, `mask`, `bits`: a word is of this form if it has `bits` under `mask`, and each choice has it.
    - `excluded`: masks and values that belong to another form, such as a `PT` that nvdisasm leaves out.
    - `guard`, `modifiers`: the guard's register file, and a choice.
    - `operands`: for each, a choice of templates such as `-|<R>|`, and a field for each slot. A field is a kind, a
      base, and weighted runs of bits.
    - `accesses`: a choice of directions and widths.
    - `reuse`, `barriers`, `specific`: the operand that each reuse flag marks, the barriers that it can set, and
      whether it needs a chip such as sm_90a.
    - `carried`: silent bits that vary in real code.
    """

    def __init__(self, row: dict[str, Any], zero: int) -> None:
        self.zero = zero
        self.mnemonic: str = row["mnemonic"]
        self.mask: int = row["mask"]
        self.bits: int = row["bits"]
        """The value under `mask`, and elsewhere the usual value of the carried bits."""
        self.carried: int = row["carried"]
        """Bits that vary in real code, and that nvdisasm does not show."""
        self._guards, self._guard_bits = _GUARDS[row["guard"]], _GUARD_BITS[row["guard"]]
        self.modifiers = _choice(row["modifiers"], lambda text: tuple(text.split(".")) if text else ())
        self.operands = [
            OperandForm(_choice(t, str), [Field(*field) for field in fields]) for t, fields in row["operands"]
        ]
        self.excluded: list[tuple[int, int]] = [(mask, bits) for mask, bits in row["excluded"]]
        """Values that nvdisasm prints in another way, which is another form."""
        self.accesses = _choice(row["accesses"], str)
        self.reuse: list[int | None] = row["reuse"]
        """For each reuse flag the operand that it marks, -1 if it marks none, and None if it is refused."""
        self.barriers: int = row["barriers"]
        """1 if it can set a write barrier, plus 2 if it can set a read barrier."""
        self.needs_specific: bool = row["specific"]
        """Whether it exists only on an architecture with a suffix, such as sm_90a."""
        self.hidden = self.carried & ~self.modifiers.mask & ~sum(operand.templates.mask for operand in self.operands)
        """The carried bits that have no part in the text, as opposed to two values that print alike."""
        self._fixed = self.bits & self.mask
        self._readers: list[tuple[int, dict[int, Operand]]] = [(o.mask | self.accesses.mask, {}) for o in self.operands]
        self.has_target = any(operand.is_target for operand in self.operands)

    def decode(self, word: int, address: int) -> Statement | None:
        if (
            word & self.mask != self._fixed
            or (modifiers := self.modifiers.table.get(word & self.modifiers.mask)) is None
        ):
            return None
        if self.excluded and self.excludes(word):
            return None
        try:
            operands = tuple([known[word & mask] for mask, known in self._readers])
        except KeyError:
            if (fresh := self._read_operands(word, address)) is None:
                return None
            operands = fresh
        if self.mnemonic == "IMAD":
            modifiers = imad_alias(modifiers, operands)
        return _new(Statement, (self.mnemonic, modifiers, self._guards[word >> 12 & 15], operands))

    def excludes(self, word: int) -> bool:
        return any(word & mask == bits for mask, bits in self.excluded)

    def _read_operands(self, word: int, address: int) -> tuple[Operand, ...] | None:
        found = []
        for index, (mask, known) in enumerate(self._readers):
            if (operand := known.get(word & mask)) is None:
                form = self.operands[index]
                if (template := form.templates.table.get(word & form.templates.mask)) is None:
                    return None
                atoms = [field.get(word, self.zero) for field in form.fields]
                if form.is_target:
                    atoms = [int(a) + address if f.kind == "T" else a for f, a in zip(form.fields, atoms, strict=True)]
                    template = template.replace("<I>", "<T>")
                operand = Operand(template, tuple(atoms), self._accesses_of(word, index))
                if not form.is_target:
                    if len(known) >= _MAX_KEPT_OPERANDS:
                        known.clear()
                    known[word & mask] = operand
            found.append(operand)
        return tuple(found)

    def _accesses_of(self, word: int, index: int) -> tuple[Access, ...]:
        text = self.accesses.table.get(word & self.accesses.mask)
        return _parse_accesses(text)[index] if text else ()

    def encode(self, statement: Statement, address: int) -> int | None:
        """Bits 0-104, with the usual value in those that are carried. None if this form cannot say it."""
        modifiers = self.modifiers.bits_for(statement.modifiers)
        if modifiers is None or len(statement.operands) != len(self.operands):
            return None
        if (guard := self._guard_bits.get(statement.guard.source if statement.guard else None)) is None:
            return None
        word, taken = self.bits | modifiers | guard << 12, 0
        for form, operand in zip(self.operands, statement.operands, strict=True):
            part = form.put(operand, address, self.zero)
            if part is None or (word ^ part) & taken & form.mask:  # Two operands can share bits, and must then agree.
                return None
            word, taken = word | part, taken | form.mask
        return word


_new = tuple.__new__  # A third of the time of a NamedTuple's own constructor.
_accesses: dict[str, list[tuple[Access, ...]]] = {}


def _parse_accesses(text: str) -> list[tuple[Access, ...]]:
    """`w2 r2,r2,r0` is for `R4, desc[UR4][R2.64+0x8]`: a direction and a width for each slot of each operand."""
    if text not in _accesses:
        _accesses[text] = [
            tuple((int(item[1:]) if item[1:] else None, _DIRECTIONS[item[0]]) for item in part.split(",") if item)  # type: ignore[misc]
            for part in text.split(" ")
        ]
    return _accesses[text]


def _choice(row: Sequence[Any], convert: Any) -> Choice[Any]:
    """The keys are stored without the mask's trailing zeros."""
    mask, keys, entries = row
    shift = (mask & -mask).bit_length() - 1 if mask else 0
    return Choice(mask, {key << shift: convert(entry) for key, entry in zip(keys, entries, strict=True)})
