"""A plan: the steps of one compile, and the places in it where device code appears."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum

from sasswrap import files
from sasswrap.plan.recipe import Recipe


class Unfamiliar(Exception):
    """The adapter cannot say what the compiler would do. The real compiler must run by itself."""


class Forward(Exception):
    """The tool would only start another that sasswrap wraps, as hipcc does on NVIDIA's platform."""

    def __init__(self, name: str, tool: str, words: list[str]) -> None:
        self.name, self.tool, self.words = name, tool, words


@dataclass(eq=False)
class Step:
    work: list[str] | Callable[[], bytes | None]
    """A program with its arguments, or something to do in this process, which may return bytes for stdout."""
    after: list[Step] = field(default_factory=list)
    env: dict[str, str] | None = None
    """In place of the plan's."""
    announcement: bytes = b""
    """Goes to stderr first."""
    interactive: bool = False
    """It keeps the caller's own stdout and stderr."""
    name: str = ""
    """For people: `preprocess`, `ptxas`."""
    recipe: Callable[[], Recipe] | None = None
    """For a program whose result can be kept. Called once the inputs are there; it may raise `Uncacheable`."""
    stdout: str | None = None
    """A file that takes the program's standard output."""
    regardless: bool = False
    """It runs after a failure too, for a tool that then still writes some of its outputs."""
    retry: Callable[[], list[str] | None] | None = None
    """After a failure, a command that would tell better what is wrong. It runs in the step's place."""
    on_failure: Callable[[int], tuple[int, bytes]] | None = None
    """In place of the plan's."""


@dataclass
class Site:
    """A step that writes an image."""

    step: Step
    path: str
    divert: Callable[[], str]
    """Makes the step write to a temporary file, and returns that. The caller must then write `path`."""
    source: str | None
    """None for a device link."""
    link_inputs: Callable[[], list[str]] = list
    kind: str = "cubin"
    out_of_reach: str | None = None
    """Why the image cannot be had, if that turns out so. It follows the words `cannot reach FILE:`."""
    arch: str | None = None
    """If the image does not tell it."""
    toolchain: str | None = None
    llvm_options: tuple[str, ...] = ()
    """As an `Image` has these two."""


@dataclass
class Feed:
    """A step that reads an image. The file may be the user's, or feed other steps, so it is never changed."""

    step: Step
    path: str | None
    """None if the image is in no file."""
    substitute: Callable[[bytes], None]
    """Makes the step read these bytes in its place."""
    source: str
    arch: str | None
    """What the step makes of it. None for the image's own."""
    max_registers: int | None = None
    kind: str = "ptx"


def substitution(path: str, scratch: str, number: str, data: bytes) -> str:
    """A temporary file with `data` for a feed's step to read. It keeps the name, which debug info can record."""
    os.mkdir(folder := os.path.join(scratch, f"patched-{number}"))
    files.write(path := os.path.join(folder, os.path.basename(path)), data)
    return path


def can_write(path: str) -> bool:
    """If not, the tool should be left to say so in its own words."""
    if os.path.exists(path):
        return os.access(path, os.W_OK) and not os.path.isdir(path)
    return bool(os.path.basename(path)) and os.access(os.path.join(os.path.dirname(path), "."), os.W_OK)


def diversion(output: str, scratch: str, number: int = 0) -> str:
    """A temporary file for a site's step to write. It keeps the output's name, which debug info can record."""
    os.mkdir(folder := os.path.join(scratch, f"unpatched-{number}"))
    return os.path.join(folder, os.path.basename(output) or "output")


class Link(Enum):
    """Where a unit's relocatable code will be linked."""

    HERE = "by this same command"
    BY_DRIVER = "by a later call of the same compiler"
    ELSEWHERE = "by any tool, or at run time"


@dataclass
class Unit:
    """The device code of one source file, which is complete after `step`."""

    step: Step
    source: str
    architectures: list[str]
    relocatable: bool
    link: Link
    functions: Callable[[], set[str]]
    """The symbols that it defines, as far as its cubins do not tell."""
    attach: Callable[[bytes], str]
    """Stores bytes in the unit's output, for the link to find. Returns the file that it wrote."""
    kinds: tuple[str, ...] = ("cubin",)
    """Of the images that the link will make."""
    bypasses: str | None = None
    """A kind of image that the link makes anew and out of sight, as with PTX under link-time optimisation."""


@dataclass
class Plan:
    steps: list[Step]
    """In an order in which they can run one by one."""
    env: dict[str, str]
    uncacheable: str | None = None
    """Why none of its steps can be kept: a key of `counters.REASONS`."""
    sites: list[Site] = field(default_factory=list)
    feeds: list[Feed] = field(default_factory=list)
    units: list[Unit] = field(default_factory=list)
    jobs: int = 1
    preface: bytes = b""
    """What the compiler's driver itself says on stderr."""
    on_failure: Callable[[int], tuple[int, bytes]] = lambda status: (status, b"")
    """From a failed step's status to the driver's exit status and last words."""
    leftovers: list[str] = field(default_factory=list)
    """Temporary files outside the scratch folder."""
    unlisted_outputs: bool = False
    """It writes files that the command line did not tell of, so only its steps can be kept."""
    meanwhile: list[Callable[[], object]] = field(default_factory=list)
    """Work that its recipes will want done, and that can be done while a program runs."""
    verbatim: bool = True
    """False if the compiler by itself would not do the same."""
    _inserted: dict[Step, list[Step]] = field(default_factory=dict, init=False, repr=False)

    def can_start_unfinished(self) -> bool:
        """Whether the first step is a program that stays as it is when patch steps are put in."""
        first = self.steps[0]
        return bool(first.recipe) and all(
            place.step is not first for places in (self.sites, self.feeds, self.units) for place in places
        )

    def insert_before(self, later: Step, work: Callable[[], None]) -> None:
        step = Step(work, after=list(later.after))
        later.after.append(step)
        self.steps.insert(self.steps.index(later), step)

    def insert_after(self, earlier: Step, work: Callable[[], None]) -> None:
        """Run `work` after `earlier`, and after what was put in there before, but ahead of all that needs it."""
        step = Step(work, after=[earlier, *self._inserted.setdefault(earlier, [])], regardless=earlier.regardless)
        for other in self.steps:
            if earlier in other.after and other not in step.after:
                other.after.append(step)
        self.steps.insert(self.steps.index(step.after[-1]) + 1, step)
        self._inserted[earlier].append(step)
