"""sasswrap-hipcc and sasswrap-clang: drop-in, cached, and patched in every mode."""

import pytest

from support import amd
from support.amd import INLINE, KERNEL, PRELUDE, WIDE, Compiler
from support.project import APPLY, kernel
from support.toolkits import DATA, HOMES, ROOT, need

RUNTIME = """
extern "C" { void* __hipRegisterFatBinary() { return 0; } void __hipRegisterFunction() {} void hipLaunchKernel() {}
void __hipUnregisterFatBinary() {} void __hipPopCallConfiguration() {} }
int main() {}
"""


@pytest.fixture(params=["hipcc", "clang"])
def cc(request, project):
    return Compiler(project, request.param)


@pytest.fixture
def clang(project):
    return Compiler(project, "clang")


@pytest.fixture
def hipcc(project):
    return Compiler(project, "hipcc")


def runtime(cc):
    """What a link needs, with no HIP runtime of the compiler's version."""
    cc.project.write("main.cc", RUNTIME)
    cc.project.run("g++", "-c", "main.cc")
    return ("main.o", "-no-hip-rt") if cc.name == "clang" else ("main.o",)


def taken(project, before):
    made = {name: (project / name).read_bytes() for name in project.files() if name not in before}
    for name in made:
        (project / name).unlink()
    return made


@pytest.mark.parametrize(
    "words",
    [
        "-c wide.hip -MD -g",
        "-c wide.hip k.hip -MMD -MP --offload-arch=gfx1030 -Wall",
        "-c -fgpu-rdc wide.hip -oother.o -MD -MF deps -MT target",
        "--cuda-device-only -c wide.hip",
        "--cuda-device-only -S wide.hip -o -",
        "-c wide.hip -Rpass-analysis=kernel-resource-usage",
        "-c broken.hip",
        "-c asm.hip",
        "-c missing.hip",
        "-c k.hip -o missing/k.o",
        "undefined.hip",
    ],
)
def test_same_files_words_and_status(cc, words):
    project = cc.project
    project.write("broken.hip", PRELUDE + "__global__ void k() { nothing; }")
    project.write("asm.hip", PRELUDE + '__global__ void k() { asm("nothing"); }')
    project.write("undefined.hip", PRELUDE + "__device__ void f(); __global__ void k() { f(); }")
    if "-M" not in words and "-R" not in words:
        project.configure(INLINE.replace("apply", "report"))
    before, results = project.files(), []
    for run in (cc.plain, cc.wrap, cc.wrap):
        done = run(*words.split(), *WIDE, status=None)
        lines = [line for line in done.stderr.splitlines() if not line.startswith(">>>")]  # They name temporary files.
        results.append((done.returncode, done.stdout, lines, taken(project, before)))
    assert results[0] == results[1] == results[2]


def test_with_the_real_headers_and_the_whole_function(hipcc):
    project, words = hipcc.project, ("--hipcc-func-supp", "--offload-arch=gfx90a", "-c", DATA / "wide.hip")
    project.run("hipcc", *words, "-o", "plain.o")
    config = project.configure(INLINE.replace("apply", "report"))
    outcomes = [project.outcome(*words, program="sasswrap-hipcc", SASSWRAP_CONFIG=config) for _ in range(2)]
    assert outcomes == ["miss", "hit"] and not amd.is_inlined(project / "plain.o")
    assert amd.code_objects(project / "wide.o")["gfx90a"].read_bytes() == (project / "plain.gfx90a.co").read_bytes()
    project.configure(INLINE)
    said = project.run("sasswrap-hipcc", *words, SASSWRAP_CONFIG=config, SASSWRAP_VERBOSE=1).stderr
    assert "allocas 2 -> 0" in said and "(reused: device, host)" in said and amd.is_inlined(project / "wide.o")


@pytest.mark.parametrize(
    "words",
    [
        "-c",
        "-c --offload-arch=gfx1030 -g",
        "--cuda-device-only -c",
        "-c -save-temps",
        "-c -v",
        "-c -Rpass=inline",
        "-c -foffload-lto",
    ],
)
def test_pass_reaches_the_output(cc, words):
    cc.project.configure(INLINE)
    cc.wrap(*words.split(), "wide.hip", *WIDE, "-o", "out")
    assert all(amd.is_inlined(cc.project / "out", arch) for arch in amd.code_objects(cc.project / "out"))


def test_genco_and_the_default_flags(hipcc):
    project = hipcc.project
    project.configure(INLINE)
    hipcc.wrap("--genco", "wide.hip", *WIDE, "-o", "out.co")
    assert amd.is_inlined(project / "out.co")
    said = project.run("sasswrap-hipcc", *amd.BARE, *WIDE, "-c", "wide.hip", SASSWRAP_VERBOSE=1).stderr
    assert "nothing to do: hipcc's default flags" in said


def test_compressed_bundle_and_one_architecture_of_two(clang):
    project, words = clang.project, ("-c", "wide.hip", *WIDE, "--offload-arch=gfx942:xnack+", "--offload-compress")
    clang.plain(*words)
    plain = (project / "wide.o").read_bytes()
    clang.wrap(*words)
    assert (project / "wide.o").read_bytes() == plain and b"CCOB" in plain
    project.configure(INLINE + 'arch = "gfx942"')
    clang.wrap(*words)
    assert [amd.is_inlined(project / "wide.o", arch) for arch in ("gfx90a", "gfx942:xnack+")] == [False, True]


def test_compile_and_link(cc):
    words = (*runtime(cc), "wide.hip", *WIDE)
    cc.plain(*words)
    plain = (cc.project / "a.out").read_bytes()
    cc.wrap(*words)
    assert (cc.project / "a.out").read_bytes() == plain
    cc.project.configure(INLINE + 'file = "wide.hip"\n[[pass]]\nname = "budget"\nfile = "wide.hip"\nmax_vgprs = 1')
    for more in ((), ("-fgpu-rdc",)):
        findings = cc.record(*words, *more)["findings"]
        assert [finding["function"] for finding in findings if finding["outcome"] == "flagged"] == ["surface"]
        cc.project.run("./a.out")
        assert amd.is_inlined(cc.project / "a.out")


def test_relocatable_code_is_patched_at_a_link_that_finds_no_config(cc):
    project, link = cc.project, ("-fgpu-rdc", "--hip-link", *runtime(cc), *WIDE[2:])
    project.write("src/wide.hip", (project / "wide.hip").read_text())
    for pattern, inlined in (("wide.hip", True), ("other.hip", False)):
        project.write("src/sasswrap.toml", INLINE + f'file = "{pattern}"')
        cc.wrap("-fgpu-rdc", "-c", "src/wide.hip", *WIDE)
        project.run("ar", "rcs", "libwide.a", "wide.o")
        for holder in ("wide.o", "libwide.a"):
            cc.wrap(*link, holder)
            assert amd.is_inlined(project / "a.out") is inlined
    wrapped = (project / "a.out").read_bytes()
    cc.plain(*link, "libwide.a")
    assert (project / "a.out").read_bytes() == wrapped
    project.write("src/sasswrap.toml", INLINE)
    launched = project.run("sasswrap", cc.real, *cc.flags, "-fgpu-rdc", "-c", "src/wide.hip", *WIDE, status=2)
    assert "may not see that link" in launched.stderr


@pytest.mark.parametrize(
    "words",
    [
        "-foffload-lto=thin",
        "-fgpu-rdc --cuda-device-only -emit-llvm --no-gpu-bundle-output",
    ],
)
def test_mode_that_cannot_be_patched_fails(clang, words):
    words = (*words.split(), "-c", "wide.hip", *WIDE, "-o", "out")
    clang.project.configure(INLINE.replace("apply", "report"))
    clang.wrap(*words)
    clang.project.configure(INLINE)
    clang.fails(*words)
    assert not (clang.project / "out").exists()


def test_cache_follows_headers_variables_and_the_config(cc):
    project, words = cc.project, ("-c", "k.hip", "-Ia", "-Ib", "-isystem", "c", "-MMD")
    project.write(
        "k.hip",
        PRELUDE
        + "#include <d.h>\n#include <s.h>\n#ifdef __HIP_DEVICE_COMPILE__\n#include <g.h>\n#endif\n"
        + KERNEL % ("k", 1),
    )
    for name in ("b/d.h", "c/s.h", "b/g.h"):
        project.write(name, "\n")
    assert [cc.outcome(*words) for _ in range(2)] == ["miss", "hit"]
    for number, name in enumerate(("b/d.h", "a/d.h", "c/s.h", "b/g.h")):
        project.write(name, f'extern "C" {KERNEL % (f"added{number}", 1)}')
        assert cc.outcome(*words) == "miss" and f"added{number}".encode() in (project / "k.o").read_bytes()
    project.configure(INLINE)
    cc.wrap(*words)
    assert "sasswrap.toml" in (project / "k.d").read_text() and "s.h" not in (project / "k.d").read_text()
    cached = (project / "k.o").read_bytes()
    cc.wrap(*words, SASSWRAP_NO_CACHE=1)
    assert (project / "k.o").read_bytes() == cached


def test_file_that_device_assembly_reads(clang):
    clang.project.write("k.hip", PRELUDE + r"""__global__ void k() { asm(".incbin \"words\""); }""")
    for words in (b"AAAABBBB", b"CCCCDDDD"):
        clang.project.write("words", words)
        assert clang.outcome("-c", "k.hip") == "miss" and words in (clang.project / "k.o").read_bytes()


def test_flags_from_hipccs_variables(hipcc):
    hipcc.project.write("h.hip", '#ifdef X\nconst char* s() { return "new_text"; }\n#endif\n')
    for flags, wanted in (("", False), ("-DX", True), ("$MORE", True), ("", False)):
        hipcc.wrap("-c", "h.hip", HIPCC_COMPILE_FLAGS_APPEND=flags, MORE="-DX")
        assert (b"new_text" in (hipcc.project / "h.o").read_bytes()) is wanted


def test_on_nvidias_platform_the_sass_passes_run(hipcc):
    project, words = hipcc.project, ("-c", "k.cu", "-arch=sm_80")
    project.env |= {"HIP_PLATFORM": "nvidia", "CUDA_PATH": HOMES["13"].resolve()}
    project.write("k.cu", kernel("hot"))
    project.run("hipcc", *words, "-o", "plain.o")
    project.configure(APPLY + INLINE)
    assert [project.outcome(*words, program="sasswrap-hipcc") for _ in range(2)] == ["miss", "hit"]
    project.run("sasswrap", "apply", "--check", "k.o")
    project.run("sasswrap", "apply", "--check", "plain.o", status=1)


def test_outer_ccache_follows_the_config(clang):
    project, ccache = clang.project, need(HOMES["12.9"] / "bin" / "ccache")
    for config in (INLINE.replace("apply", "report"), INLINE):
        project.configure(config)
        project.run(
            ccache,
            "sasswrap-clang",
            *clang.flags,
            *WIDE,
            "-x",
            "hip",
            "-c",
            "wide.hip",
            CCACHE_DIR=project.base / "ccache",
        )
        assert amd.is_inlined(project / "wide.o") is (config == INLINE)


def test_missing_opt_names_its_package(clang):
    project = clang.project
    project.configure(INLINE)
    project.write("new.ll", 'declare void @f()\n!llvm.ident = !{!0}\n!0 = !{!"clang version 99.0.0"}\n')
    assert "llvm-99" in project.fails("sasswrap", "apply", "new.ll")
    assert "SASSWRAP_OPT" in clang.fails("-c", "k.hip", SASSWRAP_OPT="/missing")


def test_example(hipcc):
    project = hipcc.project
    project.run("cp", "-r", ROOT / "examples" / "hip", ".")
    said = project.run("make", "-C", "hip", "compare").stdout
    assert (
        "scratch" in said and not amd.is_inlined(project / "hip/plain.o") and amd.is_inlined(project / "hip/surface.o")
    )


def test_source_with_no_kernel_passes_where_the_compiler_runs_by_itself(project, clang):
    project.write("host.hip", "int answer() { return 42; }\n")
    project.configure(INLINE)
    command = ("--offload-arch=gfx90a", "-fproc-stat-report", "-c", "host.hip")
    clang.plain(*command, "-o", "out.o")
    plain = (project / "out.o").read_bytes()
    (project / "out.o").unlink()
    assert clang.outcome(*command, "-o", "out.o") == "unfamiliar_plan"
    assert (project / "out.o").read_bytes() == plain
