"""With no pass applying, a wrapped command does what nvcc does."""

import os
import pty
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.project import APPLY, REPORT, gencode, kernel
from support.toolkits import need


def observed(done):
    text = re.sub(r"(sasswrap-\w+/)?tmpxft_[0-9a-f]{8}", "tmpxft", done.stdout + "\0" + done.stderr)
    return done.returncode, text


@pytest.mark.parametrize(
    "command",
    [
        "-c bad.cu",
        "-c bad.cu -MD",
        "-c bad.cu --threads 2",
        "-c bad.cu -v",
        "-c bad.cu --objdir-as-tempdir",
        "-c missing.cu",
        "-c bad.c",
        "-c k.cu -Xptxas --no-such-option",
        "-c k.cu -v",
        "-c ok.c --no-such-option",
        "-c ok.c -gencod=x",
        "-c ok.c -arch=sm_999",
        "-c ok.c -O2 -O3",
        "-c ok.c -o no/such/folder.o",
        "-c ok.c -MD -MF no/such/folder.d",
        "-c ok.c -o /dev/null",
        "-c ok.c bad.c -o both.o",
        "-c -optf missing.rsp",
        "-ptx k.cu -o /dev/stdout",
        "-cuda k.cu",
        "ok.c -o no-main",
        "-run exits.c -run-args one,two",
        "-E ok.c",
        "-M ok.c",
        "--dryrun -c k.cu",
        "--version",
        "--help",
        "-v __probe",
        "",
    ],
)
def test_same_words_status_and_files(each_toolkit, command):
    project = each_toolkit
    project.write("k.cu", "__global__ void k(float* p) { *p = 1; }")
    project.write("bad.cu", "__global__ void k() { nope(); }")
    project.write("bad.c", "int f(void) { return nope; }")
    project.write("ok.c", "int f(void) { return 1; }")
    project.write("exits.c", "#include <stdio.h>\nint main(int n, char** v) { puts(v[2]); return 7; }")
    project.configure(REPORT)
    given, results = set(project.files()), []
    for program in (project.nvcc, "sasswrap-nvcc"):
        done = project.run(program, *command.split(), status=None)
        made = set(project.files()) - given
        results.append((observed(done), made))
        for name in made:
            (project / name).unlink()
    assert results[1] == results[0]
    assert not list(project.tmp.iterdir())


def test_messages_keep_the_c_locales_quotes(project):
    project.write("bad.c", "int f(void) { return nope; }")
    c_locale = {"LANG": "C", "LC_ALL": None, "LC_CTYPE": None, "status": 1}
    assert project.wrap("-c", "bad.c", **c_locale).stderr == project.plain("-c", "bad.c", **c_locale).stderr


def test_a_terminal_gets_colours_from_the_cache_too_and_a_pipe_never_does(project):
    project.write("w.c", "int f(void) { int unused; return 1; }")
    args = ["-c", "w.c", "-Xcompiler", "-Wall"]

    def on_terminal(program):
        ours, theirs = pty.openpty()
        env = project.environment({"TERM": "xterm"})
        subprocess.run([program, *args], cwd=project.dir, env=env, stderr=theirs, check=True)
        try:
            return os.read(ours, 1 << 16)
        finally:
            os.close(ours)
            os.close(theirs)

    coloured = on_terminal(project.nvcc)
    assert b"\x1b[" in coloured
    assert on_terminal("sasswrap-nvcc") == on_terminal("sasswrap-nvcc") == coloured
    assert project.json("cache", "stats")["hits"] == 1
    assert project.wrap(*args, TERM="xterm").stderr == project.plain(*args, TERM="xterm").stderr


DEPFILE_FLAGS = [
    "-MD",
    "-MMD -MP",
    "-MD -MP -MF deps.mk -MT a$b",
    "-MMD -odir out",
    "-MMD -odir out -o x.y.o",
    "-MMD second.c",
    "-MMD second.c -MF shared.d",
    "-MMD -x cu " + " ".join(gencode(80, 90)),
]


@pytest.mark.parametrize("flags", DEPFILE_FLAGS)
def test_depfile_is_nvccs_own(each_toolkit, flags):
    project = each_toolkit
    for name in ("my inc/q#$.h", "system/s.h", "host.h", "sm80.h", "second.c", "out/.keep"):
        project.write(name, "")
    source = '#include "q#$.h"\n#include <s.h>\n#ifndef __CUDA_ARCH__\n#include "./host.h"\n'
    project.write("my d.c", source + '#elif __CUDA_ARCH__ == 800\n#include "sm80.h"\n#endif\n#line 1 "d.y"\nint x;\n')
    given, results = set(project.files()), []
    for program in (project.nvcc, "sasswrap-nvcc", "sasswrap-nvcc"):
        project.run(program, "-Imy inc", "-isystem", "system", "-c", "my d.c", *flags.split())
        made = set(project.files()) - given
        results.append({name: (project / name).read_text() for name in made if not name.endswith(".o")})
        for name in made:
            (project / name).unlink()
    assert results[0] and results[0] == results[1] == results[2]
    assert project.json("cache", "stats")["hits"] == 1


def test_depfile_gains_the_config_and_its_files_and_nothing_else(project):
    project.write("a.c", "int a;")
    project.write("tools/my fix#$.py", "")
    project.write("table.json", "")
    project.plain("-c", "a.c", "-MMD")
    assert (project / "a.d").read_text() == "a.o : a.c\n"
    project.configure('[[pass]]\nname = "command"\nrun = ["{python}", "tools/my fix#$.py"]\ninputs = "table.json"')
    project.wrap("-c", "a.c", "-MMD")
    names = [f"{project.dir}/{name}" for name in ("sasswrap.toml", r"tools/my\ fix\#$$.py", "table.json")]
    rule = " \\\n    ".join(["a.o : a.c", *names])
    assert (project / "a.d").read_text() == rule + "\n" + "".join(f"\n{name}:\n" for name in names)


def slow_host_compiler(project, condition):
    """A host compiler that reports its process id and then hangs, for the steps that match `condition`."""
    script = (
        f'#!/bin/sh\ncase "$*" in {condition}) echo $$ >> "{project.base}/pids"; exec sleep 300;; esac\nexec g++ "$@"\n'
    )
    return project.write("slow/g++-slow", script, executable=True)


def wait_for_pids(project, count):
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        pids = (project.base / "pids").read_text().split() if (project.base / "pids").exists() else []
        if len(pids) >= count:
            return pids
        time.sleep(0.05)
    pytest.fail(f"{count} steps never ran at once")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("threads", [1, 3])
def test_signal_stops_the_children_and_leaves_nothing(project, number, threads):
    """With threads, three steps must hang at once before the signal comes: they do run in parallel."""
    project.write("k.cu", kernel("hot"))
    project.configure(APPLY)
    compiler = slow_host_compiler(project, "*k.cu*" if threads > 1 else "*cudafe1.cpp*")
    given = project.files()
    command = ["sasswrap-nvcc", "-ccbin", compiler, f"--threads={threads}", *gencode(80, 90), "-MD", "-c", "k.cu"]
    wrapper = subprocess.Popen(
        command,
        cwd=project.dir,
        env=project.environment({}),
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    try:
        pids = wait_for_pids(project, threads)
        wrapper.send_signal(number)
        assert wrapper.communicate(timeout=60)[1] == b""
    finally:
        wrapper.terminate()
    assert wrapper.returncode == -number
    assert not [pid for pid in pids if Path("/proc", pid).exists()]
    assert project.files() == given
    assert not list(project.tmp.iterdir())


def test_odd_temporary_folders(project):
    project.write("k.cu", kernel("hot"))
    project.configure(APPLY)
    for name in ("with space", "a,b$c"):
        (folder := project.base / name).mkdir()
        assert project.record("-c", "k.cu", "-t2", TMPDIR=folder, SASSWRAP_NO_CACHE=1)["findings"][0]["offsets"]
        assert not list(folder.iterdir())


def test_lib_starts_a_new_archive(project):
    for name in ("a", "b"):
        project.write(f"{name}.c", f"int {name};")
        project.write("sasswrap.toml", REPORT)
        project.wrap("-lib", "-MMD", f"{name}.c", "-o", "lib.a")
    assert re.fullmatch(r"\S+_b\.o\n", project.run(need("ar"), "t", "lib.a").stdout)
