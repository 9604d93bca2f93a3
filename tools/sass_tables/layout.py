"""Finds where the fields of an instruction lie, by flipping each of its bits."""

from __future__ import annotations

from sass_tables.draft import BITS, Draft, Table, bits_of
from sass_tables.oracle import Answer, Inquiry
from sasswrap.ir.sass import floats
from sasswrap.ir.sass.form import Field
from sasswrap.ir.sass.operand import ZERO, Atom, slots
from sasswrap.ir.sass.statement import OWN_REUSE, Statement

_FLOAT_PLACES = (("f32", 32), ("f64", 32), ("f16", 32), ("f16", 48), ("bf16", 32), ("bf16", 48))
Place = tuple[int, int]
"""The indexes of an operand, and of a slot in it."""


def read(answer: Answer) -> Statement:
    return Statement.parse(answer.text.replace("???", "INVALID").replace(".reuse", OWN_REUSE)).without_alias()


def shape(statement: Statement) -> tuple[object, ...]:
    guard = statement.guard and slots(statement.guard._template)
    return (statement.mnemonic, guard, *(slots(operand._template) for operand in statement.operands))


def find(word: int, zero: int) -> Inquiry[Answer | None, list[Draft]]:
    """The best first. A flip that happens to make RZ or PT hides a field's bit, so a plainer seed is tried too."""
    first = yield from _flip(word, zero)
    if first is None:
        return []
    plain = word
    for field in first.all_fields:
        if field.kind not in floats.FORMATS:
            bits = bits_of(field.mask)
            plain = plain & ~field.mask | (bits[2] | bits[3] if len(bits) > 4 else 0)
    second = yield from _flip(plain, zero)
    if second and second.explained & first.explained == first.explained and _same_words(first, second):
        return [second, first]
    return [first]


def _same_words(first: Draft, second: Draft) -> bool:
    a, b = ([text for table in (d.modifiers, *d.templates) for text in table.entries.values()] for d in (first, second))
    return a == b


def _flip(seed: int, zero: int) -> Inquiry[Answer | None, Draft | None]:
    own, moved, *others = yield [seed, seed, *(seed ^ 1 << bit for bit in BITS)]
    if not own or not moved or not own.is_valid:
        return None
    if not (base := read(own)).guard:
        return None
    targets = {place for place, _ in _atoms(read(moved), 0, set(), zero).items() - _atoms(base, 0, set(), zero).items()}
    atoms = _atoms(base, own.address, targets, zero)
    templates = [Table() for _ in base.operands]
    guard = slots(base.guard._template)[0]
    draft = Draft(seed, zero, base.mnemonic, guard, Table(), templates, [[] for _ in base.operands])
    numbers: dict[int, dict[Place, Atom]] = {}
    for bit, answer in zip(BITS, others, strict=True):
        if not answer or shape(other := read(answer)) != shape(base) or other.guard != base.guard:
            continue
        changed = [
            t for t, a, b in zip(templates, base.operands, other.operands, strict=True) if a._template != b._template
        ]
        changed += [draft.modifiers] * (other.modifiers != base.modifiers)
        now = _atoms(other, answer.address, targets, zero)
        if not changed:
            numbers[bit] = now
        elif len(changed) == 1 and now == atoms:
            changed[0].mask |= 1 << bit
    refused = sum(1 << bit for bit, answer in zip(BITS, others, strict=True) if not answer and bit != 91)
    # One value of a modifier can be illegal, and the bit that leads there still be a part of it.
    draft.modifiers.mask |= refused & (draft.modifiers.mask << 1 | draft.modifiers.mask >> 1)
    for place, atom in atoms.items():
        kind = "T" if place in targets else slots(base.operands[place[0]]._template)[place[1]]
        after = {bit: now[place] for bit, now in numbers.items()}
        field = _float_field(seed, atom, after) if isinstance(atom, str) else _integer_field(kind, seed, atom, after)
        if field is None:
            return None
        draft.fields[place[0]].append(field)
    draft.silent = sum(1 << bit for bit, now in numbers.items() if now == atoms) & ~draft.explained
    draft.modifiers.entries[seed & draft.modifiers.mask] = ".".join(base.modifiers)
    for table, operand in zip(templates, base.operands, strict=True):
        table.entries[seed & table.mask] = operand._template
    return draft


def _atoms(statement: Statement, address: int, targets: set[Place], zero: int) -> dict[Place, Atom]:
    """As they are encoded: URZ by its own number, and a target as a distance."""
    found: dict[Place, Atom] = {}
    for index, operand in enumerate(statement.operands):
        for position, (slot, atom) in enumerate(zip(slots(operand._template), operand._atoms, strict=True)):
            if (index, position) in targets:
                atom = int(atom) - address
            found[index, position] = zero if (slot, atom) == ("UR", ZERO) else atom
    return found


def _integer_field(kind: str, seed: int, value: int, after: dict[int, Atom]) -> Field:
    """Each bit adds a power of two of its own. That covers signs, scales and fields in several pieces."""
    runs: list[list[int]] = []
    sizes = {0}
    for bit, flipped in after.items():
        weight = (int(flipped) - value) * (-1 if seed >> bit & 1 else 1)
        if abs(weight) in sizes or weight.bit_count() != 1:
            continue
        sizes.add(abs(weight))
        if runs and runs[-1][0] + runs[-1][1] == bit and runs[-1][2] << runs[-1][1] == weight:
            runs[-1][1] += 1
        else:
            runs.append([bit, 1, weight])
    return Field(kind, value - sum((seed >> start & (1 << n) - 1) * weight for start, n, weight in runs), runs)


def _float_field(seed: int, text: str, after: dict[int, Atom]) -> Field | None:
    for name, start in _FLOAT_PLACES:
        field = Field(name, 0, [(start, floats.FORMATS[name].width, 1)])
        cases = [(seed, text), *((seed ^ 1 << bit, flipped) for bit, flipped in after.items())]
        if all(floats.without_payloads(str(field.get(word, 0))) == said for word, said in cases):
            return field
    return None
