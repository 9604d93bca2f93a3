"""What separable compilation needs of nvcc's listing: each unit's functions, and each device link's inputs."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass

from sasswrap import files
from sasswrap.compilers.nvcc import edges
from sasswrap.compilers.nvcc.listing import Line, Role
from sasswrap.containers import archive
from sasswrap.graph.device_code import Unit

# .visible .func  (.param .b32 func_retval0) _Z2dff(
_PTX_DEFINITION = re.compile(
    rb"^[ \t]*(?:\.(?:visible|weak)\s+)?\.(?:entry|func)\s+(?:\.attribute\(.*?\)\)\s*)?(?:\([^)]*\)\s*)?([\w$]+)",
    re.MULTILINE,
)
# ___device__( __no_sc__) __attribute__((__noinline__)) float _Z2dff(
_C_DEFINITION = re.compile(rb"^_+(?:device|global)__[^;\n]*?\b(\w+)\((?:void\)[^;\n]*)?$", re.MULTILINE)
# __cudaRegisterEntry(__T0, ((void ( *)(float *))g), _Z1gPf, (-1));
_REGISTERED_KERNEL = re.compile(rb"__cudaRegisterEntry\([^;]*, (\w+), [^,;]*;")


@dataclass(frozen=True, kw_only=True)
class NvccUnit(Unit):
    """Its inputs after the first are the `texts`."""

    is_embedded: bool

    def functions(self) -> set[str]:
        found = set()
        for path in filter(os.path.isfile, self.inputs[1:]):
            is_ptx, is_stub = path.endswith(".ptx"), path.endswith(".stub.c")
            pattern = _PTX_DEFINITION if is_ptx else _REGISTERED_KERNEL if is_stub else _C_DEFINITION
            found |= set(map(os.fsdecode, pattern.findall(files.read(path))))
        return found

    def attach(self, note: bytes) -> None:
        """In a host object it gets a section of its own, which `strip`, `ar` and `ld -r` keep and a final link drops.

        A bare cubin or fatbin carries it after its end.
        """
        if self.is_embedded:
            escaped = re.sub(rb"[^\w ,:/.-]", lambda match: b"\\\\%03o" % match[0][0], note).decode()
            directives = ['.pushsection .sasswrap,\\"e\\"', f'.ascii \\"{escaped}\\"', ".popsection"]
            note = ("\nasm(\n" + "".join(f'"{text}\\n"\n' for text in directives) + ");\n").encode()
        super().attach(note)


def texts(lines: list[Line]) -> list[str]:
    """The files that tell which functions one source defines. A unit for LTO alone has no PTX, but has C for it."""
    named = (word.rpartition("file=")[2] if word[:1] == "-" else word for line in lines for word in line.words)
    found = list(dict.fromkeys(path for path in named if path.endswith(".ptx")))
    for line in lines:
        if line.role is Role.CICC and not any(word.endswith(".ptx") for word in line.words):
            found += line.values("--gen_device_file_name") + line.values("--stub_file_name")
    return found


def link_inputs(line: Line) -> list[str]:
    """The files that nvlink reads, as far as they are there before the call."""
    named = [word for word in line.words[1:] if word not in edges.outputs(line) and os.path.isfile(word)]
    found = named + libraries(_joined(line, "-l"), _joined(line, "-L"))
    return [member for path in found for member in (path, *archive.outside_members(path))]


def _joined(line: Line, flag: str) -> list[str]:
    long = {"-l": "--library", "-L": "--library-path"}[flag]
    given = [word[2:] for word in line.words if word.startswith(flag)] + line.values(flag) + line.values(long)
    return [item for value in given for item in value.split(",") if item]


def libraries(names: list[str], folders: list[str]) -> list[str]:
    """The static libraries among those named by -l. Only they can hold relocatable device code."""
    return [path for name in names for path in list(filter(os.path.isfile, _candidates(name, folders)))[:1]]


def _candidates(name: str, folders: list[str]) -> list[str]:
    usual = [*filter(None, os.environ.get("LIBRARY_PATH", "").split(os.pathsep)), "/usr/local/lib", "/usr/lib"]
    return [os.path.join(folder, name[1:] if name.startswith(":") else f"lib{name}.a") for folder in folders + usual]
