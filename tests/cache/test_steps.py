"""Steps are cached apart. A preloaded library tells which programs ran, and an uncached build judges the result."""

import os
import re

import pytest

from support import judge
from support.project import APPLY, REPORT, gencode, kernel

ONE = "-arch=sm_80"
EVERYTHING = ["cicc", "cpp", "cudafe++", "fatbinary", "host", "nvcc", "ptxas"]
PREPROCESSOR = ["cpp", "nvcc"]  # nvcc is asked for its steps before any of them runs.
COUNTER = '[[pass]]\nname = "command"\nrun = ["sh", "-c", "echo {arch} >> $SPY_LOG.passes"]\n'
PLUGIN = """
    from sasswrap.api import FunctionPass

    class Slow(FunctionPass):
        name = "slow"

        def run(self, function):
            next(i for i in function if i.editable).stall = {}
"""


def passes_run(project):
    log = project.base / "started.passes"
    architectures = log.read_text().split() if log.exists() else []
    log.write_text("")
    return architectures


def test_no_compiler_runs_after_an_edit_to_the_passes(each_toolkit, spy):
    project = each_toolkit.watch(spy)
    project.write("k.cu", kernel("hot") + kernel("cold", seed=2) + "void f() { int unused; }")
    args = ["-c", "k.cu", "-MD", "-g", *gencode(80, 120)]
    assert set(project.started(*args)) == set(EVERYTHING)
    objects = {(project / "k.o").read_bytes()}
    slow = 'plugins = ["slow.py"]\n[[pass]]\nname = "slow"\nmode = "apply"\n'
    for config, stall in ((APPLY, 0), (APPLY + 'fn = "hot"\nsm = 80', 0), (slow, 9), (slow, 10)):
        project.write("slow.py", PLUGIN.format(stall))
        project.configure(config)
        assert project.started(*args) == []
        objects.add((project / "k.o").read_bytes())
        if stall != 9:
            assert project.check_against_uncached(*args, outputs=["k.o", "k.d"]).stderr == project.last.stderr != ""
    assert len(objects) == 5


@pytest.mark.parametrize(
    ("flags", "output", "again"),
    [
        ("-cubin", "k.cubin", []),
        ("-fatbin", "k.fatbin", []),
        ("-cuda", "k.cu.cpp.ii", ["cpp", "nvcc"]),
        ("-c --threads 2 -lineinfo", "k.o", []),
        ("-c -Xfatbin -compress-all", "k.o", ["cpp", "fatbinary", "host", "nvcc"]),
        ("-c -G -dopt on", "k.o", []),
    ],
)
def test_patched_result_is_stored_unpatched(project, spy, flags, output, again):
    project.watch(spy).write("k.cu", kernel("hot"))
    args = [ONE, "k.cu", *flags.split()]
    project.configure(APPLY)
    project.wrap(*args)
    patched = (project / output).read_bytes()
    project.configure(REPORT)
    assert project.started(*args) == again
    assert (project / output).read_bytes() != patched
    project.check_against_uncached(*args, outputs=[output])


def test_pass_that_changes_more_than_code_is_not_spliced(project, spy):
    project.watch(spy).write("k.cu", kernel("hot"))
    project.wrap(ONE, "-c", "k.cu")
    project.configure('[[pass]]\nname = "command"\nmode = "apply"\nrun = ["sed", "-i", "s/-m 64/-m 46/", "{in}"]')
    assert project.started(ONE, "-c", "k.cu") == ["cpp", "fatbinary", "host", "nvcc"]
    assert b"-m 46" in (project / "k.o").read_bytes()


def test_each_edit_reruns_only_what_it_reaches(each_toolkit, spy):
    project = each_toolkit.watch(spy)
    project.configure(APPLY + COUNTER)

    def build(comment, value, *architectures):
        project.write("h.h", f"// {comment}\n")
        project.write("k.cu", f'#include "h.h"\n{kernel("hot")}int f() {{ /* {comment} */ return {value}; }}\n')
        args = ["-c", "k.cu", *gencode(*architectures)]
        result = project.started(*args), passes_run(project)
        project.check_against_uncached(*args, outputs=["k.o"])
        passes_run(project)
        return result

    assert build("one", 1, 80) == (EVERYTHING, ["sm_80"])
    assert build("another", 1, 80) == (PREPROCESSOR, [])
    assert build("another", 2, 80) == (["cicc", "cpp", "cudafe++", "host", "nvcc"], [])
    assert build("another", 2, 80, 90) == (["cicc", "cpp", "fatbinary", "host", "nvcc", "ptxas"], ["sm_90"])
    assert build("another", 2, 75, 80, 90) == (["cicc", "cpp", "fatbinary", "host", "nvcc", "ptxas"], ["sm_75"])


@pytest.mark.parametrize("flags", ["-c -lineinfo", "-dc", "-c -G", "-dc lto"])
def test_one_more_target_reuses_the_others(each_toolkit, flags):
    project = each_toolkit
    project.write("k.cu", kernel("hot"))
    for architectures in ([90], [80, 90]):
        targets = [word.replace("=sm_", "=lto_") if "lto" in flags else word for word in gencode(*architectures)]
        project.wrap(*(args := [*flags.removesuffix(" lto").split(), "k.cu", *targets]))
    assert project.json("cache", "explain", "k.cu")["ran"].count("cicc") == 1
    project.check_against_uncached(*args, outputs=["k.o"])


def test_one_of_several_sources_and_a_link(project, spy):
    project.watch(spy).configure(APPLY)
    project.write("k.cu", kernel("hot"))
    project.write("main.c", "int main(void) { return 3; }")
    args = [ONE, "k.cu", "main.c", "-o", "app"]
    project.wrap(*args)
    assert project.started(*args) == ["cpp", "ld", "nvcc"]
    project.write("main.c", "int main(void) { return 4; }")
    assert project.started(*args) == ["cpp", "host", "ld", "nvcc", "nvlink"]
    project.run("./app", status=4)
    project.check_against_uncached(*args, outputs=["app"])


@pytest.mark.parametrize("flags", ["", "-dlto"])
def test_separable_build_is_patched_anew_with_no_compiler(each_toolkit, spy, flags):
    project = each_toolkit.watch(spy)
    project.write("k.cu", kernel("hot") + kernel("cold", seed=2) + "void f() { hot<<<1, 1>>>(0); cold<<<1, 1>>>(0); }")
    compile_, link = ([*flags.split(), "-arch=sm_120", *rest] for rest in (["-dc", "k.cu"], ["-dlink", "k.o"]))
    linked = []
    for number, name in enumerate(("hot", "cold")):
        project.configure(APPLY + f'fn = "{name}"')
        assert bool(project.started(*compile_)) == (number == 0)
        assert bool(project.started(*link)) == (number == 0)
        linked.append(judge.code(judge.cubins(project / "a_dlink.o")[0][1]))
    assert all(linked[0][name] != linked[1][name] for name in ("hot", "cold"))
    assert project.outcome(*link) == "hit"
    project.check_against_uncached(*compile_, outputs=["k.o"])
    project.check_against_uncached(*link, outputs=["a_dlink.o"])


def test_device_link_follows_its_libraries(project):
    project.write("k.cu", "__device__ int f(); __global__ void k(int* p) { *p = f(); } void g() { k<<<1, 1>>>(0); }")
    project.wrap(ONE, "-dc", "k.cu")
    (project / "early").mkdir()
    link, cubins = [ONE, "-dlink", "-cubin", "k.o", "-Learly", "-L.", "-lf"], set()
    for value, library in enumerate(("libf.a", "libf.a", "early/libf.a")):
        project.write("f.cu", f"__device__ int f() {{ return {value}; }}")
        project.wrap(ONE, "-dc", "f.cu")
        project.run("ar", "rcs", library, "f.o")
        assert [project.outcome(*link) for _ in range(2)] == ["miss", "hit"]
        cubins.add((project / "a_dlink.cubin").read_bytes())
        project.check_against_uncached(*link, outputs=["a_dlink.cubin"])
    assert len(cubins) == 3


@pytest.mark.parametrize("mode", ["-dc", "-ptx"])
def test_random_unit_id_is_not_shared(each_toolkit, mode):
    project = each_toolkit
    project.write("k.cu", "namespace { __global__ void k() {} struct A { A() { k<<<1, 1>>>(); } } a; }")
    ids = set()
    for name in ("a", "b"):
        project.wrap(ONE, mode, "k.cu", f"-DUNUSED_{name}", "-o", name)
        ids.add(re.search(rb"_k_cu_[0-9a-f]{8}_\d+", (project / name).read_bytes())[0])
    assert len(ids) == 2


@pytest.mark.parametrize(
    ("text", "flags", "output"),
    [
        ("int f() { } // %s", "-c -Xcompiler -Wreturn-type -diag-suppress 940", "k.o"),
        ("__global__ void k(int* p) { *p = 1; } // %s", "-ptx -lineinfo -src-in-ptx", "k.ptx"),
    ],
)
def test_comment_that_is_quoted_is_current(project, text, flags, output):
    for comment in ("first", "second"):
        project.write("k.cu", text % comment + "\n")
        said = project.wrap("k.cu", *flags.split()).stderr
        assert f"// {comment}" in said + (project / output).read_text("latin-1")


def test_line_table_has_the_sources_time_stamp(each_toolkit):
    project, args = each_toolkit, [ONE, "-cubin", "-lineinfo", "k.cu"]
    source = project.write("k.cu", kernel("hot"))
    project.wrap(*args)
    os.utime(source, (1_600_000_000, 1_600_000_000))
    project.wrap(*args)
    project.check_against_uncached(*args, outputs=["k.cubin"])


def test_probe_whose_operand_is_a_macro(project, spy):
    project.watch(spy).write(
        "k.cu", f'#define H "o.h"\n#if __has_include(H)\n{kernel("extra")}\n#endif\n{kernel("hot")}'
    )
    assert project.outcome(ONE, "-c", "k.cu") == "miss"
    assert project.started(ONE, "-c", "k.cu") == []
    project.write("o.h", "")
    project.wrap(ONE, "-c", "k.cu")
    assert "extra" in judge.code(judge.cubins(project / "k.o")[0][1])


def test_steps_before_a_failure_are_kept(project, spy):
    project.watch(spy).write("k.cu", kernel("hot"))
    project.configure('[[pass]]\nname = "budget"\nmode = "apply"\nmax_registers = 1')
    for _ in range(2):
        assert "registers" in project.fails("sasswrap-nvcc", ONE, "-cubin", "k.cu", status=1)
        assert project.files() == ["k.cu", "sasswrap.toml"]
    project.configure(APPLY)
    assert project.started(ONE, "-cubin", "k.cu") == []


def test_ptxas_hits_under_other_file_names(project, spy, built):
    project.watch(spy).configure(APPLY)
    for name, flags, wanted in (
        ("a", [], ["ptxas"]),
        ("b", [], []),
        ("a", ["-g"], ["ptxas"]),
        ("b", ["-g"], ["ptxas"]),
    ):
        project.write(f"{name}.ptx", (built / "k.ptx").read_bytes())
        args = [ONE, *flags, f"{name}.ptx", "-o", f"{name}.cubin"]
        assert project.started(*args, program="sasswrap-ptxas") == wanted
        cached = (project / f"{name}.cubin").read_bytes()
        project.run("sasswrap-ptxas", *args, SASSWRAP_NO_CACHE=1)
        assert (project / f"{name}.cubin").read_bytes() == cached


def test_no_config_is_ever_restored(project, spy, built):
    project.watch(spy).run("sasswrap-ptxas", ONE, built / "k.ptx", "-o", "a.cubin")
    for name, wanted in (("b.cubin", []), ("c.toml", ["ptxas"])):
        assert project.started(ONE, built / "k.ptx", "-o", name, program="sasswrap-ptxas") == wanted


def test_messages_follow_the_locale(project):
    project.write("a.c", "int f(void) { int unused; return 0; }")
    for locale, quoted in (("C", "'unused'"), ("C.UTF-8", "\u2018unused\u2019")):
        assert quoted in project.wrap("-c", "a.c", "-Wall", LC_ALL=locale).stderr


def test_remembered_plan_that_has_gone_stale(project):
    """Nothing tells the cache that this nvcc reads `mode`. It finds out before it runs a step."""
    project.write("a.c", '#include "h.h"\nconst char* mark = "MARK_" M;')
    script = f"#!/bin/sh\nexec {project.nvcc} -O1 -O2 -DM='\\\"'`cat mode`'\\\"' \"$@\"\n"
    project.env["SASSWRAP_NVCC"] = project.write("my-nvcc", script, executable=True)
    for mode in ("one", "two"):
        project.write("mode", mode)
        project.write("h.h", f"int {mode};")
        assert project.wrap("-c", "a.c").stderr.count("redefinition") == 1
        assert f"MARK_{mode}".encode() in (project / "a.o").read_bytes()


def test_file_that_the_assembler_includes(project):
    project.write("k.cu", 'asm(".section .rodata\\n.incbin \\"blob\\"\\n.text");')
    for text in ("first-blob", "other-blob"):
        project.write("blob", text)
        assert [project.outcome("-c", "k.cu") for _ in range(2)] == ["miss", "hit"]
        assert text.encode() in (project / "k.o").read_bytes()


@pytest.mark.slow
def test_side_file_that_the_next_step_writes_too(project):
    """The script ends so soon that there is no spare time between two steps."""
    script = '#!/bin/sh\ncase "$*" in *" -c "*) ;; *) exec gcc "$@";; esac\nfor last; do :; done\n'
    compiler = project.write("cc", script + 'echo "$*" > side; echo > "$last"\n', executable=True)
    project.write("a.c", "")
    project.write("b.c", "")
    project.wrap("-c", "a.c", "b.c", "-ccbin", compiler)
    assert project.outcome("-c", "a.c", "-ccbin", compiler) == "hit"
    assert "a.c" in (project / "side").read_text()
