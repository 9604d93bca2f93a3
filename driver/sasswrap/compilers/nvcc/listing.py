"""Asks nvcc what it would do, and reads the answer."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import pairwise

from sasswrap.compilers import locate, wrapper_scripts
from sasswrap.graph.model import Answer, Question, Unfamiliar
from sasswrap.watch.trace import Trace

# nvcc warning : incompatible redefinition for option 'optimize', the last value of this option was used
# #$ CICC_PATH=/opt/cuda/bin/../nvvm/bin
# #$ gcc -E -x c++ -D__CUDACC__ "k.cu" -o "/tmp/tmpxft_00000de9_00000000-5_k.cpp4.ii"
# #$ -- Filter Dependencies -- > k.d
# #$ ptxas -arch=sm_80 -m64 "/tmp/tmpxft_00000de9_00000000-6_k.ptx" -o "/tmp/tmpxft_00000de9_00000000-8_k.cubin"
# #$ rm /tmp/tmpxft_00000de9_00000000-3_k.fatbin
PREFIX = "#$ "
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)")
FILTER = "-- Filter Dependencies -- > "
PATH_AS_ID = "-D__NV_MODULE_ID="
"""This is in the listing for a PTX or cubin input, whose unit id is a path with underscores for its slashes."""
_STEADY_PREFIX = "tmpxft_00000000_"
_CICC = '"$CICC_PATH/cicc"'
_QUOTED = re.compile(r"""\\.|'[^']*'|"((?:[^"\\]|\\.)*)\"""")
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


@dataclass(frozen=True)
class Line:
    role: Role
    text: str
    """For the shell, or the file of a line that is no command."""
    words: tuple[str, ...] = ()
    number: int = 0
    """Its place in the listing, as two lines can read alike."""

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

    def _respelled(self, spellings: Mapping[str, str]) -> str:
        """The text, with each of these paths in other shell syntax."""

        def respelled(span: re.Match[str]) -> str:
            word = _unquote(span[0])
            path = next((path for path in spellings if word == path or word.endswith(f"file={path}")), None)
            return span[0] if path is None else shlex.quote(word.removesuffix(path)) + spellings[path]

        return _WORD.sub(respelled, self.text)

    def with_paths(self, paths: Mapping[str, str]) -> Line:
        changed = {old: new for old, new in paths.items() if old != new}
        text = self._respelled({old: shlex.quote(new) for old, new in changed.items()}) if changed else self.text
        return replace(self, text=text, words=tuple(changed.get(word, word) for word in self.words))

    def argv(self, env: Mapping[str, str], replaceable: list[str]) -> tuple[str, ...]:
        """nvcc hands each line to the shell. That is needed only where it would make more of it than its words."""
        text = self.text.removeprefix(_CICC)
        quoted = "".join(re.sub(r"\\.", "", match[1] or "") for match in _QUOTED.finditer(text))
        is_plain = not re.search(r"[$`]", quoted) and re.fullmatch(r"[\w@%+=:,./ \t-]*", _QUOTED.sub("", text))
        if self.role is Role.ARCHIVE:  # nvcc starts a new archive, without saying so.
            archive = self.words[self.words.index("cr") + 1 :][:1]
            return "/bin/sh", "-c", f'rm -f -- "$1"; set --; {self.text}', "sh", *archive
        if is_plain and self.role is not Role.RUN and "=" not in self.words[0]:
            return self.words[0].replace("$CICC_PATH", env.get("CICC_PATH", "")), *self.words[1:]
        text = self._respelled({path: f'"${{{number}}}"' for number, path in enumerate(replaceable, 1)})
        return "/bin/sh", "-c", text, "sh", *replaceable


@dataclass
class Listing:
    warnings: str = ""
    assignments: list[tuple[str, str]] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    threaded: bool = False
    exported: dict[str, str] = field(default_factory=dict)
    """A script in nvcc's place has set these."""


@dataclass(frozen=True, kw_only=True)
class _DryRun(Question):
    scratch: str

    def tidy(self, answer: Answer, trace: Trace | None) -> Answer:
        text = answer.stderr
        if pid := re.search(re.escape(self.scratch) + r"/(tmpxft_[0-9a-f]{8}_)", text):
            text = re.sub(r"_[0-9a-f]+(?=_std(out|err)\b)", "", text.replace(pid[1], _STEADY_PREFIX))
        if answer.status:
            return Answer(answer.status, "", "")
        try:
            variables = wrapper_scripts.exported(
                trace, lambda process: "nvcc" in process.name and not process.is_interpreter
            )
        except Unfamiliar:
            return Answer(0, "", "")
        return wrapper_scripts.with_exported(answer._replace(stderr=text), variables)

    def reveals_paths(self, answer: Answer) -> bool:
        return PATH_AS_ID in answer.stderr


def dry_run(tool: str, args: list[str], scratch: str) -> Question:
    env = (*locate.variables_for(tool), *[("TMPDIR", scratch)] * bool(scratch))
    names = (f":{os.environ.get('PATH', os.defpath)}\n",)  # The profile adds to it, and the listing shows the result.
    return _DryRun(argv=(tool, "--dryrun", *args), env=env, names=names, scratch=scratch)


def parse(answer: Answer, scratch: str, prefix: str) -> Listing:
    """`prefix` is for the temporary names, in place of that with nvcc's process id."""
    answer, exported = wrapper_scripts.take_exported(answer)
    if answer.stdout:
        raise Unfamiliar
    text = answer.stderr.replace(_STEADY_PREFIX, prefix)
    # Under --threads, nvcc sends each step's output to files. The runner has its own way.
    redirection = re.compile(rf" > {re.escape(scratch)}/\w+-\w+_stdout 2>{re.escape(scratch)}/\w+-\w+_stderr$")
    # nvcc moves a long command into an option file, which is gone when the dry run ends.
    option_file = re.compile(rf'(?:@|-optf |--options-file )"?{re.escape(scratch)}/')
    listing = Listing(exported=exported)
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
            listing.lines.append(replace(_line(command), number=len(listing.lines)))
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
    return Line(_role(words), text, tuple(words))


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
