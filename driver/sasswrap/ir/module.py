"""What the engine needs of a lifted image, whatever its kind."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Protocol, runtime_checkable


class IllegalEdit(Exception):
    """A pass made a change that is not allowed. The engine adds the pass's name."""


class Routine(Protocol):
    """A function in a module."""

    @property
    def name(self) -> str: ...

    @property
    def arch(self) -> str:
        """As a rule its image's. In a shader, the stages that reach it, joined by `+`."""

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
        """The module in `data`, which a pass made of this one. Raises `IllegalEdit` if it cannot take its place."""

    def verify(self, before: Module, allowed: set[int], structural: bool) -> dict[int, list[int]]:
        """The offsets changed since `before`, by the index there of each function that is changed or gone.

        A kind with no offsets gives empty lists.
        `structural` says that the edits were made through the functions' fields, and not to bytes.
        Raises `IllegalEdit` for an illegal result, or a change to a function whose index is not `allowed`.
        """

    def lower(self) -> bytes: ...


@runtime_checkable
class TextRoutine(Routine, Protocol):
    """What `inspect` and `diff` need of a function that is not SASS."""

    @property
    def is_kernel(self) -> bool:
        """Whether it is an entry point."""

    @property
    def text(self) -> str:
        """A line for each instruction."""

    @property
    def figures(self) -> Mapping[str, int | None]:
        """Its resources by their names, which are the same for every function of the kind."""


class TextModule(Module, Protocol):
    """A module that is not SASS."""

    @property
    def functions(self) -> Sequence[TextRoutine]: ...

    @property
    def text(self) -> str:
        """All of it, for `lift`."""

    @property
    def preamble(self) -> str:
        """What is outside its functions and worth comparing, for `diff`."""
