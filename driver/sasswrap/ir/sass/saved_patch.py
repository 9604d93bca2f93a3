"""A hand edit as a file: TOML that pins each function's bytes before and after. docs/passes.md shows one."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sasswrap import files
from sasswrap.ir.module import IllegalEdit
from sasswrap.ir.sass import checks, control
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.instruction import Instruction

FORMAT = 1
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
class Entry:
    name: str
    caller: str
    arch: str
    before: str
    after: str
    edits: list[Edit]

    @classmethod
    def between(cls, old: Function, new: Function) -> Entry:
        """The edits are tried on a copy, so that what is saved is known to apply. Raises `IllegalEdit`."""
        if len(old) != len(new) or old.resources != new.resources or old._span != new._span:
            raise IllegalEdit("its length or its resources differ")
        offsets = checks.check_edit(new, old)
        edits = [Edit.between(old.at(offset), new.at(offset)) for offset in offsets]
        trial = Function(bytearray(old._data), old._cubin, old._section, old.name, old._span)
        for edit in edits:
            edit.apply(trial)
        if trial.code != new.code:
            raise IllegalEdit(f"at {new._at(trial._changes_since(new)[0])} it changes bits that no field holds")
        return cls(old.name, old.caller or "", old.arch, SavedPatch.digest(old), SavedPatch.digest(new), edits)


class SavedPatch:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self.entries = list(entries)
        self._by_name: dict[tuple[str, str], list[Entry]] = {}
        self._by_stem: dict[str, list[Entry]] = {}
        for entry in self.entries:
            self._by_name.setdefault(key(entry.name, entry.caller), []).append(entry)
            if not entry.caller:
                self._by_stem.setdefault(_stem(entry.name), []).append(entry)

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
        if root.get("format") != FORMAT:
            raise ValueError(f"its format is {root.get('format')}, and this sasswrap reads {FORMAT}")
        tables = _take(root, "the file", format=int, function=list)["function"]
        return cls(map(_entry, tables))

    def text(self) -> str:
        import tomlkit
        from tomlkit.items import Array, Integer, Item, Trivia

        def row(edit: Edit) -> Item:
            table = tomlkit.inline_table()
            table.update(offset=Integer(edit.offset, Trivia(), f"{edit.offset:#06x}"), was=edit.was)
            table.update(({"text": edit.text} if edit.text else {}) | edit.control)
            return table

        tables = [
            {name: value for name, value in vars(entry).items() if value}
            # Appending to an array of tomlkit's takes time in proportion to its length.
            | {"edits": Array(list(map(row, entry.edits)), Trivia(), multiline=True)}
            for entry in self.entries
        ]
        return _HEADING + tomlkit.dumps({"format": FORMAT, "function": tables})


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
    fields = _take(table, "a function", {"caller": str}, name=str, arch=str, before=str, after=str, edits=list)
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
    return Entry(fields["name"], fields.get("caller", ""), fields["arch"], fields["before"], fields["after"], edits)
