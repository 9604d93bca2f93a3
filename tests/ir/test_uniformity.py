"""Warp uniformity: what it proves, what it must not, and whether the interpreter ever sees it wrong."""

import pytest

from sasswrap.api.uniformity import Uniformity, spare_uniform_registers, word_for
from sasswrap.ir.sass.statement import Statement
from support.warp import program, suite
from support.warp.claims import Claims

PROLOGUE = [
    "S2R R2, SR_TID.X",
    "S2R R3, SR_CTAID.X",
    "ISETP.LT.AND P0, PT, R2, 0x7, PT",
    "ISETP.LT.AND P1, PT, R3, 0x7, PT",
]
INDIRECT = (
    """
.version 8.0
.target sm_75
.address_size 64
.extern .func outside();
.visible .entry far() { call.uni outside; ret; }
.visible .entry jumping(.param .u64 out) {
  .reg .b32 %r<2>;
  .reg .b64 %p;
  ld.param.u64 %p, [out];
  mov.u32 %r0, %tid.x;
  places: .branchtargets A, B, C, D, E, F;
  brx.idx %r0, places;
"""
    + "".join(f"{label}: st.global.u32 [%p+{4 * at}], %r0; ret;\n" for at, label in enumerate("ABCDEF"))
    + "}"
)


def functions(cubin):
    return {function.name: function for function in program.lift(cubin).functions}


@pytest.fixture
def written(tmp_path_factory):
    """Makes a kernel of lines, in which R2 and P0 vary, and R3 and P1 do not. `{n}` is the offset of line n."""
    cubin = suite.named(tmp_path_factory, "known").cubin(86)

    def write(*lines):
        function = functions(cubin)["bits"]
        offsets = [16 * (len(PROLOGUE) + index) for index in range(len(lines) + 1)]
        for one, line in zip(function, [*PROLOGUE, *lines, "EXIT"], strict=False):
            statement = Statement.parse(line.format(*map(hex, offsets)))
            function._store(one.offset, function._isa.encode(statement, one.offset)[1])
        return function, offsets[-1]

    return write


@pytest.mark.parametrize(
    ("lines", "converged", "uniform"),
    [
        (["IMAD R4, R3, R3, c[0x0][0x170]"], True, True),
        (["IMAD R4, R3, R3, R2"], True, False),
        (["NOP"], True, False),
        (["S2R R4, SR_LANEID"], True, False),
        (["MOV R4, UR9"], True, True),
        (["VOTE.ANY R4, PT, P0"], True, True),
        (["MOV R4, 0x1", "@P0 VOTE.ANY R4, PT, P0"], True, False),
        (["LDS R4, [R3]"], True, True),
        (["LDL R4, [R3]"], True, False),
        (["ATOMS.ADD R4, [R3], R3"], True, False),
        (["MOV R4, 0x1", "@P1 MOV R4, 0x2"], True, True),
        (["MOV R4, 0x1", "@P0 MOV R4, 0x2"], True, False),
        (["MOV R4, R2", "@P1 MOV R4, 0x2"], True, False),
        (["IMAD.WIDE R4, R3, R3, R2"], True, False),
        (["R2P PR, R2, 0x2", "SEL R4, R3, 0x1, P1"], True, False),
        (["@P0 EXIT", "MOV R4, R3"], True, True),
        (["MOV R4, 0x1", "@P1 BRA {3}", "MOV R4, 0x2"], True, True),
        (["MOV R4, 0x1", "@P0 BRA {3}", "NOP"], False, True),
        (["MOV R4, 0x1", "@P1 BRA P0, {3}", "MOV R4, 0x2"], False, False),
        (["MOV R4, 0x1", "BSSY B0, {5}", "@P0 BRA {4}", "MOV R4, 0x2", "BSYNC B0"], True, False),
        (["BSSY B0, {4}", "@P0 BRA {3}", "NOP", "BSYNC B0", "MOV R4, R3"], True, True),
        (["BSSY B0, {4}", "@P0 BRA {3}", "@P0 EXIT", "BSYNC B0", "MOV R4, R3"], True, True),
        (["BSSY B0, {4}", "@P0 BRA {3}", "BREAK B0", "BSYNC B0", "MOV R4, R3"], False, False),
        (["BSSY B0, {4}", "@P0 BRA {3}", "BSSY B0, {4}", "BSYNC B0"], False, False),
        (["BSSY B0, {4}", "@P0 BRA {3}", "NOP", "BSYNC B1"], False, False),
        (["BSSY B0, {5}", "@P0 BRA {4}", "YIELD", "EXIT", "BSYNC B0"], False, False),
        (["BSSY B0, {5}", "@P0 BRA {4}", "BSYNC B0", "EXIT", "BSYNC B0"], False, False),
        (["@P0 BRA {2}", "NOP", "BSSY B0, {4}", "BSYNC B0"], False, False),
        (["MOV R4, RZ", "IADD3 R4, R4, 0x1, RZ", "ISETP.LT.AND P2, PT, R4, R3, PT", "@P2 BRA {1}"], True, True),
        (["MOV R4, RZ", "IADD3 R4, R4, 0x1, RZ", "ISETP.LT.AND P2, PT, R4, R2, PT", "@P2 BRA {1}"], False, False),
        (["MOV R4, RZ", "MOV R5, RZ", "MOV R4, R5", "MOV R5, R2", "@P1 BRA {2}"], True, False),
        (["MOV R4, R3", "CALL.REL.NOINC 0x4000"], False, False),
    ],
)
def test_what_is_proven_at_the_end_of(written, lines, converged, uniform):
    function, end = written(*lines)
    found = Uniformity(function)
    assert (found.unknown, found.is_converged(end), found.is_uniform_before(end, "R4")) == (None, converged, uniform)
    assert found.is_uniform_before(end, "UR4") is True


def test_before_and_after_differ_at_the_writer(written):
    function, end = written("MOV R3, R2")
    found = Uniformity(function)
    assert (found.is_uniform_before(end - 16, "R3"), found.is_uniform_after(end - 16, "R3")) == (True, False)
    with pytest.raises(ValueError, match="no register"):
        found.is_uniform_before(end, "RZ")
    with pytest.raises(IndexError):
        found.is_converged(8)


def test_a_carrier_makes_everything_unknown(written):
    function, end = written("MOV R4, R3", "NOP")
    function._store(end - 16, 0x7FFF)
    found = Uniformity(function)
    assert found.unknown == f"a carrier at {end - 16:#x}" and spare_uniform_registers(function) is None
    assert {found.is_converged(0), found.is_uniform_before(end, "R4"), found.is_uniform_after(16, "R3")} == {None}


def test_an_indirect_branch_and_a_call_to_other_code(project):
    project.write("k.ptx", INDIRECT)
    project.plain("-cubin", "-rdc=true", "-arch=sm_86", "k.ptx")
    found = functions((project / "k.cubin").read_bytes())
    jumping = Uniformity(found["jumping"])
    assert jumping.unknown.startswith("an indirect branch at") and jumping.is_converged(0) is None
    assert spare_uniform_registers(found["far"]) is None


def test_a_device_function_may_be_entered_by_any_lanes(tmp_path_factory):
    lifted = program.lift(suite.named(tmp_path_factory, "known").cubin(86))
    (callee,) = (function for function in lifted.functions if function.caller)
    assert {Uniformity(callee).is_converged(one.offset) for one in callee} == {False}
    assert spare_uniform_registers(callee) is None


def test_spare_registers_leave_out_those_of_a_callee_and_those_in_silent_bits(tmp_path_factory):
    lifted = program.lift(suite.named(tmp_path_factory, "known").cubin(86))
    kernel, callee = (function for function in lifted.functions if "calling" in (function.name, function.caller))
    assert spare_uniform_registers(kernel) == range(8, 63)
    next(iter(callee)).text = "UMOV UR17, 0x1"
    assert spare_uniform_registers(kernel) == range(20, 63)
    load = next(kernel.select("LDG"))
    kernel._store(load.offset, load.word & ~(63 << 32) | 40 << 32)
    assert "UR" not in load.text and spare_uniform_registers(kernel) == range(44, 63)


def test_word_for_edits_nothing(written):
    function, end = written("IADD3 R4, R2, R3, RZ")
    one, texts = function.at(end - 16), ("IADD3 R4, R2, UR9, RZ", "IADD3 R4, UR9, R2, RZ", "MOV R200, RZ", "")
    word, *others = (word_for(one, text) for text in texts)
    assert others == [None] * 3 and one.text == "IADD3 R4, R2, R3, RZ"
    one.text = texts[0]
    assert one.word == word


@pytest.mark.parametrize("sm", [75, 90, 120])
def test_no_claim_is_seen_to_fail(tmp_path_factory, sm):
    for name in ("known", "uniform"):
        kernels = suite.named(tmp_path_factory, name)
        claims = Claims(kernels.cubin(sm))
        assert kernels.mismatches(program.kernels(kernels.cubin(sm)).values(), 1, claims.watch) == set()
        assert claims.false == set() and min(claims.counts[what] for what in ("converged", "apart", "uniform")) > 50


def test_a_false_claim_would_be_seen(tmp_path_factory, monkeypatch):
    known = suite.named(tmp_path_factory, "known")
    for question in ("is_converged", "is_uniform_before"):
        monkeypatch.setattr(Uniformity, question, lambda *_: True)
    claims = Claims(known.cubin(86))
    known.mismatches([program.kernels(known.cubin(86))["reconverging"]], 1, claims.watch)
    assert {what[0] for _, _, what in claims.false} == {"c", "R", "P"}
