"""The options of ptxas for one kernel, judged by ptxas with those options on the whole module."""

import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sasswrap.ir.ptx import options
from sasswrap.ir.ptx.donors import donors
from sasswrap.ir.ptx.options import Conflict, Options
from support import judge
from support.assembling import assemble, ptx_of
from support.toolkits import DATA, tool


def test_each_kernel_gets_its_own_flags_in_the_place_of_the_commands():
    ptx = ptx_of((DATA / "grafting" / "module.cu").read_text(), toolkit="12.9")
    command = ("--opt-level", "3", "-Werror", "-maxrregcount=64")
    wanted = {"hot": Options.of(["-O1 --maxrregcount 32"]), "first": Options.of(["-O0"]), "last": Options.of(["-O0"])}
    runs = donors(ptx, command, wanted | {"talks": Options.of(cutlass=False)})
    assert [run.kernels for run in runs] == [["hot"], ["first", "last"]]
    cubin = plain = assemble(ptx, "sm_90", *command)[0]
    for run in runs:
        cubin = run.graft(cubin, assemble(run.ptx, "sm_90", *run.flags)[0])
    one, none = (judge.code(assemble(ptx, "sm_90", f"-O{n}", f"-maxrregcount={r}")[0]) for n, r in ((1, 32), (0, 64)))
    assert judge.code(cubin) == judge.code(plain) | {"hot": one["hot"], "first": none["first"], "last": none["last"]}
    assert judge.disassembly(cubin)


def test_two_sets_combine_unless_they_disagree():
    both = Options.of(["-O2", "-dlcm=cg"], cutlass=True).combined(Options.of(["--opt-level=2", "-w"], "a.acf"))
    assert (both.on_top_of(["-v", "-O3"]), both.cutlass) == (
        ("-v", "-O2", "-dlcm=cg", "-w", "--apply-controls=a.acf"),
        True,
    )
    for other, name in (
        (Options.of(["-O 1"]), "-O"),
        (Options(cutlass=False), "cutlass"),
        (Options((), "b"), "controls"),
    ):
        with pytest.raises(Conflict, match=name):
            both.combined(other)


@pytest.mark.parametrize(
    "flag", ["--gpu-name sm_80", "-m64", "-ofoo -o x", "--compile-only", "-g", "--maxntid=64", "O2", "'"]
)
def test_a_flag_that_is_not_for_one_kernel_is_refused(flag):
    with pytest.raises(ValueError, match=r"cannot have -|which is no flag|cannot be split"):
        Options.of([flag])


def test_both_names_of_each_flag_of_ptxas_are_one_flag():
    text = subprocess.run([tool("ptxas"), "--help"], capture_output=True, text=True, check=True).stdout
    pairs = re.findall(r"^(--[\w-]+) <.*\((-[\w-]+)\)", text, re.MULTILINE)
    assert len(pairs) > 15
    assert [long for long, short in pairs if len({flag.name for flag in options.parse([long, short])}) > 1] == []


@given(st.lists(st.text("-=O2ao ", max_size=5), max_size=6))
def test_no_word_of_a_command_is_lost(words):
    assert Options().on_top_of(words) == tuple(words)
