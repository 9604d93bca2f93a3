"""Where paths and temporary names stand in nvcc's intermediate files, and which of those places are harmless."""

from __future__ import annotations

import os
import re
import zlib
from dataclasses import dataclass

from sasswrap import files
from sasswrap.compilers import ptxas
from sasswrap.compilers.nvcc import edges
from sasswrap.compilers.nvcc.listing import Line, Role
from sasswrap.graph.actions import REHEARSAL_OUTPUT, Command, Portable, Unseen

_GENERATED_C = (".i", ".ii", ".cpp", ".c")
# # 3 "/src/k.cu"
# #include "tmpxft_0000185e_00000000-6_k.cudafe1.stub.c"
# #define _NV_ANON_NAMESPACE _GLOBAL__N__2c1105ee_4_k_cu__Z1kPf
_DIRECTIVE = re.compile(rb'#(?:(?:line)? \d+ "|include "|define _NV_ANON_NAMESPACE )')
_EVERYTHING = re.compile(rb"")
_ASKS_FOR_ITS_PATH = re.compile(rb"__builtin_FILE|source_location")
_MARKER = re.compile(rb'# \d+ "(.*)')
# _2923435e_7_none_cu_cc0c3a5c_2914, where a unit with an external symbol would end in that or its hash
_RANDOM_ID = re.compile(rb"_[0-9a-f]{8}_\d+_\w{1,255}?_[0-9a-f]{8}_\d")
_USE_OF_ID = re.compile(rb"_(?:GLOBAL__N_|INTERNAL|nv_static_\d+_)(_\w+)")
_HIDE_PATHS = (
    "--device-c",
    "-g",
    "-generate-line-info",
    "-olto",
    "-lto",
    "-dlto",
    "--emit-optix-ir",
    "--tile_bc_file_name",
)
"""A relocatable unit spells its id out as numbers, and debug info does the same with paths."""


@dataclass(frozen=True, kw_only=True)
class NvccCommand(Command):
    line: Line
    scratch: str
    is_threaded: bool

    def failure(self, status: int) -> tuple[int, str]:
        status = status if status > 0 else 128 - status
        return 255 if self.is_threaded else status, f"# --error {status:#x} --\n" * bool(self.announcement)

    def unseen(self) -> Unseen:
        line = self.line
        if line.role not in (Role.FRONT_END, Role.CICC, Role.DEVICE_LINK):
            return Unseen()
        is_random, is_strange = _judge_unit_id(line) if "--gen_module_id_file" in line.words else (False, False)
        return Unseen(is_strange or any(flag in line.words for flag in _HIDE_PATHS), is_random)

    def portable(self) -> Portable | None:
        role, named = self.line.role, tuple(edges.names(self.line))
        if role is Role.ASSEMBLE:
            return ptxas.portable(self.argv, named)
        if role is not Role.HOST_COMPILE:
            return Portable(named) if role in (Role.FRONT_END, Role.CICC) else None
        if kept := [word for word in self.argv if word.lstrip("-").startswith("save-temps")]:
            return Portable(obstacle=("side_outputs", kept[0]))
        # Preprocessing shows the headers, and the compile of an empty file shows the assembler.
        words = [REHEARSAL_OUTPUT if word in self.outputs else word for word in self.argv]
        preprocessing = tuple("-E" if word == "-c" else word for word in words)
        empty = tuple(os.devnull if word in self.inputs else word for word in words)
        return Portable(named, (preprocessing, empty), speaks_by_locale=True)

    def pasted_lines(self, path: str, data: bytes, folders: list[bytes]) -> re.Pattern[bytes] | None:
        if not path.startswith(self.scratch) or path.endswith(".fatbin.c"):
            return None
        # No tool reads the C that cicc writes beside its PTX.
        if path.endswith(".module_id") or (self.line.role is Role.CICC and path.endswith((".gpu", ".cudafe1.c"))):
            return _EVERYTHING
        return _DIRECTIVE if path.endswith(_GENERATED_C) and not _reads_its_markers(data, folders) else None


def unit_hashes(lines: list[Line]) -> list[str]:
    """A unit's id starts with the CRC of its source's real path."""
    return [f"{zlib.crc32(os.fsencode(path)):08x}" for line in lines for path in line.values("--orig_src_path_name")]


def _judge_unit_id(line: Line) -> tuple[bool, bool]:
    """Whether the id that the line made may be random, and whether it may hold the path in some other form."""
    id_file, output = line.value("--module_id_file_name") or "", line.value("-o") or ""
    if os.path.isfile(id_file):
        ids = {files.read(id_file)}
    elif os.path.isfile(output) and b"\0" not in (ptx := files.read(output)):  # cicc alone writes no such file.
        ids = set(_USE_OF_ID.findall(ptx))
    else:
        return True, True
    starts = tuple(f"_{value}_".encode() for value in unit_hashes([line]))
    return any(map(_RANDOM_ID.match, ids)), not all(text.startswith(starts) for text in ids)


def _reads_its_markers(text: bytes, folders: list[bytes]) -> bool:
    """Whether code from one of the folders can compute with the name that its line marker gives."""
    for use in _ASKS_FOR_ITS_PATH.finditer(text) if folders else ():
        position, marker = use.start(), None
        while not marker and position > 0:
            position = max(0, text.rfind(b"\n# ", 0, position))
            marker = _MARKER.match(text, position + bool(position))
        if marker and marker[1].startswith(tuple(folders)):
            return True
    return False
