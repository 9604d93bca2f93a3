"""A function that an LLVM module defines, read from the text that `opt` prints."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from functools import cached_property

STRING = r'"[^"]*"'
NAME = rf"@(?:[-\w$.]+|{STRING})"
_AFTER_PARAMETERS = re.compile(r"(?: (?:local_)?unnamed_addr)?(?: addrspace\(\d+\))?(?: (#\d+))?")
_GROUP = re.compile(rf"{STRING}|(#\d+)")
_NUMBERED = re.compile(rf"{STRING}|([!@]\d+)")
_ASIDE = re.compile(rf"({STRING})|\s*;.*|\n\s*uselistorder(?:_bb)? .*")
_ATTRIBUTE = re.compile(rf"{STRING}(?:={STRING})?|[\w=]+(?:\([^)]*\))?")


def symbol(name: str) -> str:
    """From `@"a\\20b"` to `a b`."""
    text = re.sub(
        rb"\\([0-9A-F]{2}|\\)", lambda m: bytes.fromhex(m[1].decode()) if m[1] != b"\\" else m[1], os.fsencode(name)
    )
    return text[1:].removeprefix(b'"').removesuffix(b'"').decode(errors="backslashreplace")


@dataclass(eq=False)
class LlvmFunction:
    definition: str = field(repr=False)
    """From `define` to the closing brace, as printed."""
    _groups: dict[str, str] = field(repr=False)
    _image_arch: str
    caller: None = None

    def __post_init__(self) -> None:
        found = next(match for match in re.finditer(rf"{STRING}|({NAME})\(", self.definition) if match[1])
        self.reference: str = found[1]
        """How the IR names it."""
        self.name = symbol(self.reference)
        depth = 0
        for bracket in re.compile(rf"{STRING}|[()]").finditer(self.definition, found.end() - 1):
            if not (depth := depth + (bracket[0] == "(") - (bracket[0] == ")")):
                break
        self.signature = self.definition[: bracket.end()]
        self._rest = _AFTER_PARAMETERS.match(self.definition, bracket.end())
        self._qualifiers = self.definition[: found.start()].split()

    def __len__(self) -> int:
        return len(re.findall(r"\n  [^ #\]]", self.text))

    @cached_property
    def attributes(self) -> list[str]:
        return _ATTRIBUTE.findall(self._groups.get(self._rest[1] if self._rest else "", ""))

    def attribute(self, key: str) -> str | None:
        """The value of an attribute of the form `"key"="value"`."""
        return next((item[len(key) + 4 : -1] for item in self.attributes if item.startswith(f'"{key}"=')), None)

    @property
    def arch(self) -> str:
        return self._image_arch or self.attribute("target-cpu") or ""

    @property
    def is_kernel(self) -> bool:
        return any(word.endswith("_kernel") for word in self._qualifiers)

    @property
    def figures(self) -> dict[str, int | None]:
        return {"instructions": len(self), "allocas": len(re.findall(r"\n  %\S+ = alloca ", self.definition))}

    @cached_property
    def text(self) -> str:
        """With its attributes spelled out, and without what changes when other functions do."""
        text = _ASIDE.sub(lambda match: match[1] or "", self.definition)
        numbers: dict[str, str] = {}
        text = _NUMBERED.sub(lambda m: numbers.setdefault(m[1], f"{m[1][0]}{len(numbers)}") if m[1] else m[0], text)
        return _GROUP.sub(lambda match: self._groups.get(match[1], match[0]), text)

    def with_group(self, group: str) -> str:
        """The definition with another group of attributes, or with none."""
        assert self._rest
        end = self._rest.start(1) - 1 if self._rest[1] else self._rest.end()
        return f"{self.definition[:end]}{f' {group}' if group else ''}{self.definition[self._rest.end() :]}"
