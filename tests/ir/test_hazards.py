"""Each rule of the verifier on a small program: what it must refuse, beside what it must accept."""

import random

import pytest

from sasswrap.api.analysis import find_hazards, required_stall
from sasswrap.ir.sass import architectures, audit, checks, control
from sasswrap.ir.sass.hazards import edits, latencies
from support.sass_programs import CARRIER, program, random_word

LOAD = "LDS R0, [R1]"
MMA = "HGMMA.64x8x16.F32 R24, gdesc[UR4], R24"
WRITE, READ = "write-barrier", "read-barrier"


def found(text, **options):
    hazards = find_hazards(program(text.replace(" / ", "\n"), **options))
    return [(hazard.kind, hazard.first // 16, hazard.second // 16, hazard.register) for hazard in hazards]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (f"{LOAD}; w=2 / MOV R2, R0; wait=0b100", []),
        (f"{LOAD}; w=2 / MOV R2, R0; wait=0b011 / MOV R3, R0", [(WRITE, 0, 1, "R0")]),
        (f"{LOAD} / MOV R2, R0; wait=0x3f", [(WRITE, 0, 1, "R0")]),
        (f"{LOAD}; w=2 / MOV R0, 0x1", [(WRITE, 0, 1, "R0")]),
        ("LDS.128 R4, [R1]; w=0 / MOV R2, R7", [(WRITE, 0, 1, "R7")]),
        ("SHFL.IDX P1, R0, R2, R3, 0x1f; w=0 / @P1 EXIT", [(WRITE, 0, 1, "P1")]),
        # One queue returns its results in order, and two do not.
        (f"{LOAD} / LDS R2, [R3]; w=1 / MOV R4, R0; wait=0b10", []),
        (f"{LOAD} / MUFU.RCP R2, R3; w=1 / MOV R4, R0; wait=0b10", [(WRITE, 0, 2, "R0")]),
        (f"{LOAD}; w=5 / LDS R2, [R3]; w=5 / DEPBAR.LE SB5, 0x1 / MOV R4, R0 / MOV R5, R2", [(WRITE, 1, 4, "R2")]),
        (f"@P0 {LOAD}; w=0 / @!P0 MOV R0, RZ", []),
        (f"@P0 {LOAD}; w=0 / ISETP.NE.AND P0, PT, R5, RZ, PT / @!P0 MOV R0, RZ", [(WRITE, 0, 2, "R0")]),
        # A wait on one path only, and one that the way round a loop misses.
        (f"{LOAD}; w=0 / @P0 BRA 0x30 / NOP; wait=1 / MOV R2, R0", [(WRITE, 0, 3, "R0")]),
        (f"{LOAD}; w=0 / @P0 BRA 0x30; wait=1 / NOP / MOV R2, R0", []),
        (f"MOV R2, R0 / {LOAD}; w=0 / @P0 BRA 0x0 / EXIT", [(WRITE, 1, 0, "R0")]),
        (f"MOV R2, R0; wait=1 / {LOAD}; w=0 / @P0 BRA 0x0 / EXIT", []),
        (f"{LOAD}; w=0 / EXIT / MOV R2, R0", []),
        (f"{LOAD}; w=0 / {CARRIER}; wait=1 / MOV R2, R0", []),
        ("STS [R1], R2; r=3 / MOV R2, RZ; wait=0b1000", []),
        ("STS [R1], R2; r=3 / MOV R3, R2 / MOV R2, RZ", [(READ, 0, 2, "R2")]),
        (f"{LOAD}; w=0 / MOV R1, RZ; wait=1", []),
        (f"{LOAD}; w=0 / MOV R1, RZ", [(READ, 0, 1, "R1")]),
        ("STS [R1], R2 / STS [R3], R4; r=0 / MOV R2, RZ; wait=1", []),
        ("STS [R1], R2 / LDS R2, [R3]; w=0", []),
        ("FADD R0, R1, R2; s=4 / FMUL R3, R0, R0", []),
        ("FADD R0, R1, R2; s=3 / FMUL R3, R0, R0", [("stall", 0, 1, "R0")]),
        ("FADD R0, R1, R2; s=2 / NOP; s=2 / FMUL R3, R0, R0", []),
        ("FADD R0, R1, R2; s=1 / MOV R0, RZ; s=9 / FMUL R3, R0, R0", []),
        ("IADD3 R0, R1, R2, RZ; s=4 / IMAD R3, R0, R0, RZ", [("stall", 0, 1, "R0")]),
        ("ISETP.NE.AND P0, PT, R5, RZ, PT; s=4 / SEL R0, R1, R2, P0", []),
        ("ISETP.NE.AND P0, PT, R5, RZ, PT; s=12 / @P0 EXIT", [("stall", 0, 1, "P0")]),
        ("@P0 MOV R1, R2 / ISETP.NE.AND P0, PT, R5, RZ, PT; s=2 / BRA 0x0; s=5", [("stall", 1, 0, "P0")]),
        ("HMMA.16816.F32 R4, R8, R12, R4 / FADD R0, R5, R5", [("stall", 0, 1, "R5")]),
        ("HMMA.16816.F32 R4, R8, R12, R4 / NOP / FADD R0, R5, R5", []),
        ("IADD3 R0, R1, R2, RZ; s=1 / ERRBAR; s=0 / MOV R3, R0 / NOP", []),
        ("IADD3 R0, R1, R2, RZ; s=1 / NOP; s=0 / MOV R3, R0 / NOP", [("stall", 0, 2, "R0")]),
        (f"{LOAD}; w=0 s=1 / MOV R2, R0; wait=1", [("stall", 0, 1, "SB0")]),
        ("FMUL R0, R1, R2; s=1 reuse=1 / FMUL R3, R1, R4", []),
        ("FMUL R0, R1, R2; s=1 reuse=1 / FMUL R5, R6, R2 / FMUL R3, R1, R4", []),
        ("FMUL R0, R1, R2; s=1 reuse=1 / FMUL R5, R7, R2 / FMUL R3, R1, R4", [("reuse", 0, 1, "R1")]),
        ("FMUL R0, R1, R2; s=1 reuse=1 / FMUL R3, R4, R1 / EXIT", [("reuse", 0, 1, "R1")]),
        ("FMUL R1, R1, R2; s=4 reuse=1 / FMUL R3, R1, R4", [("reuse", 0, 1, "R1")]),
        ("MOV R61, RZ", []),
        ("MOV R0, R64", [("register", 0, 0, "R64")]),
        ("LDS.128 R60, [R0]; w=0", [("register", 0, 0, "R63")]),
        (f"{LOAD}; s=0 / FADD R1, R0, R0; s=0 / FADD R2, R1, R1; s=0", []),
        (f"NOP / {LOAD}; s=0 / FADD R2, R0, R0", [(WRITE, 1, 2, "R0")]),
    ],
)
def test_rule(text, wanted):
    assert found(text) == wanted


@pytest.mark.parametrize(
    ("sm", "text", "wanted"),
    [
        (90, "DADD R0, R2, R4; s=8 / DADD R6, R0, R0", []),
        (86, "DADD R0, R2, R4; s=8 / DADD R6, R0, R0", [(WRITE, 0, 1, "R0")]),
        (100, "DADD R0, R2, R4; s=8 / DADD R6, R0, R0", []),
        (100, "DADD R0, R2, R4; s=8 w=0 / DADD R6, R0, R0", [(WRITE, 0, 1, "R0")]),
        (75, "STS [R1], R2 / BAR.SYNC 0x0 / MOV R2, RZ", []),
        (80, "STS [R1], R2 / BAR.SYNC 0x0 / MOV R2, RZ", []),
        (80, "STS [R1], R2 / BAR.SYNC.DEFER_BLOCKING 0x0 / MOV R2, RZ", [(READ, 0, 2, "R2")]),
        (90, f"{MMA} / {MMA}, gsb0 / WARPGROUP.DEPBAR.LE gsb0, 0x0 / MOV R0, R25", []),
        (90, f"{MMA}, gsb0 / WARPGROUP.DEPBAR.LE gsb0, 0x1 / MOV R0, R25", [(WRITE, 0, 2, "R25")]),
        (80, "BAR.SYNC.DEFER_BLOCKING 0x7, R0 / MOV R0, RZ", []),
        (75, "ISETP.NE.AND P0, PT, R4, RZ, PT; s=12 / @!P0 MEMBAR.ALL.CTA", []),
        (120, "PLOP3.LUT P1, PT, P0, PT, PT, 0x8, 0x80; s=13 / VOTE.ANY R7, PT, P1", []),
        (120, "CS2R R2, SRZ; s=5 / STL [R1], R3", []),
        (90, "MOV R4, R16; s=1 reuse=2 / MOV R8, R50", []),
        (100, "LDGMC.E.HPADD.E5M2x4.RN.STRONG.SYS R9, [R12.64+URZ]; w=4 / MOV R0, R10", []),
        (90, "USETMAXREG.TRY_ALLOC.CTAPOOL UP0, 0xe8; w=0 / MOV R200, RZ; wait=1", []),
    ],
)
def test_rule_of_one_architecture(sm, text, wanted):
    assert found(text, sm=sm) == wanted


@pytest.mark.parametrize("sm", architectures.EDITABLE)
def test_every_architecture_has_latencies(sm):
    assert {"LDG", "LDS", "MUFU", "S2R"} <= latencies.load(sm).variable
    assert [found(f"FFMA R0, R1, R2, R3; s={n} / FFMA R4, R0, R0, R0", sm=sm) != [] for n in (3, 4)] == [True, False]


def test_required_stall():
    function = program(
        f"FADD R0, R1, R2\nFMUL R3, R0, R0\nFSETP.GT.AND P0, PT, R3, RZ, PT\n@P0 EXIT\n{LOAD}; w=0\n{CARRIER}"
    )
    pairs = [(0, 1), (2, 3), (0, 3), (4, 1), (0, 5)]
    assert [required_stall(function.at(16 * a), function.at(16 * b)) for a, b in pairs] == [4, 13, 0, None, None]


def test_what_is_not_understood_does_not_count_as_checked():
    assert audit.of_function(program(f"MOV R0, RZ\n{CARRIER}\nBRX R4 -0x30\nEXIT")) == ([], 1)


def test_an_edit_is_refused_only_for_what_it_adds():
    text = "FADD R0, R1, R2; s={}\nFMUL R3, R0, R0"
    for stall in (2, 3):
        checks.check_edit(program(text.format(stall)), program(text.format(2)))
    with pytest.raises(edits.NewHazard, match=r"`FADD R0, R1, R2` at 0x0, then `FMUL R3, R0, R0` at 0x10: R0 takes 4"):
        checks.check_edit(program(text.format(1)), program(text.format(2)))


def test_an_edit_that_is_waved_through_adds_no_hazard():
    """Every word with any bit flipped, in a function with no cycle to spare."""
    text = f"""
        {LOAD}; w=0 r=1 s=2
        FMUL R1, R0, R4; s=1 wait=3 reuse=2
        FMUL R2, R3, R4; s=3
        IMAD R6, R1, R3, RZ; s=5
        ISETP.NE.AND P0, PT, R6, RZ, PT; s=13
        @P0 BRA 0x0; s=5
    """
    function, waved = program(text), 0
    assert not find_hazards(function)
    for offset, old in list(function._words()):
        for word in (old ^ 1 << bit for bit in range(128)):
            if not checks.can_add_a_hazard(86, word, old):
                function._store(offset, word)
                assert not find_hazards(function), function.at(offset)
                waved += 1
        function._store(offset, old)
    assert waved > 50


@pytest.mark.parametrize("sm", [70, 90, 120])
def test_any_words_can_be_verified(sm):
    chance, function = random.Random(sm), program("NOP\n" * 40, sm=sm)
    forms = [form for opcode in range(4096) for form in function._isa.forms(opcode)]
    kinds = set()
    for _ in range(60):
        for offset in function._span:
            word = random_word(chance.choice(forms), chance) if chance.random() < 0.95 else chance.getrandbits(128)
            function._store(offset, word ^ chance.getrandbits(128) & control.MASK)
        kinds.update(problem.kind for problem in audit.of_function(function)[0])
    assert kinds == {"illegal", WRITE, READ, "stall", "reuse", "register"}
