"""How the lines of nvcc's listing hang together: which files each writes, and which source it serves."""

from __future__ import annotations

import re

from sasswrap.compilers.nvcc.listing import Line, Role

_OUTPUT_FLAGS = {
    Role.FRONT_END: ("--gen_c_file_name",),
    Role.CICC: ("-o", "-olto", "--gen_c_file_name", "--stub_file_name", "--gen_device_file_name"),
    Role.PACK: ("--create", "--embedded-fatbin"),
    Role.DEVICE_LINK: ("-o", "--register-link-binaries"),
}
_NEEDS_ONLY_WHAT_IT_NAMES = (Role.PREPROCESS, Role.FRONT_END, Role.CICC, Role.ASSEMBLE, Role.PACK, Role.DEVICE_LINK)


def outputs(line: Line) -> list[str]:
    if line.role is Role.FILTER:
        return [line.text]
    if line.role is Role.ARCHIVE:
        return line.words[line.words.index("cr") + 1 :][:1]
    found = [value for flag in _OUTPUT_FLAGS.get(line.role, ("-o",)) if (value := line.value(flag))]
    if "--gen_module_id_file" in line.words:
        found += line.values("--module_id_file_name")
    if line.role is Role.CICC:  # A new toolkit may have a new flag for a new kind of output.
        found += [word for word in line.words if word.endswith(".tilebc")]
    return list(dict.fromkeys(found))


def names(line: Line) -> set[str]:
    return {name for word in line.words[1:] for name in names_in(word)}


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


class Graph:
    def __init__(self, lines: list[Line], sources: list[str]) -> None:
        self.after: dict[Line, list[Line]] = {}
        """The earlier lines that each must wait for."""
        self.source: dict[Line, str | None] = {}
        self.writers: dict[str, Line] = {}
        named = {line: names(line) for line in lines}
        written = {line: set(outputs(line)) for line in lines}
        for position, line in enumerate(lines):
            feeders = [self.writers[name] for name in line.words + sorted(named[line]) if name in self.writers]
            own = [source for source in sources if source in line.words[1:] and not feeders]
            inherited = [self.source[feeder] for feeder in feeders]
            self.source[line] = None if line.role is Role.DEVICE_LINK else next(iter(own + inherited), None)
            # nvcc's generated C++ includes files that no command line names.
            reads_generated = line.role is Role.PREPROCESS and any(f.role is Role.FRONT_END for f in feeders)
            if (line.role in _NEEDS_ONLY_WHAT_IT_NAMES and not reads_generated) or (
                own and line.role is Role.HOST_COMPILE
            ):
                self.after[line] = [e for e in lines[:position] if written[e] & named[line] or written[line] & named[e]]
            else:
                self.after[line] = lines[:position]
            self.writers |= dict.fromkeys(written[line], line)
