"""sasswrap-clang on HIP, CUDA and OpenMP offload, through the old driver and the new."""

import pytest

from support import amd, judge, offload
from support.offload import marking, marks, words
from support.project import APPLY, kernel
from support.toolkits import tool

AMD, NVIDIA, PLAIN = "1NEW 2OLD 3NEW", "1NEW 2NEW 3NEW", "1OLD 2OLD 3OLD"
# With these, clang gives lld its arguments in a file.
MANY = " ".join(['-Xoffload-linker -L/a$b`c"d' + "x" * 200] * 400)
WHOLE = "-Wl,--whole-archive -L. -lk -Wl,--no-whole-archive"


def mode(name, result, *commands, slow=True):
    return pytest.param(result, commands, id=name, marks=[pytest.mark.slow] * slow)


MODES = [
    mode("hip", AMD, f"HIP NEW -c k.cu -o out {MANY}", slow=False),
    mode("hip-rdc", AMD, "HIP NEW -fgpu-rdc -c k.cu j.cu", "--offload-link SHARED k.o j.o -o out", slow=False),
    mode("cuda", NVIDIA, "CUDA -c k.cu -o out", slow=False),
    mode("cuda-rdc-and-link", NVIDIA, "CUDA -fgpu-rdc k.cu j.cu SHARED -o out", slow=False),
    mode("openmp", AMD, "OPENMP --offload-arch=gfx90a -c o.cpp", "--offload-link SHARED o.o -o out", slow=False),
    mode("hip-old", AMD, "HIP OLD -c k.cu -o out"),
    mode("hip-old-lto", AMD, "HIP OLD -foffload-lto -c k.cu -o out"),
    mode("hip-old-rdc", AMD, "HIP OLD -fgpu-rdc k.cu j.cu SHARED -o out"),
    mode("hip-two-chips", AMD, "HIP NEW --offload-arch=gfx942:xnack+ -g -c k.cu -o out"),
    mode("hip-device-only", AMD, "HIP NEW --offload-device-only -c k.cu -o out"),
    mode("hip-and-link", AMD, "HIP NEW k.cu j.cu SHARED -o out"),
    mode("hip-rdc-and-lld", AMD, "HIP NEW -fgpu-rdc -fuse-ld=lld k.cu j.cu SHARED -o out"),
    mode("hip-partial-link", AMD, "HIP NEW -fgpu-rdc -c k.cu j.cu", "--offload-link -r k.o j.o -o out"),
    mode("hip-host-lto", AMD, "HIP NEW -flto -c k.cu", "-flto -fuse-ld=lld SHARED k.o -o out"),
    mode("hip-rdc-host-lto", AMD, "HIP NEW -fgpu-rdc -flto -c k.cu", "--offload-link -fuse-ld=lld SHARED k.o -o out"),
    mode("cuda-old", NVIDIA, "CUDA OLD --offload-arch=sm_90 -c k.cu -o out"),
    mode("cuda-device-only", NVIDIA, "CUDA --offload-device-only -c k.cu -o out"),
    mode("cuda-rdc", NVIDIA, "CUDA -fgpu-rdc -c k.cu j.cu", "--offload-link SHARED k.o j.o -o out"),
    mode("openmp-nvidia", NVIDIA, "OPENMP --offload-arch=sm_80 -c o.cpp", "--offload-link SHARED o.o -o out"),
    mode("openmp-both", "1NEW 2NEW 2OLD 3NEW", "OPENMP --offload-arch=sm_80,gfx90a o.cpp SHARED -o out"),
]


@pytest.fixture
def clang(project):
    return offload.set_up(project)


def wrap(project, command, **options):
    return project.run("sasswrap-clang", *words(command), **options)


def record(project, command, **options):
    return project.record(*words(command), program="sasswrap-clang", **options)


def build(project, program, commands):
    """What the commands say and write. The files are taken away."""
    before = project.files()
    said = [(done.stdout, done.stderr) for command in commands for done in [project.run(program, *words(command))]]
    made = {name: (project / name).read_bytes() for name in project.files() if name not in before}
    for name in made:
        (project / name).unlink()
    return said, made


@pytest.mark.parametrize(("result", "commands"), MODES)
def test_drop_in_then_patched_at_each_stage_and_cached(project, clang, result, commands):
    project.configure(marking(project, mode="report"))
    assert build(project, "sasswrap-clang", commands) == build(project, clang, commands)
    project.configure(marking(project))
    for command in commands:
        wrap(project, command)
    assert marks(project / "out") == result
    for command in (command for command in commands if " -c " in command):
        assert record(project, command)["cache"] == "hit" and marks(project / "out") == result


@pytest.mark.slow
@pytest.mark.parametrize(("result", "commands"), MODES)
def test_drop_in_with_no_config(project, clang, result, commands):
    builds = [build(project, program, commands) for program in (clang, "sasswrap-clang", "sasswrap-clang")]
    assert builds[0] == builds[1] == builds[2]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("result", "command"),
    [(AMD, "HIP NEW -c k.cu"), (NVIDIA, "CUDA -c k.cu"), (AMD, "OPENMP --offload-arch=gfx90a o.cpp SHARED")],
)
def test_kept_temporaries(project, clang, result, command):
    project.configure(marking(project))
    wrap(project, f"{command} -save-temps -o out")
    assert marks(project / "out") == result


@pytest.mark.parametrize("language", ["HIP", pytest.param("CUDA", marks=pytest.mark.slow)])
def test_link_that_finds_no_config_follows_the_note_in_an_archive(project, clang, language):
    project.write("src/k.cu", (project / "k.cu").read_text())
    project.write("src/sasswrap.toml", marking(project, "amdgpu", "cubin", more='file = "k.cu"'))
    wrap(project, f"{language} NEW -fgpu-rdc -c src/k.cu")
    project.run("strip", "-g", "k.o")
    project.run("ar", "rcs", "libk.a", "k.o")
    wrap(project, f"--offload-link SHARED {WHOLE} -o out")
    assert marks(project / "out") == "1OLD 2OLD 3NEW"
    project.run(clang, *words(f"--offload-link SHARED {WHOLE} -o out"))
    assert marks(project / "out") == PLAIN


def test_built_in_passes_on_cuda(project, clang):
    source = kernel("hot").replace("threadIdx.x", "0").replace("fmaf", "__builtin_fmaf")
    project.write("k.cu", (project / "k.cu").read_text() + source.replace("__global__", "__attribute__((global))"))
    project.run(clang, *words("CUDA -c k.cu -o plain.o"))
    project.configure(APPLY + amd.INLINE)
    findings = record(project, "CUDA -c k.cu")["findings"]
    assert judge.flipped(project / "plain.o", project / "k.o") == {("sm_80", "hot")}
    assert {finding["name"] for finding in findings} == {"natural-yield"}
    project.configure('[[pass]]\nname = "launch-bounds"\nfn = "hot"\nmax_threads = 96\nmode = "apply"')
    wrap(project, "CUDA -c k.cu")
    assert "0x60 0x1 0x1" in project.run(tool("cuobjdump"), "-elf", "k.o").stdout
    project.configure('[[pass]]\nname = "ptxas-options"\nfn = "hot"\nflags = ["-O0"]\nmode = "apply"')
    wrap(project, "CUDA -c k.cu")
    project.run(clang, *words("CUDA -c k.cu -Xcuda-ptxas -O0 -o slow.o"))
    plain, slow, mixed = (judge.code(judge.cubins(project / name)[0][1]) for name in ("plain.o", "slow.o", "k.o"))
    assert mixed == {"k": plain["k"], "hot": slow["hot"]} != plain


def test_nvcc_links_what_clang_compiled_and_a_pass_on_ptx_has_edited(project, clang):
    project.env["SASSWRAP_NVCC"] = tool("nvcc", "12.9")
    project.configure(marking(project))
    assert "may not see that link" in project.fails("sasswrap-clang", *words("CUDA OLD -fgpu-rdc -c k.cu"))
    project.configure("link_wrapped = true\n" + marking(project))
    wrap(project, "CUDA OLD -fgpu-rdc -c k.cu")
    project.wrap("-arch=sm_80", "-dlink", "k.o", "-o", "out")
    assert marks(project / "out") == NVIDIA


@pytest.mark.parametrize(
    ("kind", "command", "why"),
    [
        ("ptx", "CUDA -fgpu-rdc -foffload-lto -c k.cu", "makes its PTX anew"),
        ("llvm", "CUDA -c k.cu -MJ entry.json", "compiled already"),
        ("llvm", "HIP NEW -fgpu-rdc --offload-device-only -c k.cu", "cannot be told of the passes"),
    ],
)
def test_code_out_of_reach_fails_the_build(project, clang, kind, command, why):
    project.configure(marking(project, kind))
    assert why in project.fails("sasswrap-clang", *words(command), "-o", "out")
    assert not (project / "out").exists()


def test_nvcc_shows_no_ir_so_only_a_block_that_names_its_chip_fails(project, clang):
    project.write("n.cu", kernel("hot"))
    project.configure(marking(project, "llvm"))
    project.wrap("-arch=sm_80", "-cubin", "n.cu")
    project.configure(marking(project, "llvm", more='arch = "sm_80"'))
    assert "works on LLVM IR" in project.fails("sasswrap-nvcc", "-arch=sm_80", "-cubin", "n.cu")


def test_failed_device_link_has_clangs_words(project, clang):
    project.write(
        "k.cu", (project / "k.cu").read_text().replace(offload.STORES, "__attribute__((device)) void f(); f();")
    )
    project.configure(marking(project))
    results = [project.run(program, *words("HIP NEW -c k.cu"), status=1) for program in (clang, "sasswrap-clang")]
    plain, wrapped = ([line for line in done.stderr.splitlines() if line[:3] != ">>>"] for done in results)
    assert plain == wrapped and "undefined" in plain[0] and not (project / "k.o").exists()
