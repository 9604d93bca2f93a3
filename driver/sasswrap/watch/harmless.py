"""What the watcher sees and may set aside. All else counts, so a gap here costs a hit and never gives a wrong file."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

INTERPRETERS = r"(ba|da|z|k|c|tc|a|fi)?sh|busybox|perl.*|python.*|pypy.*|ruby.*|[gm]?awk|env|printenv|make|node|tclsh.*"
"""These take their variables from the environment at once, and do not ask for each."""
_GCC = r"(.*-)?(gcc|g\+\+|cc|c\+\+)(-[\d.]+)?|cc1(plus)?"
_CLANG = r"(amd)?clang.*|(ld\.)?lld|llvm-.*|opt(-\d+)?"
_COMPILERS = rf"{_GCC}|{_CLANG}|nvcc|cicc|cudafe\+\+|ptxas|nvlink|hipcc.*"
_ANY = ".*"


class Rule(NamedTuple):
    kind: str
    programs: str
    subjects: str
    why: str


RULES = (
    Rule("path", _ANY, r"/dev/(null|zero|u?random|tty)", "They give nothing, or names of temporary files and seeds."),
    Rule(
        "path",
        _ANY,
        r"/proc/(self|\d+)/(exe|fd(/\d+)?|maps|statm?|status|cgroup|mountinfo|mounts)"
        r"|/proc/(filesystems|mounts|meminfo|stat|sys/vm/.*)|/sys/(kernel/mm|fs|devices/system)/.*",
        "Allocators and thread pools size themselves by these.",
    ),
    Rule("path", r"(ld\.)?lld(-\d+)?", "/proc/cpuinfo", "It counts the cores for its threads of code generation."),
    Rule(
        "path",
        _ANY,
        r"/etc/(localtime|selinux/.*|terminfo(/.*)?)|/(usr/)?(lib|share)/(locale|terminfo)(/.*)?",
        "Messages are kept apart for each locale and terminal.",
    ),
    Rule(
        "library",
        _ANY,
        r"(.*/)?(lib(c|m|dl|rt|pthread|util|gcc_s|stdc\+\+|nss_\w+)[.-]|ld-linux|linux-vdso|libsasswrap-watch)[^/]*"
        r"|/proc/\d+/fd/\d+|.*/gconv/.*",
        "Machines that differ in a security update of the C runtime still share results.",
    ),
    Rule("variable", _ANY, r"LANG(UAGE)?|LC_\w+|TERM", "Messages are kept apart for each locale and terminal."),
    Rule("variable", _ANY, "PATH", "What a search of it found counts in its place, unless a script names it."),
    Rule("variable", _COMPILERS, "MAKEFLAGS", "It only tells how many jobs may run."),
    Rule("variable", _ANY, r"PWD|TMP(DIR)?|TEMP|_SASSWRAP_\w+", "These paths count where they reach an output."),
    Rule("script variable", _ANY, r"_|SHLVL|OLDPWD|PWD|TMP(DIR)?|TEMP", "Each shell or each call sets these anew."),
    Rule("date", r"cicc|cudafe\+\+", _ANY, "They read it at each start, for macros that are expanded by then."),
    Rule("host name", rf"bash|perl.*|python.*|{_CLANG}", _ANY, "They ask at each start."),
    Rule(
        "file time",
        rf"{_GCC}|{_CLANG}|nvcc|perl.*|python.*|slangc|dxc",
        _ANY,
        "They take the status of a file to learn that it is there, so its contents count and its time does not.",
    ),
)


@cache
def test_for(kind: str, program: str) -> Callable[[str], object]:
    """Tells whether a subject of this kind is set aside for a program of this name."""
    subjects = [rule.subjects for rule in RULES if rule.kind == kind and re.fullmatch(rule.programs, program)]
    return re.compile("|".join(subjects) or "(?!)", re.DOTALL).fullmatch


def is_path(path: str) -> bool:
    return bool(test_for("path", "")(path))


def is_descriptor(path: str) -> bool:
    """To look at one is harmless. To open one reaches whatever the caller passed, as with zsh's `<(...)`."""
    return path.startswith("/proc/") and bool(re.fullmatch(r"/proc/[^/]+/fd/\d+", path))


def is_no_file(path: str) -> bool:
    """Whether the kernel makes up what is there."""
    return path.startswith(("/proc/", "/sys/", "/dev/")) and not path.startswith("/dev/shm/")
