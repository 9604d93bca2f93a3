"""An edit is judged against the compiler's code: each dependence keeps its protection, unless less is known to do."""

import re

import pytest

from sasswrap.api.analysis import find_hazards
from sasswrap.ir.module import IllegalEdit
from sasswrap.ir.sass import audit, checks
from sasswrap.ir.sass.hazards import barriers
from support.sass_programs import CARRIER, program

START = "CS2R R2, SRZ / CS2R R4, SRZ / CS2R R6, SRZ / UMOV UR4, 0x0 / UMOV UR5, 0x0 / "
LDG = "LDG.E R0, desc[UR4][R2.64]"
COPY = "LDGSTS.E [R4], desc[UR4][R2.64] / LDGDEPBAR; w=0"


def refusal(text, **options):
    """`{old|new}` in the text is the edit."""
    lines = (START + text).replace(" / ", "\n")
    old, new = (program(re.sub(r"\{(.*?)\|(.*?)\}", side, lines), sm=90, **options) for side in (r"\1", r"\2"))
    try:
        assert checks.check_edit(new, old)
    except IllegalEdit as reason:
        return str(reason)
    return None


@pytest.mark.parametrize(
    ("text", "words"),
    [
        # A later load is no stand-in, not even in a queue that keeps its order.
        (f"{LDG}; {{w=1|}} / LDG.E R8, desc[UR4][R4.64]; w=1 / MOV R9, R0; wait=2", "R0 may be read before the result"),
        ("LDS R0, [R2]; {w=1|} / LDS R8, [R4]; w=1 / MOV R9, R0; wait=2", "the compiler had it waited for"),
        ("STS [R2], R3; {r=1|} / STS [R4], R5; r=1 / MOV R3, RZ; wait=2", "R3 may be overwritten before"),
        (f"{LDG}; w=1 r=2 / UMOV UR4, 0x1; {{wait=4|}} / EXIT; wait=2", "UR4 may be overwritten before"),
        (f"{LDG}; w=1 / BAR.SYNC.DEFER_BLOCKING 0x0; {{wait=2|}} / EXIT", "R0 may be still in flight"),
        (f"{LDG}; w=1 / CALL.ABS.NOINC 0x0; {{wait=2|}} / EXIT", "R0 may be still in flight"),
        (f"{LDG}; w=1 / RET.ABS.NODEC R20 0x0; {{wait=2|}}", "R0 may be still in flight"),
        (f"{LDG}; w=1 / NOP; {{wait=2|}} / {CARRIER} / EXIT", "R0 may be still in flight"),
        # What an indirect branch leads to may wait on the barrier that the compiler chose, and on no other.
        (f"{LDG}; {{w=1|}} / BRX R4 -0x70", "R0 may be still in flight, as no barrier is set"),
        (f"{LDG}; w={{1|2}} / BRX R4 -0x70", "R0 may be still in flight, as nothing waits on barrier 2"),
        ("STS [R2], R3; {r=1|} / BRX R4 -0x70", "R2 may be still in flight, as no barrier is set"),
        (f"{LDG}; w=1 / BRX R4 -0x70 / MOV R8, {{R2|R0}} / EXIT", "R0 may be read before the result is there"),
        ("LDS {R0|R6}, [R2]; w=1 / BRX R4 -0x70", "R6 may be still in flight"),
        ("CALL.ABS.NOINC 0x0 / MOV R8, RZ; {wait=8|} / EXIT", "had barrier 3 waited for"),
        ("MEMBAR.ALL.CTA; r=0 / STS [R2], R3; {wait=1|} / EXIT", "had barrier 0 waited for"),
        (f"{COPY} / {{DEPBAR.LE SB0, 0x0|NOP}} / LDS R0, [R4]; w=1", "barrier 0|waits for less"),
        (f"{COPY} / {COPY} / {{DEPBAR.LE SB0, 0x1|NOP}} / LDS R0, [R4]; w=1", "waits for less than `DEPBAR"),
        (f"{COPY} / {COPY} / DEPBAR.LE SB0, {{0x1|0x2}} / LDS R0, [R4]; w=1", "waits for less than `DEPBAR"),
        (f"{COPY} / {{LDGDEPBAR; w=0|NOP}} / DEPBAR.LE SB0, 0x1", "whose uses a DEPBAR counts"),
        # The tables have seen 3 cycles after a wide product, but for its low half.
        ("IMAD.WIDE R8, R2, R3, R4; s={5|4} / IADD3 R0, R9, R2, RZ", "R9 is not known to take under 5"),
        ("HMMA.16816.F32 R4, R4, R2, R4; s=15 / MOV R9, RZ; s={9|8} / FADD R0, R4, R4", "take under 24"),
        ("BAR.SYNC.DEFER_BLOCKING 0x0; s={6|5} / MOV R0, RZ", "gave it a stall of 6"),
        ("BAR.SYNC.DEFER_BLOCKING 0x0; s=1 / MOV R0, RZ; s={5|4} / LDS R8, [R2]; w=0", "take under 6"),
        ("MOV R8, RZ / FADD R0, R2, R3; s={6|2} / RET.ABS.NODEC R20 0x0", "R0 is not known to take under 6"),
        ("MOV R8, R2; s=1 {|reuse=2} / MOV R9, R3", "nothing that follows reads it"),
        ("FADD R0, R2, {R3|R9}", "it reads R9, which no path has written"),
        ("{MOV R9, RZ|NOP} / FADD R0, R2, R9", "it reads R9, which no path has written"),
        ("{|@P3} FADD R0, R2, R3", "it reads P3, which no path has written"),
        ("FADD R0, R2, {R3|R9} / MOV R9, RZ / EXIT", "it reads R9, which no path has written"),
    ],
)
def test_refused(text, words):
    assert re.search(words, refusal(text))


@pytest.mark.parametrize(
    "text",
    [
        f"{LDG}; w={{1|4}} / MOV R9, R0; wait={{2|16}} / BAR.SYNC.DEFER_BLOCKING 0x0",
        f"{LDG}; w=1 / MOV R8, RZ; wait={{2|0}} / MOV R9, R0; wait={{0|2}}",
        f"{LDG}; w=1 / MOV R8, R0; wait=2 / MOV R9, R0; {{wait=2|}}",
        "STS [R2], R3; {r=1|} / EXIT",
        f"{LDG}; w=1 {{|r=2}} / BRX R4 -0x70",
        f"{COPY} / {COPY} / DEPBAR.LE SB0, {{0x1|0x0}} / LDS R0, [R4]; w=1",
        f"{COPY} / {COPY} / {{DEPBAR.LE SB0, 0x1|NOP; wait=1}} / LDS R0, [R4]; w=1",
        "FFMA R0, R2, R3, R4; s={9|4} / FFMA R8, R0, R0, R0",
        "FADD R0, R2, R3; s={4|1} / FADD R8, R4, R5",
        "FADD R0, R2, {R3|R9} / MOV R9, RZ / ISETP.NE.AND P0, PT, R2, RZ, PT / @P0 BRA 0x50 / EXIT",
        "FADD R0, R9, {R3|R4}",
    ],
)
def test_accepted(text):
    assert refusal(text) is None


@pytest.mark.parametrize("load", ["LDG.E R{}, desc[UR4][R2.64]", "LDL R{}, [R2]", "LDC R{}, c[0x0][R2]"])
def test_loads_are_not_taken_to_finish_in_order(load):
    (hazard,) = find_hazards(program(f"{load.format(0)}\n{load.format(1)}; w=1\nMOV R4, R0; wait=2", sm=90))
    assert (hazard.kind, hazard.first, hazard.second) == ("write-barrier", 0, 32)


def test_what_a_copy_does_to_memory_does_not_count_as_checked():
    text = f"{COPY} / DEPBAR.LE SB0, 0x0 / LDS R0, [R4]; w=1 / EXIT".replace(" / ", "\n")
    assert audit.of_function(program(text, sm=90)) == ([], 2)


def test_naming_hazards_keeps_a_bounded_state(monkeypatch):
    """Else a refusal takes quadratic time, as each store's source stays in flight to the end."""
    sizes, issue = [], barriers.Search._issue

    def counting(search, index, state, first_time):
        sizes.append(len(state))
        return issue(search, index, state, first_time)

    monkeypatch.setattr(barriers.Search, "_issue", counting)
    loop = "LDS R0, [R1]; w=0\nFADD R3, R3, R0\nSTS [R1], R3; r=1\n@P0 BRA {:#x}\n"
    assert len(find_hazards(program("".join(loop.format(64 * number) for number in range(300))))) >= 300
    assert max(sizes) < 100 and len(sizes) < 40 * 300
