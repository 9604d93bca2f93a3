"""A hand edit as a file: TOML that pins each function's bytes before and after. docs/passes.md shows one."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from sasswrap import files
from sasswrap.ir.module import IllegalEdit
from sasswrap.ir.sass import checks, control
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.instruction import Instruction
from sasswrap.ir.sass.moves.records import Records

FORMATS = (1, 2)
"""The second adds moves. A patch with none is written in the first, which every release reads."""
_HEADING = '# A hand edit, for a [[pass]] block with name = "patch" and path = this file.\n'
# The names of static and anonymous functions hold hashes of the source's path, which differs between checkouts.
_HAS_UNIT_ID = re.compile(r"_GLOBAL__N_|_INTERNAL_|__nv_static_")
_PARAMETERS = re.compile(r"\((?:[^()]|\([^()]*\))*\)$")
_HASH = re.compile(r"(?<=_)[0-9a-f]{8}(?:_\d+)?")


@dataclass(frozen=True)
class Edit:
    offset: int
    was: str
    """For the reader alone."""
    text: str | None
    control: dict[str, int]

    @classmethod
    def between(cls, old: Instruction, new: Instruction) -> Edit:
        changed = {name: getattr(new, name) for name in control.FIELDS if getattr(new, name) != getattr(old, name)}
        return cls(new.offset, old.text or "", new.source if new.source != old.source else None, changed)

    def apply(self, function: Function) -> None:
        instruction = function.at(self.offset)
        if self.text is not None:
            instruction.text = self.text
        for name, value in self.control.items():
            setattr(instruction, name, value)


@dataclass(frozen=True)
class Move:
    offset: int
    to: int
    was: str
    """For the reader alone."""


@dataclass(frozen=True)
class Entry:
    name: str
    caller: str
    arch: str
    before: str
    after: str
    edits: list[Edit]
    """By their offsets after the moves."""
    moves: Sequence[Move] = ()

    @classmethod
    def between(cls, old: Function, new: Function) -> Entry:
        """The edits are tried on a copy, so that what is saved is known to apply. Raises `IllegalEdit`."""
        if len(old) != len(new) or old.resources != new.resources or old._span != new._span:
            raise IllegalEdit("its length or its resources differ")
        checks.check_edit(new, old)
        trial, moves = old._copy(), []
        records = Records(trial)
        for source, to in _moves_between(old, new):
            moves.append(Move(old._span[source], old._span[to], trial.at(old._span[source]).text or ""))
            records.move(moves[-1].offset, moves[-1].to)
        edits = [Edit.between(trial.at(offset), new.at(offset)) for offset in new._changes_since(trial)]
        for edit in edits:
            edit.apply(trial)
        if trial.code != new.code:
            raise IllegalEdit(f"at {new._at(trial._changes_since(new)[0])} it changes bits that no field holds")
        return cls(old.name, old.caller or "", old.arch, SavedPatch.digest(old), SavedPatch.digest(new), edits, moves)

    def apply(self, function: Function) -> None:
        """The edits hold the control codes that the moves need, so the bytes are the same in every release."""
        records = Records(function)
        for move in self.moves:
            records.move(function.at(move.offset).offset, function.at(move.to).offset)
        for edit in self.edits:
            edit.apply(function)


def _moves_between(old: Function, new: Function) -> Iterable[tuple[int, int]]:
    """By their indexes. Where instructions cannot be moved, two that have changed places are saved as rewritten."""
    from sasswrap.ir.sass.moves import limits, matching

    return () if limits.why_not_this_chip(new) else matching.single_moves(matching.Match(new, old).origins)


class SavedPatch:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self.entries = list(entries)
        self._by_name: dict[tuple[str, str], list[Entry]] = {}
        self._by_stem: dict[str, list[Entry]] = {}
        for entry in self.entries:
            self._by_name.setdefault(key(entry.name, entry.caller), []).append(entry)
            if not entry.caller:
                self._by_stem.setdefault(_stem(entry.name), []).append(entry)

    @property
    def has_moves(self) -> bool:
        return any(entry.moves for entry in self.entries)

    @staticmethod
    def digest(function: Function) -> str:
        return files.digest(function.code)

    def entries_for(self, function: Function) -> list[Entry]:
        """For any architecture. A function whose parameters have changed has another symbol, and is still meant."""
        if (found := self._by_name.get(key(function.name, function.caller))) or function.caller:
            return found or []
        if not (namesakes := self._by_stem.get(_stem(function.name))):
            return []
        present = {key(section.name, None) for section in function._cubin.functions()}
        return [entry for entry in namesakes if key(entry.name, None) not in present]

    @classmethod
    def read(cls, path: str) -> SavedPatch:
        """Raises OSError or ValueError."""
        import tomli

        root = tomli.loads(files.read(path).decode("utf-8-sig"))
        if root.get("format") not in FORMATS:
            raise ValueError(
                f"its format is {root.get('format')!r}, and this sasswrap reads {FORMATS[0]} to {FORMATS[-1]}"
            )
        tables = _take(root, "the file", format=int, function=list)["function"]
        return cls(map(_entry, tables))

    def text(self) -> str:
        import tomlkit

        tables = [
            {name: value for name, value in vars(entry).items() if isinstance(value, str) and value}
            | ({"moves": _rows(map(vars, entry.moves))} if entry.moves else {})
            | {"edits": _rows({"offset": e.offset, "was": e.was, "text": e.text, **e.control} for e in entry.edits)}
            for entry in self.entries
        ]
        return _HEADING + tomlkit.dumps({"format": FORMATS[self.has_moves], "function": tables})


def _rows(rows: Iterable[dict[str, Any]]) -> object:
    """An array with an inline table on each line. It is made at once, as each append would go through all of it."""
    import tomlkit
    from tomlkit.items import Array, Integer, Item, Trivia

    tables: list[Item] = []
    for row in rows:
        offsets = {name: Integer(row[name], Trivia(), f"{row[name]:#06x}") for name in ("offset", "to") if name in row}
        tables.append(table := tomlkit.inline_table())
        table.update({name: value for name, value in (row | offsets).items() if value is not None})
    return Array(tables, Trivia(), multiline=True)


def key(name: str, caller: str | None) -> tuple[str, str]:
    first, second = (_HASH.sub("", text) if _HAS_UNIT_ID.search(text) else text for text in (name, caller or ""))
    return first, second


def _stem(symbol: str) -> str:
    """The name with its scopes and template arguments, and without its parameters."""
    import pydemumble

    signature = str(pydemumble.demangle(symbol) or symbol)
    return _PARAMETERS.sub("", signature)


def _take(table: object, what: str, optional: dict[str, type] | None = None, **required: type) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise ValueError(f"{what} is not a table")
    for name in (*table, *required):
        wanted = (required | (optional or {})).get(name)
        if wanted is None or type(table.get(name)) is not wanted:
            raise ValueError(f"{what} has {'an unknown key' if wanted is None else 'no valid'} {name}")
    return table


def _entry(table: object) -> Entry:
    fields = _take(
        table, "a function", {"caller": str, "moves": list}, name=str, arch=str, before=str, after=str, edits=list
    )
    edits = []
    for row in fields["edits"]:
        _take(
            row,
            f"an edit of {fields['name']}",
            {"was": str, "text": str} | dict.fromkeys(control.FIELDS, int),
            offset=int,
        )
        changed = {name: row[name] for name in control.FIELDS if name in row}
        edits.append(Edit(row["offset"], row.get("was", ""), row.get("text"), changed))
    moves = []
    for row in fields.get("moves", ()):
        _take(row, f"a move of {fields['name']}", {"was": str}, offset=int, to=int)
        moves.append(Move(row["offset"], row["to"], row.get("was", "")))
    pins = fields["before"], fields["after"]
    return Entry(fields["name"], fields.get("caller", ""), fields["arch"], *pins, edits, moves)
