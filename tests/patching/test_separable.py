"""Relocatable code is patched at the device link, by the config and the facts of its own compile."""

import os
import shutil

import pytest

from support import judge
from support.project import APPLY, REPORT, kernel

ARCH = "-arch=sm_120"
HELPER = """
    __device__ __noinline__ float helper(float a, float b, float c, float k) {
    #pragma unroll
      for (int i = 0; i < 48; i++) { a = fmaf(a, a, k); b = fmaf(b, b, k); c = fmaf(c, c, k); }
      return a + b + c;
    }
"""
CALLER = """
    extern __device__ float helper(float, float, float, float);
    extern "C" __global__ void caller(float* p) { p[0] = helper(p[0], p[1], p[2], p[3]); }
"""


def compile_both(project, *flags, program="sasswrap-nvcc", into="objects"):
    """Objects in a folder outside the project, from which no config can be found."""
    # nvlink drops the kernels that no host code launches.
    launch_a = "void launch_a() { from_a<<<1, 1>>>(0); hidden<<<1, 1>>>(0); }"
    launch_b = "void launch_b() { from_b<<<1, 1>>>(0); caller<<<1, 1>>>(0); }"
    project.write("src/a.cu", kernel("from_a") + HELPER + kernel("hidden", "static") + launch_a)
    project.write("src/b.cu", kernel("from_b", seed=2) + CALLER + launch_b)
    out = project.base / into
    out.mkdir(exist_ok=True)
    project.run(program, *flags, "-dc", project / "src/a.cu", project / "src/b.cu", cwd=out)
    return out


def link_both_ways(project, out, *args):
    """The names of the functions that differ between nvcc's link and the wrapper's."""
    project.plain(*args, "-o", "plain", cwd=out)
    done = project.wrap(*args, "-o", "patched", cwd=out)
    assert done.stdout + done.stderr == ""
    names = {name for _, name in judge.flipped(out / "plain", out / "patched", disassemble=True)}
    return {"hidden" if "hidden" in name else "helper" if "helper" in name else name for name in names}


def test_file_selector_reaches_a_link_that_finds_no_config(each_toolkit):
    project = each_toolkit
    project.configure(APPLY + 'file = "src/a.cu"')
    out = compile_both(project, ARCH)
    assert link_both_ways(project, out, ARCH, "-dlink", "a.o", "b.o") == {"from_a", "hidden", "helper"}

    (out / "main.c").write_text("int main(void) { return 0; }")
    project.wrap(ARCH, "a.o", "b.o", "main.c", "-o", "app", cwd=out)
    project.run(out / "app")
    assert str(project / "sasswrap.toml").encode() not in (out / "app").read_bytes()
    project.configure(APPLY + 'fn = ["from_a", "hidden", "helper"]')
    project.run("sasswrap", "apply", "--check", out / "app")


@pytest.mark.parametrize("target", ["-arch=sm_120", "-gencode=arch=compute_120,code=lto_120"])
def test_file_selector_under_device_lto(each_toolkit, target):
    """LTO moves a private copy of `helper` into the section of `caller`, and it is patched there."""
    project = each_toolkit
    project.configure(APPLY + 'file = "src/a.cu"')
    out = compile_both(project, target, *["-dlto"] * target.startswith("-arch"))
    assert link_both_ways(project, out, ARCH, "-dlto", "-dlink", "a.o", "b.o") == {"from_a", "hidden", "caller"}


def test_notes_survive_the_tools_between_compile_and_link(project):
    project.configure(APPLY + 'unless = { file = "a.cu" }')
    out = compile_both(project, ARCH)
    project.run("strip", "--strip-unneeded", "b.o", cwd=out)
    project.run("ar", "rcs", "libb.a", "b.o", cwd=out)
    project.run("ld", "-r", "b.o", "-o", "merged.o", cwd=out)
    project.wrap(ARCH, "-r", "-rdc=true", "a.o", "b.o", "-o", "partial.o", cwd=out)
    for inputs in (["a.o", "libb.a"], ["a.o", "-L.", "-lb"], ["a.o", "merged.o"], ["partial.o"]):
        assert link_both_ways(project, out, ARCH, "-dlink", *inputs) == {"from_b"}, inputs
    # A link that does find the config must not take the excluded unit for an unknown one.
    shutil.copytree(out, project / "build")
    assert link_both_ways(project, project / "build", ARCH, "-dlink", "a.o", "b.o") == {"from_b"}


def test_compile_facts_and_static_prefix_at_the_link(project):
    project.configure(APPLY + 'fn = "hidden"\nwhen = { define = "FAST", compiler = ">=13", output = "a.o" }')
    out = compile_both(project, ARCH, "-DFAST")
    assert link_both_ways(project, out, ARCH, "-dlink", "a.o", "b.o") == {"hidden"}


def test_link_for_a_later_chip_than_the_compile(project):
    project.configure(APPLY + 'sm = 86\nfn = "from_b"')
    out = compile_both(project, "-arch=sm_80")
    assert link_both_ways(project, out, "-arch=sm_86", "-dlink", "a.o", "b.o") == {"from_b"}


def test_objects_from_plain_nvcc_follow_the_links_config(project):
    out = compile_both(project, ARCH, program=project.nvcc, into="project/build")
    project.configure(APPLY + 'fn = "from_b"\n' + APPLY + 'file = "src/a.cu"')
    assert link_both_ways(project, out, ARCH, "-dlink", "a.o", "b.o") == {"from_b"}
    findings = project.record(ARCH, "-dlink", "a.o", "b.o", cwd=out)["findings"]
    assert {finding["outcome"] for finding in findings if finding["block"] == 2} == {"undecided"}


def test_device_runtime_follows_the_units_that_use_it_and_foreign_units_do_not(project):
    project.write("k.cu", kernel("child") + "__global__ void parent(float* p) { child<<<1, 1>>>(p); }")
    project.write("../foreign.cu", kernel("foreign"))
    project.configure(APPLY)
    out = project.base
    project.wrap("-arch=sm_80", "-dc", project / "k.cu", "foreign.cu", cwd=out)
    names = link_both_ways(project, out, "-arch=sm_80", "-dlink", "k.o", "foreign.o")
    assert "child" in names and "foreign" not in names
    problems = project.json("apply", "--check", out / "patched", status=1)["problems"]
    assert len(problems) == 1 and " foreign: " in problems[0]
    assert any("device_runtime" in name for name in names)


def test_config_that_is_gone_stops_the_link_until_it_is_named(project):
    project.configure(APPLY + 'file = "src/b.cu"')
    out = compile_both(project, ARCH)
    moved = project.base / "moved.toml"
    shutil.move(project / "sasswrap.toml", moved)
    assert "sasswrap.toml, which is gone" in project.fails("sasswrap-nvcc", ARCH, "-dlink", "a.o", "b.o", cwd=out)
    assert not (out / "a_dlink.o").exists()
    project.env["SASSWRAP_CONFIG"] = moved
    assert link_both_ways(project, out, ARCH, "-dlink", "a.o", "b.o") == {"from_b"}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_object_cannot_make_the_link_run_a_strangers_config(project):
    config = project.configure(APPLY)
    out = compile_both(project, ARCH)
    os.chown(config, 4321, 4321)
    assert "SASSWRAP_TRUST" in project.fails("sasswrap-nvcc", ARCH, "-dlink", "a.o", "b.o", cwd=out)


def test_object_cannot_make_the_link_run_just_any_file(project):
    project.env["SASSWRAP_CONFIG"] = config = project.write("planted.o", APPLY)
    out = compile_both(project, ARCH)
    link = ["sasswrap-nvcc", ARCH, "-dlink", "a.o", "b.o"]
    assert "no .toml file" in project.fails(*link, cwd=out, SASSWRAP_CONFIG=None)
    project.run(*link, f"--sasswrap-config={config}", cwd=out, SASSWRAP_CONFIG=None)


def test_launcher_refuses_unless_the_link_is_said_to_be_wrapped(project):
    project.write("k.cu", kernel("hot"))
    command = ("sasswrap", project.nvcc, ARCH, "-dc", "k.cu")
    for harmless in (REPORT, APPLY + 'fn = "absent"', APPLY + 'sm = "sm_80"'):
        project.configure(harmless)
        project.run(*command)
    project.configure(APPLY)
    project.wrap(ARCH, "-dc", "k.cu")  # The launcher form must not get this from the cache.
    assert "link_wrapped = true" in project.fails(*command)
    assert not (project / "k.o").exists()
    project.configure("link_wrapped = true\n" + APPLY)
    project.run(*command)
    assert link_both_ways(project, project.dir, ARCH, "-dlink", "k.o") == {"hot"}


def test_launcher_that_compiles_and_links_at_once_needs_no_promise(project):
    project.write("k.cu", kernel("hot") + "int main() {}")
    project.configure(APPLY)
    project.run("sasswrap", project.nvcc, ARCH, "-rdc=true", "k.cu")
    assert project.json("apply", "--check", "a.out")["findings"][0]["function"] == "hot"


@pytest.mark.parametrize("form", ["cubin", "fatbin"])
def test_bare_relocatable_code(project, form):
    project.write("k.cu", kernel("hot"))
    project.configure(APPLY + 'file = "k.cu"')
    command = (ARCH, "-rdc=true", f"-{form}", "k.cu", "-o", project.base / f"k.{form}")
    assert "link_wrapped" in project.fails("sasswrap-nvcc", *command)
    project.configure("link_wrapped = true\n" + APPLY + 'file = "k.cu"')
    project.wrap(*command)
    assert link_both_ways(project, project.base, ARCH, "-dlink", "-cubin", f"k.{form}") == {"hot"}


def test_config_edit_changes_the_object_so_that_content_based_builds_link_again(project):
    project.write("k.cu", kernel("hot"))
    objects = []
    for option in ("max_stall = 1", "max_stall = 2"):
        project.configure(APPLY + option)
        project.wrap(ARCH, "-dc", "k.cu")
        objects.append((project / "k.o").read_bytes())
    assert objects[0] != objects[1]
