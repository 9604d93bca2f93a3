"""`sasswrap sweep`, judged by building with the blocks that it gives."""

import json
import re

import pytest
import tomli
import tomlkit

from sasswrap.errors import Error
from sasswrap.tuning.sweep import nvidia
from support import amd, in_process, judge, tunable
from support.assembling import assemble, ptx_of
from support.project import gencode
from support.toolkits import DATA, need, tool

COUNTS = ("registers", "spills", "shared", "occupancy", "instructions")
SOURCE = """
template <int N> __global__ void hot(float* p, const float* q) {
  float a[N];
#pragma unroll
  for (int i = 0; i < N; i++) a[i] = ((volatile float*)p)[i];
#pragma unroll
  for (int i = 0; i < N; i++) ((volatile float*)p)[i] = a[N - 1 - i] * a[i * 7 % N];
  p[threadIdx.x] = q[threadIdx.x];
}
template __global__ void hot<60>(float*, const float*);
template __global__ void hot<2>(float*, const float*);
"""
HOT = "_Z3hotILi60EEvPfPKf"


@pytest.fixture(autouse=True)
def tools(monkeypatch):
    monkeypatch.setenv("SASSWRAP_PTXAS", str(tool("ptxas")))


def sweep(*args):
    return json.loads(in_process.output("sweep", *args, "--json"))["kernels"]


def costs(row):
    return [-row[name] if name == "occupancy" else row[name] for name in COUNTS]


def test_each_row_is_what_its_blocks_give_in_a_build(project):
    ptx = project.write("k.ptx", ptx_of(SOURCE))
    (kernel,) = sweep(ptx, "--fn", "*<60>*", "--sm", "90", "--threads", "512")
    rows, plain = kernel["rows"], assemble(ptx_of(SOURCE), "sm_90")[1]
    assert (kernel["function"], kernel["arch"], kernel["threads"]) == (HOT, "sm_90", 512)
    assert (rows[0]["blocks"], rows[0]["registers"]) == ([], plain[HOT][0])
    assert len({tuple(costs(row)) for row in rows}) == len(rows) > 5
    for row in rows:
        fairer = [o | {"registers": 0} if o["spills"] < row["spills"] else o for o in rows if o is not row]
        beaten = any(all(map(float.__le__, *(map(float, costs(r)) for r in (other, row)))) for other in fairer)
        assert row["kept"] != beaten
        assert row["occupancy"] == 25 * min(4, 65536 // 512 // (-(-row["registers"] // 8) * 8))
    assert any(row["shared"] and row["blocks"][0]["min_blocks"] for row in rows)
    for row in [row for row in rows if row["kept"] and row["blocks"]]:
        project.configure(tomlkit.dumps({"pass": row["blocks"]}))
        project.run("sasswrap-ptxas", "-arch=sm_90", "k.ptx", "-o", "k.cubin")
        usage = project.run(tool("cuobjdump"), "-res-usage", "k.cubin").stdout
        used = {name: (int(r), int(s)) for name, r, s in re.findall(r"(\w+):\s+REG:(\d+) \S+ SHARED:(\d+)", usage)}
        assert used.pop(HOT) == (row["registers"], row["shared"] and row["shared"] + 1024)
        assert [registers for registers, _ in used.values()] == [plain[name][0] for name in used]


def test_the_text_has_the_rows_and_blocks_and_claims_no_speed(project):
    ptx = project.write("k.ptx", ptx_of(SOURCE))
    text = in_process.output("sweep", ptx, "--fn", HOT)
    assert text.startswith("void hot<60>(float*, float const*) on sm_80, at its best block size; --threads N also")
    assert re.search(r"\n +row +registers +spills +shared +occupancy +instructions +setting\n", text)
    marked = re.findall(r"^  \* +([1-9]\d*) ", text, re.MULTILINE)
    blocks = dict(re.findall(r"# row (\d+)\n((?:.+\n)+)", text))
    assert list(blocks) == marked != [] and "launch-bounds" not in text and "nothing of speed" in text
    assert {(b["fn"], b["arch"]) for some in blocks.values() for b in tomli.loads(some)["pass"]} == {(HOT, "sm_80")}


def test_ptx_in_an_object_is_swept_for_the_chips_that_can_take_it(project):
    project.write("k.ptx", tunable.ptx("k"))
    project.plain("-fatbin", "k.ptx", "-arch=compute_80", "-code=sm_80,compute_80")
    found = sweep(project / "k.fatbin", "--sm", "sm_75", "--sm", "sm_90", "--sm", "sm_120a")
    assert [(kernel["function"], kernel["arch"]) for kernel in found] == [("k", "sm_90"), ("k", "sm_120a")]
    project.plain("-fatbin", "k.ptx", *gencode(80))
    with pytest.raises(Error, match="holds no PTX and no LLVM IR"):
        sweep(project / "k.fatbin")


@pytest.mark.parametrize("mode", [["-fatbin"], pytest.param(["-c", "-MD", "--keep"], marks=pytest.mark.slow)], ids=str)
def test_a_source_is_compiled_as_the_last_build_did_and_no_file_of_that_changes(project, mode):
    source = 'extern "C" __global__ void NAME(int* p) { *p = 1; }'
    project.write("k.cu", source)
    assert "the last build through sasswrap did not compile it" in project.fails("sasswrap", "sweep", "k.cu")
    project.configure(in_process.block("launch-bounds", max_threads=96))
    flags = project.write("build/flags", "-DNAME=named")
    command = ("sasswrap-nvcc", *mode, "../k.cu", "-optf", "flags", *gencode(86), "-o", "out")
    project.run("env", "-C", "build", *command, NVCC_APPEND_FLAGS="-Xptxas=-O0")
    flags.unlink()
    before = {path: path.stat().st_mtime_ns for path in project.dir.rglob("*")}
    (kernel,) = project.json("sweep", "k.cu")["kernels"]
    assert (kernel["function"], kernel["arch"], kernel["threads"]) == ("named", "sm_86", 96)
    assert kernel["rows"][0]["instructions"] * 16 == len(
        judge.code(dict(judge.cubins(project / "build/out"))["sm_86"])["named"]
    )
    assert before == {path: path.stat().st_mtime_ns for path in project.dir.rglob("*")}
    project.write("k.cu", source + "broken")
    assert "does not compile with the command of the last" in project.run("sasswrap", "sweep", "k.cu", status=2).stderr


@pytest.mark.slow
def test_a_hip_source_gives_its_ir(project):
    project.configure("")
    clang = amd.Compiler(project, "clang")
    project.write("k.hip", amd.PRELUDE + 'extern "C" __global__ void NAME(int* p) { *p = 1; }')
    clang.wrap("-c", "k.hip", "-DNAME=named", "--cuda-device-only", "-o", "k.co")
    assert [kernel["function"] for kernel in project.json("sweep", "k.hip")["kernels"]] == ["named"]


def test_the_options_of_ptxas_get_rows(project, monkeypatch):
    ptx = ptx_of((DATA / "sgemm.cu").read_text()).replace(b".maxntid 256, 1, 1", b".maxnreg 128")
    monkeypatch.setattr(nvidia, "CAPS", ())
    monkeypatch.setattr(nvidia, "HINTS", ())
    (kernel,) = sweep(project.write("k.ptx", ptx), "--sm", "90")
    (row,) = (row for row in kernel["rows"] if "cutlass" in str(row["blocks"]))
    assert row["registers"] == assemble(ptx.replace(b"sgemm", b"cutlass"), "sm_90")[1]["cutlass"][0]


def test_a_row_that_cannot_be_launched_is_not_marked(project, monkeypatch):
    monkeypatch.setattr(nvidia, "HINTS", ())
    monkeypatch.setattr(nvidia, "_FLAGS", ())
    ptx = project.write("k.ptx", ptx_of(SOURCE.replace("<60>", "<80>")))
    (kernel,) = sweep(ptx, "--fn", "*<80>*", "--threads", "1024")
    too_large = [row for row in kernel["rows"] if row["registers"] * 1024 > 65536]
    assert too_large and not any(row["kept"] for row in too_large) and any(row["kept"] for row in kernel["rows"])


def test_what_cannot_be_swept_is_named(project):
    ptx = project.write("k.ptx", tunable.ptx("k"))
    with pytest.raises(Error, match="holds no kernel that --fn and --sm choose"):
        sweep(ptx, "--fn", "other")
    project.write("k.ptx", tunable.ptx("k").replace("ret;", "nonsense;"))
    with pytest.raises(Error, match=r"ptxas cannot compile k for sm_80: .*nonsense"):
        sweep(ptx)


def test_relocatable_ptx_gets_only_the_settings_that_it_can_have(project):
    ptx = ptx_of('__device__ int f(); extern "C" __global__ void k(int* p) { *p = f(); }', "-rdc=true")
    (kernel,) = sweep(project.write("k.ptx", ptx), "--threads", "1024")
    assert kernel["rows"][0]["registers"] is None and "ptxas-options" not in str(kernel)


@pytest.mark.slow
def test_llvm_ir_gets_the_waves_that_need_a_small_work_group(project, monkeypatch):
    monkeypatch.setenv("SASSWRAP_CLANG", str(need(amd.CLANG)))
    clang = amd.Compiler(project, "clang")
    body = "volatile float* q = p + __builtin_amdgcn_workitem_id_x(); float a[140]; EACH a[i] = *q; EACH *q = a[i];"
    text = amd.PRELUDE + '#define EACH _Pragma("unroll") for (int i = 0; i < 140; i++)\n'
    project.write("k.hip", text + f'extern "C" __global__ void k(float* p) {{ {body} }}')
    command = ("-c", "k.hip", "--cuda-device-only", "--no-gpu-bundle-output")
    clang.plain(*command, "-emit-llvm", "-o", "k.bc")
    (kernel,) = sweep(project / "k.bc", "--threads", "256")
    best = next(row for row in kernel["rows"] if not row["spills"])
    assert kernel["rows"][0]["spills"] and best["kept"] and best["blocks"][0]["max_threads"] == 256
    project.configure(tomlkit.dumps({"pass": best["blocks"]}))
    clang.wrap(*command, "-o", "k.co")
    made = amd.resources(project / "k.co")["k"]
    assert (made["vgpr_count"], made["vgpr_spill_count"]) == (best["registers"], 0)


def test_tune_times_the_rows_that_are_kept_and_finds_settings_that_work_only_together(project):
    shared = "readelf -SW app 2>/dev/null | grep -q 'nv.shared.k ' && echo time: 1 || echo time: 2"
    tunable.set_up(project, shared, ["k"])
    source = SOURCE.partition("template __global__")[0].replace("template <int N>", 'const int N = 40; extern "C"')
    ptx = project.write("k.ptx", ptx_of(source.replace("hot(", "k(")))
    project.configure("")
    command = ("--build", "make", "--bench", "./check", "--metric", "time:", "--threads", "1024", "--runs", "9")
    document = project.json("tune", *command, "--write")
    (win,) = document["wins"]
    options = {"max_threads": 1024, "min_blocks": 2, "spill_to_shared": True}
    assert win["blocks"] == [{"name": "launch-bounds", "fn": "k", **options, "mode": "apply"}]

    def bare(blocks):
        return str([{key: item for key, item in block.items() if key != "arch"} for block in blocks])

    (kernel,) = sweep(ptx, "--threads", "1024")
    tried = {bare(variant["blocks"]) for variant in document["variants"]}
    assert [bare(row["blocks"]) in tried for row in kernel["rows"][1:]] == [row["kept"] for row in kernel["rows"][1:]]


def test_llvm_ir_with_nothing_to_gain_has_one_row_that_is_kept(project, monkeypatch):
    monkeypatch.setenv("SASSWRAP_OPT", str(amd.llvm_tool("opt")))
    text = (
        'target triple = "amdgcn-amd-amdhsa"\ndefine amdgpu_kernel void @k() "target-cpu"="gfx90a" {\n  ret void\n}\n'
    )
    (kernel,) = sweep(project.write("k.ll", text))
    assert (kernel["arch"], [(row["kept"], row["occupancy"]) for row in kernel["rows"]]) == ("gfx90a", [(True, 100)])
    assert "a work-group of 1024 threads needs 4 waves" in kernel["declined"][0]["reason"]
