"""After each of a seeded series of edits, the cached build equals an uncached one.

Every edit picks from a few values, so the series comes back to states that the cache knows in whole or in part.
TEST_EDIT_SEEDS and TEST_EDITS make it longer.
"""

import os
import random

import pytest

from support.project import APPLY, REPORT, Project, gencode, kernel
from support.toolkits import HOMES

SOURCE = """\
#include "a.h"
#include <b.h>
#if __has_include("maybe.h")
#include "maybe.h"
#else
#define MAYBE 0
#endif
#ifndef FLAG
#define FLAG 0
#endif
{kernel}
__global__ void cold(int* p) {{ *p = A + B + MAYBE + FLAG + {device}; }} // {comment}
int host() {{ {warning} return {host} + ONLY_HOST; }}
{ending}
"""
HEADER = "#ifdef __CUDA_ARCH__\n#define {0} {1}\n#else\n#define {0} 0\n#endif\n#define ONLY_HOST {2}\n"
CHOICES = {
    "device": [1, 2],
    "host": [1, 2],
    "comment": ["one", "other"],
    "warning": ["", "int unused;"],
    "ending": ["", "", "", "const char* file = __FILE__;", "namespace { __device__ int x; } int* y = &x;", "#error no"],
    "src/a.h": [None, HEADER.format("A", 1, 1), HEADER.format("A", 1, 2)],
    "last/a.h": [HEADER.format("A", 3, 1), HEADER.format("A", 4, 1)],
    "first/b.h": [None, "#define B 1"],
    "last/b.h": ["#define B 2", "#define B 3"],
    "extra/b.h": [None, "#define B 4"],
    "src/maybe.h": [None, "#define MAYBE 1"],
    "extra/maybe.h": [None, "#define MAYBE 2"],
    "flags.rsp": ["-DFLAG=1", "-DFLAG=2", "-w"],
    "sasswrap.toml": [
        None,
        REPORT,
        APPLY,
        APPLY + "max_stall = 4",
        APPLY + "sm = 80",
        APPLY + 'when.define = "FLAG=2"',
    ],
    "search": [["-Ifirst", "-Ilast"], ["-Ilast", "-Ifirst"], ["-I{}/extra", "-isystem", "{}/last"]],
    "flags": [[], [], ["-O2"], ["-use_fast_math"], ["-Xptxas", "-O1"], ["-lineinfo"], ["-g"], ["-rdc=true"]],
    "targets": [gencode(80), gencode(80), gencode(80, 90)],
    "mode": ["-c", "-c", "-fatbin"],
    "source": ["src/k.cu", "{}/src/k.cu"],
    "checkout": ["one", "two"],
    "CPATH": [None, "extra"],
    "NVCC_APPEND_FLAGS": [None, "-Xfatbin=-compress-all", "-UFLAG"],
    "SASSWRAP_SKIP": [None, None, "natural-yield"],
}
EDITS = int(os.environ.get("TEST_EDITS", 12))


def lay_out(project, state):
    wanted = {name: text for name, text in state.items() if "." in name}
    wanted["src/k.cu"] = SOURCE.format(kernel=kernel("hot"), **state)
    for name, text in wanted.items():
        path = project / state["checkout"] / name
        if text is None:
            path.unlink(missing_ok=True)
        elif not path.exists() or path.read_text() != text:
            project.write(path, text.encode())


def build(project, state, **more):
    top = project / state["checkout"]
    words = [state["mode"], state["source"], *state["search"], *state["flags"], *state["targets"]]
    variables = {name: value for name, value in state.items() if name.isupper()}
    args = [*(word.format(top) for word in words), "-optf", "flags.rsp", "-MD", "-o", "k.out"]
    for name in ("k.out", "k.d"):
        (top / name).unlink(missing_ok=True)
    done = project.wrap(*args, cwd=top, status=None, **variables, **more)
    assert (done.returncode != 0) == (state["ending"] == "#error no"), done.stderr
    made = [(top / name).read_bytes() for name in ("k.out", "k.d") if (top / name).exists()]
    return done.returncode, done.stdout, done.stderr, made


@pytest.mark.parametrize("seed", range(int(os.environ.get("TEST_EDIT_SEEDS", 1))))
@pytest.mark.parametrize("toolkit", [pytest.param(name, marks=[pytest.mark.slow] * (name != "13")) for name in HOMES])
def test_cached_build_equals_uncached(tmp_path, toolkit, seed):
    project, chance = Project(tmp_path, toolkit), random.Random(f"{seed} {toolkit}")
    project.env["SASSWRAP_CACHE_BASE_DIR"] = project.dir
    states, names = [{name: values[0] for name, values in CHOICES.items()} | {"sasswrap.toml": APPLY}], []
    for number in range(EDITS):
        names = names or chance.sample(list(CHOICES), len(CHOICES))
        state = dict(states[-1] if chance.random() < 0.8 and states[-1]["ending"] != "#error no" else states[-2:][0])
        for name in [names.pop() for _ in range(min(len(names), chance.choice([1, 1, 2])))]:
            state[name] = chance.choice([value for value in CHOICES[name] if value != state[name]])
        states.append(state)
        lay_out(project, state)
        assert build(project, state) == build(project, state, SASSWRAP_NO_CACHE=1), f"edit {number}: {states[-2:]}"
    assert project.json("cache", "stats")["steps"]["reused"] > EDITS
