"""Asks nvcc what it would do, and reads the answer."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import pairwise

from sasswrap.compilers import locate
from sasswrap.plan.model import Unfamiliar

# nvcc warning : incompatible redefinition for option 'optimize', the last value of this option was used
# #$ CICC_PATH=/opt/cuda/bin/../nvvm/bin
# #$ gcc -E -x c++ -D__CUDACC__ "k.cu" -o "/tmp/tmpxft_00000de9_00000000-5_k.cpp4.ii"
# #$ -- Filter Dependencies -- > k.d
# #$ ptxas -arch=sm_80 -m64 "/tmp/tmpxft_00000de9_00000000-6_k.ptx" -o "/tmp/tmpxft_00000de9_00000000-8_k.cubin"
# #$ rm /tmp/tmpxft_00000de9_00000000-3_k.fatbin
PREFIX = "#$ "
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)")
FILTER = "-- Filter Dependencies -- > "
_LONGEST_SHELL_COMMAND = 120_000  # Linux limits one argument to 128 KiB.
_WORD = re.compile(r"""(?:"(?:[^"\\]|\\.)*"|'[^']*'|\\.|[^\s"'\\])+""")


class Role(Enum):
    PREPROCESS = auto()
    FILTER = auto()  # Not a command: nvcc writes the depfile itself.
    REMOVE = auto()  # Nor is this.
    FRONT_END = auto()
    CICC = auto()
    ASSEMBLE = auto()
    PACK = auto()
    DEVICE_LINK = auto()
    HOST_COMPILE = auto()
    HOST_LINK = auto()
    ARCHIVE = auto()
    RUN = auto()


_NVIDIA_TOOLS = {
    "cudafe++": Role.FRONT_END,
    "cicc": Role.CICC,
    "ptxas": Role.ASSEMBLE,
    "tileiras": Role.ASSEMBLE,
    "fatbinary": Role.PACK,
    "nvlink": Role.DEVICE_LINK,
}


@dataclass(eq=False)
class Line:
    role: Role
    text: str
    """For the shell, or the file of a line that is no command."""
    words: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        program = os.path.basename(self.words[0]) if self.words else ""
        return program if program in _NVIDIA_TOOLS else self.role.name.lower().replace("_", " ")

    def values(self, flag: str) -> list[str]:
        """What follows `flag`, as the next word or after an equals sign."""
        pairs = pairwise([*self.words, ""])
        return [
            following if word == flag else word[len(flag) + 1 :]
            for word, following in pairs
            if word == flag or word.startswith(flag + "=")
        ]

    def value(self, flag: str) -> str | None:
        return next(reversed(self.values(flag)), None)

    def redirect_output(self, path: str) -> None:
        spans = list(_WORD.finditer(self.text))
        value = [after for before, after in pairwise(spans) if before[0] == "-o"][-1]
        self.text = self.text[: value.start()] + shlex.quote(path) + self.text[value.end() :]

    def redirect_input(self, old: str, new: str) -> None:
        def changed(word: str) -> str:
            return word.removesuffix(old) + new if word == old or word.endswith(f"file={old}") else word

        def requoted(span: re.Match[str]) -> str:
            return span[0] if changed(word := _unquote(span[0])) == word else shlex.quote(changed(word))

        self.text, self.words = _WORD.sub(requoted, self.text), list(map(changed, self.words))


@dataclass
class Listing:
    warnings: str = ""
    assignments: list[tuple[str, str]] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    threaded: bool = False


def dry_run(tool: str, args: list[str], scratch: str | None = None) -> str | None:
    """What `nvcc --dryrun` says, or None if it refuses the command."""
    env = locate.environment_for(tool) | ({"TMPDIR": scratch} if scratch else {})
    done = subprocess.run(
        [tool, "--dryrun", *args], env=env, stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    return None if done.returncode else os.fsdecode(done.stderr)


def parse(text: str, scratch: str) -> Listing:
    # Under --threads, nvcc sends each step's output to files. The runner has its own way.
    redirection = re.compile(rf" > {re.escape(scratch)}/\w+-\w+_stdout 2>{re.escape(scratch)}/\w+-\w+_stderr$")
    # nvcc moves a long command into an option file, which is gone when the dry run ends.
    option_file = re.compile(rf'(?:@|-optf |--options-file )"?{re.escape(scratch)}/')
    listing = Listing()
    for raw in text.split("\n")[:-1]:
        if not raw.startswith(PREFIX):
            if listing.lines and not raw.startswith("nvcc "):
                raise Unfamiliar  # Perhaps an argument with a line break in it.
            listing.warnings += raw + "\n"
        elif not listing.lines and (assignment := _ASSIGNMENT.fullmatch(raw[len(PREFIX) :])):
            listing.assignments.append((assignment[1], assignment[2]))
        else:
            command, redirected = redirection.subn("", raw[len(PREFIX) :])
            if option_file.search(command) or len(os.fsencode(command)) > _LONGEST_SHELL_COMMAND:
                raise Unfamiliar
            listing.threaded |= bool(redirected)
            listing.lines.append(_line(command))
    if not listing.assignments or not listing.lines:
        raise Unfamiliar
    return listing


def _line(text: str) -> Line:
    if text.startswith(FILTER):
        return Line(Role.FILTER, text[len(FILTER) :])
    if text.startswith("rm "):
        return Line(Role.REMOVE, text[len("rm ") :])
    if not (words := [_unquote(match[0]) for match in _WORD.finditer(text)]):
        raise Unfamiliar
    return Line(_role(words), text, words)


def _unquote(word: str) -> str:
    def plain(match: re.Match[str]) -> str:
        return re.sub(r'\\([$`"\\])', r"\1", match[1]) if match[1] is not None else match[2] or match[3] or ""

    return re.sub(r""""((?:[^"\\]|\\.)*)"|'([^']*)'|\\(.)""", plain, word)


def _role(words: list[str]) -> Role:
    if role := _NVIDIA_TOOLS.get(os.path.basename(words[0])):
        return role
    # A link can have `-Xlinker -E`, and a compile can have linker options.
    own = {word for before, word in pairwise(words) if before != "-Xlinker"}
    if "-o" in own and own & {"-E", "-c"}:
        return Role.HOST_COMPILE if "-c" in own else Role.PREPROCESS
    if "-Wl,--start-group" in own:
        return Role.HOST_LINK
    if "cr" in words[1:]:
        return Role.ARCHIVE
    return Role.RUN  # Or anything else: the planner checks that.
