"""What a pass is. Outside code gets these names from `sasswrap.api`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from sasswrap.ir.sass.function import Function


class Decline(Exception):
    """Raise it to leave the function, or the image, alone. The reason is recorded."""


class Violation(Exception):
    """Raise it when code breaks a rule. Report mode records the message; apply mode fails the build."""


class PassError(Exception):
    """Raise it when the pass cannot do its job. The build fails, in either mode."""


class OptionError(Exception):
    """Raise it from `check` for a bad option. The message follows the option's name."""

    def __init__(self, option: str, message: str) -> None:
        super().__init__(f"{option} {message}")
        self.option = option


class Pass:
    """A frozen dataclass whose fields are its options. It must be deterministic.

    It is never told the mode. It always edits a copy, which the engine checks and keeps only in apply mode.
    """

    name: ClassVar[str]
    kind: ClassVar[str] = "cubin"
    idempotent: ClassVar[bool] = False
    """Whether a second run would change nothing, so that `apply --check` can judge a finished file."""
    edits: ClassVar[bool] = True
    """False for a pass that only reads. Such a pass also runs where nothing can be edited."""

    def check(self, folder: str) -> None:
        """Check the options. `folder` is the config's."""

    def reads(self, folder: str) -> Sequence[str]:
        """The files that the result depends on, present or not, relative to `folder`. They enter cache keys."""
        return ()

    def programs(self) -> Sequence[str]:
        """The programs, found by PATH or by an absolute path, that the pass starts. They enter cache keys."""
        return ()


class FunctionPass(Pass):
    """Works on one selected function at a time."""

    def run(self, function: Function) -> None:
        raise NotImplementedError


@dataclass(frozen=True)
class Job:
    data: bytes
    arch: str
    functions: Sequence[str]
    """The symbols of the selected functions. The others must keep their bytes."""
    folder: str
    """The config's folder."""


class ImagePass(Pass):
    """Turns the bytes of a whole image into new ones."""

    def transform(self, job: Job) -> bytes:
        raise NotImplementedError
