"""The interpreter that judges edits, itself judged by the same C source run on the host."""

from dataclasses import replace

import pytest

from support.warp import program, suite
from support.warp.machine import Warp
from support.warp.program import Fault, Unsupported


@pytest.fixture
def known(tmp_path_factory):
    return suite.named(tmp_path_factory, "known")


def edited(kernel, old, new):
    texts = {offset: new if text.startswith(old) else text for offset, text in kernel.texts.items()}
    assert texts != kernel.texts
    return replace(kernel, texts=texts)


@pytest.mark.parametrize(("toolkit", "sm"), [("12.9", 70), *(("13", sm) for sm in suite.ARCHITECTURES)])
def test_each_kernel_gives_the_result_of_its_source(tmp_path_factory, toolkit, sm):
    known = suite.named(tmp_path_factory, "known", toolkit)
    kernels = program.kernels(known.cubin(sm)).values()
    assert len(kernels) == 10 and known.mismatches(kernels, runs=4) == set()


def test_lanes_part_and_meet_again(known):
    sizes = []
    kernel = program.kernels(known.cubin(86))["reconverging"]
    Warp(kernel, *suite.launches(1, 1)).run(lambda _, group: sizes.append(len(group.lanes)))
    assert sizes[0] == sizes[-1] == 32 and len(set(sizes)) > 4
    with pytest.raises(Fault, match="a shuffle reads a lane that is not there"):
        known.mismatches([edited(kernel, "BSYNC", "NOP")])


def test_a_wrong_instruction_shows(known):
    kernel = program.kernels(known.cubin(90))["whole_warp"]
    assert known.mismatches([edited(kernel, "UIMAD ", "NOP")]) == {"whole_warp"}


@pytest.mark.parametrize(
    "text",
    [
        None,
        "FFMA R0, R1, R2, R3",
        "@!PT FFMA R0, R1, R2, R3",
        "IADD3.SAT R0, R1, R2, R3",
        "IADD3 R0, |R1|, R2, R3",
        "S2R R0, SR_CLOCKLO",
        "LDG.E.MMIO R0, [R2.64]",
        "BRA.CONV 0x0",
    ],
)
def test_what_it_does_not_know_is_an_error(known, text):
    kernel = program.kernels(known.cubin(86))["arithmetic"]
    with pytest.raises(Unsupported, match=r"arithmetic\+0x0"):
        known.mismatches([replace(kernel, texts=kernel.texts | {0: text})])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("ULDC.64", "NOP", "does not hold the descriptor"),
        ("S2R", "MOV R0, 0x4000", "unmapped"),
        ("S2R", "UMOV UR4, R0", "no ordinary registers"),
        ("S2R", "S2UR UR9, SR_TID.X", "different values"),
    ],
)
def test_what_a_gpu_would_not_do_is_a_fault(known, old, new, cause):
    with pytest.raises(Fault, match=cause):
        known.mismatches([edited(program.kernels(known.cubin(86))["arithmetic"], old, new)])
