"""The options of ptxas that one kernel can have for itself, and how they join those of the command."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

# A flag that is not here has one name, and is passed on as it is.
_SHORT_NAMES = dict(
    pair.split("=")
    for pair in """
    opt-level=O Ofast-compile=Ofc def-load-cache=dlcm def-store-cache=dscm force-load-cache=flcm force-store-cache=fscm
    register-usage-level=regUsageLevel disable-optimizer-constants=disable-optimizer-consts verbose=v verbose2=v2
    device-function-maxrregcount=func-maxrregcount gpu-name=arch machine=m output-file=o entry=e options-file=optf
    input-as-string=ias help=h version=V list-arch=arch-ls list-version=version-ls compile-only=c device-debug=g
    extensible-whole-program=ewp compile-as-tools-patch=astoolspatch generate-line-info=lineinfo
    position-independent-code=pic warning-as-error=Werror disable-warnings=w warn-on-spills=warn-spills
    """.split()  # noqa: SIM905
)
_REFUSED = {
    "arch m o e optf ias h V arch-ls version-ls": "sasswrap names the input, the output and the chip",
    "c ewp astoolspatch pic preserve-relocs sanitize": "it changes how the whole module is linked or loaded",
    "g lineinfo suppress-debug-info": "debug information belongs to the whole module",
    "maxntid": "it changes how the kernel can be launched. Use the pass launch-bounds",
    "apply-controls": "the option `controls` names that file",
    "Xptxas ptxas-options": "these are ptxas's own flags, as in -O2",
}
_SEPARATE_FUNCTIONS = {"c": "relocatable code (-rdc)", "ewp": "code that is still to be linked", "g": "debug code (-G)"}


class Flag(NamedTuple):
    name: str
    """The short one, with no dash."""
    value: str
    words: tuple[str, ...]


class Conflict(Exception):
    """Two blocks give one option different values. The message is the option's name."""


def parse(words: Iterable[str]) -> Iterator[Flag]:
    """A word with no dash is the value of the flag before it, or else a flag with no name."""
    groups: list[list[str]] = []
    for word in words:
        if groups and not word.startswith("-") and len(groups[-1]) == 1 and "=" not in groups[-1][0]:
            groups[-1].append(word)
        else:
            groups.append([word])
    for first, *rest in groups:
        joined = re.fullmatch(r"-(O|m)(\d+)", first) or re.fullmatch(r"--?([^=]*)=?(.*)", first, re.DOTALL)
        name, value = joined.groups() if joined else ("", first)
        yield Flag(_SHORT_NAMES.get(name, name), rest[0] if rest else value, (first, *rest))


def obstacle(command_flags: Sequence[str]) -> str | None:
    """The kind of code that a command makes, if a kernel of it cannot be assembled apart from what it calls."""
    return next((_SEPARATE_FUNCTIONS[f.name] for f in parse(command_flags) if f.name in _SEPARATE_FUNCTIONS), None)


@dataclass(frozen=True)
class Options:
    flags: tuple[Flag, ...] = ()
    controls: str | None = None
    """The path of a file for `--apply-controls`."""
    cutlass: bool | None = None

    @classmethod
    def of(cls, flags: Sequence[str] = (), controls: str | None = None, cutlass: bool | None = None) -> Options:
        """Each of `flags` is split as by a shell. Raises `ValueError`, with words that follow `flags`."""
        try:
            parsed = tuple(parse(word for text in flags for word in shlex.split(text)))
        except ValueError as error:
            raise ValueError(f"cannot be split into words: {str(error).lower()}.") from None
        for flag in parsed:
            if not flag.name or "\0" in "".join(flag.words):
                raise ValueError(f"has {flag.words[0]!r}, which is no flag.")
            if why := next((why for names, why in _REFUSED.items() if flag.name in names.split()), None):
                raise ValueError(f"cannot have {flag.words[0]}: {why}.")
        return cls(tuple({flag.name: flag for flag in parsed}.values()), controls, cutlass)

    def combined(self, other: Options) -> Options:
        values = {flag.name: flag.value for flag in self.flags}
        for flag in other.flags:
            if values.get(flag.name, flag.value) != flag.value:
                raise Conflict(f"-{flag.name}")
        for name in ("controls", "cutlass"):
            if len({getattr(self, name), getattr(other, name)} - {None}) > 1:
                raise Conflict(name)
        flags = (*self.flags, *(flag for flag in other.flags if flag.name not in values))
        return Options(flags, self.controls or other.controls, other.cutlass if self.cutlass is None else self.cutlass)

    def on_top_of(self, command_flags: Sequence[str]) -> tuple[str, ...]:
        """The command's own value of a flag is left out, as ptxas warns of a flag that it gets twice."""
        own = (*self.flags, *parse([f"--apply-controls={self.controls}"] if self.controls else []))
        kept = (flag for flag in parse(command_flags) if all(flag.name != mine.name for mine in own))
        return tuple(word for flag in (*kept, *own) for word in flag.words)
