"""What the watcher sees, held against strace, and what becomes of a program that it cannot see into."""

import os
import re
import shutil
import sys

import pytest

from sasswrap.watch import harmless
from sasswrap.watch.report import Report
from support import amd
from support.project import SHOW, kernel, mark
from support.toolkits import SLANGC, need

# The loader and the locale open these inside the C library.
THE_LIBRARYS_OWN = re.compile(
    r".*\.so(\.[\d.]+)?|/etc/ld\.so\.\w+|.*/(locale|gconv)[/.].*|/etc/localtime|/(proc|sys)/.*"
    r"|.*/(glibc-hwcaps|tls|haswell|xeon_phi|x86_64|avx512_1)(/.*)?"
)
CALL = re.compile(r'(\w+)\((?:AT_FDCWD, )?"([^"]+)"(.*)\) += (-?\d+)')
COMMANDS = {
    "nvcc": lambda project: [project.nvcc, "-arch=sm_80", "-c", "k.cu", "-MD"],
    "hipcc": lambda project: [need("hipcc"), *amd.BARE, "--offload-arch=gfx90a", "-c", "k.hip"],
    "glslc": lambda project: [need("glslc"), "-Inowhere", "-Iinc", "s.comp"],
    "slangc": lambda project: [need(SLANGC), "-O0", "-Inowhere", "-Iinc", "s.slang", "-o", "s.spv"],
}


@pytest.mark.parametrize("name", COMMANDS)
def test_report_has_all_that_strace_sees(project, name, monkeypatch):
    project.write("k.cu", kernel("hot"))
    project.write("k.hip", amd.PRELUDE + amd.KERNEL % ("k", 1))
    project.write("inc/h.h", "")
    project.write("s.comp", '#version 450\n#include "h.h"\nvoid main() {}')
    project.write("s.slang", '#include "h.h"\n[shader("compute")] [numthreads(1, 1, 1)] void main() {}')
    monkeypatch.chdir(project.dir)
    report = Report()
    ours = [f"-E{key}={value}" for key, value in report.environment({}).items()]
    strace = [need("strace"), "-ff", "-qq", "-s4096", "-e", "trace=%file", "-o", project.base / "calls", *ours]
    project.run(*strace, *COMMANDS[name](project), HIP_PLATFORM="amd")
    seen = {}
    for head, subject, detail in report.events():
        seen.setdefault(os.path.realpath(subject), set()).add(head[0])
        seen.setdefault(os.path.realpath(detail), set()).update("W" * (head[0] == "N"))
    calls = [call for log in project.base.glob("calls.*") for call in CALL.findall(log.read_text())]
    searched = {os.path.dirname(path) for function, path, _, _ in calls if function == "openat" and ".so" in path}
    missed, counted = [], set()
    for function, path, rest, result in calls:
        if function == "execve":
            wanted = "Y" if result == "0" else "AxT"
        elif function.startswith("open") and int(result) >= 0:
            wanted = "WM" if re.search("O_WRONLY|O_RDWR", rest) else "RLT"
        elif function in ("getcwd", "readlink") or (function.startswith("faccess") and path.endswith("/")):
            continue  # realpath looks at each part of a path.
        elif function == "newfstatat" and path.rstrip("/") in searched:
            continue
        else:
            wanted = "ASTKZUNFWMRL"
        if not THE_LIBRARYS_OWN.fullmatch(path):
            counted.add(wanted)
            missed += [(function, path)] * seen.get(os.path.realpath(path), set()).isdisjoint(wanted)
    assert missed == [] and counted >= {"Y", "WM", "RLT", "ASTKZUNFWMRL"}
    loaded = {path for function, path, _, result in calls if function == "openat" and ".so" in path and int(result) > 0}
    assert [p for p in loaded if "ld.so" not in p and "B" not in seen.get(os.path.realpath(p), "")] == []


SHIM = """
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>
int main(int count, char** words) {
  char flag[99] = "-DM=", **more = calloc(count + 2, sizeof *more);
  int file = %s;
  if (read(file, flag + 4, 90) < 0) return 1;
  %s;
  memcpy(more, words, count * sizeof *more), more[count] = flag;
  return execv(more[0] = "%s", more);
}
"""
OPEN = 'open("flag", O_RDONLY)'
CONNECT = (
    'struct sockaddr_un to = {AF_UNIX, "no-server"}; connect(socket(AF_UNIX, SOCK_STREAM, 0), (void*)&to, sizeof to)'
)


@pytest.mark.parametrize(
    ("opening", "then", "flags", "outcomes"),
    [
        (OPEN, "", "", "miss hit"),
        (OPEN, "", "-fsanitize=address", "miss hit"),
        (OPEN, "", "-O2 -D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64", "miss hit"),
        ('openat(open(".", O_RDONLY), "flag", O_RDONLY)', "for (int i = 3; i < 99; i++) close(i)", "", "miss hit"),
        ('syscall(SYS_openat, AT_FDCWD, "flag", O_RDONLY)', "", "", "miss hit"),
        ('fileno(popen("cat flag", "r"))', "", "", "miss hit"),
        (OPEN, 'struct stat s; syscall(SYS_newfstatat, AT_FDCWD, "flag", &s, 0)', "", "unwatched unwatched"),
        (OPEN, "", "-static", "unwatched unwatched"),
        (OPEN, 'unsetenv("LD_PRELOAD")', "", "unwatched unwatched"),
        (OPEN, CONNECT, "", "unwatched unwatched"),
        (OPEN, 'fputs("line", fopen("log", "a"))', "", "side_outputs side_outputs"),
    ],
)
def test_program_in_the_host_compilers_place(project, opening, then, flags, outcomes):
    project.write("src/m.c", SHOW)
    project.write("shim.c", SHIM % (opening, then, shutil.which("gcc")))
    project.run("gcc", "-w", "shim.c", "-o", "gcc", *flags.split())
    for version in ("one", "two"):
        project.write("flag", f'"{version}"')
        got = [mark(project, "-ccbin", project / "gcc") for _ in range(2)]
        assert got == [(outcome, version) for outcome in outcomes.split()]
    if "unwatched" in outcomes:
        assert project.json("cache", "stats")["not_cached"]["unwatched"] == 4
        assert "because of" in project.run("sasswrap", "cache", "explain", "src/m.c").stdout


SCRIPTS = {
    "sh": '#!/bin/sh\n. ./site/flags\nexec gcc -DM=\\"$FIRST$second\\" "$@"\n',
    "child": '#!/bin/bash\ncd site && . ./flags && cd ..\ngcc -DM=\\"$FIRST$second\\" "$@"\n',
    "perl": '#!/usr/bin/perl\nopen F, "site/flags"; ($_ = <F>) =~ s/.*=//;\n'
    'exec "gcc", "-DM=\\"$_$ENV{second}\\"", @ARGV;\n',
    "python": f"#!{sys.executable} -S\nimport os, sys\nfirst = open('site/flags').read()[6:]\n"
    "os.execvp('gcc', ['gcc', '-DM=\"%s%s\"' % (first, os.environ.get('second', '')), *sys.argv[1:]])\n",
}


@pytest.mark.parametrize("language", SCRIPTS)
def test_script_depends_on_its_files_and_on_the_variables_that_it_names(project, language):
    project.write("src/m.c", SHOW)
    args = ("-ccbin", project.write("bin/site-gcc", SCRIPTS[language], executable=True))
    for first, second, outcome in (("a", None, "miss"), ("b", None, "miss"), ("b", "c", "miss"), ("b", "c", "hit")):
        project.write("site/flags", f"FIRST={first}")
        assert mark(project, *args, second=second, BUILD_NUMBER=outcome) == (outcome, first + (second or ""))


@pytest.mark.parametrize(
    ("flag", "change"),
    [
        ("$(ls flags | tail -n 1)", "touch flags/two"),
        ("$(readlink current)", "ln -sfn two current"),
        ("$([ -e marker ] && echo two || echo one)", "touch marker"),
        ("$([ -x flags/one ] && echo two || echo one)", "chmod +x flags/one"),
        ("$([ flags/one -nt reference ] && echo two || echo one)", "touch -d 2021-01-01 flags/one"),
        ("$(cd current && basename $(pwd -P))", "ln -sfn two current"),
        ("$(command -v extra >/dev/null && echo two || echo one)", "cp /bin/true early/extra"),
    ],
)
def test_script_that_decides_by_what_it_finds(project, flag, change):
    project.write("src/m.c", SHOW)
    project.run("sh", "-c", "mkdir flags one two early; ln -s one current")
    project.run("sh", "-c", "touch -d 2019-01-01 flags/one; touch -d 2020-01-01 reference")
    compiler = project.write("bin/site-gcc", f'#!/bin/sh\nexec gcc -DM=\\"{flag}\\" "$@"\n', executable=True)
    project.env["PATH"] += f":{project / 'early'}"
    assert [mark(project, "-ccbin", compiler) for _ in range(2)] == [("miss", "one"), ("hit", "one")]
    project.run("sh", "-c", change)
    assert mark(project, "-ccbin", compiler) == ("miss", "two")


def test_library_that_a_tool_loads_by_its_own_place(project):
    """The watcher stands between the program and dlopen, and $ORIGIN must still be the program's."""
    project.write("src/m.c", SHOW)
    opening = '(strcat(flag, dlsym(dlopen("libflag.so", RTLD_NOW), "flag")), open("/dev/null", O_RDONLY))'
    project.write("shim.c", "#include <dlfcn.h>\n" + SHIM % (opening, "", shutil.which("gcc")))
    project.run("gcc", "-w", "shim.c", "-o", "gcc", "-ldl", "-Wl,-rpath,$ORIGIN/own,--enable-new-dtags")
    for version, folder in (("one", "own"), ("two", "own"), ("three", "early")):
        project.write(f"{folder}/flag.c", f'const char flag[] = "\\"{version}\\"";')
        project.run("gcc", "-shared", "-fPIC", "flag.c", "-o", "libflag.so", cwd=folder)
        got = [mark(project, "-ccbin", project / "gcc", LD_LIBRARY_PATH=project / "early") for _ in range(2)]
        assert got == [("miss", version), ("hit", version)]


def test_under_strace(project):
    project.write("src/m.c", '#define M "good"\n' + SHOW)
    command = [need("strace"), "-f", "-o", "/dev/null", "sasswrap-nvcc", "-c", "src/m.c"]
    said = [project.run(*command, SASSWRAP_VERBOSE=1).stderr for _ in range(2)]
    assert said == [f"sasswrap: m.o: cache {outcome}\n" for outcome in ("miss", "hit")]


def test_program_that_nvcc_runs_is_not_watched(project):
    project.write("a.c", '#include <stdlib.h>\nint main(void) { return getenv("LD_PRELOAD") ? 1 : 0; }')
    project.wrap("-run", "a.c")
    project.wrap("-run", "a.c", "--time", "times.csv", SASSWRAP_CONFIG=project.write("empty.toml", ""))


@pytest.mark.parametrize(
    ("kind", "program", "harmless_ones", "others"),
    [
        ("path", "cicc", "/dev/urandom /proc/self/exe /proc/sys/vm/overcommit_memory", "/dev/stdin /proc/cpuinfo"),
        ("path", "ld.lld", "/proc/cpuinfo", "/dev/stdin"),
        ("path", "gcc", "/usr/share/locale/de/gcc.mo /etc/localtime", "/usr/include/c++/12/locale /src/locale/a.h"),
        ("library", "as", "/lib/libc.so.6 /lib/libm-2.17.so", "/lib/libbfd.so /lib/libcrypt.so.1 /lib/libLLVM.so"),
        ("variable", "x86_64-linux-gnu-gcc-12", "MAKEFLAGS TERM TMPDIR PATH LC_ALL", "CPATH SOURCE_DATE_EPOCH"),
        ("variable", "site-compiler", "TMPDIR", "MAKEFLAGS"),
        ("script variable", "bash", "_ SHLVL PWD", "PATH MAKEFLAGS LANG"),
    ],
)
def test_table_of_what_is_set_aside(kind, program, harmless_ones, others):
    subjects = [*harmless_ones.split(), *others.split()]
    assert list(filter(harmless.test_for(kind, program), subjects)) == harmless_ones.split()


@pytest.mark.parametrize(
    ("kind", "exempt", "others"),
    [
        ("date", "cicc cudafe++", "cc1plus clang date"),
        ("host name", "bash perl", "hostname uname"),
        ("file time", "nvcc clang-19", "ptxas stat dash"),
    ],
)
def test_table_of_the_programs_that_are_excused(kind, exempt, others):
    names = [*exempt.split(), *others.split()]
    assert [name for name in names if harmless.test_for(kind, name)("")] == exempt.split()


def test_what_is_set_aside_leaves_a_hit_with_no_compiler(project, spy):
    project.watch(spy).write("k.cu", kernel("hot"))
    project.wrap("-cubin", "k.cu")
    (other := project.base / "other").mkdir()
    changed = {
        "MAKEFLAGS": "-j3",
        "TERM": "vt100",
        "TMPDIR": other,
        "PWD": "/",
        "LANG": "C",
        "PATH": project.env["PATH"] + ":/x",
    }
    assert project.started("-cubin", "k.cu", **changed) == []


def test_header_that_is_read_through_a_descriptor(project):
    project.write("src/m.c", SHOW)
    for version in ("one", "two"):
        project.write("h.h", f'#define M "{version}"')
        project.run("sh", "-c", "sasswrap-nvcc -c src/m.c -include /proc/self/fd/7 7<h.h")
        assert f"MARK_{version}".encode() in (project / "m.o").read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("epoch", [None, 0])
def test_time_stamp_that_looks_like_a_fixed_date(project, epoch):
    source = project.write("m.c", "const char* stamp = __TIMESTAMP__;")
    for time, year in ((0, b"1970"), (10**9, b"2001")):
        os.utime(source, (time, time))
        project.wrap("-c", "m.c", SOURCE_DATE_EPOCH=epoch, TZ="UTC")
        assert year in (project / "m.o").read_bytes()


def test_variable_whose_name_a_script_computes(project):
    project.write("src/m.c", SHOW)
    script = '#!/bin/bash\nname=SITE_$((40 * 2))\nexec gcc -DM=\\"${!name:-none}\\" "$@"\n'
    args = ("-ccbin", project.write("bin/site-gcc", script, executable=True))
    for value, outcome in ((None, "miss"), ("one", "miss"), ("two", "miss"), ("two", "hit"), (None, "hit")):
        assert mark(project, *args, SITE_80=value, BUILD_NUMBER=outcome) == (outcome, value or "none")


def test_function_that_bash_inherits(project):
    project.write("src/m.c", SHOW)
    compiler = project.write("bin/site-gcc", '#!/bin/bash\nexec gcc -DM=\\"$(site)\\" "$@"\n', executable=True)
    for version in ("one", "two"):
        function = {"BASH_FUNC_site%%": f"() {{ echo {version}; }}"}
        assert mark(project, "-ccbin", compiler, **function) == ("miss", version)


def test_write_that_falls_short_and_is_not_tried_again(project):
    project.write("w.c", "#include <unistd.h>\nchar zeros[3000];\nint main() { return write(1, zeros, 3000) < 0; }")
    project.run("gcc", "w.c", "-o", "w")
    for blocks, is_cut in ((9, False), (1, True)):
        report = Report()
        project.run("sh", "-c", f"ulimit -f {blocks}; exec ./w >out", **report.environment({}))
        assert report.has_cut_file == is_cut
