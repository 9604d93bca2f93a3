"""Each kernel's figures and occupancy, judged by ptxas, nvlink, cuda_occupancy.h and clang's remarks."""

import random
import re
import struct
import subprocess

import pytest

from sasswrap.api import figures_of, occupancy_of
from sasswrap.containers import cubin
from sasswrap.ir.figures import nvidia, occupancy, shader
from sasswrap.ir.kinds import KINDS
from support import amd, spirv_tools
from support.toolkits import DATA, HOMES, need, tool

OLD = (50, 52, 53, 60, 61, 62, 70, 72, 101)
NEW = (75, 80, 86, 87, 88, 89, 90, 100, 103, 107, 110, 120, 121)
QUICK = [("12.9", "sm_52"), ("12.9", "sm_70"), ("12.9", "sm_90"), ("13", "sm_75"), ("13", "sm_90a"), ("13", "sm_120")]
REST = [("12.9", f"sm_{sm}") for sm in (*OLD, 80, 120)] + [("13", f"sm_{sm}") for sm in NEW]
# ptxas info    : Function properties for array
#     256 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
# ptxas info    : Used 40 registers, used 1 barriers, 256 bytes cumulative stack size, 400 bytes smem, 364 bytes cmem[0]
PROPERTIES = r"properties for (\S+)\n +\d+ bytes stack frame, (\d+) bytes spill stores, (\d+) bytes spill loads\n"


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def lift(kind, path):
    return KINDS[kind].lift(KINDS[kind].read(path.read_bytes()))


def total(pattern, text):
    return sum(map(int, re.findall(pattern, text)))


@pytest.fixture(scope="module")
def ptx(tmp_path_factory):
    path = tmp_path_factory.mktemp("figures") / "figures.ptx"
    run(tool("nvcc", "12.9"), "-ptx", "-arch=sm_50", DATA / "figures.cu", "-o", path)
    return path


def assemble(ptx, output, toolkit, *flags):
    return run(tool("ptxas", toolkit), "-v", "-maxrregcount=24", *flags, ptx, "-o", output)


@pytest.mark.parametrize(
    ("toolkit", "arch"), [*QUICK, *(pytest.param(*case, marks=pytest.mark.slow) for case in REST if case not in QUICK)]
)
def test_figures_are_those_of_ptxas(ptx, tmp_path, toolkit, arch):
    said = assemble(ptx, tmp_path / "k.cubin", toolkit, f"-arch={arch}")
    functions = {(f.caller, f.name): figures_of(f) for f in lift("cubin", tmp_path / "k.cubin").functions}
    kernels = nvidia.of_cubin((tmp_path / "k.cubin").read_bytes())
    assert len(kernels) == 6
    for text in said.split("Compiling entry function")[1:]:
        own, *callees = re.findall(PROPERTIES, text)
        for name, stores, loads in callees:
            found = functions[own[0], name]
            assert (found["spill_stores"], found["spill_loads"]) == (int(stores), int(loads))
        stores, loads = (sum(int(row[column]) for row in (own, *callees)) for column in (1, 2))
        wanted = {
            "registers": total(r"Used (\d+) reg", text),
            "spills": stores // 4,
            "spill_stores": stores,
            "spill_loads": loads,
            "static_shared": total(r"(\d+) bytes smem", text),
            "barriers": total(r"(\d+) barriers", text),
            "threads": 96 if own[0] == "array" else None,
        }
        wanted |= {"constants": total(r"(\d+) bytes cmem", text)} if "cmem" in text else {}
        wanted["stack"] = None if own[0] == "recursive" else total(r"(\d+) bytes cumulative", text)
        assert {name: kernels[own[0]][name] for name in wanted} == wanted
        assert functions[None, own[0]] == kernels[own[0]]
    assert kernels["array"]["stack"] == 256 and kernels["array"]["spills"] == 0
    assert kernels["recursive"]["spills"] > 0


def test_separable_code_has_the_figures_that_nvlink_gives_it(ptx, tmp_path):
    said = assemble(ptx, tmp_path / "k.cubin", "13", "-arch=sm_80", "-c")
    linked = run(tool("nvlink"), "-v", "-arch=sm_80", tmp_path / "k.cubin", "-o", tmp_path / "linked.cubin")
    stores = {name: int(size) for name, size, _ in re.findall(PROPERTIES, said)}
    before, after = (nvidia.of_cubin((tmp_path / name).read_bytes()) for name in ("k.cubin", "linked.cubin"))
    for name in ("caller", "array", "spiller"):
        usage = re.search(rf"'{name}':\n.*used (\d+) registers, .* (\d+) stack", linked).groups()
        assert (after[name]["registers"], after[name]["stack"]) == tuple(map(int, usage))
        assert before[name] == after[name]
    assert after["caller"]["barriers"] == 4
    assert after["caller"]["spill_stores"] in {size for name, size in stores.items() if "heavy" in name} - {0}
    assert after["indirect"]["spill_stores"] == stores["_Z5heavyPfi"] + stores["indirect"]
    assert before["recursive"]["stack"] is after["recursive"]["stack"] is None
    assert [before["indirect"][name] for name in ("registers", "spills", "stack")] == [None] * 3


def test_spills_are_unknown_where_ptxas_does_not_list_them(ptx, tmp_path):
    """The cubin is made to look as those before CUDA 12.6 do."""
    assemble(ptx, tmp_path / "k.cubin", "12.9", "-arch=sm_80")
    data = (tmp_path / "k.cubin").read_bytes().replace(b"\4\x37\4\0\x81\0\0\0", b"\4\x37\4\0\x7c\0\0\0")
    data = re.sub(rb"\x04\x55(..\x01\0\0\0)", b"\4\xf0\\1", data, flags=re.S)
    found = nvidia.of_cubin(data)
    assert [found[name]["spills"] for name in ("spiller", "array", "dynamic")] == [None, None, 0]


def test_spills_are_unknown_where_their_list_has_overflowed(tmp_path):
    """ptxas takes a minute over so many real spills. So plain stores stand for them, and one is listed."""
    stores = "".join(f"st.volatile.global.u32 [%p+{4 * n}], 0;" for n in range(4300))
    (tmp_path / "k.ptx").write_text(
        ".version 8.0\n.target sm_80\n.address_size 64\n"
        f".entry k(.param .u64 p) .maxntid 32 {{ .reg .u64 %p; ld.param.u64 %p, [p]; {stores} ret; }}"
    )
    run(tool("ptxas"), "-O0", "-arch=sm_80", tmp_path / "k.ptx", "-o", tmp_path / "k.cubin")
    data = bytearray((tmp_path / "k.cubin").read_bytes())
    (code,) = cubin.parse(bytes(data)).functions()
    bound = b"\4\5\x0c\0" + struct.pack("<3I", 32, 1, 1)
    data = data.replace(bound, b"\4\x55\x08\0" + struct.pack("<2I", 1, 0) + b"\1\x35\0\0")
    store = (0x387 | 1 << 24 | 4 << 73).to_bytes(16, "little")
    for count, spills in ((100, 1), (4300, None)):
        data[code.offset : code.offset + 16 * count] = store * count
        assert nvidia.of_cubin(bytes(data))["k"]["spills"] == spills


def test_occupancy_is_that_of_the_toolkits_header(tmp_path):
    include = need(HOMES["13"] / "include")
    run("g++", "-std=c++17", f"-I{include}", f"-I{include}/cccl", DATA / "occupancy.cpp", "-o", tmp_path / "judge")
    chance = random.Random(1)
    cases = [
        (sm, chance.randint(1, 255), chance.choice((0, chance.randint(1, 4096), chance.randint(1, 49152))), bars, size)
        for sm in (*OLD, *NEW)
        for bars in (0, 1, 2, 3, 7, 16)
        for size in (1, 32, 64, 96, 128, 200, 256, 384, 512, 800, 1024)
        for _ in range(8)
    ]
    answers = run(tmp_path / "judge", input="\n".join(" ".join(map(str, case)) for case in cases)).splitlines()
    bits = {"warps": 1, "registers": 2, "shared": 4, "blocks": 8, "barriers": 16}
    for (sm, registers, shared, barriers, threads), answer in zip(cases, answers, strict=True):
        figures = {"registers": registers, "static_shared": shared, "barriers": barriers}
        found = occupancy.of(f"sm_{sm}", figures, threads)
        warps, most, limiters = map(int, answer.split())
        assert (found.warps, found.max_warps) == (warps, most), (sm, figures, threads)
        # The header also names what would have been the limit but for the barriers.
        assert (found.limiters == ("barriers",) and limiters & 16) or sum(map(bits.get, found.limiters)) == limiters


def test_occupancy_is_unknown_without_a_block_size_a_figure_or_the_chip():
    figures = {"registers": 72, "static_shared": 0, "barriers": 0, "threads": None}
    assert occupancy.of("sm_80", figures) is None
    assert occupancy.best("sm_80", figures) == (28, 64, 32, ("registers",))
    assert occupancy.of("sm_80", figures | {"threads": 256}, 32).percent == 37.5
    assert occupancy.of("sm_80", figures | {"registers": None}, 32) is occupancy.best("sm_999", figures) is None


def llvm_kernels(chance):
    for number in range(24):
        vgpr, sgpr = chance.choice((3, chance.randrange(255))), chance.choice((9, chance.randrange(60, 96)))
        lds, threads = chance.choice((4, chance.randrange(4, 65536))), chance.choice((64, 96, 128, 256, 768, 1024))
        attributes = f'"amdgpu-flat-work-group-size"="{threads},{threads}"' + ' "amdgpu-waves-per-eu"="1,2"' * (
            number % 8 == 0
        )
        yield f"""
            @lds{number} = addrspace(3) global [{lds} x i8] undef
            define amdgpu_kernel void @k{number}() {attributes} {{
              store volatile i8 1, ptr addrspace(3) @lds{number}
              call void asm sideeffect "", "~{{v{vgpr}}},~{{s{sgpr}}}"()
              ret void
            }}"""


CHIPS = ["gfx906", "gfx90a", "gfx1030", "gfx1100", "gfx1100 -mwavefrontsize64", "gfx1010 -mcumode"]
MORE_CHIPS = ["gfx700", "gfx803", "gfx900", "gfx908", "gfx942", "gfx1102", "gfx1150", "gfx1151", "gfx1201"]


@pytest.mark.parametrize("chip", [*CHIPS, *(pytest.param(chip, marks=pytest.mark.slow) for chip in MORE_CHIPS)])
def test_amd_figures_are_those_of_clangs_remarks(tmp_path, chip):
    (tmp_path / "k.ll").write_text("".join(llvm_kernels(random.Random(chip))))
    flags = ("-w", "-target", "amdgcn-amd-amdhsa", *f"-mcpu={chip}".split(), "-nogpulib", "-O1", "-c")
    said = run(need(amd.CLANG), *flags, "-Rpass-analysis=kernel-resource-usage", "k.ll", cwd=tmp_path)
    kernels = {function.name: function for function in lift("amdgpu", tmp_path / "k.o").functions}
    remarks = said.split("Function Name: ")[1:]
    assert len(remarks) == len(kernels) == 24
    for text in remarks:
        kernel = kernels[text.split()[0]]
        figures = figures_of(kernel) | {"waves": occupancy_of(kernel).warps}
        titles = {"registers": " VGPRs", "sgprs": "SGPRs", "static_shared": r"LDS Size \S+", "waves": r"Occupancy \S+"}
        wanted = {name: int(re.search(rf"{title}: (\d+)", text)[1]) for name, title in titles.items()}
        assert {name: figures[name] for name in titles} == wanted, figures


SHADER = """#version 450
layout(local_size_x = 8, local_size_y = 4) in;
layout(constant_id = 3) const int COUNT = 5;
layout(constant_id = 7) const bool FLAG = true;
layout(set = 1, binding = 2) buffer Used { float data[]; };
layout(set = 0, binding = 0) buffer Unused { float other[]; };
struct Pair { vec3 where; bool is_set; mat2 turn; };
shared float tile[100];
shared Pair pairs[3];
shared vec4 unused[50];
void fill() { pairs[gl_LocalInvocationID.x].where.x = 1; }
void main() { fill(); tile[COUNT] = data[0]; if (FLAG) data[1] = tile[1]; }
"""


def entry_point(source, *flags):
    code = spirv_tools.pipe("glslc", source.encode(), "-fshader-stage=comp", *flags, "-", "-o", "-")
    return code, next(function for function in spirv_tools.lift(code).functions if function.is_kernel)


@pytest.mark.parametrize("flags", [(), ("--target-env=vulkan1.3",)])
def test_a_shaders_figures(flags):
    code, main = entry_point(SHADER, *flags)
    text = spirv_tools.disassemble(code)
    figures = figures_of(main)
    assert figures.pop("size") < len(code)
    assert figures == {
        "static_shared": 100 * 4 + 3 * 32,
        "threads": 32,
        "instructions": len(text[text.rindex("\n", 0, text.index("= OpFunction ")) + 1 :].splitlines()),
        "bindings": 1,
        "spec_constants": 2,
    }
    assert shader.interface(main) == ([8, 4, 1], [(1, 2)], [3, 7])
    _, main = entry_point(SHADER.replace("[100]", "[COUNT]").replace("local_size_y = 4", "local_size_y_id = 9"), *flags)
    assert (figures_of(main)["static_shared"], figures_of(main)["threads"]) == (None, None)
    assert shader.interface(main).workgroup_size == [8, None, 1]
