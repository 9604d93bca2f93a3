"""What the wrapper needs to know of a command line. Each adapter has a subclass."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from importlib import import_module

from sasswrap.compilers import locate, registry
from sasswrap.compilers.options import Option, Table, is_stream
from sasswrap.errors import Error
from sasswrap.graph.model import Ask, Graph, Question, Unfamiliar


class Invocation:
    """The constructor starts no program."""

    table: Table
    kinds: tuple[str, ...] = ("cubin", "ptx")
    """Of the images that it can make."""
    runtime_libraries: tuple[str, ...] = ()
    """The file names of the device libraries that the tool adds to every link."""
    is_in_memory = False
    """Its sources and products are names, and not files."""
    version_flag = "--version"
    version_pattern = r", V(\d+(?:\.\d+)+)"  # Cuda compilation tools, release 13.5, V13.5.37

    def __init__(self, args: list[str]) -> None:
        self.args = args
        self.options: list[Option] = []
        self.option_files: list[str] = []
        self.inputs: list[str] = []
        self.sources: list[str] = []
        """The inputs that get compiled."""
        self.device_sources: list[str] = []
        """The sources that have device code."""
        self.products: dict[str, list[str]] = {}
        """Each output but for depfiles, with the sources that go into it."""
        self.depfiles: list[str] = []
        self.piped = ""
        """The digest of stdin, if that is an input and has been read."""
        self.is_query = False
        """It makes nothing to patch or to cache, and goes straight through."""
        self.is_host_compile = False
        """Nothing says that it makes device code. It runs by itself, and what it writes is looked at."""
        self.foreign_form: str | None = None
        """What it writes in place of device code that a pass could work on, such as "LTO IR"."""
        self.links = False
        self.runs_its_output = False
        self.uncacheable: str | None = None
        """A key of `counters.REASONS`."""

    @property
    def outputs(self) -> list[str]:
        return [*self.products, *self.depfiles]

    @property
    def has_unread_options(self) -> bool:
        return any(map(is_stream, self.option_files))

    def values(self, name: str) -> list[str]:
        return [option.value or "" for option in self.options if option.name == name]

    def last(self, name: str) -> str | None:
        return next(reversed(self.values(name)), None)

    def has(self, *names: str) -> bool:
        return any(option.name in names for option in self.options)

    def command(self, tool: str) -> list[str]:
        """How to run the real tool by itself."""
        return [tool, *self.args]

    def answer(self, tool: str, passes: Callable[[], str | None]) -> int | None:
        """Answer a query that an outer cache keys on. None leaves it to the real tool.

        `passes` gives a digest of the passes in force, or None if none of them applies.
        """
        return None

    def graph(self, tool: str, scratch: str, ask: Ask) -> Graph:
        """Temporary files go in `scratch`. Raises `Unfamiliar` rather than guess."""
        raise Unfamiliar

    def link_inputs(self) -> list[str]:
        """The finished files that a link reads, as far as the command line tells."""
        return []

    def flags(self) -> list[str]:
        """Each option in all its spellings, for the `flag` selector."""
        found = []
        for option in self.options:
            if option.name:
                found += [option.words[0], " ".join(option.words)]
                for name in self.table.spellings(option.name):
                    joints = ("=", " ", "") if name in self.table.joined else ("=", " ")
                    found += [name, *(name + joint + option.value for joint in joints if option.value)]
        return list(dict.fromkeys(found))

    def defines(self) -> list[str]:
        """`NAME` or `NAME=VALUE` for each macro that the command line leaves defined."""
        defined: dict[str, str] = {}
        for option in self.options:
            if option.name in ("-D", "-U") and option.value:
                defined[option.value.partition("=")[0]] = option.value if option.name == "-D" else ""
        return list(filter(None, defined.values()))

    def version(self, tool: str, ask: Ask) -> str:
        answer = ask(Question(argv=(tool, self.version_flag), env=locate.variables_for(tool)))
        if not (match := re.search(self.version_pattern, answer.stdout + answer.stderr)):
            name = os.path.basename(tool)
            raise Error(f"`{tool} {self.version_flag}` names no version. Check that it is the real {name}.")
        return match[1]


def parse(name: str, args: list[str]) -> Invocation:
    module, _, attribute = registry.adapter_of(name).partition(":")
    invocation: Invocation = getattr(import_module(f"sasswrap.compilers.{module}"), attribute)(args)
    return invocation
