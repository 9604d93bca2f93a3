"""`CC=sasswrap-nvcc` in a build that was written for gcc."""

import pytest

from support import judge
from support.project import APPLY, kernel

CFLAGS = [
    "-fPIC",
    "-Wall",
    "-Wextra",
    "-Werror",
    "-pedantic",
    "-std=c99",
    "-Os",
    "-g3",
    "-pthread",
    "-Wstrict-prototypes",
]
FACTS = """
    #if __STDC_VERSION__ != 199901L || !defined(__OPTIMIZE_SIZE__) || !defined(__PIC__) || defined(__PIE__)
    #error an option was lost
    #endif
    int main(void) { return 0; }
"""


def test_options_reach_the_host_compiler_and_the_result_is_cached(each_toolkit):
    project = each_toolkit
    project.write("main.c", FACTS)
    project.plain(*CFLAGS, "-c", "main.c", status=1)
    assert [project.outcome("-O2", *CFLAGS, "-c", "main.c") for _ in range(2)] == ["miss", "hit"]
    project.write("unused.c", "int f(void) { int unused; return 0; }")
    assert "-Werror=unused-variable" in project.wrap("-Wall", "-Werror", "-c", "unused.c", status=1).stderr


def test_one_set_of_cflags_serves_c_and_cuda(project):
    project.write("main.c", FACTS)
    project.write("k.cu", kernel("hot"))
    project.configure(APPLY)
    project.plain("-arch=sm_80", "k.cu", "-c", "-o", "plain.o")
    project.wrap(*CFLAGS, "-arch=sm_80", "-c", "k.cu")
    assert judge.flipped(project / "plain.o", project / "k.o") == {("sm_80", "hot")}
    project.wrap(*CFLAGS, "k.cu", "main.c", "-Wl,-z,now", "-lm", "-oapp")
    project.run(project / "app")
    assert "BIND_NOW" in project.run("readelf", "-d", "app").stdout


def test_gnu_dialect_sets_the_device_compilers_standard_too(project):
    project.write("k.cu", "template <class T> concept Any = true;\n__global__ void k(Any auto* p) { typeof(p) q = p; }")
    project.wrap("-std=gnu++20", "-Wall", "-w", "-c", "k.cu")


def test_linker_options_keep_their_place_and_their_spelling(project):
    project.write("main.c", "int main(void) { return 0; }")
    for name in ("wanted", "unwanted"):
        project.write(f"{name}.c", f"int {name}_symbol = 1;")
        project.run("gcc", "-c", f"{name}.c")
        project.run("ar", "rcs", f"lib{name}.a", f"{name}.o")
    project.run("gcc", "-shared", "-fPIC", "unwanted.c", "-o", "libv.so.1.2")
    whole = ["-L.", "-Wl,--whole-archive", "-lwanted", "-Wl,--no-whole-archive", "libunwanted.a"]
    for variables in ({}, {"SASSWRAP_DISABLE": 1}):
        project.wrap("main.c", *whole, "-Wl,--no-as-needed", "libv.so.1.2", "-Wl,-rpath,$ORIGIN/a b", **variables)
        symbols, dynamic = project.run("nm", "a.out").stdout, project.run("readelf", "-d", "a.out").stdout
        assert " wanted_symbol" in symbols and "unwanted_symbol" not in symbols
        assert "[$ORIGIN/a b]" in dynamic and "libv.so.1.2" in dynamic
    assert "cannot keep its place" in project.fails("sasswrap-nvcc", "main.c", *whole, "--time", "times.csv")


@pytest.mark.parametrize("value", ["a,b", "a b", "$HOME", "it's", 'say "x"', "back\\slash", "`id`;*"])
def test_values_cross_nvcc_and_the_shell_unchanged(project, value):
    project.write("a.c", "const char* name = __FILE__;")
    project.wrap(f"-fmacro-prefix-map=a.c=<{value}>", "-c", "a.c")
    assert f"<{value}>\0".encode() in (project / "a.o").read_bytes()


def test_gccs_joined_spellings_and_response_files(project):
    project.write("inc/h.h", "")
    project.write("a.txt", "#include <h.h>\nint a = A;")
    project.write("flags", "-DA=1 -Wall")
    project.wrap(
        "@flags", "-xc", "-isysteminc", "-iquote", "inc", "-MD", "-MFdeps", "-MQ", "t", "-c", "a.txt", "-oa.obj"
    )
    assert (project / "a.obj").exists()
    assert (project / "deps").read_text().startswith("t : a.txt")


@pytest.mark.parametrize(
    "command", ["-dumpmachine", "-print-prog-name=ld", "-S -O2 a.c -o -", "-E -P -Wall -ansi a.c", "-fsyntax-only a.c"]
)
def test_what_configure_scripts_ask(project, command):
    project.write("a.c", "int a(void) { return __STDC__; }")
    project.configure(APPLY)
    assert project.wrap(*command.split()).stdout == project.run("gcc", *command.split()).stdout


def test_command_that_nvcc_accepts_is_not_translated(project):
    project.write("k.cu", "__global__ void k() { int unused; }")
    for flags in ("-Werror all-warnings", "-forward-unknown-to-host-compiler -pedantic -Werror=reorder"):
        wanted, got = (
            project.run(p, *flags.split(), "-c", "k.cu", status=None) for p in (project.nvcc, "sasswrap-nvcc")
        )
        assert got.returncode == wanted.returncode
        assert got.stderr.count("\n") == wanted.stderr.count("\n") > 0


def test_a_real_mistake_beside_gcc_options_gets_nvccs_message(project):
    project.write("k.cu", "")
    assert "sm_999" in project.wrap("-fPIC", "-arch=sm_999", "-c", "k.cu", status=1).stderr
    assert "-m32" in project.wrap("-m32", "-c", "k.cu", status=1).stderr
