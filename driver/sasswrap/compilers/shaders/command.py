"""What the shader compilers' command lines have in common."""

from __future__ import annotations

import os

from sasswrap import files
from sasswrap.compilers.invocation import Invocation
from sasswrap.compilers.options import INPUT, Option

STAGES = (
    "vert",
    "tesc",
    "tese",
    "geom",
    "frag",
    "comp",
    "rgen",
    "rint",
    "rahit",
    "rchit",
    "rmiss",
    "rcall",
    "task",
    "mesh",
)


class ShaderInvocation(Invocation):
    kinds = ("spirv",)
    names_outputs = False
    """What it writes may depend on the name that it is written under."""

    def __init__(self, args: list[str]) -> None:
        super().__init__(args)
        self.prints_code = False
        """Its stdout is an output like any other."""
        self.may_skip_outputs = False

    def scan(self, words: list[str]) -> None:
        position = 0
        while position < len(words):
            word, following = words[position], words[position + 1] if position + 1 < len(words) else None
            if word == "--":
                self.options += [Option(word, None, [word]), *(Option(INPUT, w, [w]) for w in words[position + 1 :])]
                break
            self.options.append(self.match(word, following))
            position += len(self.options[-1].words)
        self.inputs = self.values(INPUT)

    def match(self, word: str, following: str | None) -> Option:
        """Some flags take any number of values. So a word is an input only if it names a file, or looks as if."""
        if word.startswith("-") and word != "-":
            return self.table.match(word, following) or Option(word, None, [word], known=False)
        is_input = word == "-" or (os.path.exists(word) and not os.path.isdir(word) and not self._is_value(word))
        return Option(INPUT, word, [word]) if is_input else Option("value", word, [word])

    def _is_value(self, word: str) -> bool:
        before = next((option.name for option in reversed(self.options) if option.name != "value"), "")
        return (word.isdigit() or word in STAGES) and (
            "binding" in before or "shift" in before or before.startswith("--s")
        )

    def settle(self, sources: list[str], products: dict[str, list[str]], is_query: bool) -> None:
        """The last thing that a constructor does."""
        self.sources = self.device_sources = sources
        self.products = products
        self.is_query = (
            is_query
            or not sources
            or any(option.value is None and self._wants_value(option) for option in self.options)
        )
        if "-" in sources and not self.is_query:
            self._hold_stdin()

    def _wants_value(self, option: Option) -> bool:
        return option.known and len((self.table.match(option.words[0], "") or option).words) > len(option.words)

    def _hold_stdin(self) -> None:
        """Read it for the key, and leave a copy in its place for the compiler."""
        try:
            with open(0, "rb", closefd=False) as stream:
                data = stream.read()
        except OSError:
            return
        files.emit(copy := files.in_memory("stdin"), data)
        os.lseek(copy, 0, os.SEEK_SET)
        os.dup2(copy, 0)
        os.close(copy)
        self.piped = files.digest(data)

    def redirected(self, places: dict[str, str]) -> list[str] | None:
        """The arguments that make it write each output to its place, which has the same name in another folder.

        None if it cannot be told to, or would then write other bytes.
        """
        return None

    def with_values(self, values: dict[str, list[str]]) -> list[str]:
        """The arguments, with each of these options set to its one value. One with no value stays as it is."""
        new = {name: value for name, some in values.items() for value in some}
        kept = [word for option in self.options if option.name not in new for word in option.words]
        return [*(word for pair in new.items() for word in pair), *kept]
