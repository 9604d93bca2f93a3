"""What the passes did, as records and as lines of text."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import TypedDict

SCHEMA = 1
"""The version of every JSON document that sasswrap writes."""
APPLIED = "apply"
"""The tool in a record that `sasswrap apply` left."""


class Outcome(str, Enum):
    REWROTE = "rewrote"
    WOULD_REWRITE = "would-rewrite"
    UNCHANGED = "unchanged"
    FLAGGED = "flagged"
    DECLINED = "declined"
    UNDECIDED = "undecided"  # A selector needs the compile, and this is a link or a finished file.
    DEFERRED = "deferred"  # Relocatable code: the pass runs at the device link.


class Detail(TypedDict, total=False):
    """What a wrapped call records of a function, for `sasswrap report`."""

    kind: str
    caller: str
    before: dict[str, int | None]
    after: dict[str, int | None]
    """Left out if it is the same."""
    removed: bool
    words: list[list[int | str]]
    """For SASS, the first changes: each an offset, with the old and the new word in hex."""
    lines: list[str]
    """For other kinds, the start of a unified diff."""


@dataclass(slots=True)
class Finding:
    name: str
    """The pass."""
    block: int
    """The block's place in the config, from 1."""
    id: str
    mode: str
    image: str
    arch: str
    function: str | None
    outcome: Outcome
    message: str = ""
    instructions: int = 0
    offsets: Sequence[int] = ()
    rewritten: int = 0
    """The number of instructions. A native plugin in report mode can count more than it lists."""
    detail: Detail | None = None
    unmet: bool = False
    """It was declined for its architecture, which the block names."""

    def record(self) -> dict[str, object]:
        fields = {name: getattr(self, name) for name in self.__slots__} | {"offsets": list(self.offsets)}
        if self.detail is None:
            del fields["detail"]
        if not self.unmet:
            del fields["unmet"]
        return fields

    def __str__(self) -> str:
        name = self.name if self.id == self.name else f"{self.name} ({self.id})"
        what = self.outcome.value.replace("-", " ")
        if self.rewritten:
            what += f" {self.rewritten:,} of {self.instructions:,} instructions"
        subject = " ".join(filter(None, (self.image, self.arch, self.function)))
        return printable(f"{name} [{self.mode}] {subject}: {what}" + (f": {self.message}" if self.message else ""))


def printable(text: str) -> str:
    """Names come from binaries, and must not be able to start a line or steer a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
