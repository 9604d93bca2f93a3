"""A pass's typed fields, read as the schema of its options."""

from __future__ import annotations

import dataclasses
import types
import typing
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from sasswrap.engine.passes import ConfiguredPass, Pass

_NOUNS = {bool: "true or false", int: "a whole number", float: "a number", str: "a string"}
_UNIONS = (types.UnionType, typing.Union)


@dataclass(frozen=True)
class Option:
    name: str
    type: Any
    required: bool
    default: object

    @property
    def expected(self) -> str:
        return _describe(self.type)

    def convert(self, value: object) -> object:
        """`value` as the field's type. Raises ValueError if it is not of that type."""
        return _convert(value, self.type)


def options_of(cls: type[Pass]) -> dict[str, Option]:
    """Raises TypeError for a field whose type TOML cannot spell."""
    if (described := getattr(cls, "described_options", None)) is not None or issubclass(cls, ConfiguredPass):
        return dict(described or {})
    found = {}
    hints = typing.get_type_hints(cls)
    for field in dataclasses.fields(cls):  # type: ignore[arg-type]
        default = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
        required = default is dataclasses.MISSING
        _describe(hints[field.name])
        found[field.name] = Option(field.name, hints[field.name], required, None if required else default)
    return found


def _alternatives(union: Any) -> list[Any]:
    return [member for member in get_args(union) if member is not type(None)]


def _describe(wanted: Any) -> str:
    origin, members = get_origin(wanted), get_args(wanted)
    if wanted in _NOUNS:
        return _NOUNS[wanted]
    if origin in _UNIONS:
        return " or ".join(_describe(member) for member in _alternatives(wanted))
    if origin is Literal:
        return " or ".join(f'"{member}"' if isinstance(member, str) else str(member) for member in members)
    if origin in (list, tuple):
        return f"a list, each {_describe(members[0])}"
    if origin is dict:
        return f"a table, each value {_describe(members[1])}"
    raise TypeError(f"an option cannot have the type {wanted}")


def _convert(value: object, wanted: Any) -> object:
    origin, members = get_origin(wanted), get_args(wanted)
    if wanted is float and type(value) is int:
        return float(value)
    if type(value) is wanted:
        return value
    if origin in _UNIONS:
        for member in _alternatives(wanted):
            try:
                return _convert(value, member)
            except ValueError:
                continue
    elif origin is Literal:
        for member in members:
            if type(member) is type(value) and str(member).lower() == str(value).lower():
                return member
    elif origin in (list, tuple) and isinstance(value, (list, str)):
        return origin(_convert(item, members[0]) for item in ([value] if isinstance(value, str) else value))
    elif origin is dict and isinstance(value, dict):
        return {key: _convert(item, members[1]) for key, item in value.items()}
    raise ValueError
