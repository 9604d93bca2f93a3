"""What a gcc-like host compiler reads, and which of its options put that beyond knowing."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from itertools import pairwise

from sasswrap import files
from sasswrap.counters import Uncacheable

IN_MACROS = {
    "time_macro": re.compile(r".*__(DATE|TIME|TIMESTAMP)__"),
    "computed_probe": re.compile(r".*__has_include"),
}
"""The reasons not to cache that a macro on any preprocessor's command line can give."""
_UNCACHEABLE = {
    "side_outputs": re.compile(
        r"--?coverage|-f(test-coverage|profile-(arcs|note)|dump-|stack-usage|callgraph-info|opt-info|time-)"
        r"|-f(save-optimization-record|diagnostics-(format=.*file|add-output|set-output)|mem-report|deps-)"
        r"|-gsplit-dwarf|--?save-(temps|stats)|-aux-info|--serialize-diagnostics|-M|-Wp,(.*,)?-M|-Wa,(.*,)?(-a|--?MD)"
    ),
    "hidden_inputs": re.compile(
        r"-f(profile-(use|instr-use|sample-use|list)|auto-profile|branch-probabilities|plugin|pass-plugin|module|pch-)"
        r"|-B|--?specs|--config|-wrapper|-include-pch|-remap|-I-$|-ivfsoverlay|@|-W[ap],(.*,)?@"
    ),
    "this_machine": re.compile(r"-m(arch|tune|cpu)=native"),
    **IN_MACROS,
}
_HIDES_PATHS = re.compile(r"-flto|-gz|-funique-|-fembed-|-fcoverage-|-fprofile-|.*compress-debug")
_DEBUG_INFO = re.compile(r"-g(?!0$|no-|cc-)")
_PREFIX_MAP = re.compile(r"-f[\w-]+-prefix-map=(.*?)=")
_MAX_OPTION_FILES = 100
# k.cu:3:13: warning: unused variable 'a' [-Wunused-variable]
_PLACE = re.compile(rb"^(.+?):\d+[:,]", re.MULTILINE)
_COLOUR = re.compile(rb"\x1b\[[\d;]*[mK]")


def with_option_files(words: list[str]) -> tuple[list[str], list[str]]:
    """The words with each `@FILE` opened up, and those files."""
    result: list[str] = []
    opened: list[str] = []
    waiting = words[::-1]
    while waiting:
        word = waiting.pop()
        if not (word.startswith("@") and os.path.isfile(word[1:]) and len(opened) < _MAX_OPTION_FILES):
            result.append(word)
            continue
        opened.append(word[1:])
        text = os.fsdecode(files.read(word[1:]))
        if "\\" in text or text.count("'") % 2 or text.count('"') % 2:  # Where gcc's quoting is not the shell's.
            raise Uncacheable("hidden_inputs")
        try:
            waiting += shlex.split(text)[::-1]
        except ValueError:
            raise Uncacheable("hidden_inputs") from None
    return result, opened


def check_options(words: list[str]) -> None:
    for reason, pattern in _UNCACHEABLE.items():
        if any(map(pattern.match, words)):
            raise Uncacheable(reason)


def forced_includes(words: list[str]) -> list[str]:
    return [name for flag, name in pairwise(words) if flag in ("-include", "-imacros")]


def mapped_folders(words: list[str]) -> list[str]:
    return [match[1] for match in map(_PREFIX_MAP.match, words) if match]


def makes_debug_info(words: list[str]) -> bool:
    return any(map(_DEBUG_INFO.match, words))


def hides_paths(words: list[str]) -> bool:
    """Whether the object may hold paths that a search would miss. An assembler can compress debug info unasked."""
    return any(map(_HIDES_PATHS.match, words)) or (makes_debug_info(words) and not mapped_folders(words))


def quoted_files(messages: bytes) -> list[str]:
    """A message shows lines of the original source, which the compiler reads for that alone."""
    return sorted(filter(os.path.isfile, set(map(os.fsdecode, _PLACE.findall(_COLOUR.sub(b"", messages))))))


@dataclass(frozen=True)
class Setup:
    folders: list[str]
    """Where headers are looked for, missing folders included."""
    programs: list[str]


def ask(words: list[str], scratch: str, env: dict[str, str]) -> Setup:
    """Compile nothing, verbosely. `words` is a compile's command without its input and output."""
    command = [*words, "-v", "-c", os.devnull, "-o", os.path.join(scratch, "probe.o")]
    done = subprocess.run(
        command, env=env | {"LC_ALL": "C"}, stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    #  /usr/lib/gcc/x86_64-linux-gnu/12/cc1plus -quiet -v ...
    # ignoring nonexistent directory "/usr/local/include/x86_64-linux-gnu"
    # #include "..." search starts here:
    # #include <...> search starts here:
    #  /usr/include
    # End of search list.
    #  as -v --64 -o probe.o /tmp/ccGS1kTP.s
    head, _, rest = os.fsdecode(done.stderr).partition('#include "..." search starts here:\n')
    listed, ended, tail = rest.partition("End of search list.\n")
    if not ended:
        raise Uncacheable("unknown_host_compiler")
    ignored = re.findall(r'^ignoring \w+ directory "(.*)"$', head, re.MULTILINE)
    programs = re.findall(r'^ "?([^\s"]+)"? -', head + tail, re.MULTILINE)
    return Setup([*ignored, *re.findall(r"^ (.*)$", listed, re.MULTILINE)], programs)
