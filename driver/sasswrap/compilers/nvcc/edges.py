"""How the lines of nvcc's listing hang together: which files each writes, and which source it serves."""

from __future__ import annotations

import os
import re
from itertools import pairwise

from sasswrap.compilers.nvcc.listing import Line, Role

_OUTPUT_FLAGS = {
    Role.FRONT_END: ("--gen_c_file_name",),
    Role.CICC: ("-o", "-olto", "--gen_c_file_name", "--stub_file_name", "--gen_device_file_name"),
    Role.PACK: ("--create", "--embedded-fatbin"),
    Role.DEVICE_LINK: ("-o", "--register-link-binaries"),
}
_ONLY_NAMED = {"--orig_src_file_name", "--orig_src_path_name", "--ident"}


def outputs(line: Line) -> list[str]:
    if line.role is Role.FILTER:
        return [line.text]
    if line.role is Role.ARCHIVE:
        return list(line.words[line.words.index("cr") + 1 :][:1])
    found = [value for flag in _OUTPUT_FLAGS.get(line.role, ("-o",)) if (value := line.value(flag))]
    if "--gen_module_id_file" in line.words:
        found += line.values("--module_id_file_name")
    if line.role is Role.CICC:  # A new toolkit may have a new flag for a new kind of output.
        found += [word for word in line.words if word.endswith(".tilebc")]
    return list(dict.fromkeys(found))


def names(line: Line) -> list[str]:
    """What may be a file that it reads or writes."""
    words = (word for flag, word in pairwise(line.words) if not {flag, word.partition("=")[0]} & _ONLY_NAMED)
    return list(dict.fromkeys(name for word in words for name in names_in(word)))


def names_in(word: str) -> tuple[str, ...]:
    """All that could be a file, also as in `--image3=kind=elf,sm=80,file=NAME`."""
    return word, word.partition("=")[2], word.partition("file=")[2]


def images(pack: Line) -> list[tuple[str, str, str]]:
    """Kind, architecture and file of each image that fatbinary is given."""
    found = []
    for word in pack.words:
        if match := re.match(r"--image3=kind=(\w+),sm=(\w+),(?:.*?,)??file=(.*)", word):
            found.append((match[1], f"sm_{match[2]}", match[3]))
        elif match := re.match(r"--image=profile=(sm|compute|lto)_(\w+),file=(.*)", word):
            found.append(({"sm": "elf", "compute": "ptx", "lto": "nvvm"}[match[1]], f"sm_{match[2]}", match[3]))
    return found


class Edges:
    def __init__(self, lines: list[Line], inputs: list[str]) -> None:
        self._given = inputs
        self.source: dict[Line, str | None] = {}
        self.writers: dict[str, Line] = {}
        self._read: dict[Line, dict[str, Line]] = {}
        for line in lines:
            read = self._read[line] = {
                n: self.writers[n] for n in names(line) if n in self.writers.keys() - outputs(line)
            }
            own = [path for path in inputs if path in names(line) and not read]
            inherited = [self.source[writer] for writer in read.values()]
            self.source[line] = None if line.role is Role.DEVICE_LINK else next(iter(own + inherited), None)
            self.writers |= dict.fromkeys(outputs(line), line)
        self.read = {path for read in self._read.values() for path in read}

    def feeders(self, line: Line) -> list[Line]:
        """The lines that write the files which are arguments of their own."""
        return [writer for path, writer in self._read[line].items() if path in line.words]

    def inputs(self, line: Line) -> list[str]:
        """nvcc's generated C++ includes a stub, which includes the fatbin. A link's stub gets its files by -D."""
        included = [word.partition("=")[2].strip('"') for word in line.words if word.startswith("-D")]
        for feeder in self.feeders(line) if line.role in (Role.PREPROCESS, Role.HOST_COMPILE) else ():
            folder = os.path.dirname(outputs(feeder)[0])
            for stub in (os.path.join(folder, name) for name in feeder.values("--stub_file_name")):
                words = self.writers[stub].words if stub in self.writers else ()
                included += [stub, *(os.path.join(folder, word) for word in words if word.endswith(".fatbin.c"))]
        given = [path for path in names(line) if path in self._given and path not in outputs(line)]
        return [*given, *self._read[line], *(path for path in included if path in self.writers)]
