"""With random flags, and random edits between builds, a wrapped command does all that the plain one does.

TEST_EDIT_SEEDS and TEST_EDITS make it longer.
"""

import os
import random
import re
import shutil

import pytest

from support import amd
from support.project import REPORT
from support.toolkits import need

ROUNDS = int(os.environ.get("TEST_EDITS", 20))
INCLUDES = '#include "a.h"\n#include <b.h>\n#ifndef FLAG\n#define FLAG 0\n#endif\n'
MAYBE = '#if __has_include("maybe.h")\n#include "maybe.h"\n#endif\n'
HEADERS = {
    "src/a.h": [None, "#define A 1\n"],
    "last/a.h": ["#define A 2\n", "#define A 3\n"],
    "first/b.h": [None, "#define B 4\n"],
    "last/b.h": ["#define B 5\n", "#define B 6\n"],
    "first/maybe.h": [None, "#undef FLAG\n#define FLAG 7\n"],
}
SEARCH = ["-Ifirst -Ilast", "-Ilast -Ifirst"]
IN_C = ["", "", "static int unused;", "#warning careful", "#error no", 'asm(".incbin \\"last/a.h\\"");']
TOOLS = {
    "nvcc": {
        "source": ("src/m.c", MAYBE + "int f(void) { return A + B + FLAG; }\n", IN_C),
        "flags": [
            *("-O2", "-DFLAG=1", "-MD", "-MMD -MP -MF out/deps", "-w", "-odir out", "-optf options", "-DFLAG=$NUMBER"),
            *(f"-Xcompiler {flag}" for flag in ("-Wall", "-fPIC", "-fstack-usage", "-fsyntax-only", "@options")),
            *(f"-Xcompiler {flag}" for flag in ("-Wa\\,-al=out/listing", "-g,-gsplit-dwarf", "-save-temps=obj")),
            *("-Xcompiler -Wp\\,-MD\\,out/wp.d", "-Xcompiler -fdump-tree-original", "-Xcompiler -aux-info,out/aux"),
        ],
    },
    "clang": {
        "source": ("src/m.hip", amd.PRELUDE + MAYBE + "__global__ void k(int* p) { *p = A + B + FLAG; }\n", IN_C[:-1]),
        "flags": [
            *("-O2", "-DFLAG=1", "-MD", "-MMD -MP -MF out/deps", "-Wall", "-g", "@options", "--offload-arch=gfx1030"),
            *("-fgpu-rdc", "-frecord-command-line", "-fstack-usage", "--serialize-diagnostics out/dia", "-MJ out/cdb"),
            *("-g -gsplit-dwarf", "--cuda-device-only", "--cuda-host-only", "-Werror"),
        ],
    },
    "glslc": {
        "source": (
            "src/m.comp",
            "layout(binding = 0) buffer D { int d; };\nvoid main() { d = A + B + FLAG; }\n",
            ["", "", "#error no", "// a"],
        ),
        "flags": ["-O", "-DFLAG=1", "-MD", "-MD -MF out/deps", "-g", "-S", "-mfmt=c", "--target-env=vulkan1.2", "-w"],
    },
}


def lay_out(project, files):
    for name, text in files.items():
        if text is None:
            (project / name).unlink(missing_ok=True)
        elif not (project / name).exists() or (project / name).read_text() != text:
            project.write(name, text.encode())


def build(project, command, given, old_output, variables):
    """Everything that a user could see of it. Temporary names are left out."""
    shutil.rmtree(project / "out", ignore_errors=True)
    project.write("out/m.out", "old") if old_output else (project / "out").mkdir()
    done = project.run(*command, status=None, **variables)
    made = {name: (project / name).read_bytes() for name in project.files() if name not in given}
    for name in made:
        (project / name).unlink()
    temporary = re.compile(re.escape(bytes(project.tmp)) + rb"[\w./-]*")
    made = {name: temporary.sub(b"", data) for name, data in made.items()}
    return done.returncode, done.stdout, temporary.sub(b"", done.stderr.encode()), made


@pytest.mark.parametrize("seed", range(int(os.environ.get("TEST_EDIT_SEEDS", 1))))
@pytest.mark.parametrize("name", TOOLS)
def test_wrapped_equals_plain(project, name, seed):
    chance, (source, body, endings) = random.Random(f"{name} {seed}"), TOOLS[name]["source"]
    if name == "clang":
        compiler = amd.Compiler(project, "clang")
        tool, always = compiler.real, compiler.flags
    else:
        tool, always = project.nvcc if name == "nvcc" else need(name), []
    start = "#version 450\n" * (name == "glslc") + INCLUDES + body
    choices = HEADERS | {source: [f"{start}{ending}\n" for ending in endings], "options": ["-DFLAG=8", "-DFLAG=9"]}
    files, flags = {path: values[0] for path, values in choices.items()}, []
    project.write("first/.keep", "")
    for number in range(ROUNDS):
        if chance.random() < 0.5:
            flags = [chance.choice(SEARCH), *chance.sample(TOOLS[name]["flags"], chance.randint(0, 3))]
        path = chance.choice(list(choices))
        files[path] = chance.choice(choices[path])
        # A depfile would gain the config.
        files["sasswrap.toml"] = None if any("-M" in flag for flag in flags) else chance.choice([None, REPORT])
        lay_out(project, files)
        args = [*always, "-c", source, "-o", "out/m.out", *" ".join(flags or SEARCH[:1]).split()]
        given, old_output = set(project.files()) - {"out/m.out"}, chance.random() < 0.5
        variables = {"NUMBER": chance.randint(1, 2), "CPATH": chance.choice([None, None, "first"])}
        wanted = build(project, [tool, *args], given, old_output, variables)
        for _ in range(2):
            got = build(project, ["sasswrap", tool, *args], given, old_output, variables)
            assert got == wanted, f"round {number}: {args} {files}"
    assert project.json("cache", "stats")["hits"] >= ROUNDS // 3
