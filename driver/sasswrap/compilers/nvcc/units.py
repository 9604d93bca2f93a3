"""What separable compilation needs of nvcc's plan: each unit's functions, and each device link's inputs."""

from __future__ import annotations

import os
import re

from sasswrap import files
from sasswrap.compilers.nvcc import graph
from sasswrap.compilers.nvcc.listing import Line, Role
from sasswrap.containers import archive

# .visible .func  (.param .b32 func_retval0) _Z2dff(
_PTX_DEFINITION = re.compile(
    rb"^[ \t]*(?:\.(?:visible|weak)\s+)?\.(?:entry|func)\s+(?:\.attribute\(.*?\)\)\s*)?(?:\([^)]*\)\s*)?([\w$]+)",
    re.MULTILINE,
)
# ___device__( __no_sc__) __attribute__((__noinline__)) float _Z2dff(
_C_DEFINITION = re.compile(rb"^_+(?:device|global)__[^;\n]*?\b(\w+)\((?:void\)[^;\n]*)?$", re.MULTILINE)
# __cudaRegisterEntry(__T0, ((void ( *)(float *))g), _Z1gPf, (-1));
_REGISTERED_KERNEL = re.compile(rb"__cudaRegisterEntry\([^;]*, (\w+), [^,;]*;")


def functions(lines: list[Line]) -> set[str]:
    """The functions that the lines of one source define. A unit for LTO alone has no PTX, but has C for it."""
    ptx = {path for line in lines for path in graph.names(line) if path.endswith(".ptx")}
    texts = [(_PTX_DEFINITION, path) for path in ptx]
    for line in lines:
        if line.role is Role.CICC and not ptx.intersection(line.words):
            texts += [(_C_DEFINITION, path) for path in line.values("--gen_device_file_name")]
            texts += [(_REGISTERED_KERNEL, path) for path in line.values("--stub_file_name")]
    return {
        os.fsdecode(name)
        for pattern, path in texts
        if os.path.isfile(path)
        for name in pattern.findall(files.read(path))
    }


def attach(line: Line, note: bytes) -> str:
    """Add a note to what `line` wrote, and return that file.

    In a host object it gets a section of its own, which `strip`, `ar` and `ld -r` keep and a final link drops.
    A bare cubin or fatbin carries it after its end.
    """
    if embedded := line.value("--embedded-fatbin"):
        escaped = re.sub(rb"[^\w ,:/.-]", lambda match: b"\\\\%03o" % match[0][0], note).decode()
        directives = ['.pushsection .sasswrap,\\"e\\"', f'.ascii \\"{escaped}\\"', ".popsection"]
        path, note = (embedded, ("\nasm(\n" + "".join(f'"{text}\\n"\n' for text in directives) + ");\n").encode())
    else:
        path = graph.outputs(line)[0]
    files.write(path, files.read(path) + note)
    return path


def link_inputs(line: Line) -> list[str]:
    """The files that nvlink reads."""
    named = [word for word in line.words[1:] if word not in graph.outputs(line) and os.path.isfile(word)]
    return named + libraries(_joined(line, "-l"), _joined(line, "-L"))


def library_candidates(line: Line) -> list[str]:
    """Where nvlink looks for its libraries. A shared one is not read, but can end the search."""
    static = [path for name in _joined(line, "-l") for path in _candidates(name, _joined(line, "-L"))]
    return static + [path.removesuffix(".a") + ".so" for path in static]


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


def with_thin_members(paths: list[str]) -> list[str]:
    return [found for path in paths for found in (path, *archive.outside_members(path))]
