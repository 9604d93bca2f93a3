"""Where an instruction may go, what its move does to the control codes, and the proof of any new order."""

import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sass_moves import __main__ as trial
from sass_moves import judge
from sass_moves.shuffle import random_moves
from sasswrap.api.moves import Schedule
from sasswrap.containers import walk
from sasswrap.ir.module import IllegalEdit
from sasswrap.ir.sass import equivalence
from sasswrap.ir.sass.analysis import facts, ordering
from sasswrap.ir.sass.moves.matching import rotate, single_moves
from sasswrap.ir.sass.moves.records import Records
from support.sass_programs import CARRIER, program
from support.toolkits import NVJPEG, ROOT, need, tool
from support.warp import program as warp_program
from support.warp import suite
from support.warp.program import Fault

LDG, STG = "LDG.E R0, desc[UR4][R2.64]; w=0", "STG.E desc[UR4][R4.64], R6"
ADD, BAR = "FADD R10, R11, R12", "BAR.SYNC.DEFER_BLOCKING 0x0"


def function(text, sm=90):
    return program(text.replace(" / ", "\n") + "\nEXIT", sm=sm)


@pytest.mark.parametrize(
    ("earlier", "later", "may_swap"),
    [
        (ADD, LDG, True),
        ("LDG.E R8, desc[UR4][R4.64]; w=1", LDG, True),
        ("STS [R8], R9", LDG, True),
        ("STL [R1], R9", LDG, True),
        (ADD, "LDG.E.STRONG.SYS R0, desc[UR4][R2.64]; w=0", True),
        (ADD, "S2R R0, SR_TID.X; w=0", True),
        ("MOV R3, RZ", LDG, False),
        ("UMOV UR5, 0x0", LDG, False),
        ("MOV R9, R0", LDG, False),
        ("ISETP.NE.AND P0, PT, R9, RZ, PT", f"@P0 {LDG}", False),
        (STG, LDG, False),
        ("ST.E desc[UR4][R4.64], R6", "LDS R0, [R1]; w=0", False),
        ("LDS R8, [R9]; w=1", "LDS R0, [R1]; w=0", False),
        ("LDL R8, [R1]; w=1", "LDL.LU R0, [R1]; w=0", False),
        ("LDG.E.STRONG.SYS R8, desc[UR4][R4.64]; w=1", LDG, False),
        ("ATOMS.ADD R8, [R9], R10; w=1", LDG, False),
        ("LDGSTS.E [R8], desc[UR4][R4.64]", LDG, False),
        (BAR, "LDS R0, [R1]; w=0", False),
        ("MEMBAR.ALL.CTA", LDG, False),
        ("NOP", LDG, False),
        ("DEPBAR.LE SB1, 0x0", "LDS R0, [R1]; w=0", False),
        ("WARPSYNC.ALL", ADD, False),
        ("CS2R R8, SR_CLOCKLO", ADD, False),
        ("@P0 EXIT", ADD, False),
    ],
)
def test_the_mover_and_the_proof_agree_on_each_pair(earlier, later, may_swap):
    # The last store keeps the results live.
    text = "{} / {} / STS.128 [R0], R8; wait=3"
    old, swapped = function(text.format(earlier, later)), function(text.format(later, earlier))
    schedule = Schedule(moved := old._copy())
    assert (16 in schedule.destinations(0)) == (0 in schedule.destinations(16)) == may_swap
    assert bool(equivalence.prove(swapped, old).problems) != may_swap
    if may_swap:
        schedule.move(16, 0)
        assert [one.text for one in moved] == [one.text for one in swapped]
        assert equivalence.prove(moved, old) == ([], 1)
    else:
        with pytest.raises(IllegalEdit, match="cannot go to 0x0"):
            schedule.move(16, 0)
        assert moved.code == old.code


@pytest.mark.parametrize(
    ("before", "source", "to", "after"),
    [
        (  # The address needs its cycles, which the add no longer fills.
            f"IMAD.WIDE R2, R8, R9, R4; s=2 / {ADD}; s=3 / {LDG} s=1 / MOV R20, RZ; s=1",
            *(2, 1),
            f"IMAD.WIDE R2, R8, R9, R4; s=5 / {LDG} s=1 / {ADD}; s=2 / MOV R20, RZ; s=1",
        ),
        (  # The load filled a gap that must stay.
            f"MOV R20, RZ; s=1 / {ADD}; s=2 / {LDG} s=2 / FMUL R13, R10, R10; s=1",
            *(2, 1),
            f"MOV R20, RZ; s=1 / {LDG} s=1 / {ADD}; s=4 / FMUL R13, R10, R10; s=1",
        ),
        (  # It relied on the wait of the instruction that it passes.
            f"LDS.64 R2, [R1]; w=1 s=4 / FADD R10, R2, R2; wait=2 s=1 / {LDG} s=1 / MOV R20, RZ",
            *(2, 1),
            f"LDS.64 R2, [R1]; w=1 s=4 / {LDG} wait=2 s=1 / FADD R10, R2, R2; wait=2 s=2 / MOV R20, RZ",
        ),
        (  # This one did not.
            f"LDS R8, [R1]; w=1 s=4 / FADD R10, R8, R8; wait=2 s=1 / {LDG} s=1 / MOV R20, RZ",
            *(2, 1),
            f"LDS R8, [R1]; w=1 s=4 / {LDG} s=1 / FADD R10, R8, R8; wait=2 s=2 / MOV R20, RZ",
        ),
        (  # The later load's read barrier stood for both.
            f"{LDG} s=4 / LDG.E R8, desc[UR4][R2.64+0x4]; w=1 r=2 s=4 / MOV R2, RZ; wait=4",
            *(0, 1),
            f"LDG.E R8, desc[UR4][R2.64+0x4]; w=1 r=2 s=4 / {LDG} r=2 s=2 / MOV R2, RZ; wait=4",
        ),
        (  # The function may wait on the second store's barrier alone.
            f"STS [R8], R9; s=4 / {STG}; r=2 s=4 / CALL.ABS.NOINC 0x0",
            *(0, 1),
            f"{STG}; r=2 s=4 / STS [R8], R9; r=2 s=4 / CALL.ABS.NOINC 0x0",
        ),
        (  # The flag's taker is no longer next.
            f"{LDG} s=1 / FMUL R10, R11, R12; s=1 reuse=1 / FMUL R13, R11, R14; s=1 reuse=1 / FMUL R15, R11, R16",
            *(0, 1),
            f"FMUL R10, R11, R12; s=1 / {LDG} s=1 / FMUL R13, R11, R14; s=1 reuse=1 / FMUL R15, R11, R16",
        ),
        (  # The predicate comes from the block before.
            f"ISETP.NE.AND P0, PT, R9, RZ, PT; s=1 / @P1 EXIT; s=5 / {ADD}; s=7 / @P0 {LDG} s=1 / MOV R20, RZ",
            *(3, 2),
            f"ISETP.NE.AND P0, PT, R9, RZ, PT; s=1 / @P1 EXIT; s=12 / @P0 {LDG} s=1 / {ADD}; s=2 / MOV R20, RZ",
        ),
    ],
)
def test_control_codes_after_a_move(before, source, to, after):
    def listing(made):
        return [(i.text, i.stall, i.write_barrier, i.read_barrier, i.wait_mask, i.reuse) for i in made]

    Schedule(moved := function(before)).move(16 * source, 16 * to)
    assert listing(moved) == listing(function(after))
    assert equivalence.prove(moved, function(before)) == ([], 1)


def test_a_move_stays_in_its_block_and_short_of_what_no_stall_covers():
    schedule = Schedule(function(f"MOV R20, RZ / {ADD} / MOV R21, RZ / {LDG} / MOV R22, RZ / @P0 BRA 0x10; wait=1"))
    assert schedule.destinations(48) == range(16, 80, 16)
    assert schedule.destinations(48, earlier=1, later=0) == range(32, 64, 16)
    schedule = Schedule(function(f"HMMA.16816.F32 R4, R8, R12, R4 / MOV R20, RZ / MOV R21, RZ / {STG}"))
    assert schedule.destinations(48) == range(48, 64, 16)
    with pytest.raises(IllegalEdit, match="no stall is long enough"):
        schedule.move(48, 16)


def test_nothing_passes_a_carrier_that_is_known_to_be_no_branch():
    made = function(f"FFMA R20, R21, R22, R23 / MOV R9, RZ / {ADD} / {LDG}")
    made._store(0, made._load(0) ^ 1 << 100)
    # Its results may take longer than one stall can be, so the load cannot come right after it either.
    assert made.at(0).mnemonic is None and Schedule(made).destinations(48) == range(32, 64, 16)


def test_the_stall_of_a_carrier_is_not_edited():
    old = function(f"FFMA R20, R21, R22, R23; s=1 / {LDG} s=4 / {ADD}; s=1 / MOV R9, RZ; s=1")
    old._store(0, old._load(0) ^ 1 << 100)
    schedule = Schedule(new := old._copy())
    assert 16 not in schedule.destinations(32)
    list(random_moves(schedule, random.Random(0), 20))
    assert new._load(0) == old._load(0) and equivalence.prove(new, old).problems == []


def test_a_schedule_sees_other_edits():
    schedule = Schedule(edited := function(f"{ADD} / {LDG}"))
    assert 0 in schedule.destinations(16)
    edited.at(0).set_operand(0, "R2")
    assert 0 not in schedule.destinations(16)


@pytest.mark.parametrize(
    ("text", "sm", "words"),
    [
        (ADD, 100, "capsule sections"),
        (ADD, 120, "capsule sections"),
        (f"{ADD} / BRX R4 -0x20", 90, "an indirect branch"),
        (f"{ADD} / {CARRIER}", 90, "a carrier at 0x10"),
        (f"{ADD} / RET.ABS.NODEC R20 0x0", 90, "jumps with RET"),
        (" / ".join([f"{ADD}; s=0"] * 9), 90, "unscheduled"),
    ],
)
def test_declined(text, sm, words):
    with pytest.raises(IllegalEdit, match=words):
        Schedule(function(text, sm))


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("MOV {R8|R9}, R3 / FADD R0, {R8|R9}, R2 / STS [R1], R0", None),
        ("MOV {R8|R9}, R3 / FADD R0, {R8|R9}, R2 / STS [R1], R8", "data-flow"),
        ("MOV R8, {R2|R3} / MOV R8, {R3|R2} / STS [R1], R0", None),
        ("MOV R8, {R2|R3} / MOV R8, {R3|R2} / @P0 EXIT / STS [R1], R8", "data-flow"),
        ("FFMA R0, R1, {R2, R3|R3, R2} / STS [R1], R0", "data-flow"),
        ("FADD R0, R1, {R2|RZ} / STS [R1], R0", "data-flow"),
        ("FADD R0, R1, {1|2} / STS [R1], R0", "data-flow"),
        ("{@P0|@!P0} FADD R0, R1, R2 / STS [R1], R0", "data-flow"),
        ("{@P0|@P1} FADD R0, R1, R2 / STS [R1], R0", "data-flow"),
        (f"{{{ADD}|{BAR}}} / {{{BAR}|{ADD}}}", None),
        (f"{{{BAR}|STS [R1], R0}} / {{STS [R1], R0|{BAR}}}", "memory-order"),
        (f"{{@P0 EXIT|{ADD}}} / {{{ADD}|@P0 EXIT}}", "unproven"),
    ],
)
def test_the_proof_follows_values_and_not_names(text, kind):
    start = "CS2R R0, SRZ / CS2R R2, SRZ / CS2R R8, SRZ / R2P PR, R0, 0x3 / "
    old, new = (function(start + re.sub(r"\{(.*?)\|(.*?)\}", side, text)) for side in (r"\1", r"\2"))
    assert [problem.kind for problem in equivalence.prove(new, old).problems] == [kind] * bool(kind)


@given(st.permutations(range(9)))
def test_single_moves_give_the_order_and_pass_nothing_twice(origins):
    order, passed = list(range(9)), 0
    for source, to in single_moves(origins):
        rotate(order, source, to)
        passed += abs(source - to)
    assert order == origins and passed == sum(a > b for n, a in enumerate(origins) for b in origins[n:])


@pytest.mark.parametrize("sm", [75, 86, 90])
def test_the_interpreter_gives_the_same_results_after_random_moves(tmp_path_factory, sm):
    known = suite.named(tmp_path_factory, "known")
    before = warp_program.lift(known.cubin(sm))
    after, chance = before.copy(), random.Random(sm)
    moves = sum(1 for one in after.functions for _ in random_moves(Schedule(one), chance, len(one)))
    after.verify(before, set(range(len(after.functions))), structural=True)
    assert moves > 250 and known.mismatches(warp_program.kernels(after.lower()).values()) == set()


def test_illegal_moves_are_all_refused_and_most_give_other_results(tmp_path_factory):
    known, chance = suite.named(tmp_path_factory, "known"), random.Random(1)
    before, planted, wrong = warp_program.lift(known.cubin(86)), 0, 0
    for number, old in enumerate(before.functions):
        code = facts.of_function(old)
        is_plain = [ordering.role(one).kind is not ordering.Kind.PINNED and one.shape.mnemonic != "NOP" for one in code]
        pairs = [
            (first, second)
            for first in range(len(code))
            for second in range(first + 1, min(first + 4, len(code)))
            if all(is_plain[first : second + 1]) and code[first].writes & code[second].reads
            if code[first].word != code[second].word
        ]
        for first, second in chance.sample(pairs, 6) if old.is_kernel else ():
            after = before.copy()
            Records(after.functions[number]).move(old._span[second], old._span[first])
            assert equivalence.prove(after.functions[number], old).problems[0].kind in ("data-flow", "unproven")
            planted += 1
            try:
                wrong += bool(known.mismatches([warp_program.kernels(after.lower())[old.name]], runs=1))
            except Fault:
                wrong += 1
    assert planted == 60 and wrong > 0.8 * planted


@pytest.fixture(scope="module")
def with_records():
    """Cubins of nvjpeg whose attributes list shuffles."""
    images = [pair for pair in walk.images(str(need(NVJPEG))) if pair[0].arch in ("sm_80", "sm_90")]
    return [
        (image, place)
        for image, place in images
        if image.kind == "cubin" and len(image.data) < 80_000
        if any([0x28] in Records(one).attributes().values() for one in warp_program.lift(image.data).functions)
    ]


def test_random_moves_in_a_library_pass_the_judge(with_records):
    tool("nvdisasm", "12.9")
    run = trial.Trial(seed=0)
    run.cubin(*with_records[0])
    assert run.problems == [] and run.counts["moves"] > 100 and run.counts["moved records"] > 0


@pytest.mark.slow
def test_many_random_moves_in_a_library_pass_the_judge(project):
    command = ("python", "-m", "sass_moves", need(NVJPEG), "--moves=20000")
    assert project.run(*command, PYTHONPATH=ROOT / "tools").stdout.endswith("\n0 problems\n")


def test_the_judge_and_the_proof_see_a_stale_record_and_an_illegal_order(with_records):
    image = with_records[0][0]
    before = warp_program.lift(image.data)
    after, chance = before.copy(), random.Random(0)
    for one in after.functions:
        list(random_moves(Schedule(one), chance, len(one) // 4))
    for new, old in zip(after.functions, before.functions, strict=True):
        Records(new).restore(old)
    pairs = zip(after.functions, before.functions, strict=True)
    assert {problem.kind for pair in pairs for problem in equivalence.prove(*pair).problems} == {"record"}
    with pytest.raises(IllegalEdit, match="leaves a record of the cubin on another instruction"):
        after.verify(before, set(range(len(after.functions))), structural=True)
    code = facts.of_function(first := after.functions[0])
    index = next(index for index in range(len(code)) if code[index].writes & code[index + 1].reads)
    Records(first).move(16 * index, 16 * index + 16)
    said = "\n".join(judge.problems(image.data, after.lower(), tool("nvdisasm", "12.9")))
    assert "do not have the offsets of the same instructions" in said and "have changed places" in said
