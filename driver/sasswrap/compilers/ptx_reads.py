"""What ptxas and its kin read beside their inputs, whether nvcc starts them or the user does."""

from __future__ import annotations

import os
import re

from sasswrap import files
from sasswrap.compilers import options
from sasswrap.counters import Uncacheable
from sasswrap.errors import Error

_OPTION_FILES = options.Table("-optf,--options-file=", joined="")
# .file 1 "/src/k.cu"
_FILE = re.compile(rb'\.file\s+\d+\s+"((?:[^"\\\n]|\\.)*)"')


def with_option_files(words: list[str]) -> tuple[list[str], list[str]]:
    """The words with each `-optf FILE` opened up, and those files."""
    try:
        found, opened = options.scan(words, _OPTION_FILES.match)
    except Error:
        raise Uncacheable("hidden_inputs") from None
    if any(option.name == "-optf" or option.words[0].startswith("@") for option in found):
        raise Uncacheable("hidden_inputs")
    return [word for option in found for word in option.words], opened


def max_registers(words: list[str]) -> int | None:
    """The -maxrregcount on a command line of ptxas."""
    found = re.findall(r"\0--?maxrregcount[=\0](\d+)", "\0".join(["", *words]))
    return int(found[-1]) if found else None


def sources_named_in(ptx: str) -> list[str]:
    names = set(_FILE.findall(files.read(ptx)))
    return sorted(os.fsdecode(name.decode("unicode_escape", "replace").encode("latin-1", "replace")) for name in names)


def dated(inputs: list[str], outputs: list[str]) -> list[str]:
    """Up to CUDA 13.0, ptxas writes each source's mtime and size into the line table. It is 0 for a missing one."""
    sources = [source for path in inputs for source in sources_named_in(path)]
    cubins = [files.read(path) for path in outputs if sources]
    return [
        source
        for source in sources
        if not os.path.exists(source) or any(_leb128(int(os.path.getmtime(source))) in cubin for cubin in cubins)
    ]


def _leb128(number: int) -> bytes:
    return bytes([number & 127]) if number < 128 else bytes([number & 127 | 128]) + _leb128(number >> 7)
