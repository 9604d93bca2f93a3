"""What a pass is. Outside code gets these names from `sasswrap.api`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    from sasswrap.ir.ptx.options import Options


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
        self.option, self._message = option, message

    def __reduce__(self) -> tuple[Any, ...]:
        return OptionError, (self.option, self._message)


class PluginRaised(Exception):
    """A plugin's code raised something in its own process. The message describes that."""


def describe_exception(error: BaseException) -> str:
    """One line for an exception from code that is not ours, with the place that raised it."""
    import traceback

    if isinstance(error, PluginRaised):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    place = f" (at {frames[-1].filename}:{frames[-1].lineno})" if frames[1:] else ""
    return " ".join(f"{type(error).__name__}: {error}{'' if isinstance(error, SyntaxError) else place}".split())


class Pass:
    """A frozen dataclass whose fields are its options. It must be deterministic.

    It is never told the mode. It always edits a copy, which the engine checks and keeps only in apply mode.
    """

    name: ClassVar[str]
    kind: ClassVar[str | tuple[str, ...]] = "cubin"
    """The kind of image that it works on, or several."""
    vendors: ClassVar[Sequence[str]] = ()
    """For a built-in pass whose kind is compiled for several vendors' chips, those that it is for."""
    idempotent: ClassVar[bool] = False
    """Whether a second run would change nothing, so that `apply --check` can judge a finished file."""
    shows_in: ClassVar[Sequence[str]] = ()
    """For built-in passes: the kinds of finished image on which `unapplied` can judge it."""
    edits: ClassVar[bool] = True
    """False for a pass that only reads. Such a pass also runs where nothing can be edited."""
    undoes: ClassVar[Sequence[str]] = ()
    """The names of passes that must not be applied to the same function as this one."""
    runs_users_code: ClassVar[bool] = False
    """For built-in passes: it then runs where plugins do, so that all which that code reads is seen."""

    def check(self, folder: str) -> None:
        """Check the options. `folder` is the config's."""

    def check_apply(self) -> None:
        """Check what the options must be for a block in apply mode."""

    def prepare(self, kind: str) -> None:
        """For built-in passes: load what is slow to import, while a compiler makes an image of this kind."""

    def wants(self, function: Any) -> bool:
        """False for a function that is of no concern to the pass. The block then does not match it."""
        return True

    def unapplied(self, module: Any, functions: Sequence[Any]) -> Iterable[tuple[Any, str]]:
        """Each of the functions, or None for the image, that lacks the pass's effect. `Decline` if it cannot tell."""
        return ()

    def reads(self, folder: str) -> Sequence[str]:
        """The files that the result depends on, present or not, relative to `folder`. They enter cache keys."""
        return ()

    def programs(self) -> Sequence[str]:
        """The programs, found by PATH or by an absolute path, that the pass starts. They enter cache keys."""
        return ()


def kinds_of(pass_: Pass | type[Pass]) -> tuple[str, ...]:
    return (pass_.kind,) if isinstance(pass_.kind, str) else tuple(pass_.kind)


class FunctionPass(Pass):
    """Works on one selected function at a time. Its class follows from the image's kind."""

    def run(self, function: Any) -> object:
        """A string that it returns goes into the report."""
        raise NotImplementedError


@dataclass(frozen=True)
class Selection:
    functions: Sequence[Any]
    """Those that the block selects."""
    excluded: Sequence[Any]
    """Those that its `unless` rules out. They must stay as they are."""


class ModulePass(Pass):
    """Works on a whole module at once, for an edit that reaches beyond one function."""

    def run(self, module: Any, selection: Selection) -> Iterable[tuple[Any, str | Decline]]:
        """Edit `module`, and give what the report should say of each function, or of None for the whole.

        A function that is not selected may change only if it is named here. One with a `Decline` may not.
        """
        raise NotImplementedError


@dataclass(frozen=True)
class Remark:
    message: str = ""
    would_rewrite: int = 0
    """The count of a pass that is told the mode, and so edits nothing in report mode."""
    offsets: Sequence[int] = ()


class ConfiguredPass(FunctionPass):
    """A pass with no typed options, as the C ABI has none. It is made from the block's options and its mode."""

    option_names: ClassVar[Sequence[str] | None] = None
    """None takes any."""


@dataclass(frozen=True)
class Job:
    data: bytes
    arch: str
    functions: Sequence[str]
    """The symbols of the selected functions. The others must keep their bytes."""
    folder: str
    """The config's folder."""
    kind: str = "cubin"


class ImagePass(Pass):
    """Turns the bytes of a whole image into new ones."""

    def transform(self, job: Job) -> bytes:
        raise NotImplementedError


class GraftPass(Pass):
    """For built-in passes: it names options of ptxas, with which a compile assembles the selected kernels again."""

    def wants(self, function: Any) -> bool:
        return bool(function.is_kernel)

    def options(self, folder: str) -> Options:
        raise NotImplementedError
