"""An unchanged compile is a hit, and every change that matters is a miss."""

import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest

from support import judge
from support.project import APPLY, REPORT, SHOW, kernel, mark
from support.toolkits import DATA, tool


@pytest.mark.parametrize("config", [APPLY, ""])
def test_uncached_build_gives_the_same_bytes(project, config):
    project.write("k.cu", kernel("hot"))
    project.configure(config)
    project.wrap("-c", "k.cu", SASSWRAP_NO_CACHE=1)
    assert not project.cache.exists()
    uncached = (project / "k.o").read_bytes()
    project.wrap("-c", "k.cu")
    assert (project / "k.o").read_bytes() == uncached


def test_thrust_is_cacheable(each_toolkit):
    assert [each_toolkit.outcome("-ptx", DATA / "thrust_sort.cu") for _ in range(2)] == ["miss", "hit"]


def test_edits_miss_and_going_back_hits(project):
    project.write("src/m.c", '#include "h.h"\n' + SHOW)
    header = project.write("src/h.h", '#define M "one"')
    assert mark(project) == ("miss", "one")
    stamp = header.stat()
    header.write_text('#define M "two"')
    os.utime(header, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))  # The same size, and the same mtime.
    assert mark(project) == ("miss", "two")
    header.write_text('#define M "one"')
    project.write("src/unrelated.o", "")
    assert mark(project) == ("hit", "one")


ALIAS = "#define HAS(x) \\\n __has_include(x)\n#define ALSO HAS\n"
PROBE = '#if {}\n#define M "new"\n#else\n#define M "old"\n#endif\n'


@pytest.mark.parametrize(
    ("source", "flags", "appears"),
    [
        ("#include <c.h>\n", "", "first/c.h"),
        ("#include <c.h>\n", "-Imissing/deeper", "missing/deeper/c.h"),
        ("#include <sub/c.h>\n", "", "first/sub/c.h"),
        ('#include "c.h"\n', "", "src/c.h"),
        ('#include "../last/up/via.h"\n', "", "last/up/c.h"),
        ('#define NAME "c.h"\n#include NAME\n', "", "src/c.h"),
        ("#define NAME <sub/c.h>\n#  include /* a */ NAME\n", "", "first/sub/c.h"),
        ("", "-include c.h", "c.h"),
        ('#include <stddef.h>\n#ifndef M\n#define M "old"\n#endif\n', "", "first/stddef.h"),
        ('#ifndef M\n#define M "old"\n#endif\n', "", "first/stdc-predef.h"),
        (PROBE.format('__has_include("o.h")'), "", "src/o.h"),
        (PROBE.format("__has_include ( <a/o.h> )"), "", "last/a/o.h"),
        (ALIAS + PROBE.format("ALSO(<o.h>)"), "", "first/o.h"),
    ],
)
def test_header_that_appears(project, source, flags, appears):
    for name in ("last/c.h", "last/sub/c.h"):
        project.write(name, '#define M "old"')
    project.write("last/up/via.h", '#include "c.h"')
    project.write("first/.keep", "")
    project.write("src/m.c", source + SHOW)
    args = [*flags.split(), "-Ifirst", "-Ilast"]
    assert [mark(project, *args) for _ in range(2)] == [("miss", "old"), ("hit", "old")]
    project.write(appears, '#define M "new"')
    assert mark(project, *args) == ("miss", "new")
    (project / appears).unlink()
    assert mark(project, *args)[1] == "old"


def test_linker_options_in_a_compile_do_not_hide_its_headers(project):
    project.write("src/m.c", '#include "h.h"\n' + SHOW)
    for version in ("a", "b"):
        project.write("src/h.h", f'#define M "{version}"')
        assert mark(project, "-Wl,--start-group", "-Wl,--end-group") == ("miss", version)


def test_link_that_is_pointed_elsewhere(project):
    project.write("src/m.c", "#include <c.h>\n" + SHOW)
    for version in ("a", "b"):
        project.write(f"{version}/c.h", f'#define M "{version}"')
    for version in ("a", "b"):
        project.run("ln", "-sfn", version, "a-long-name-for-the-current-version")
        assert mark(project, "-isystem", project / "a-long-name-for-the-current-version") == ("miss", version)


def test_variables_and_option_files(project):
    project.write("src/m.c", '#include <c.h>\n#ifdef X\n#undef M\n#define M "flag"\n#endif\n' + SHOW)
    for version in ("a", "b"):
        project.write(f"{version}/c.h", f'#define M "{version}"')
        assert mark(project, CPATH=version) == ("miss", version)
    assert mark(project, CPATH="b", UNRELATED="1", MAKEFLAGS="-j9") == ("hit", "b")
    for variable in ("NVCC_PREPEND_FLAGS", "INCLUDES"):
        assert mark(project, CPATH="b", **{variable: "-DX"}) == ("miss", "flag")
    project.write("outer.rsp", "-optf inner.rsp")
    for version in ("a", "b"):
        project.write("inner.rsp", f"-I{version}")
        assert mark(project, NVCC_APPEND_FLAGS="-optf outer.rsp") == ("miss", version)


def test_option_files_of_the_sub_tools(project, built):
    project.write("src/m.c", SHOW)
    project.write("outer.rsp", "@inner.rsp")
    for version in ("a", "b"):
        project.write("inner.rsp", f"'-DM=\"{version}\"'")
        assert [mark(project, "-Xcompiler", "@outer.rsp") for _ in range(2)] == [("miss", version), ("hit", version)]
    project.write("inner.rsp", "-DM=__DATE__")
    assert project.outcome("-c", "src/m.c", "-Xcompiler", "@outer.rsp") == "time_macro"
    for spelling in ("-optf,ptxas.rsp", "--options-file=ptxas.rsp"):
        cubins = set()
        for level in (0, 3):
            project.write("ptxas.rsp", f"-O{level}")
            args = ["-cubin", "-arch=sm_80", built / "k.ptx", "-Xptxas", spelling]
            assert [project.outcome(*args) for _ in range(2)] == ["miss", "hit"]
            cubins.add((project / "k.cubin").read_bytes())
        assert len(cubins) == 2


def test_objects_beside_the_sources_leave_hits_alone(project, spy):
    project.watch(spy).write("m.c", '#include <stdio.h>\n#include "stddef.h"\nint m;')
    assert "host" in project.started("-c", "m.c", "-I.")
    for name in ("a.o", "b.d"):
        project.write(name, "")
        assert project.started("-c", "m.c", "-I.") == []


def test_host_compiler_that_is_swapped_or_shadowed(project):
    project.write("src/m.c", SHOW)
    script = '#!/bin/sh\nexec {} -DM=\\"{}$SUFFIX\\" "$@"\n'
    path = f"{project / 'early'}:{project / 'late'}:{project.env['PATH']}"
    for folder, version in (("late", "a"), ("late", "b"), ("early", "c")):
        project.write(f"{folder}/gcc", script.format(shutil.which("gcc"), version), executable=True)
        assert [mark(project, PATH=path) for _ in range(2)] == [("miss", version), ("hit", version)]
    assert mark(project, PATH=path, SUFFIX="2") == ("miss", "c2")


def test_header_edited_during_the_compile_is_not_stored(project):
    project.write("src/m.c", '#include "h.h"\n' + SHOW)
    project.write("src/h.h", '#define M "old"')
    wait = 'case "$*" in *m.c*) while grep -q old src/h.h; do sleep 0.05; done;; esac'
    compiler = project.write("slow-gcc", f'#!/bin/sh\ngcc "$@" || exit\n{wait}\n', executable=True)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(mark, project, "-ccbin", compiler)
        while not ((project / "m.o").exists() or first.done()):
            time.sleep(0.01)
        project.write("src/h.h", '#define M "new"')
    assert first.result() == ("input_changed", "old")
    assert mark(project, "-ccbin", compiler)[1] == "new"


@contextmanager
def while_stopped(project, call):
    """The body runs once a script has written its process id to ../stopped, and has stopped itself."""
    with ThreadPoolExecutor() as pool:
        future, marker = pool.submit(call), project.base / "stopped"
        while not (
            marker.exists() and (pid := marker.read_text().strip()) and ") T" in Path(f"/proc/{pid}/stat").read_text()
        ):
            assert not future.done(), future.result()
            time.sleep(0.01)
        try:
            yield
        finally:
            marker.unlink()
            os.kill(int(pid), signal.SIGCONT)
    future.result()


STOP = '[ -z "$PAUSE" ] || { echo $$ > ../stopped; kill -STOP $$; }'


def test_config_edited_during_the_compile(project, built):
    script = project.write("ptxas", f'#!/bin/sh\n{STOP}\nexec {tool("ptxas")} "$@"', executable=True)
    command = ("sasswrap-ptxas", "-arch=sm_80", built / "k.ptx", "-o", "k.cubin")
    project.configure(APPLY + 'fn = "hot"')
    with while_stopped(project, partial(project.run, *command, SASSWRAP_PTXAS=script, PAUSE=1)):
        project.configure(APPLY + 'fn = "cold"')
    project.run(*command)
    assert judge.flipped(built / "k.cubin", project / "k.cubin", code_only=True) == {("sm_80", "cold")}


@pytest.mark.parametrize("then", ["", "mv m.o m.tmp; mv m.tmp m.o"])
def test_output_that_another_build_wrote_over(project, then):
    project.write("src/m.c", '#define M "ours"\n' + SHOW)
    script = f'#!/bin/sh\ngcc "$@" || exit\ncase "$*" in *m.c*) {then}\n{STOP};; esac'
    build = partial(mark, project, "-ccbin", project.write("slow-gcc", script, executable=True), PAUSE=1)
    with while_stopped(project, build):
        project.write("m.o", (project / "m.o").read_bytes().replace(b"MARK_ours", b"MARK_else"))
    with while_stopped(project, build):
        assert b"MARK_ours" in (project / "m.o").read_bytes()


def test_script_that_asks_about_the_machine(project):
    project.write("src/m.c", SHOW)
    compiler = project.write("site-gcc", '#!/bin/sh\nexec gcc -DM=\\"$(nproc)\\" "$@"', executable=True)
    assert mark(project, "-ccbin", compiler)[0] == "this_machine"


def test_file_edited_between_its_opening_and_its_reading(project):
    """The first build leaves a candidate, so the second has the file's digest before the script starts."""
    script = project.write(
        "glslc", f'#!/bin/sh\nexec 7<flags\n{STOP}\nread flag <&7\nexec glslc $flag "$@"', executable=True
    )
    project.write("s.comp", '#version 450\n#include "h.h"\nlayout(local_size_x = N) in;\nvoid main() {}')
    project.write("flags", "-DN=1")
    project.write("h.h", "")
    build = partial(project.run, "sasswrap-glslc", "s.comp", SASSWRAP_GLSLC=script, PAUSE=1)
    with while_stopped(project, build):
        pass
    wanted = (project / "a.spv").read_bytes()
    project.write("h.h", "\n")
    with while_stopped(project, build):
        project.write("flags", "-DN=2")
    project.write("flags", "-DN=1")
    assert (project / "a.spv").read_bytes() != wanted
    with while_stopped(project, build):
        pass
    assert (project / "a.spv").read_bytes() == wanted


@pytest.mark.parametrize(
    ("text", "flags", "reason"),
    [
        ("const char* t = __TIME__;", "", "time_macro"),
        ("const char* t = WHEN;", "-DWHEN=__DATE__", "time_macro"),
        ("/* no __DATE__, and no __has_include(MACRO) */", "", "miss"),
        ('__asm__(".incbin \\"a.c\\"");', "", "miss"),
        ("#define H <x.h>\n#if __has_include(H)\n#endif", "", "miss"),
        ("", "--coverage", "miss"),
        ("", "-Xcompiler -gsplit-dwarf -g", "miss"),
        ("", "-Wp,-MD,a.d", "miss"),
        ("", "--keep", "side_outputs"),
        ("", "-march=native", "this_machine"),
        ("", "-DWHO=$USER", "miss"),
        ("", "-o /dev/null", "special_file"),
    ],
)
def test_doubt_is_named_and_counted(project, text, flags, reason):
    project.write("a.c", f"int a;\n{text}\n")
    assert project.outcome("-c", "a.c", *flags.split()) == reason
    stats = project.json("cache", "stats")
    assert {name: n for name, n in (stats["not_cached"] | {"miss": stats["misses"]}).items() if n} == {reason: 1}


def test_precompiled_header_that_appears(project):
    project.write("src/m.c", '#include "h.h"\n' + SHOW)
    project.write("src/h.h", '#define M "text"')
    project.write("other.h", '#define M "precompiled"')
    assert mark(project) == ("miss", "text")
    project.run("gcc", "other.h", "-o", "src/h.h.gch")
    assert mark(project) == ("miss", "precompiled")


def test_config_and_skip_are_in_the_key(project, built):
    objects = []
    for config, skip in ((REPORT, None), (APPLY, None), (APPLY, "natural-yield"), (APPLY, None), (REPORT, None)):
        project.configure(config)
        outcome = project.outcome("-cubin", "-arch=sm_80", built / "k.ptx", SASSWRAP_SKIP=skip)
        objects.append((outcome, (project / "k.cubin").read_bytes() == (built / "k.cubin").read_bytes()))
    assert objects == [("miss", True), ("miss", False), ("hit", True), ("hit", False), ("hit", True)]


def test_outer_ccache_follows_the_config(project):
    project.write("k.cu", kernel("hot"))
    project.env["CCACHE_DIR"] = project.base / "ccache"
    project.env["CCACHE_COMPILERTYPE"] = "nvcc"
    objects = []
    for config in (None, APPLY, REPORT, APPLY + 'fn = "absent"'):
        if config:
            project.configure(config)
        time.sleep(1.1)  # ccache distrusts a file written this very second.
        project.run(tool("ccache", "12.9"), "sasswrap-nvcc", "-c", "k.cu")
        objects.append((project / "k.o").read_bytes())
    assert objects[0] == objects[2] == objects[3] != objects[1]


def test_outer_sccache_is_refused(project):
    project.write("k.cu", kernel("hot"))
    project.configure(APPLY)
    sccache = tool("sccache", "12.9")
    project.env |= {"SCCACHE_DIR": project.base / "sccache", "SCCACHE_SERVER_UDS": project.base / "s"}
    try:
        done = project.run(sccache, "sasswrap-nvcc", "-c", "k.cu", "-o", "k.o", status=None)
    finally:
        project.run(sccache, "--stop-server", status=None)
    assert done.returncode and "Take sccache off" in done.stderr
    assert not (project / "k.o").exists()
