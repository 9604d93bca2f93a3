"""amd-attributes, judged by what clang makes of the same attribute in the source."""

import re

import pytest

from sasswrap.errors import Error
from support import amd
from support.in_process import apply, block
from support.toolkits import need

SOURCE = """
__device__ __attribute__((noinline)) float far(float x) { return x * x + 1; }
template <bool calls> __device__ __attribute__((always_inline)) void product(const float* a, float* c, int n) {
  float sums[144] = {};
  int t = __builtin_amdgcn_workitem_id_x();
  for (int k = 0; k < n; k++)
#pragma unroll
    for (int i = 0; i < 144; i++) sums[i] += a[(k * 12 + i / 12) * n + t] * c[(k * 12 + i % 12) * n + t];
#pragma unroll
  for (int i = 0; i < 144; i++) c[i * n + t] = calls && !i ? far(sums[i]) : sums[i];
}
extern "C" __global__ OWN void hot(const float* a, float* c, int n) { product<CALLS>(a, c, n); }
extern "C" __global__ void sum(float* p, float x) { __hip_atomic_fetch_add(p, x, __ATOMIC_RELAXED, 4); }
extern "C" __global__ void cold(float* p, float x) { __hip_atomic_fetch_add(p + 1, x, __ATOMIC_RELAXED, 4); }
"""
SIZE = "amdgpu_flat_work_group_size(1, 256)"
DEVICE = ("-c", "k.hip", "--cuda-device-only", "--no-gpu-bundle-output")


@pytest.fixture(autouse=True)
def opt(monkeypatch):
    monkeypatch.setenv("SASSWRAP_CLANG", str(need(amd.CLANG)))


def compiler(project, name="clang", own="", calls=0):
    made = amd.Compiler(project, name)
    text = SOURCE.replace("OWN", own and f"__attribute__(({own}))").replace("CALLS", str(calls))
    project.write("k.hip", amd.PRELUDE + text)
    return made


def ir(project, **options):
    compiler(project, **options).plain(*DEVICE, "-emit-llvm", "-o", "k.bc")
    return (project / "k.bc").read_bytes()


def kernel(path, name):
    return amd.disassembly(path, name), amd.resources(path)[name]


@pytest.mark.parametrize(
    ("name", "options", "own"),
    [
        ("clang", {"max_threads": 256, "waves_per_eu": 3}, f"{SIZE}, amdgpu_waves_per_eu(3)"),
        ("hipcc", {"max_threads": 256}, SIZE),
        pytest.param("clang", {"waves_per_eu": [5, 6]}, "amdgpu_waves_per_eu(5, 6)", marks=pytest.mark.slow),
    ],
)
def test_the_kernel_is_the_one_that_the_source_would_give(project, name, options, own):
    compiler(project, name, own).plain(*DEVICE, "-o", "wanted.co")
    clang = compiler(project, name)
    clang.plain(*DEVICE, "-o", "plain.co")
    project.configure(block("amd-attributes", fn="hot", **options))
    (finding,) = clang.record(*DEVICE, "-o", "k.co")["findings"]
    made, wanted, plain = (project / f"{stem}.co" for stem in ("k", "wanted", "plain"))
    assert kernel(made, "hot") == kernel(wanted, "hot") != kernel(plain, "hot")
    assert kernel(made, "cold") == kernel(plain, "cold")
    assert finding["message"].startswith(f"{amd.resources(made)['hot']['vgpr_count']} VGPRs")


@pytest.mark.parametrize("flags", [[], ["-fgpu-rdc"]])
def test_unsafe_atomics_are_those_of_the_flag_on_one_kernel(project, flags):
    clang = compiler(project)
    project.write("k.hip", re.sub(r".* hot\(.*", "", (project / "k.hip").read_text()))
    command = ("k.hip", "-shared", "-fPIC", "-no-hip-rt", *flags)
    clang.plain(*command, "-o", "plain.so")
    clang.plain(*command, "-o", "wanted.so", "-munsafe-fp-atomics")
    project.configure(block("amd-attributes", fn="sum", unsafe_fp_atomics=True, allow_inexact=True))
    clang.wrap(*command, "-o", "k.so")
    made, wanted, plain = (amd.code_objects(project / f"{stem}.so")["gfx90a"] for stem in ("k", "wanted", "plain"))
    assert kernel(made, "sum") == kernel(wanted, "sum") and "global_atomic_add_f32" in str(kernel(made, "sum"))
    assert kernel(made, "cold") == kernel(plain, "cold") and "cmpswap" in str(kernel(made, "cold"))


def test_what_the_compiler_ignores_is_declined(project):
    data, newest = ir(project), int(re.search(r"version (\d+)", project.run(amd.CLANG, "--version").stdout)[1]) > 19
    for name, options, reason in [
        ("hot", {"waves_per_eu": [2, 2]}, "ignores waves_per_eu, as a work-group of 1024 threads needs 4 waves"),
        ("sum", {"max_threads": 256, "waves_per_eu": 9}, "ignores waves_per_eu: 8 of 8 waves"),
        ("sum", {"waves_per_eu": 4}, "makes the same code without waves_per_eu"),
        *[("hot", {"max_threads": 256, "scheduler": "max-ilp"}, "ignores scheduler, which needs LLVM 20")]
        * (not newest),
    ]:
        patched, found = apply(project.dir, data, block("amd-attributes", fn=name, **options))
        assert patched == data and found[name][0] == "declined" and reason in found[name][1]
    if newest:
        assert (
            apply(project.dir, data, block("amd-attributes", fn="hot", scheduler="max-ilp"))[1]["hot"][0] == "rewrote"
        )


def test_a_size_frees_a_kernel_with_calls_and_cannot_be_raised_again(project):
    patched, found = apply(
        project.dir, ir(project, calls=1), config := block("amd-attributes", fn="hot", max_threads=256)
    )
    assert int(re.fullmatch(r"(\d+) VGPRs, 0 spills, 2 waves per EU", found["hot"][1])[1]) > 128
    assert apply(project.dir, patched, config) == (patched, {"hot": ("unchanged", "")})
    assert "at most 256 threads" in apply(project.dir, patched, config.replace("256", "512"))[1]["hot"][1]


def test_waves_that_the_block_or_the_source_states_outlast_a_new_size(project):
    def waves(data, **options):
        patched, _ = apply(project.dir, data, block("amd-attributes", fn="hot", max_threads=256, **options))
        project.write("patched.bc", patched)
        text = project.run(amd.llvm_tool("llvm-dis"), "patched.bc", "-o", "-").stdout
        group = re.search(r"@hot\(.* (#\d+)", text)[1]
        return re.findall(rf'attributes {group} = .*waves-per-eu"="(.*?)"', text)

    data = ir(project, own="amdgpu_waves_per_eu(4, 8)")
    assert waves(data, waves_per_eu=[4, 8]) == ["4,8"]
    if int(re.search(r"version (\d+)", project.run(amd.CLANG, "--version").stdout)[1]) > 21:
        assert waves(data) == ["4,8"]


def test_atomics_that_stay_in_a_callee_are_told(project):
    clang = compiler(project)
    callee = "__attribute__((noinline)) void add(float* p) { __hip_atomic_fetch_add(p, 1.f, __ATOMIC_RELAXED, 4); }"
    caller = "void sum(float* p) { add(p); }"
    project.write("k.hip", amd.PRELUDE + f'extern "C" {{ __device__ {callee} __global__ {caller} }}')
    clang.plain(*DEVICE, "-emit-llvm", "-o", "k.bc")
    data, config = (project / "k.bc").read_bytes(), block("amd-attributes", unsafe_fp_atomics=True, allow_inexact=True)
    outcome, reason = apply(project.dir, data, config + 'fn = "sum"')[1]["sum"]
    assert outcome == "declined" and "the FP atomics of add" in reason
    assert apply(project.dir, data, config)[1] == {"add": ("rewrote", ""), "sum": ("unchanged", "")}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "must be set"),
        ({"unsafe_fp_atomics": True}, "allow_inexact = true is needed"),
        ({"waves_per_eu": [4, 2]}, "waves_per_eu must be the least count"),
        ({"waves_per_eu": []}, "waves_per_eu must be the least count"),
        ({"max_threads": 0}, "max_threads must be 1 to 1024"),
    ],
)
def test_bad_options_are_named(tmp_path, options, message):
    with pytest.raises(Error, match=message):
        apply(tmp_path, b"", block("amd-attributes", **options))


def test_a_command_that_only_reads_and_writes_the_ir_changes_nothing(project):
    clang = compiler(project)
    project.configure(block("command", on="llvm", fn="cold", run=[str(amd.llvm_tool("opt")), "{in}", "-o", "{out}"]))
    assert [item["outcome"] for item in clang.record(*DEVICE, "-o", "k.co")["findings"]] == ["unchanged"]
