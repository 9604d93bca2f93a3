"""Finds out everything that the steps of an nvcc compile read."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Callable

from sasswrap import files
from sasswrap.compilers import depfile, host
from sasswrap.compilers.nvcc import graph
from sasswrap.compilers.nvcc.listing import Line, Listing, Role
from sasswrap.counters import Uncacheable
from sasswrap.plan.model import HeaderSearch, Reads

_CICC = '"$CICC_PATH/cicc"'
_QUOTED = re.compile(r"""\\.|'[^']*'|"((?:[^"\\]|\\.)*)\"""")
_SUB_TOOL_OPTION_FILE = re.compile(r"-optf\b|--options-file\b|@")
_SUB_TOOL_SIDE_OUTPUT = re.compile(r"--?(keep|time|fdevice-time-trace|dump|xref|list)\b")


def start(listing: Listing, tool: str, scratch: str, env: dict[str, str]) -> Callable[[], Reads]:
    """Have each run of the host compiler list its headers, on the side."""
    commands = [line for line in listing.lines if line.words]
    lists: dict[Line, str] = {}
    for line in commands:
        _check(line)
        if line.role in (Role.PREPROCESS, Role.HOST_COMPILE):
            lists[line] = os.path.join(scratch, f"headers-{len(lists)}.d")
    for line, path in lists.items():
        line.text += f" -MD -MF {shlex.quote(path)}"

    def finish() -> Reads:
        reads = _toolkit(listing, tool, env)
        written = {path for line in commands for path in graph.outputs(line)}
        for line in commands:
            reads.programs.append(line.words[0].replace("$CICC_PATH", env.get("CICC_PATH", "")))
            reads.files += sorted(filter(os.path.isfile, graph.names(line) - written))
        setups: dict[tuple[str, ...], host.Setup] = {}
        for line, path in lists.items():
            words = _without_unit(line)
            if (setup := setups.get(words)) is None:
                setup = setups[words] = host.ask(list(words), scratch, env)
                reads.programs += setup.programs
            if not os.path.isfile(path):
                raise Uncacheable("unknown_host_compiler")
            used = depfile.prerequisites(files.read(path))
            reads.searches.append(HeaderSearch(used, setup.folders, host.forced_includes(line.words)))
        return reads

    return finish


def _check(line: Line) -> None:
    if line.role in (Role.DEVICE_LINK, Role.HOST_LINK, Role.ARCHIVE, Role.RUN):
        raise Uncacheable("link")
    text = line.text.removeprefix(_CICC)
    quoted = "".join(re.sub(r"\\.", "", match[1] or "") for match in _QUOTED.finditer(text))
    if re.search(r"[$`]", quoted) or re.search(r"[$`*?~<>|;&]", _QUOTED.sub("", text)):
        raise Uncacheable("shell_expansion")
    if line.role in (Role.PREPROCESS, Role.HOST_COMPILE):
        host.check_options(line.words[1:])
        if not line.value("-x"):  # Assembly, which can include files unseen.
            raise Uncacheable("hidden_inputs")
    elif any(map(_SUB_TOOL_OPTION_FILE.match, line.words)):
        raise Uncacheable("hidden_inputs")
    elif any(map(_SUB_TOOL_SIDE_OUTPUT.match, line.words)):
        raise Uncacheable("side_outputs")


def _toolkit(listing: Listing, tool: str, env: dict[str, str]) -> Reads:
    home, libdevice = env.get("_HERE_", ""), env.get("NVVMIR_LIBRARY_DIR", "")
    return Reads(
        programs=[tool],
        tool_files=[
            os.path.join(home, "nvcc"),
            os.path.join(home, "nvcc.profile"),
            os.path.join(libdevice, "libdevice.10.bc"),
        ],
        variables=[name for name, _ in listing.assignments],
    )


def _without_unit(line: Line) -> tuple[str, ...]:
    """A host command without what is particular to one step. It ends in `INPUT -o OUTPUT`."""
    kept, words = [], iter(line.words[:-3])
    for word in words:
        if word in ("-D", "-U", "-include", "-imacros"):
            next(words, None)
        elif word not in ("-E", "-c", "-Wno-psabi") and not word.startswith(("-D", "-U")):
            kept.append(word)
    return tuple(kept)
