"""Puts the functions of a text into the cubins that they were lifted from."""

from __future__ import annotations

from collections.abc import Collection

from sasswrap import files
from sasswrap.errors import Error
from sasswrap.ir.module import IllegalEdit
from sasswrap.ir.sass import control, hand_edits
from sasswrap.ir.sass.assemble import assemble
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.isa import Isa
from sasswrap.ir.sass.legality import LocatedEdit
from sasswrap.ir.sass.mlir.parser import FunctionText, Operation, Text, statement_of
from sasswrap.ir.sass.mlir.printer import CARRIER, fields_of, module_text
from sasswrap.ir.sass.module import SassModule
from sasswrap.ir.sass.moves.meaning import Difference


class Lowering:
    """A function is found by its architecture, its name and its code, so the text of a cubin fits its object too."""

    def __init__(self, text: Text) -> None:
        self._text = text
        self._texts: dict[tuple[str, str, str | None, str], list[FunctionText]] = {}
        self._uses: dict[tuple[str, str, str | None, str], int] = {}
        for one in text.functions():
            self._texts.setdefault((one.arch, one.name, one.caller, one.source), []).append(one)
        self.functions = self.instructions = 0
        self.changes: list[tuple[str, str, list[int]]] = []
        """The architecture, the function and the offsets."""
        self.differences: list[tuple[str, str, Difference]] = []
        """The architecture and the name of each function whose meaning the text changes, and the first way how."""

    def into(self, module: SassModule) -> bytes:
        edited = module.copy()
        for function, original in zip(edited.functions, module.functions, strict=True):
            key = (function.arch, function.name, function.caller, files.digest(function.code))
            if texts := self._texts.get(key):
                # Where a library has the same function several times, one text serves for all, or each has its own.
                self._uses[key] = number = self._uses.get(key, 0) + 1
                self._lower(
                    texts[min(number, len(texts)) - 1], function, original, None if module.uneditable else function._isa
                )
        return edited.lower()

    def check_all_used(self, target: str) -> None:
        for key, texts in self._texts.items():
            used = self._uses.get(key, 0)
            if not used or any(_says(spare) != _says(texts[used - 1]) for spare in texts[used:]):
                raise Error(
                    f"{target} does not hold the {key[0]} code that {key[1]} in {self._text.path} was lifted from. "
                    "Name the file that was lifted, or lift this one."
                )

    def _lower(self, text: FunctionText, function: Function, original: Function, isa: Isa | None) -> None:
        if len(text.operations) != len(function):
            raise self._text.error(
                text.operations[-1].position if text.operations else 0,
                f"{function.name} has {len(text.operations):,} instructions here and {len(function):,} in the binary. "
                "None can be added or removed; make one a NOP instead",
            )
        own = {word for _, word in function._words()}
        written = []
        for operation, (offset, old) in zip(text.operations, function._words(), strict=True):
            try:
                written.append(_word_of(operation, offset, old, isa, own))
            except (IllegalEdit, ValueError) as cause:
                raise self._text.error(operation.position, cause) from None
        for offset, word in zip(function._span, written, strict=True):
            if word != function._load(offset):
                function._store(offset, word)
        if changed := function._changes_since(original):
            try:
                difference = hand_edits.settle(function, original)
            except IllegalEdit as cause:
                ends = cause.offsets if isinstance(cause, LocatedEdit) else changed[:1]
                _, nearest = min((abs(at - end), at) for at in changed for end in ends)
                raise self._text.error(text.operations[function._span.index(nearest)].position, cause) from None
            self.changes.append((function.arch, function.name, function._changes_since(original)))
            self.differences += [(function.arch, function.name, difference)] if difference else []
        self.functions, self.instructions = self.functions + 1, self.instructions + len(function)


def _says(text: FunctionText) -> list[tuple[object, ...]]:
    return [operation[1:] for operation in text.operations]


def why_no_round_trip(function: Function, decodes: bool) -> str | None:
    """Prints the function, reads the text, and lowers it. The words come from the text, not from the function."""
    text = Text("".join(module_text([(function, function)], function.arch, decodes)), "its text")
    isa, size = function._isa if decodes else None, function._span.step
    try:
        (parsed,) = text.functions()
        pairs = zip(parsed.operations, function._span, strict=True)
        code = b"".join(_word_of(one, offset, one.raw or 0, isa).to_bytes(size, "little") for one, offset in pairs)
    except (Error, IllegalEdit, ValueError) as cause:
        return str(cause)
    same = (parsed.name, parsed.caller, code) == (function.name, function.caller, function.code)
    return None if same else "it comes back with other bytes"


def _word_of(operation: Operation, offset: int, old: int, isa: Isa | None, own: Collection[int] = ()) -> int:
    """`own` has the words of the function, by which a line that was moved is known."""
    raw = old if operation.raw is None else operation.raw
    if operation.fields == CARRIER:
        if raw != old:
            raise IllegalEdit("a sass.inst is not identified, so it can be neither edited, moved nor put in")
        return old
    if raw in own and fields_of(isa, raw, offset) == operation.fields:
        return raw & ~control.MASK | operation.control
    if isa is None or (present := fields_of(isa, old, offset)) is CARRIER:
        raise IllegalEdit("the binary's instruction here is not identified, so it cannot be edited")
    if operation.fields == present:
        word = old & ~control.MASK | operation.control
        if raw != old == word:
            raise IllegalEdit("raw was changed and the fields were not. Edit the fields, or delete raw")
        return word
    moved = raw if isa.identify(raw) else old  # A line that was moved brings its carried bits along.
    return assemble(isa, statement_of(operation.fields)[0], offset, moved) & ~control.MASK | operation.control
