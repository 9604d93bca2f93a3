"""Where a project's Makefiles name a GPU compiler. They are read as text: even `make -n` would run their commands."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from sasswrap import files

NAMES = ("GNUmakefile", "makefile", "Makefile")
"""In the order in which make looks for them."""
TOOLS = {name: name for name in ("nvcc", "hipcc", "glslc", "glslang", "slangc", "dxc")} | {
    "glslangValidator": "glslang"
}

_TOOL = "|".join(TOOLS)
_REFERENCE = r"\$+[({][\w.-]+[)}]"
FOLDER = rf"""(?:{_REFERENCE}|[^\s"'();&|,=`])*/"""
_LAUNCHER = r"(?:/[\w/]*/)?(?:s?ccache|time|env|exec|nice|timeout|stdbuf|taskset|srun)(?:\s+[-\d]\S*)*"
# A command starts a recipe or a value, or follows one of the shell's or make's separators.
_COMMAND = re.compile(
    rf"""(?:^|[;&|(,`]|\b(?:then|do|else)\s|\$[({{](?:shell|if|or|wildcard|firstword)\s|\bwhich\s|\bcommand\s+-v\s)
    [\s@+-]*(?:(?:{_REFERENCE}|\w+=\S*|{_LAUNCHER})\s+)*(?:{_REFERENCE})*?
    (?P<program>["']?(?P<path>(?:{FOLDER})?)["']?(?P<name>{_TOOL})(?:{_REFERENCE})?["']?)(?=$|[\s;&|),`])""",
    re.VERBOSE,
)
_ASSIGNMENT = re.compile(
    r"\s*(?P<target>[^=#:]+:\s+)?(?P<words>(?:(?:export|override|private)\s+)*)"
    r"(?P<name>[\w.-]+)\s*(?P<operator>:{0,3}=|[?+!]=)\s*(?P<value>.*)"
)
_INCLUDE = re.compile(r"\s*[-s]?include\s+(.*)")


class Assignment(NamedTuple):
    operator: str
    value: str
    yields: bool
    """Whether a value on the command line takes its place, and only where it stood."""


class Mention(NamedTuple):
    place: str
    """The file and the line."""
    variable: str | None
    """The one whose value it is in. None in a recipe."""
    before: str
    path: str
    """The program's folder with its last slash, or nothing."""
    name: str
    after: str


@dataclass
class Makefiles:
    mentions: list[Mention] = field(default_factory=list)
    assignments: dict[str, list[Assignment]] = field(default_factory=dict)
    text: str = ""
    """All their lines, without comments."""
    can_clean: bool = False

    def values_of(self, variable: str) -> list[str]:
        """The values that a variable may have, the likeliest first. References in them are left as they are."""
        assignments = self.assignments.get(variable, [])
        is_inherited = variable in os.environ and all(each.operator == "?=" for each in assignments)
        return [os.environ.get(variable, "")] * is_inherited + [each.value.strip('"') for each in reversed(assignments)]


def read(top: str, others: list[str]) -> Makefiles:
    """`others` are the project's other Makefiles, which count if one calls make or includes a file of unknown name."""
    found, waiting, seen = Makefiles(), [top], set()
    while waiting:
        path = waiting.pop(0)
        if os.path.realpath(path) in seen or not os.path.isfile(path):
            continue
        seen.add(os.path.realpath(path))
        lines = list(_lines(path))
        for number, line in lines:
            _take(found, f"{os.path.normpath(path)}:{number}", line)
            for name in included[1].split() if (included := _INCLUDE.match(line)) else ():
                ending = re.split(r"[)}]", name)[-1]
                waiting += [other for other in others if "$" in name and ending and other.endswith(ending)]
                waiting += [os.path.join(os.path.dirname(start), name) for start in (top, path)]
        text = "".join(f"{line}\n" for _, line in lines)
        if re.search(r"\$[({]MAKE[)}]|\bmake\s+-C", text):
            waiting += [other for other in others if os.path.basename(other) in NAMES]
        found.can_clean |= path == top and bool(re.search(r"(?m)^clean\s*:", text))
        found.text += text
    return found


def _lines(path: str) -> Iterator[tuple[int, str]]:
    """Each with its continuations joined, and the number of its first part."""
    whole, first = "", 0
    for number, part in enumerate(files.read(path).decode("utf-8-sig", "replace").splitlines(), 1):
        whole, first = (f"{whole} {part.strip()}", first) if first else (part, number)
        if whole.endswith("\\"):
            whole = whole[:-1].rstrip()
        else:
            yield first, re.sub(r"(?<!\\)#.*", "", whole).rstrip()
            first = 0


def _take(found: Makefiles, place: str, line: str) -> None:
    variable = None
    # After a tab, `A=b nvcc` is a command, and `A = nvcc` is an indented assignment.
    if (match := _ASSIGNMENT.fullmatch(line)) and not re.match(r"\t\s*\w+=\S*\s", line):
        variable, line = match["name"], match["value"]
        yields = not match["target"] and "override" not in match["words"]
        found.assignments.setdefault(match["name"], []).append(Assignment(match["operator"], line, yields))
    elif not line.startswith("\t") and re.match(r"\s*(else\s+)?ifn?(eq|def)\b", line):
        return
    if any(name in line for name in TOOLS):
        found.mentions += [
            Mention(place, variable, line[: each.start("program")], each["path"], each["name"], line[each.end() :])
            for each in _COMMAND.finditer(line)
        ]
