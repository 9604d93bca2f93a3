"""The rules for what the watcher cannot see: the machine's own chips, times in precompiled headers, and paths."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from sasswrap import files
from sasswrap.cache.path_map import PathMap
from sasswrap.counters import Uncacheable
from sasswrap.graph.actions import Command
from sasswrap.watch import scripts
from sasswrap.watch.trace import Trace

_NATIVE = re.compile(r"-(?:m?arch|mtune|mcpu|code|gpu-architecture|gpu-code)[=\s\"']+native\b")
_ASK_THE_KERNEL = frozenset({"nproc", "getconf", "whoami", "id", "logname"})
_WORKING_FOLDER = re.compile(r"\bPWD\b|[(`]pwd\b|\bgetcwd\b|\bcwd\(")
_CONFIG_ENDINGS = (".cfg", ".rsp")
_HIDES_PATHS = re.compile(
    r"-flto|-gz|-funique-|-fembed-|-fcoverage-|-fprofile-|-ftest-coverage|-emit-llvm-bc|-emit-pch|-compress|.*compress-debug"
)
_DEBUG_INFO = re.compile(r"-g(?!0$|no-|cc-|en|pu)|-debug-info-kind")
_PREFIX_MAP = re.compile(r"-f[\w-]+-prefix-map=(.*?)=")
_OWN_PATH = (b"__FILE__", b"__BASE_FILE__", b"__builtin_FILE", b"source_location")


def refuse_native_targets(trace: Trace) -> None:
    """The processor is asked with an instruction. The option may come from a script, or from a file of options."""
    text = " ".join(word for process in trace.processes for word in process.args)
    text += "".join(process.env.get("COLLECT_GCC_OPTIONS", "") for process in trace.processes)
    for path in trace.contents:
        name = os.path.basename(path)
        is_named = ("@" in text or "-opt" in text) and re.search(
            rf"(@|-optf|--options-file)\S* ?\S*{re.escape(name)}", text
        )
        if is_named or name.endswith(_CONFIG_ENDINGS):
            text += " " + scripts.text_of(path)
    if found := _NATIVE.search(text):
        raise Uncacheable("this_machine", found[0])
    if asking := _ASK_THE_KERNEL.intersection(process.name for process in trace.processes):
        raise Uncacheable("this_machine", min(asking))


def dated_by_precompiling(command: Command, trace: Trace, outputs: Iterable[bytes]) -> list[str]:
    """clang writes the times of a precompiled header's sources into it, and compares them wherever it is used."""
    makes_one = any(data[:4] == b"CPCH" or b"__clangast\0" in data[-4096:] for data in outputs)
    uses_one = any("-include-pch" in process.args for process in trace.processes)
    is_concerned = makes_one or uses_one or any(path.endswith(".pcm") for path in trace.contents)
    return [path for path in trace.contents if not os.access(path, os.X_OK)] if is_concerned else []


def mapped_folders(command: Command) -> list[str]:
    """The folders that it takes off the front of the paths that it records."""
    return [match[1] for match in map(_PREFIX_MAP.match, command.argv) if match]


def hides_paths(command: Command, trace: Trace) -> bool:
    """Whether an output may hold paths that a search would miss. An assembler can compress debug info unasked."""
    words = {word for process in trace.processes for word in process.args}
    is_mapped = bool(mapped_folders(command)) and "-cc1" not in words
    return not command.only_preprocesses and (
        any(map(_HIDES_PATHS.match, words)) or (any(map(_DEBUG_INFO.match, words)) and not is_mapped)
    )


def script_asks_for_its_folder(trace: Trace) -> bool:
    """It may take the path apart, as in `${PWD##*/}`, so that no search would find it."""
    read = (path for process in trace.processes if process.is_interpreter for path in process.events["R"])
    own = (path for path in read if path in trace.contents and not scripts.is_library(path))
    return any(_WORKING_FOLDER.search(scripts.text_of(path)) for path in own)


def computed_with(command: Command, trace: Trace, paths: PathMap) -> Iterator[str]:
    """The words whose spelling the code may have computed with, as by `sizeof(__FILE__)`.

    A project's macro can be expanded in any of its files. One of the system's, such as assert, leaves a path whole.
    """
    if command.only_preprocesses or not paths.folders:
        return
    for process in trace.processes:
        yield from (word for flag, word in pairwise(process.args) if flag == "-D" or word.startswith(("-D", "-Wp,")))
    own = [path for path in trace.contents if paths.moves(path) or not os.path.isabs(path)]
    if any(word in text for text in map(files.read, own) for word in _OWN_PATH):
        yield from own
