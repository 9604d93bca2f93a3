"""`budget` on spills, occupancy, shaders and AMD code objects with several notes."""

import re

import pytest

from support import amd, spirv_tools
from support.project import Project
from support.toolkits import DATA, need, tool

BLOCK = '[[pass]]\nname = "budget"\nmode = "apply"\n'


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """The folder with figures.ptx and figures.cubin, and each function's bytes of spill stores by ptxas."""
    project = Project(tmp_path_factory.mktemp("budget"))
    project.plain("-ptx", "-arch=sm_80", DATA / "figures.cu")
    said = project.run(tool("ptxas"), "-v", "-arch=sm_80", "-maxrregcount=24", "figures.ptx", "-o", "figures.cubin")
    return project.dir, {k: int(n) for k, n in re.findall(r"for (\w+)\n.* (\d+) bytes spill stores", said.stderr)}


def problems(project, path, options):
    project.configure(BLOCK + options)
    found = project.json("apply", "--check", path, status=None)["findings"]
    return {finding["function"]: finding["message"] for finding in found if finding["outcome"] == "flagged"}


def test_spills_fail_the_compile_with_a_line_for_each_kernel(project, made):
    folder, stores = made
    project.configure(BLOCK + "max_spills = 0")
    flags = ("-arch=sm_80", "-maxrregcount=24", folder / "figures.ptx", "-o", "k.cubin")
    said = project.run("sasswrap-ptxas", *flags, status=1).stderr
    lines = re.findall(
        r"^(?:sasswrap: error: )?pass budget fails (\w+) for sm_80 in .*: it uses (\d+) words", said, re.M
    )
    assert sorted(name for name, _ in lines) == ["caller", "indirect", "recursive", "spiller"]
    assert int(dict(lines)["spiller"]) == stores["spiller"] // 4
    assert not (project / "k.cubin").exists()


def test_the_limit_on_spills_is_in_words(project, made):
    words = made[1]["spiller"] // 4
    assert problems(project, made[0] / "figures.cubin", f'fn = "spiller"\nmax_spills = {words}') == {}
    assert problems(project, made[0] / "figures.cubin", f'fn = "spiller"\nmax_spills = {words - 1}') == {
        "spiller": f"it uses {words} words of spill stores, over max_spills = {words - 1}"
    }


def test_occupancy_is_at_the_launch_bound_or_else_at_threads(project, made):
    cubin, chosen = made[0] / "figures.cubin", 'fn = ["array", "dynamic"]\n'
    assert problems(project, cubin, chosen + "min_occupancy = 98.4\nthreads = 256") == {}
    assert problems(project, cubin, chosen + "min_occupancy = 99\nthreads = 32") == {
        "array": "its occupancy is 98.4% at 96 threads, limited by warps, under min_occupancy = 99",
        "dynamic": "its occupancy is 50% at 32 threads, limited by blocks, under min_occupancy = 99",
    }
    assert problems(project, cubin, chosen + "min_occupancy = 1") == {
        "dynamic": "its occupancy is unknown, as it has no launch bound and `threads` is not set, "
        "which fails min_occupancy = 1"
    }


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("threads = 64", "threads is the block size for min_occupancy"),
        ("min_occupancy = 101", "min_occupancy is in percent"),
        ("min_occupancy = nan", "min_occupancy is in percent"),
        ("min_occupancy = 50\nthreads = 0", "threads must be from 1 to 1024"),
    ],
)
def test_options_that_make_no_sense(project, made, options, cause):
    project.configure(BLOCK + options)
    assert cause in project.fails("sasswrap", "apply", "--check", made[0] / "figures.cubin")


def test_a_shaders_shared_memory(project):
    source = "#version 450\nlayout(constant_id = 0) const int N = 1; shared vec4 t[%s]; void main() { t[0].x = 1; }"
    for name, length in (("fixed", 64), ("open", "N")):
        code = spirv_tools.pipe("glslc", (source % length).encode(), "-fshader-stage=comp", "-", "-o", "-")
        project.write(f"{name}.spv", code)
    assert problems(project, "fixed.spv", "max_shared = 1024\nmax_registers = 1\nmin_occupancy = 100") == {}
    assert problems(project, "fixed.spv", "max_shared = 1023") == {
        "main": "it uses 1024 bytes of shared memory, over max_shared = 1023"
    }
    assert problems(project, "open.spv", "max_shared = 99999") == {
        "main": "it uses an unknown number of bytes of shared memory, which fails max_shared = 99999"
    }


def test_every_metadata_note_of_a_code_object_is_read(project):
    for name, body in (("small", ""), ("big", 'call void asm sideeffect "", "~{v100}"()')):
        project.write(f"{name}.ll", f"define amdgpu_kernel void @{name}() {{ {body}\nret void }}")
    target = ("-target", "amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib")
    project.run(need(amd.CLANG), "-w", *target, "-c", "small.ll", "big.ll")
    project.run(amd.llvm_tool("ld.lld"), "-shared", "small.o", "big.o", "-o", "k.co")
    (image,) = project.json("inspect", "k.co")["images"]
    assert {function["name"]: function["kernel"] for function in image["functions"]} == {"small": True, "big": True}
    assert problems(project, "k.co", "max_vgprs = 32\nmin_occupancy = 75") == {
        "big": "it uses 101 VGPRs, over max_vgprs = 32; "
        "its occupancy is 50% at 1024 threads, limited by registers, under min_occupancy = 75"
    }
