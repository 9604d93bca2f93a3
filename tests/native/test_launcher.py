"""The launcher serves a repeated call by itself, and starts Python on any doubt."""

import json
import os
import random
import shutil
import subprocess
import sys

import pytest

from sasswrap import files
from sasswrap.cache import entry
from support.project import APPLY, REPORT, SHOW, kernel
from support.toolkits import DATA, ROOT, SCRIPTS, need

NATIVE = ROOT / "driver" / "sasswrap" / "native"


def is_served(project, *command, **options):
    """Whether the command started no other program. `project.last` has what it said."""
    log = project.base / "execs"
    project.last = project.run(need("strace"), "-f", "-qq", "-e", "trace=execve", "-o", log, *command, **options)
    return log.read_text().count("execve(") == 1


@pytest.fixture
def small(project):
    project.write("src/m.c", '#include "h.h"\n' + SHOW)
    project.write("inc/h.h", '#define M "good"')
    return project


COMPILE = ("sasswrap-nvcc", "-c", "src/m.c", "-Iinc")


def test_hit_repeats_all_that_the_call_did(project):
    project.write("k.cu", kernel("hot") + "void f() { int unused; }")
    project.configure(APPLY)
    project.env |= {"SASSWRAP_VERBOSE": 1, "SASSWRAP_LOG": project.base / "log"}
    command = ("sasswrap-nvcc", "-c", "k.cu", "-MD", "-Xptxas", "-v", "-g", "-Xcompiler", "-gsplit-dwarf")
    first = project.run(*command)
    outputs = {name: (project / name).read_bytes() for name in ("k.o", "k.d", "k.dwo")}
    (path,) = (project.cache / "reports").iterdir()
    record = json.loads(path.read_text())
    for name in outputs:
        (project / name).unlink()
    assert is_served(project, *command)
    assert project.last.stderr == first.stderr.replace("cache miss", "cache hit")
    assert all(word in first.stderr for word in ("registers", "never referenced", "rewrote"))
    assert {name: (project / name).read_bytes() for name in outputs} == outputs
    again = json.loads(path.read_text())
    assert again["time"] > record["time"] and again == record | {
        "cache": "hit",
        "time": again["time"],
        "seconds": again["seconds"],
    }
    assert (project.base / "log").read_text().endswith("instructions\nsasswrap: k.o: cache hit\n")
    stats = project.json("cache", "stats")
    assert (stats["hits"], stats["misses"], stats["seconds_saved"] > 0) == (1, 1, True)
    assert project.json("cache", "explain", "k.cu")["cache"] == "hit"


def test_what_leaves_it_served(small):
    small.run(*COMPILE)
    for change in ("touch inc/h.h", "cp -r inc new; rm -r inc; mv new inc", "touch src/other.o inc/other.h"):
        small.run("sh", "-c", change)
        assert is_served(small, *COMPILE, UNRELATED=change, MAKEFLAGS="-j2", PYTHONPATH="/nowhere")


@pytest.mark.parametrize(
    "change",
    [
        "echo >> inc/h.h",
        "cp inc/h.h src/h.h",
        "touch sasswrap.toml",
        "ln -s nowhere sasswrap.toml",
        "touch ../pyproject.toml",
        "rm m.o; ln -s elsewhere.o m.o",
        "chmod a-w m.o",
        "cp /usr/bin/as early/as",
        "mv src real; ln -s real src",
    ],
)
def test_what_starts_python(small, change):
    (small / "early").mkdir()
    small.env["PATH"] = f"{small / 'early'}:{small.env['PATH']}"
    small.run(*COMPILE)
    assert is_served(small, *COMPILE)
    small.run("sh", "-c", change)
    assert not is_served(small, *COMPILE, status=None)


@pytest.mark.parametrize("link", ["early/h.h", "early"])
def test_dangling_link_that_comes_to_lead_to_a_header(small, link):
    (small / link).parent.mkdir(exist_ok=True)
    (small.base / "generated").mkdir()
    (small / link).symlink_to(small.base / "generated" / link)
    command = (COMPILE[0], "-Iearly", *COMPILE[1:])
    assert [is_served(small, *command) for _ in range(2)] == [False, True]
    small.write("../generated/early/h.h", '#define M "new"')
    small.run(*command)
    assert b"MARK_new" in (small / "m.o").read_bytes()


def test_config_and_its_globs_are_checked(small):
    small.write("tables/a.json", "")
    small.configure(REPORT + 'inputs = ["tables/**", "*.txt"]')
    small.write("a.txt", "")
    for change in ("true", "touch b.txt", "mkdir tables/more", "touch tables/more/b", "echo 1 > a.txt", "chmod o+w ."):
        small.run("sh", "-c", change)
        assert not is_served(small, *COMPILE, status=None)
        small.write("object.o", "")
        assert is_served(small, *COMPILE, status=None) == ("chmod" not in change)
    assert "world-writable" in small.last.stderr


def test_store_that_a_config_names(small):
    small.configure('[cache]\ndir = "store"')
    small.env |= {"SASSWRAP_CACHE_DIR": None, "XDG_CACHE_HOME": small.base / "xdg"}
    assert [is_served(small, *COMPILE) for _ in range(2)] == [False, True]
    assert small.json("cache", "stats")["hits"] == 1


def test_each_way_to_call_it(small):
    (small / "bin").mkdir()
    (small / "bin/nvcc").symlink_to(SCRIPTS / "sasswrap")
    (small / "bin/cuda").symlink_to(SCRIPTS / "sasswrap-nvcc")
    shutil.copy(SCRIPTS / "sasswrap-nvcc", small / "bin/copy")
    for program in (["bin/nvcc"], ["bin/cuda"], ["bin/copy"], ["sasswrap", "nvcc"], ["sasswrap", small.nvcc]):
        assert [is_served(small, *program, *COMPILE[1:]) for _ in range(2)] == [False, True]
    (small / "m.o").unlink()
    assert small.run(sys.executable, "-m", "sasswrap", "nvcc", *COMPILE[1:], SASSWRAP_VERBOSE=1).stderr.endswith(
        "hit\n"
    )
    assert b"MARK_good" in (small / "m.o").read_bytes()


def test_builds_python_settings_do_not_reach_it_and_do_reach_the_compiler(small):
    for name in ("sitecustomize", "json", "tomli", "blake3", "sasswrap"):
        small.write(f"hostile/{name}.py", "import os; os._exit(9)")
    hostile = {"PYTHONPATH": small / "hostile", "PYTHONHOME": "/nowhere", "PYTHONINSPECT": 1, "PYTHONWARNINGS": "error"}
    compiler = small.write("cc", '#!/bin/sh\ntest "$PYTHONHOME" = /nowhere && exec gcc "$@"\n', executable=True)
    small.configure(APPLY)
    assert small.run(*COMPILE, "-ccbin", compiler, **hostile).stderr == ""


def test_code_on_a_full_stdout_fails_a_hit_too(project):
    project.write("s.comp", "#version 450\nvoid main() {}")
    project.run("sasswrap-glslc", "s.comp", "-o", "-")
    assert "No space" in project.run("sh", "-c", "sasswrap-glslc s.comp -o - >/dev/full", status=2).stderr


@pytest.fixture(scope="module")
def fuzzer(tmp_path_factory):
    program = tmp_path_factory.mktemp("fuzz") / "fuzz"
    sources = [DATA / "fuzz_launcher.c", *(NATIVE / f"{name}.c" for name in ("blake3", "checks", "effects", "entry"))]
    flags = ["-g", "-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", f"-I{NATIVE}"]
    subprocess.run(["gcc", *flags, *sources, "-o", program], check=True)
    return program


def test_digest_is_the_librarys(project, fuzzer):
    data = random.Random(1).randbytes(70_000)
    sizes = [*range(2100), *range(2100, len(data) + 1, 1021)]
    assert project.run(fuzzer, project.write("data", data)).stdout.split() == [files.digest(data[:n]) for n in sizes]


def test_readers_survive_changed_replays_under_the_sanitizers(small, fuzzer):
    small.run(*COMPILE, SASSWRAP_LOG=small.base / "log")
    unpacked = {path.parent.name + path.name: path.read_bytes() for path in small.entries()}
    (key,) = [name for name, data in unpacked.items() if b"\0u\0=" in entry.unpack(name, data)[0]]
    rounds = int(os.environ.get("TEST_FUZZ_ROUNDS", 1500))
    said = small.run(fuzzer, small.cache, key, rounds, SASSWRAP_LOG=small.base / "log").stderr
    assert all(0 < int(total) < rounds for total in said.split()[-2:])
