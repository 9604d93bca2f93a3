"""The cubin writer and the graft. The judge is ptxas, given a setting that a directive can also give to one kernel."""

import io
import random
import re

import pytest
from elftools.elf.elffile import ELFFile

from sasswrap.containers import walk
from sasswrap.containers.grafting import reader, writer
from sasswrap.containers.grafting.graft import graft
from sasswrap.containers.grafting.layout import NotUnderstood
from sasswrap.errors import Error
from sasswrap.ir.ptx import cutlass
from support import judge
from support.assembling import CHIPS, assemble, ptx_of, with_directive
from support.project import kernel
from support.toolkits import DATA, NVJPEG, need

SOURCE = (DATA / "grafting" / "module.cu").read_text()
CAP = "-maxrregcount=24"
EVERY = [
    pytest.param(toolkit, chip, marks=[pytest.mark.slow] * (toolkit == "12.9" and chip in ("sm_80", "sm_100")))
    for toolkit in ("13", "12.9")
    for chip in CHIPS
]


def module(*flags):
    return ptx_of(SOURCE, *flags, toolkit="12.9")


def contents(cubin):
    """All but the padding, and the copy of the PTX, in which the judge's directive stands."""
    file = ELFFile(io.BytesIO(cubin))
    fields = ("sh_type", "sh_flags", "sh_link", "sh_info", "sh_addralign")
    sections = [(s.name, s.data(), *(s[f] for f in fields)) for s in file.iter_sections() if "ptx_txt" not in s.name]
    return sections, [(s["p_type"], s["p_flags"]) for s in file.iter_segments()]


def test_every_cubin_of_a_library_is_given_back():
    cubins = [image.data for image, _ in walk.images(str(need(NVJPEG))) if image.kind == "cubin"]
    assert len(cubins) == 165 and all(writer.write(reader.read(cubin)) == cubin for cubin in cubins)


@pytest.mark.parametrize(("toolkit", "chip"), EVERY)
def test_a_graft_is_what_ptxas_makes_of_the_setting_on_one_kernel(toolkit, chip):
    def cubin(ptx, *flags):
        return assemble(ptx, chip, *flags, toolkit=toolkit)[0]

    ptx = module()
    base, wanted = cubin(ptx), cubin(with_directive(ptx, "hot", ".maxnreg 24"))
    grafted = graft(base, cubin(ptx, CAP), ["hot"])
    assert contents(grafted) == contents(wanted) != contents(base)
    assert grafted == wanted or toolkit == "13"  # That one pads its section table less than is safe to copy.

    ptx = module("-lineinfo", "-DPOINTERS")
    wanted = with_directive(with_directive(ptx, "hot", ".maxnreg 24"), "indirect", ".maxnreg 24")
    grafted = graft(cubin(ptx, "-lineinfo"), cubin(ptx, "-lineinfo", CAP), ["hot", "indirect"])
    assert contents(grafted) == contents(cubin(wanted, "-lineinfo"))


@pytest.mark.parametrize("chip", ["sm_80", "sm_120"])
def test_sections_and_symbols_come_and_go_with_the_kernel(chip):
    base, donor = (assemble(module(), chip, *flags)[0] for flags in ([], ["-O0", "-disable-optimizer-consts"]))
    grafted = graft(base, donor, ["hot"])
    names = [{section[0] for section in contents(cubin)[0]} for cubin in (base, grafted)]
    assert ".nv.constant2.hot" in names[0] - names[1]
    assert judge.code(grafted) == judge.code(base) | {"hot": judge.code(donor)["hot"]}
    assert judge.disassembly(grafted) and contents(graft(grafted, base, ["hot"])) == contents(base)
    # On sm_120 the module's ISA class is higher in the base, so it has to rise with the kernel.
    back = {section[0]: section[1] for section in contents(graft(donor, base, ["hot"]))[0]}
    assert back.get(".nv.compat") == {section[0]: section[1] for section in contents(base)[0]}.get(".nv.compat")


@pytest.mark.parametrize("chip", CHIPS)
def test_the_cutlass_schedule_comes_without_its_name(chip):
    ptx = ptx_of(kernel("cold") + (DATA / "sgemm.cu").read_text().replace("sgemm(", "hot("))
    named = ptx.replace(b".entry hot(", b".entry cutlass_hot(")
    plain, wanted = (judge.code(assemble(text, chip)[0]) for text in (ptx, named))
    assert plain["hot"] != wanted["cutlass_hot"]
    for text, name, code in ((ptx, "hot", wanted["cutlass_hot"]), (named, "cutlass_hot", plain["hot"])):
        base, (aliased, aliases) = assemble(text, chip)[0], cutlass.renamed(text, [name])
        grafted = graft(base, assemble(aliased, chip)[0], [name], aliases)
        assert judge.code(grafted) == judge.code(base) | {name: code} and b"alias_cutlass" not in grafted


@pytest.mark.parametrize("toolkit", ["13", "12.9"])
@pytest.mark.parametrize("name", ["hot", "last"])
def test_a_module_that_uses_tensor_memory_is_understood(toolkit, name):
    allocate = ".shared .b32 slot; tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [slot], 32;"
    ptx = with_directive(module(), name, body=allocate).replace(b"sm_80", b"sm_100a")
    base, donor, wanted = (
        assemble(text, "sm_100a", *flags, toolkit=toolkit)[0]
        for text, flags in ((ptx, []), (ptx, [CAP]), (with_directive(ptx, "hot", ".maxnreg 24"), []))
    )
    assert writer.write(reader.read(base)) == base
    assert contents(graft(base, donor, ["hot"])) == contents(wanted) != contents(base)


def test_a_module_whose_kernels_are_all_moved_is_the_donor():
    base, donor = (assemble(module(), "sm_90", *flags)[0] for flags in ([], [CAP]))
    assert graft(base, donor, ["first", "hot", "talks", "last"]) == donor


def test_a_pointer_that_one_kernel_makes_and_another_calls_still_agrees():
    source = """
    typedef float F(volatile float*);
    template <int N> __device__ __noinline__ float f(volatile float* p) {
      float a[40], sum = N;
      for (int i = 0; i < 40; i++) a[i] = p[i];
      for (int i = 0; i < 40; i++) p[i] = sum += a[39 - i] * a[i * 7 % 40];
      return sum;
    }
    extern "C" __global__ void makes(F** slot, int i) { *slot = i ? f<1> : f<2>; }
    extern "C" __global__ void calls(F** slot, float* p) { *p = (*slot)(p); }
    """
    for chip in ("sm_80", "sm_120"):
        base, donor = (assemble(ptx_of(source), chip, *flags)[0] for flags in ([], [CAP]))
        wanted = assemble(with_directive(ptx_of(source), "calls", ".maxnreg 24"), chip)[0]
        assert contents(graft(base, donor, ["calls"])) == contents(wanted) != contents(base)


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["-c"], "it is relocatable code"),
        (["-maxntid=128"], "the launch bounds of hot would change"),
        (["-disable-optimizer-consts"], "would change, which the other kernels use too"),
        (["-arch=sm_100"], "the ELF header would change"),
        (["-e", "first"], "lacks hot"),
        (["-Ofc=max"], "call graph"),
    ],
)
def test_a_donor_that_does_not_fit_is_refused(flags, reason):
    base, donor = (assemble(module("-DPOINTERS"), "sm_90", *some)[0] for some in ([], flags))
    with pytest.raises(NotUnderstood, match=reason):
        graft(base, donor, ["hot"])


def test_an_unknown_section_or_attribute_is_refused():
    cubin = assemble(module(), "sm_90")[0]
    with pytest.raises(NotUnderstood, match=re.escape("the unknown section .nv.callgrapz")):
        reader.read(cubin.replace(b".nv.callgraph", b".nv.callgrapz"))
    at = ELFFile(io.BytesIO(cubin)).get_section_by_name(".nv.info.hot")["sh_offset"] + 1
    with pytest.raises(NotUnderstood, match=re.escape(".nv.info.hot has the unknown attribute 0xf0")):
        reader.read(cubin[:at] + b"\xf0" + cubin[at + 1 :])


def test_a_damaged_cubin_is_refused_or_given_back_as_it_is():
    cubin, rng, refused = assemble(module("-lineinfo", "-DPOINTERS"), "sm_120", "-lineinfo")[0], random.Random(1), 0
    code = [s for s in ELFFile(io.BytesIO(cubin)).iter_sections() if re.search("text|txt|constant", s.name)]
    places = set(range(len(cubin))).difference(*(range(s["sh_offset"], s["sh_offset"] + s["sh_size"]) for s in code))
    for place in rng.sample(sorted(places), 150):
        damaged = cubin[:place] + bytes([rng.choice([0, 1, 0x7F, 0xFF])]) + cubin[place + 1 :]
        try:
            assert writer.write(reader.read(damaged)) == damaged, place
        except Error:
            refused += 1
    assert refused > 10
