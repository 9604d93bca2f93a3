"""launch-bounds, cache-hints and max-registers, judged by what nvcc makes of the same setting in the source."""

import re

import pytest

from sasswrap.api import Selection
from sasswrap.containers.image import Image
from sasswrap.errors import Error
from sasswrap.ir.ptx.module import PtxModule
from sasswrap_passes.ptx.cache_hints import CacheHints
from sasswrap_passes.ptx.launch_bounds import LaunchBounds
from support import judge
from support.assembling import CHIPS, assemble, ptx_of, with_directive
from support.in_process import apply, block
from support.toolkits import tool

SOURCE = """
extern "C" __global__ void BOUNDS hot(float* p) {
  PRAGMA
  float a[96];
#pragma unroll
  for (int i = 0; i < 96; i++) a[i] = ((volatile float*)p)[i];
#pragma unroll
  for (int i = 0; i < 96; i++) ((volatile float*)p)[i] = a[95 - i] * a[i * 7 % 96];
}
extern "C" __global__ void dynamic(float* p) {
  extern __shared__ float s[];
  s[threadIdx.x] = p[0];
  __syncthreads();
  p[1] = s[3];
}
extern "C" __global__ void __launch_bounds__(256) reduction(int k, const float* __restrict__ a, float* out) {
  float sum = 0;
  for (int i = threadIdx.x; i < k; i += 256) sum += a[blockIdx.x * k + i] * a[blockIdx.y * k + i];
  for (int d = 16; d; d /= 2) sum += __shfl_down_sync(0xffffffff, sum, d);
  if (threadIdx.x % 32 == 0) atomicAdd(out + blockIdx.x, sum);
}
"""
SPILL = r'asm volatile(".pragma \"enable_smem_spilling\";");'
OVERRIDE = ["-override-directive-values", "-maxrregcount=100"]
LOADS = b""".version 8.8
.target %s
.address_size 64
.visible .entry k(.param .u64 p) {
  .reg .b64 a; .reg .b32 v<9>; .reg .pred q;
  ld.param.u64 a, [p];
  %s
  st.global.v4.b32 [a], {v0, v1, v2, v3};
  ret;
}
"""


def module(bounds="", pragma="", flags=()):
    return ptx_of(SOURCE.replace("BOUNDS", bounds).replace("PRAGMA", pragma), *flags)


@pytest.fixture(autouse=True)
def ptxas(monkeypatch):
    monkeypatch.setenv("SASSWRAP_PTXAS", str(tool("ptxas")))


@pytest.mark.parametrize(
    ("options", "bounds", "pragma"),
    [
        ({"max_threads": 1024}, "__launch_bounds__(1024)", ""),
        ({"max_threads": 256, "min_blocks": 4}, "__launch_bounds__(256, 4)", ""),
        ({"max_threads": 256, "min_blocks": 4, "spill_to_shared": True}, "__launch_bounds__(256, 4)", SPILL),
    ],
)
def test_bounds_give_the_cubin_that_the_source_would(tmp_path, options, bounds, pragma):
    patched, found = apply(tmp_path, module(), config := block("launch-bounds", fn="hot", **options))
    assert list(found) == ["hot"] and found["hot"][0] == "rewrote"
    assert patched.count(b"\n") == module().count(b"\n")
    for chip in CHIPS:
        (cubin, figures), (plain, before) = assemble(patched, chip), assemble(module(), chip)
        assert cubin == assemble(module(bounds, pragma), chip)[0]
        assert figures["hot"][0] <= 64 < before["hot"][0] and bool(figures["hot"][2]) == bool(pragma)
        assert judge.code(cubin) | {"hot": b""} == judge.code(plain) | {"hot": b""}
    assert apply(tmp_path, patched, config) == (patched, {"hot": ("unchanged", found["hot"][1])})


def test_the_kernels_own_settings_can_be_changed(tmp_path):
    own = module("__launch_bounds__(256, 4)", SPILL)
    patched, _ = apply(tmp_path, own, block("launch-bounds", fn="hot", spill_to_shared=False))
    assert assemble(patched, "sm_80")[0] == assemble(module("__launch_bounds__(256, 4)"), "sm_80")[0]
    patched, _ = apply(tmp_path, own, block("launch-bounds", fn="hot", max_threads=128, min_blocks=2))
    assert re.search(rb"\.maxntid 128, 1, 1\n\.minnctapersm 2\n", patched) and b".minnctapersm 4" not in patched


def test_a_cap_does_not_keep_a_block_of_the_stated_size_from_launching(tmp_path):
    capped = with_directive(module(), "hot", ".maxnreg 128")
    patched, _ = apply(tmp_path, capped, block("launch-bounds", fn="hot", max_threads=1024))
    assert assemble(patched, "sm_80")[1]["hot"][0] <= 64


@pytest.mark.parametrize(
    ("head", "options", "reason"),
    [
        ("", {"min_blocks": 2}, "states no block size"),
        (".maxnreg 40", {"spill_to_shared": True}, "states no block size"),
        (".maxntid 16, 8", {"max_threads": 256}, "compiled for at most 128 threads"),
        (".reqntid 256", {"max_threads": 128}, "requires blocks of 256"),
        ("", {"max_threads": 256, "min_blocks": 9}, "ptxas would ignore it: Value of threads per SM"),
    ],
)
def test_bounds_decline_what_is_wrong_or_would_be_ignored(tmp_path, head, options, reason):
    ptx = with_directive(module(), "hot", head)
    patched, found = apply(tmp_path, ptx, block("launch-bounds", fn="hot", **options))
    assert patched == ptx and found["hot"][0] == "declined" and reason in found["hot"][1]


def test_one_kernel_that_ptxas_would_refuse_stops_no_other(tmp_path):
    patched, found = apply(tmp_path, module(), block("launch-bounds", max_threads=256, spill_to_shared=True))
    refusal = "ptxas would refuse it: Pragma 'enable_smem_spilling' is not allowed for dynamic SMEM"
    assert found["dynamic"] == ("declined", refusal)
    assert found["hot"][0] == found["reduction"][0] == "rewrote" and assemble(patched, "sm_80")


def test_ptx_that_needs_a_device_link_is_tried_as_such(tmp_path):
    ptx = ptx_of('__device__ int f(); extern "C" __global__ void k(int* p) { *p = f(); }', "-rdc=true")
    assert apply(tmp_path, ptx, block("launch-bounds", max_threads=64))[1]["k"][0] == "rewrote"
    _, found = apply(tmp_path, ptx, block("launch-bounds", max_threads=64, spill_to_shared=True))
    assert "per-function compilation modes" in found["k"][1]
    # What it calls may need more registers than it does.
    assert b".maxnreg 64" in apply(tmp_path, ptx, block("max-registers", max_registers=64))[0]


@pytest.mark.parametrize("config", [block("launch-bounds", min_blocks=2), block("max-registers", max_registers=24)])
def test_a_kernel_that_sets_its_own_registers_is_left_alone(tmp_path, config):
    ptx = with_directive(module(), "hot", ".maxntid 384", "setmaxnreg.inc.sync.aligned.u32 232;")
    ptx = ptx.replace(b"sm_80", b"sm_90a")
    patched, found = apply(tmp_path, ptx, config + 'fn = "hot"')
    assert patched == ptx and "setmaxnreg" in found["hot"][1]


@pytest.mark.parametrize("chip", CHIPS)
def test_a_cap_leaves_alone_the_kernels_that_fit(tmp_path, chip):
    ptx = module().replace(b"sm_80", chip.encode())
    patched, found = apply(tmp_path, ptx, block("max-registers", max_registers=64))
    registers = assemble(ptx, chip)[1]["reduction"][0]
    assert found["reduction"] == ("unchanged", f"it fits already, with {registers} registers")
    assert assemble(patched, chip)[0] == assemble(with_directive(ptx, "hot", ".maxnreg 64"), chip)[0]


def test_a_cap_does_not_raise_the_count_in_a_build(project):
    project.write("k.ptx", module())
    plain = assemble(module(), "sm_90")[1]["reduction"][0]
    assert assemble(with_directive(module(), "reduction", ".maxnreg 64"), "sm_90")[1]["reduction"][0] > plain
    project.configure(block("max-registers", max_registers=64))
    said = project.wrap("-arch=sm_90", "-cubin", "-res-usage", "k.ptx").stderr
    assert int(re.search(r"'reduction'.*?Used (\d+)", said, re.DOTALL)[1]) == plain


def test_hints_give_the_cubin_that_inline_ptx_would(tmp_path):
    source = """
    __device__ float load(const float* p) { float v; LOAD; return v; }
    extern "C" __global__ void hot(const float* a, float* b) { b[threadIdx.x] = load(a + threadIdx.x); }
    extern "C" __global__ void cold(const float* a, float* b) { b[threadIdx.x] = a[threadIdx.x]; }
    """
    by_hand = 'asm("ld.global.L1::no_allocate.L2::256B.f32 %0, [%1];" : "=f"(v) : "l"(__cvta_generic_to_global(p)))'
    plain, wanted = (ptx_of(source.replace("LOAD", load)) for load in ("v = *p", by_hand))
    patched, found = apply(tmp_path, plain, block("cache-hints", fn="hot", eviction="no_allocate", prefetch=256))
    assert found == {"hot": ("rewrote", "hints on 1 global load")}
    for chip in CHIPS:
        new, old = (judge.code(assemble(ptx, chip)[0]) for ptx in (patched, plain))
        assert new == judge.code(assemble(wanted, chip)[0]) and new["cold"] == old["cold"] and new != old


def test_each_form_of_load_gets_what_it_can_take(tmp_path):
    forms = [
        "ld.global<L1><L2>.b32 v0, [a];",
        "@q ld.weak.global<L1><L2>.v2.u32 {v0, v1}, [a];",
        "ld.global.nc<L1><L2>.v4.b32 {v0, v1, v2, v3}, [a];",
        "ld.global.L2::evict_first<L1><L2>.v8.b32 {v0, v1, v2, v3, v4, v5, v6, v7}, [a];",
        "ld.global.L2::cache_hint<L1><L2>.b32 v0, [a], a;",
        "ld .global <L1><L2>.b32 v0, [a];",
        *(f"ld.global.{own}<L2>.b32 v0, [a];" for own in ("ca", "cg", "cs", "lu", "cg.nc", "L1::evict_last")),
        "ld.global.L2::64B<L1>.b32 v0, [a];",
        *(f"ld.{kind}.b32 v0, [a];" for kind in ("volatile.global", "acquire.gpu.global", "relaxed.sys.global")),
        *(f"ld.{kind}.b32 v0, [a];" for kind in ("mmio.relaxed.sys.global", "global.cv", "shared", "local", "weak")),
        "ldu.global.b32 v0, [a]; // ld.global.b32",
    ]
    text = LOADS % (b"sm_100", "\n".join(forms).encode())
    config = block("cache-hints", eviction="evict_first", prefetch=128)
    patched, _ = apply(tmp_path, re.sub(rb"<L.>", b"", text), config)
    assert patched == text.replace(b"<L1>", b".L1::evict_first").replace(b"<L2>", b".L2::128B")
    assert assemble(patched, "sm_100") and apply(tmp_path, patched, config)[0] == patched


@pytest.mark.parametrize(("old", "new", "reason"), [(b"sm_80", b"sm_75", "for sm_80"), (b"8.8", b"7.3", "PTX 7.4")])
def test_hints_decline_what_ptxas_would_refuse(tmp_path, old, new, reason):
    ptx = (LOADS % (b"sm_80", b"ld.global.b32 v0, [a];")).replace(old, new)
    patched, found = apply(tmp_path, ptx, block("cache-hints", prefetch=256))
    assert patched == ptx and found["k"][0] == "declined" and reason in found["k"][1]
    with pytest.raises(AssertionError, match="requires"):
        assemble(ptx.replace(b"ld.global", b"ld.global.L2::256B"), "sm_80")


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (block("launch-bounds"), "max_threads or min_blocks or spill_to_shared must be set"),
        (block("launch-bounds", max_threads=2048), "max_threads must be 1 to 1024"),
        (block("launch-bounds", min_blocks=0), "min_blocks must be 1 to 32"),
        (block("cache-hints"), "eviction or prefetch must be set"),
        (block("cache-hints", eviction="nc"), 'eviction must be "evict_first" or'),
    ],
)
def test_bad_options_are_named(tmp_path, config, message):
    with pytest.raises(Error, match=message):
        apply(tmp_path, module(), config)


@pytest.mark.parametrize("mode", [["-lineinfo"], ["-rdc=true"], pytest.param(["-G"], marks=pytest.mark.slow)])
def test_bounds_in_other_compile_modes(project, mode):
    def code(run, bounds):
        project.write("k.cu", SOURCE.replace("BOUNDS", bounds).replace("PRAGMA", ""))
        run("-cubin", "-arch=sm_120", *mode, "k.cu")
        return judge.code((project / "k.cubin").read_bytes())

    project.configure(block("launch-bounds", fn="hot", max_threads=256, min_blocks=6))
    made, plain = code(project.wrap, ""), code(project.plain, "")
    assert made == plain | {"hot": code(project.plain, "__launch_bounds__(256, 6)")["hot"]}
    assert made != plain or mode == ["-G"]  # Debug code needs few registers.


def test_the_flags_of_the_command_count_where_they_are_known():
    def reasons(pass_, *flags):
        lifted = PtxModule.lift(Image("ptx", "sm_80", module(), toolchain=str(tool("ptxas")), llvm_options=flags))
        return str(
            [said for _, said in pass_.run(lifted, Selection([f for f in lifted.functions if f.name == "hot"], []))]
        )

    assert ["would refuse" in reasons(LaunchBounds(256, 4, True), flag) for flag in ("-O2", "-c")] == [False, True]
    assert "would override ptxas's -dlcm" in reasons(CacheHints("no_allocate"), "--def-load-cache", "cg")


@pytest.mark.parametrize(
    ("config", "flags", "outcome"),
    [
        (block("launch-bounds", max_threads=256, min_blocks=9), ["-w"], "declined"),
        (block("launch-bounds", max_threads=1024), ["--disable-warnings", "-Werror", "-warn-spills"], "rewrote"),
        (block("launch-bounds", max_threads=1024), OVERRIDE, "declined"),
        (block("max-registers", max_registers=48), OVERRIDE, "declined"),
        (block("max-registers", max_registers=48), OVERRIDE[:1], "rewrote"),
    ],
)
def test_no_flag_of_the_command_hides_that_ptxas_ignores_a_limit(project, config, flags, outcome):
    project.write("k.ptx", module())
    project.configure(config + 'fn = "hot"')
    record = project.record("-arch=sm_90", *flags, "k.ptx", "-o", "k.cubin", program="sasswrap-ptxas")
    assert [finding["outcome"] for finding in record["findings"]] == [outcome]
    is_plain = judge.code((project / "k.cubin").read_bytes()) == judge.code(assemble(module(), "sm_90", *flags)[0])
    assert is_plain == (outcome == "declined")


def test_a_cap_that_one_instruction_cannot_meet_is_declined_for_that_kernel_alone(tmp_path):
    sums = ", ".join(f"d{n}" for n in range(32))
    product = f"wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 {{{sums}}}, a, a, 1, 1, 1, 0, 0;"
    body = f".reg .f32 d<32>; .reg .b64 a; mov.b64 a, %clock64; {product} st.global.f32 [a], d0;"
    ptx = with_directive(module(), "dynamic", body=body).replace(b"sm_80", b"sm_90a")
    patched, found = apply(tmp_path, ptx, block("max-registers", max_registers=32))
    assert found["dynamic"][0] == "declined" and "Insufficient registers" in found["dynamic"][1]
    assert assemble(patched, "sm_90a")[1]["hot"][0] == 32
