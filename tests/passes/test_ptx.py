"""PTX as a kind of image, and max-registers, judged by cuobjdump."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sasswrap.containers.image import Image
from sasswrap.errors import Damaged
from sasswrap.ir.ptx.module import PtxModule
from support import judge
from support.project import APPLY, Project, gencode
from support.toolkits import tool

CAP = '[[pass]]\nname = "max-registers"\nmode = "apply"\nfn = "hot"\nmax_registers = {}\n'
HUNGRY = """
    __global__ void {bounds} {name}(float* p) {{
      float a[90];
    #pragma unroll
      for (int i = 0; i < 90; i++) a[i] = ((volatile float*)p)[i];
    #pragma unroll
      for (int i = 0; i < 90; i++) ((volatile float*)p)[i] = a[89 - i] * a[i * 7 % 90];
    }}
"""
SOURCE = HUNGRY.format(name="hot", bounds="") + HUNGRY.format(name="cold", bounds="")


def registers(project, path):
    """Of `hot` and `cold`, in each cubin."""
    usage = project.run(tool("cuobjdump"), "-res-usage", path).stdout
    return [[int(n) for n in re.findall(rf"{name}Pf:\s+REG:(\d+)", usage)] for name in ("hot", "cold")]


@pytest.fixture(scope="module")
def ptx(tmp_path_factory):
    made = Project(tmp_path_factory.mktemp("ptx"))
    made.write("k.cu", SOURCE)
    made.plain("-ptx", "-arch=sm_80", "k.cu")
    return (made / "k.ptx").read_text()


def test_cap_reaches_one_kernel_of_one_chip_and_follows_the_config(each_toolkit, spy):
    project = each_toolkit.watch(spy)
    project.write("k.cu", SOURCE)
    command = ("-c", "k.cu", "-arch=compute_80", "-code=sm_80,sm_86,compute_80")
    project.plain(*command, "-o", "plain.o")
    (_, hungry), cold = registers(project, "plain.o")
    project.configure(CAP.format(40) + 'sm = "sm_80"')
    project.wrap(*command)
    assert registers(project, "k.o") == [[hungry, 40], cold] and hungry > 64
    old, new = ([judge.code(cubin) for _, cubin in judge.cubins(project / name)] for name in ("plain.o", "k.o"))
    assert (old[1]["_Z4coldPf"], old[0]) == (new[1]["_Z4coldPf"], new[0])
    assert project.run(tool("cuobjdump"), "-ptx", "k.o").stdout.count(".maxnreg 40") == 1
    assert project.outcome(*command) == "hit"
    project.configure(CAP.format(64) + APPLY)
    assert not {"cicc", "cudafe++"} & set(project.started(*command))
    assert registers(project, "k.o") == [[64, 64], cold]
    project.check_against_uncached(*command, outputs=["k.o"])


def test_ptx_in_and_ptx_out(project, ptx):
    project.write("k.cu", SOURCE)
    project.write("in.ptx", ptx)
    project.configure(CAP.format(48))
    project.wrap("-ptx", "-arch=sm_80", "k.cu")
    project.run("sasswrap", "apply", "--check", "in.ptx", status=1)
    project.run("sasswrap", "apply", "in.ptx", "-o", "applied.ptx")
    project.run("sasswrap", "apply", "--check", "k.ptx")
    assert (
        (project / "k.ptx").read_text()
        == (project / "applied.ptx").read_text()
        == ptx.replace("\n{", "\n.maxnreg 48 {", 1)
    )
    for program, *words in (("sasswrap-nvcc", "-cubin"), ("sasswrap-ptxas",)):
        for cap in (48, 56):
            project.configure(CAP.format(cap))
            project.run(program, *words, "-arch=sm_80", "in.ptx", "-o", "k.cubin")
            assert registers(project, "k.cubin")[0] == [cap]
    assert (project / "in.ptx").read_text() == ptx
    project.configure(CAP.format(48).replace("apply", "report"))
    findings = project.record("-arch=sm_80", "in.ptx", "-o", "k.cubin", program="sasswrap-ptxas")["findings"]
    assert [f["outcome"] for f in findings] == ["would-rewrite"] and registers(project, "k.cubin")[0][0] > 64


@pytest.mark.parametrize(
    ("directive", "flags", "wanted"),
    [
        (".maxntid 1024, 1, 1 .minnctapersm 1", [], 64),  # With more, a block of that size could not be launched.
        (".maxnreg 32", [], 32),
        (".maxnreg 0x60", [], 72),
        ("/* .maxnreg 32 { */", [], 72),
        ("", ["--maxrregcount", "40"], 40),
    ],
)
def test_cap_never_lifts_a_limit(project, ptx, directive, flags, wanted):
    project.write("k.ptx", ptx.replace("\n{", f"\n{directive}\n{{", 1))
    project.configure(CAP.format(72))
    project.run("sasswrap-ptxas", "-arch=sm_80", "k.ptx", "-o", "k.cubin", *flags)
    assert registers(project, "k.cubin")[0][0] in range(wanted - 2, wanted + 1)


def test_separable_code_is_capped_and_what_cannot_be_is_refused(project, ptx):
    project.write("k.cu", SOURCE + "void launch() { hot<<<1, 1>>>(0); }")
    project.configure(CAP.format(40))
    project.run("sasswrap", project.nvcc, "-dc", *gencode(120), "k.cu")
    project.plain("-dlink", *gencode(120), "k.o", "-o", "link.o")
    assert registers(project, "link.o")[0] == [40]
    project.run("sasswrap", "apply", "--check", "link.o")
    assert "compiled already" in project.fails("sasswrap", "apply", "link.o", "-o", "out")
    assert "link-time optimisation" in project.fails("sasswrap-nvcc", "-dc", "-dlto", "-arch=sm_80", "k.cu")
    assert "no plain file" in project.fails("sasswrap-ptxas", "-arch=sm_80", "-ias", ptx)
    project.write("in.ptx", ptx)
    assert "compiled already" in project.fails("sasswrap-nvcc", "-cubin", "-arch=sm_80", "in.ptx", "-time", "times.csv")
    assert not (project / "in.cubin").exists()
    project.configure(CAP.format(8))
    assert "24 to 255" in project.fails("sasswrap", "apply", "in.ptx")


def test_broken_ptx_gets_the_compilers_own_message(project, ptx):
    project.write("k.ptx", ptx[: len(ptx) // 3])
    project.configure(CAP.format(40))
    done, plain = (
        project.run(program, "-arch=sm_80", "k.ptx", status=None) for program in ("sasswrap-ptxas", tool("ptxas"))
    )
    assert (done.returncode, done.stderr) == (plain.returncode, plain.stderr) and done.returncode
    assert "ends inside the function" in project.fails("sasswrap", "apply", "k.ptx")


def test_command_on_ptx(project, ptx):
    project.write("k.ptx", ptx)
    block = (
        '[[pass]]\nname = "command"\non = "ptx"\nmode = "apply"\nrun = ["sed", "-i", "s/^{/.maxnreg 32 {/", "{in}"]\n'
    )
    project.configure(block)
    project.wrap("-cubin", "-arch=sm_80", "k.ptx")
    assert registers(project, "k.cubin") == [[32], [32]]
    project.configure(block + 'fn = "hot"')
    assert "which the block does not select" in project.fails("sasswrap-nvcc", "-cubin", "-arch=sm_80", "k.ptx")


PIECES = [
    ".entry k",
    ".func (.param .b32 r) f",
    "(.param .u64 p)",
    "{",
    "}",
    ";",
    '.pragma "{";',
    "// }\n",
    "/*",
    "*/",
    '"',
    " ",
    ".maxnreg 010",
    ".maxntid 08",
]


@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join).map(str.encode))
def test_any_text_is_kept_whole_or_refused(text):
    try:
        module = PtxModule.lift(Image("ptx", "sm_80", text))
    except Damaged:
        return
    assert module.copy().lower() == text
    for function in module.functions:
        if function.is_kernel and function.max_threads != 0:
            function.max_registers = 77
    again = PtxModule.lift(Image("ptx", "sm_80", module.lower()))
    assert [(f.name, f.max_registers) for f in again.functions] == [(f.name, f.max_registers) for f in module.functions]
