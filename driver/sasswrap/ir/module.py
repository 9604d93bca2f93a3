"""What the engine needs of a lifted image, whatever its kind."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol


class IllegalEdit(Exception):
    """A pass made a change that is not allowed. The engine adds the pass's name."""


class Routine(Protocol):
    """A function in a module."""

    @property
    def name(self) -> str: ...

    @property
    def caller(self) -> str | None:
        """The function that this one is a private part of, if any. Selecting that selects this."""

    def __len__(self) -> int:
        """The number of instructions."""


class Module(Protocol):
    @property
    def functions(self) -> Sequence[Routine]: ...

    @property
    def uneditable(self) -> str | None:
        """Why no pass may edit this module, if none may."""

    def copy(self) -> Module:
        """A module that can be edited without changing this one."""

    def revert(self, index: int, before: Module) -> None:
        """Take back the edits to one function of a copy of `before`."""

    def replaced_by(self, data: bytes) -> Module:
        """The module in `data`, with the same functions in the same order. Raises `IllegalEdit` otherwise."""

    def verify(self, before: Module, allowed: set[int], structural: bool) -> dict[int, list[int]]:
        """The offsets changed since `before`, by the index of each changed function.

        `structural` says that the edits were made through the functions' fields, and not to bytes.
        Raises `IllegalEdit` for an illegal result, or a change to a function whose index is not `allowed`.
        """

    def lower(self) -> bytes: ...
