"""Offload bundles and AMD code objects as containers, and the verbs and passes that read them."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sasswrap.containers import bundle, relayout
from sasswrap.containers.image import Place
from sasswrap.errors import Error
from sasswrap.ir.kinds import KINDS
from support import amd
from support.amd import INLINE, PRELUDE, WIDE, Compiler
from support.project import Project

SPILLER = """
extern "C" __global__ __attribute__((amdgpu_num_vgpr(12))) void spiller(volatile float* p) {
  __shared__ volatile float tile[100];
  float v[40];
  for (int i = 0; i < 40; i++) v[i] = p[i];
  for (int i = 0; i < 40; i++) tile[i] = v[i];
}
"""
# It turns the first s_endpgm of the code object into s_nop.
EDIT = r"""
import sys
open(sys.argv[2], "wb").write(open(sys.argv[1], "rb").read().replace(b"\0\0\x81\xbf", b"\0\0\x80\xbf", 1))
"""
COMMAND = '[[pass]]\nname = "command"\non = "amdgpu"\nmode = "apply"\nrun = ["{python}", "edit.py", "{in}", "{out}"]\n'


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    clang = Compiler(Project(tmp_path_factory.mktemp("amd")), "clang")
    clang.project.write("spiller.hip", PRELUDE + SPILLER)
    clang.plain("-c", "-fPIC", "k.hip", "spiller.hip", "wide.hip", *WIDE)
    clang.plain("-c", "-fPIC", "k.hip", "--offload-compress", "-o", "packed.o")
    clang.plain("--cuda-device-only", "-c", "k.hip", "-o", "k.co")
    clang.plain("--cuda-device-only", "-c", "k.hip", "--offload-compress", "-o", "packed.co")
    clang.project.run("g++", "-shared", "packed.o", "spiller.o", "wide.o", "-o", "lib.so")
    clang.project.run("ar", "rcs", "lib.a", "k.o", "wide.o")
    return clang.project.dir


def test_inspect_agrees_with_llvm_readelf(project, made):
    names = {"vgprs": "vgpr_count", "sgprs": "sgpr_count", "vgpr_spills": "vgpr_spill_count"}
    names |= {"scratch": "private_segment_fixed_size", "lds": "group_segment_fixed_size"}
    wanted = {}
    for name in ("k.o", "spiller.o", "wide.o"):
        wanted |= amd.resources(amd.code_objects(made / name)["gfx90a"])
    images = project.json("inspect", made / "lib.so")["images"]
    found = {function["name"]: function for image in images for function in image["functions"] if function["kernel"]}
    assert [image["arch"] for image in images] == ["gfx90a"] * 3 and found.keys() == wanted.keys()
    assert all(found[kernel][ours] == wanted[kernel][theirs] for kernel in wanted for ours, theirs in names.items())
    assert all(found["spiller"][name] for name in names)


def test_diff_shows_what_late_inline_did(project, made):
    project.configure(INLINE)
    Compiler(project, "clang").wrap("-c", "wide.hip", *WIDE)
    said = project.run("sasswrap", "diff", made / "wide.o", "wide.o").stdout
    assert "-> 0" in said.partition("scratch")[2][:10] and "- s_swappc_b64" in said and "only in" in said
    assert "compiled already" in project.fails("sasswrap", "apply", "--check", "wide.o")


@pytest.mark.parametrize("limit", ["vgprs", "registers", "sgprs", "spills", "scratch", "stack", "lds", "shared"])
def test_budget(project, made, limit):
    for number, status in ((0, 1), (10_000, 0)):
        project.configure(f'[[pass]]\nname = "budget"\nmode = "apply"\nmax_{limit} = {number}')
        done = project.run("sasswrap", "apply", "--check", made / "spiller.o", status=status)
        assert (f"over max_{limit}" in done.stdout) is bool(status)


@pytest.mark.parametrize("name", ["k.o", "packed.o", "k.co", "packed.co", "k.hip"])
def test_command(project, made, name):
    project.write("edit.py", EDIT)
    for function, status in (("cold", 2), ("hot", 0)):
        project.configure(COMMAND + f'fn = "{function}"')
        if name == "k.hip":
            Compiler(project, "clang").wrap("-c", name, "-o", "out", status=status)
        else:
            project.run("sasswrap", "apply", made / name, "-o", "out", status=status)
    code = amd.code_objects(project / "out")["gfx90a"]
    assert ["s_endpgm" in amd.disassembly(code, function) for function in ("hot", "cold")] == [False, True]


@pytest.mark.parametrize("name", ["k.co", "packed.co"])
@given(data=st.data())
def test_damage_gives_an_error_or_nothing(made, name, data):
    raw = bytearray((made / name).read_bytes())
    places = st.integers(0, 200) | st.integers(0, len(raw) - 1) | st.integers(len(raw) - 900, len(raw) - 1)
    for place in data.draw(st.lists(places, max_size=4)):
        raw[place] = data.draw(st.integers(0, 255))
    raw = raw[: data.draw(st.just(len(raw)) | places)]
    with contextlib.suppress(Error):
        bundle.rewrite_file(
            memoryview(raw), Place(name), lambda i, _: KINDS[i.kind].lift(i).lower() if i.data else None
        )


def test_section_that_is_not_as_expected_is_left_to_the_compiler(made):
    whole = (made / "k.o").read_bytes()
    amd.code_objects(made / "k.o")
    old = (made / "k.bundle").read_bytes()
    assert relayout.replace(relayout.replace(whole, ".hip_fatbin", old, b"x"), ".hip_fatbin", b"x", old) == whole
    assert relayout.replace(whole, ".hip_fatbin", old[:-8], b"x") is None
    assert relayout.replace(whole + b"more", ".nothing", old, b"x") is None
