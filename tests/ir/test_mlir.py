"""`lift`, `lower`, `roundtrip`, `crosscheck` and `apply --keep-mlir`."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sasswrap.containers import cubin
from sasswrap.errors import Error
from sasswrap.ir.sass import crosscheck
from sasswrap.ir.sass.mlir import lowering, parser, printer
from sasswrap.ir.sass.module import SassModule
from support import judge
from support.project import APPLY, REPORT, kernel
from support.toolkits import NVJPEG, ROOT, need

FFMA = r'"sass\.FFMA_0x223"\(\) \{at = (0x\w+), operands = "([^"]*)", ctrl = #sass.ctrl<stall = (\d), keep_issuing = 0'


def lift(project, path, *options):
    project.run("sasswrap", "lift", path, "-o", "k.mlir", *options)
    return (project / "k.mlir").read_text()


@pytest.mark.parametrize(
    "name", ["k.cubin", "libk.a", *(pytest.param(name, marks=pytest.mark.slow) for name in ("zstd.fatbin", "app"))]
)
def test_text_goes_through_mlir_opt_and_comes_back_as_the_same_bytes(project, built, name):
    lift(project, built / name)
    mlir_opt = (need(ROOT / ".toolkits/mlir/bin/mlir-opt"), "--allow-unregistered-dialect", "k.mlir", "-o")
    project.run(*mlir_opt, "pretty.mlir")
    project.run(*mlir_opt, "generic.mlir", "--mlir-print-op-generic")
    for text in ("k.mlir", "pretty.mlir", "generic.mlir"):
        assert project.json("lower", text, "--into", built / name, "-o", "out")["functions"] >= 2
        assert (project / "out").read_bytes() == (built / name).read_bytes()
    assert project.json("crosscheck", "pretty.mlir") == project.json("crosscheck", built / name)
    assert project.json("roundtrip", built / name)["ok"]


def test_odd_names_private_callees_carriers_and_old_chips(project):
    callee = kernel("callee", "").replace("__global__", "__device__ __noinline__")
    project.write("k.cu", callee + kernel("hotter").replace("p[threadIdx.x] =", "callee(p + 9); p[threadIdx.x] ="))
    project.plain("-cubin", "-arch=sm_90", "k.cu")
    data = (project / "k.cubin").read_bytes()
    start = judge.code(data)["hotter"][:32]
    project.write(
        "k.cubin", data.replace(start, start[:16] + b"\xff\x7f" + start[18:]).replace(b"hotter", 'é"}\\\n'.encode())
    )
    project.write(
        "old.cubin", next(data for arch, data in judge.cubins(need(NVJPEG)) if arch == "sm_52" and judge.code(data))
    )
    for name in ("old.cubin", "k.cubin"):
        assert '"sass.inst"' in lift(project, name)
        project.run(ROOT / ".toolkits/mlir/bin/mlir-opt", "--allow-unregistered-dialect", "k.mlir", "-o", "opt.mlir")
        project.run("sasswrap", "lower", "opt.mlir", "--into", name, "-o", "out")
        assert (project / "out").read_bytes() == (project / name).read_bytes()
        project.run("sasswrap", "roundtrip", name)
    checked = project.json("crosscheck", "opt.mlir")
    assert (checked["carriers"], checked["reencoded"]) == (1, checked["instructions"] - 1)


def test_hand_edit_reaches_the_object_and_crosscheck_sees_it(project, built):
    text = lift(project, built / "k.cubin", "--fn", "hot")
    old = re.search(FFMA, text)
    new = (
        old[0]
        .replace("0x223", "0x223.RZ")
        .replace(old[2], "R0, R0, 2.5, R1")
        .replace(f"stall = {old[3]}", "stall = 13")
    )
    project.write("k.mlir", text.replace(old[0], f"// Slower.\n{new}").replace("\n", "\r\n").encode("utf-8-sig"))
    (change,) = project.json("lower", "k.mlir", "--into", built / "k.o", "-o", "k.o")["changes"]
    assert change == {"arch": "sm_80", "function": "hot", "offsets": [int(old[1], 16)]}
    before, after = (dict(judge.cubins(folder / "k.o")) for folder in (built, project))
    assert re.search(rf"/\*{old[1][2:]}\*/\s+FFMA.RZ R0, R0, 2.5, R1 ;", judge.disassembly(after["sm_80"]))
    differing = set(judge.words(judge.code(after["sm_80"])["hot"])) - set(
        judge.words(judge.code(before["sm_80"])["hot"])
    )
    assert [word >> 105 & 15 for word in differing] == [13] and before["sm_120"] == after["sm_120"]
    assert f"hot+{int(old[1], 16):#x}" in project.run("sasswrap", "crosscheck", "k.mlir", status=1).stdout


def test_lines_can_change_places(project, built):
    lines = lift(project, built / "k.cubin", "--fn", "hot").splitlines()
    at = next(n for n, line in enumerate(lines) if "LDG" in line)
    lines[at : at + 2] = lines[at + 1], lines[at]
    project.write("k.mlir", "\n".join(lines))
    project.run("sasswrap", "lower", "k.mlir", "--into", built / "k.cubin", "-o", "k.cubin")
    old, new = (judge.words(judge.code((folder / "k.cubin").read_bytes())["hot"]) for folder in (built, project))
    assert new == [*old[: at - 2], old[at - 1], old[at - 2], *old[at:]]


@pytest.mark.parametrize(
    ("pattern", "replacement", "words"),
    [
        (r"stall = \d+, keep_issuing = 1", "stall = 0, yield = 1", "k.mlir:3: illegal control code"),
        (r"stall = \d+", "stall = 16", "k.mlir:3: stall = 16 does not fit"),
        (r"stall = \d+", "stal = 1", "stal is unknown"),
        (r'operands = "R1', 'operands = "R199', "k.mlir:3: `"),
        (r'operands = "R1', 'operands = "R1.reuse', "goes in ctrl"),
        (r"sass\.FFMA_0x223", "sass.FFMA_0x223.FAST", "has those modifiers"),
        (r"raw = #sass.raw<0x0", "raw = #sass.raw<0x1", "raw was changed"),
        (r'"sass\.NOP.*raw = (.*), 0x0', r'"sass.inst"() {raw = \1, 0x1', "neither edited"),
        (r'.*"sass\.NOP.*\n', "", "None can be added or removed"),
        (r'source = "\w', 'source = "x', "does not hold the sm_80 code"),
        (r"format = 1", "format = 2", "its format is 2"),
        (r"(?s)\}\) \{format.*", "", "ends inside a sass.module"),
        (r"(?s).*", "", "no sass.module"),
        (r'"sass\.EXIT', '%0 = "sass.EXIT', "not what `sasswrap lift` writes"),
    ],
)
def test_bad_text(project, built, pattern, replacement, words):
    module = SassModule.lift(cubin.read_image((built / "k.cubin").read_bytes()))
    text = "".join(printer.module_text([(f, f) for f in module.functions], "sm_80", True))
    project.write("k.mlir", re.sub(pattern, replacement, text, count=1))
    assert words in project.fails("sasswrap", "lower", "k.mlir", "--into", built / "k.cubin", "-o", "out")
    assert project.files() == ["k.mlir"]


def test_bad_usage(project, built):
    project.write("k.cubin", (built / "k.cubin").read_bytes())
    assert "would be lost" in project.fails("sasswrap", "lift", "k.cubin", "-o", "k.cubin")
    assert "not text" in project.fails("sasswrap", "lower", "k.cubin", "--into", "k.cubin", "-o", "out")
    for verb in ("lift", "roundtrip", "crosscheck"):
        assert "holds no SASS" in project.fails("sasswrap", verb, built / "main.o")
    assert "holds no SASS that" in project.fails("sasswrap", "crosscheck", "k.cubin", "--fn", "absent")


def test_kept_text_follows_the_tutorial(project, built):
    project.configure(REPORT + 'fn = "hot"')
    project.run("sasswrap", "apply", built / "k.cubin", "--keep-mlir", "report")
    assert (project / "report/hot.lifted.mlir").read_text() == (project / "report/hot.transformed.mlir").read_text()
    project.configure(APPLY + 'fn = "hot"')
    (finding,) = project.json("apply", built / "k.cubin", "--keep-mlir", "keep", "-o", "new.cubin")["findings"]
    assert project.files("keep") == ["hot.lifted.mlir", "hot.transformed.mlir"]
    old, new = ((project / "keep" / name).read_text().splitlines() for name in project.files("keep"))
    assert [16 * (n - 2) for n, line in enumerate(new) if line != old[n]] == finding["offsets"]
    size = finding["instructions"]
    said = project.run("sasswrap", "crosscheck", "keep/hot.transformed.mlir").stdout
    assert said.startswith(f"crosscheck: sm_80 hot: {size}/{size} instructions re-encode exactly (0 mismatches)")
    project.run("sasswrap", "lower", "keep/hot.transformed.mlir", "--into", built / "k.cubin", "-o", "again.cubin")
    assert (project / "again.cubin").read_bytes() == (project / "new.cubin").read_bytes()


def test_crosscheck_counts_the_bits_that_it_carries(project, built):
    """On sm_80, bits 32-37 of a load name its descriptor, and nvdisasm does not show them."""
    data = (built / "k.cubin").read_bytes()
    load = next(word for word in judge.words(judge.code(data)["hot"]) if word & 0xFFF == 0x981)
    project.write("k.cubin", data.replace(load.to_bytes(16, "little"), (load ^ 0b11 << 36).to_bytes(16, "little"), 1))
    assert judge.disassembly(data) == judge.disassembly((project / "k.cubin").read_bytes())
    old, new = (project.json("crosscheck", folder / "k.cubin") for folder in (built, project))
    assert new["ok"] and new["carried_bits"] == old["carried_bits"] + 2


@given(st.data())
def test_any_damage_to_the_text_is_lowered_or_refused(built, data):
    module = SassModule.lift(cubin.read_image((built / "k.cubin").read_bytes()))
    text = "".join(printer.module_text([(module.functions[0],) * 2], "sm_80", True))
    places = st.integers(0, 2000) | st.integers(len(text) - 300, len(text))
    for at, cut, new in data.draw(
        st.lists(st.tuples(places, st.integers(0, 9), st.text('"{}<>(),=:x019R-\\é\n', max_size=3)), max_size=3)
    ):
        text = text[:at] + new + text[at + cut :]
    try:
        list(map(crosscheck.of_text, parser.Text(text, "k.mlir").functions()))
        result = lowering.Lowering(parser.Text(text, "k.mlir")).into(module)
    except Error as error:
        assert str(error).startswith("k.mlir:")
    else:
        module.replaced_by(result).verify(module, {0}, structural=True)
