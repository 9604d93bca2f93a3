"""Control flow, def-use and liveness, on small programs with known answers and against nvdisasm's on a real one."""

import json
import re

import pytest

from sass_tables import accesses
from sasswrap.api.analysis import ENTRY, ControlFlow, DefUse, Liveness, effects
from sasswrap.containers import cubin
from sasswrap.ir.sass.module import SassModule
from support.native_plugins import install
from support.project import Project
from support.sass_programs import CARRIER, program
from support.toolkits import DATA, tool

LOOP = """
    MOV R0, 0x1
    MOV R1, 0x2
    @P0 MOV R1, 0x3
    IADD3 R0, R0, R1, RZ
    ISETP.LT.AND P1, PT, R0, 0x9, PT
    @P1 BRA 0x30
    STS [R2], R0
    EXIT
    BRA 0x80
"""


@pytest.fixture(scope="module")
def sgemm(tmp_path_factory):
    made = Project(tmp_path_factory.mktemp("sgemm"))
    made.plain("-cubin", "-arch=sm_86", DATA / "sgemm.cu")
    return made


def test_blocks_and_dominance():
    flow = ControlFlow(program(LOOP))
    assert [(b.offsets[0], b.successors, b.predecessors, b.exits) for b in flow.blocks] == [
        (0x00, [1], [], False),
        (0x30, [2, 1], [0, 1], False),
        (0x60, [], [1], True),
        (0x80, [3], [3], False),
    ]
    assert (flow.unknown, flow.reachable, flow.block_at(0x50).index) == (None, {0, 1, 2}, 1)
    assert [flow.dominates(*pair) for pair in ((0x10, 0x60), (0x60, 0x30), (0x40, 0x30))] == [True, False, False]


@pytest.mark.parametrize(
    ("text", "successors", "calls"),
    [
        ("BRA 0x20", [2], False),
        ("@!PT BRA 0x20", [], False),
        ("BRA P0, 0x20", [1, 2], False),
        ("BRA.DIV ~URZ, 0x20", [1, 2], False),
        ("@P0 EXIT", [1], False),
        ("EXIT P0", [1], False),
        ("CALL.REL.NOINC 0x20", [2], False),
        ("CALL.ABS.NOINC 0x0", [1], True),
    ],
)
def test_each_way_to_leave_a_block(text, successors, calls):
    first = ControlFlow(program(f"{text}\nEXIT\nEXIT")).blocks[0]
    assert (first.successors, first.calls) == (successors, calls)


def test_definitions_and_uses():
    links = DefUse(program(LOOP))
    assert links.definitions(0x30, "R0") == {0x00, 0x30}
    assert links.definitions(0x30, "R1") == {0x10, 0x20}
    assert links.definitions(0x60, "R2") == {ENTRY}
    assert links.uses(0x30, "R0") == {0x30, 0x40, 0x60}
    assert links.uses(0x10, "R1") == {0x30} and links.uses(0x40, "P1") == {0x50} and links.uses(0x60, "R0") == set()
    with pytest.raises(ValueError, match="RZ"):
        links.uses(0, "RZ")


def test_liveness():
    life = Liveness(program(LOOP))
    assert life.live_before(0) == {"P0", "R2"}
    assert life.live_after(0x10) == {"P0", "R0", "R1", "R2"}
    assert life.live_after(0x60) == set()
    assert [life.is_live_after(0x50, name) for name in ("R1", "P1")] == [True, False]


@pytest.mark.parametrize(
    ("middle", "graph"),
    [(CARRIER, "a carrier at 0x20"), ("BRX R4 -0x30", "an indirect branch at 0x20"), ("CALL.ABS.NOINC 0x0", None)],
)
def test_what_is_not_understood_is_unknown(middle, graph):
    function = program(f"MOV R0, 0x1\nMOV R1, R0\n{middle}\nMOV R2, R0\nMOV R3, R2\nEXIT")
    links, life = DefUse(function), Liveness(function)
    assert links.flow.unknown == graph
    assert links.uses(0, "R0") is None and links.definitions(0x30, "R0") is None
    assert links.definitions(0x40, "R2") == (None if graph else {0x30})
    assert life.live_before(0x10) is None and life.live_before(0x40) == {"R2"}
    assert [life.is_live_before(0x10, name) for name in ("R0", "R1", "R9")] == [True, False, None]
    assert (effects(function.at(0x20)) is None) == (middle == CARRIER)


def test_a_caller_may_read_anything_after_a_return():
    function = program("MOV R4, 0x1\nRET.ABS.NODEC R20 0x0")
    assert DefUse(function).uses(0, "R4") is None and Liveness(function).is_live_after(0, "R4") is None


@pytest.mark.parametrize(
    ("text", "reads", "writes", "always"),
    [
        ("@!P1 IMAD.WIDE R2, R7, UR4, R8", "P1 R7 R8 R9 UR4", "R2 R3", False),
        ("IADD3 R1, P2, RZ, R1, RZ", "R1", "P2 R1", True),
        ("R2P PR, R4, 0x6", "R4", "P1 P2", True),
        ("R2P PR, R4, R5", "R4 R5", "P0 P1 P2 P3 P4 P5 P6", False),
        ("P2R R0, PR, RZ, 0x41", "P0 P6", "R0", True),
        ("@UP1 UMOV UR4, UR5", "UP1 UR5", "UR4", False),
        ("@!PT LDS R0, [R1]", "", "", False),
    ],
)
def test_effects(text, reads, writes, always):
    assert effects(program(text).at(0)) == (set(reads.split()), set(writes.split()), always)


def test_a_real_kernel_against_nvdisasm(sgemm):
    (function,) = SassModule.lift(cubin.read_image((sgemm / "sgemm.cubin").read_bytes())).functions
    drawing = sgemm.run(tool("nvdisasm"), "-c", "-plr", "-lrm", "narrow", "sgemm.cubin").stdout
    life, compared = Liveness(function), 0
    for one, marks in zip(function, accesses.read_drawing(drawing, len(function)), strict=True):
        if not one.guard and one.operands:  # With the descriptor that a load names in hidden bits.
            theirs = [{f"{file}{n}" for (file, n), sign in marks.items() if sign in signs} for signs in ("vx", "^x")]
            assert list(effects(one)[:2]) == theirs, one
    for place, count in re.findall(r"/\*(\w{4})\*/\s+FFMA.*?// \| *(\d+)", drawing):
        held = life.live_before(int(place, 16)) | effects(function.at(int(place, 16))).writes | {"R1"}
        assert sum(name[0] == "R" for name in held) == int(count)
        compared += 1
    assert compared >= 512


def test_inspect_draws_the_edges_that_nvdisasm_draws(sgemm):
    dot = sgemm.run("sasswrap", "inspect", "sgemm.cubin", "--cfg").stdout
    (function,) = sgemm.json("inspect", "sgemm.cubin", "--cfg")["functions"]
    blocks = function["blocks"]
    assert re.findall(r"b(\d+) -> b(\d+)", dot) == [(str(b["index"]), str(s)) for b in blocks for s in b["successors"]]
    theirs = sgemm.run(tool("nvdisasm"), "-bbcfg", "-poff", "sgemm.cubin").stdout
    starts = {name: int(at, 16) for name, at in re.findall(r'^"(\S+)"\n\[label=".*?([0-9a-f]{4}):', theirs, re.M)}
    edges = {(starts[a], starts[b]) for a, b in re.findall(r'^"(\S+)":\S+ -> "(\S+)":', theirs, re.M)}
    ours = {(b["start"], blocks[s]["start"]) for b in blocks if b["reachable"] for s in b["successors"]}
    firsts = [b["start"] for b in blocks]  # nvdisasm also starts a block at each label, as at an EXIT.
    assert ours == {(max(at for at in firsts if at <= a), b) for a, b in edges if b in firsts}
    assert any(b <= a for a, b in ours)
    assert "holds no SASS" in sgemm.fails("sasswrap", "inspect", "sgemm.cubin", "--cfg", "--fn", "none")


def test_a_c_plugin_gets_the_same_answers(project, sgemm):
    body = r"""
      size_t defs[4], uses[1], next[2], back[4], b = sass_block_of(f, i);
      sass_block block;
      char source[8], result_name[8];
      sscanf(sass_reads(f, i), "%7s", source), sscanf(sass_writes(f, i), "%7s", result_name);
      sass_get_block(f, b, &block);
      int d = sass_definitions(f, i, source, defs, 4), u = sass_uses(f, i, result_name, uses, 1);
      int s = sass_successors(f, b, next, 2), p = sass_predecessors(f, b, back, 4), entry = 0;
      entry = sass_definitions(f, 0, "R9", defs + 3, 1) == 1 && defs[3] == SASS_ENTRY;
      int before = sass_live_before(f, i, source), after = sass_live_after(f, i, "R200");
      int n = sprintf(said, "[%zu, %d, %zu, %zu, %zu, %d, %zu, %d, %zu, %d, %zu, %d, %d, %d, %d, %d, %d, %d, ", i,
        sass_has_analyses(f), sass_block_count(f), block.first, block.size, d, defs[0], u, uses[0], s, next[0], p,
        entry, before, after, sass_dominates(f, 0, i), sass_dominates(f, i, 0), !sass_flow_unknown(f));
      sass_set_guard(f, i, "P6");
      sprintf(said + n, "%d]", sass_live_before(f, i, "P6"));
      sass_set_guard(f, i, "");
    """
    install(project, body, block='mode = "apply"')
    (finding,) = project.json("apply", sgemm / "sgemm.cubin", "-o", "out")["findings"]
    index, *said = json.loads(finding["message"])
    (function,) = SassModule.lift(cubin.read_image((sgemm / "sgemm.cubin").read_bytes())).functions
    links, at = DefUse(function), 16 * index
    block, (reads, writes, _) = links.flow.block_at(at), effects(function.at(at))
    defs, uses = links.definitions(at, min(reads, key=lambda name: int(name[1:]))), links.uses(at, min(writes))
    assert said == [
        *(1, len(links.flow.blocks), block.offsets[0] // 16, len(block.offsets)),
        *(len(defs), min(defs) // 16, len(uses), min(uses) // 16),
        *(len(block.successors), block.successors[0], len(block.predecessors)),
        *(1, 1, 0, 1, 0, 1, 1),
    ]
