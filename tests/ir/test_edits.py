"""Editing instructions through the API: what comes out is what nvdisasm reads, and what is illegal is refused."""

import re
import textwrap

import pytest

from sasswrap.containers import cubin
from sasswrap.ir.module import IllegalEdit
from sasswrap.ir.sass.hazards.edits import NewHazard
from sasswrap.ir.sass.module import SassModule
from support import judge


def first(function, mnemonic):
    return next(function.select(mnemonic, reuse=0))


def edited(data, edit, verify=True):
    before = SassModule.lift(cubin.read_image(data))
    after = before.copy()
    edit(next(function for function in after.functions if function.name == "hot"))
    if verify:
        after.verify(before, set(range(len(after.functions))), structural=True)
    return after.lower()


@pytest.mark.parametrize("arch", ["sm_80", "sm_120"])
def test_each_kind_of_edit_reads_back_from_nvdisasm_and_moves_nothing_else(built, arch):
    plain, wanted = dict(judge.cubins(built / "k.fatbin"))[arch], {}

    def edit(function):
        fmas = function.select("FFMA", reuse=0)

        def case(code, text, instruction=None):
            instruction = instruction or next(fmas)
            if instruction.mnemonic == "FFMA":
                instruction.text = "FFMA R0, R1, R2, R3"
            exec(code, {"i": instruction})
            wanted[instruction.offset] = text

        case('i.modifiers += ("SAT", "RZ", "FTZ")', "FFMA.FTZ.RZ.SAT R0, R1, R2, R3")
        case('i.guard = "!P2"', "@!P2 FFMA R0, R1, R2, R3")
        case(
            "d, a, b, c = i.operands; i.operands = d, b, a.replace(value=4), c.replace(negated=True)",
            "FFMA R0, R2, R4, -R3",
        )
        case('i.set_operand(2, "0.1")', "FFMA R0, R1, 0.10000000149011611938, R3")
        case('i.set_operand(-1, "UR4")', "FFMA R0, R1, R2, UR4")
        case('i.set_operand(1, "|RZ|"); i.set_operand(3, "-QNAN(0xffc00001)")', "FFMA R0, |RZ|, R2, -QNAN")
        case('i.text = "@P0 IMAD.U32 R0, R1, 16, RZ;"', "@P0 IMAD.SHL.U32 R0, R1, 0x10, RZ")
        case('i.text = "MOV R0, 0xffffffff"', "MOV R0, 0xffffffff")
        case('i.text = "NOP"', "NOP")
        case("i.keep_issuing, i.stall, i.reuse = 1, 3, 0b110", "FFMA R0, R1, R2.reuse, R3.reuse")
        load = first(function, "LDG")
        moved = re.sub(r"(\+0x\w+)?\]$", "+-0x40]", load.text)
        case("i.set_operand(1, i.operands[1].replace(value=-64))", moved, load)

    with pytest.raises(NewHazard):  # Each word is legal, and together they make no program.
        edited(plain, edit)
    wanted.clear()
    new = edited(plain, edit, verify=False)
    listing = judge.disassembly(new).partition(".text.hot:")[2].partition("//-----")[0]
    said = {int(at, 16): text.strip() for at, text in re.findall(r"/\*(\w{4})\*/\s+(.*?) ?;", listing)}
    assert {offset: said[offset] for offset in wanted} == wanted
    pairs = list(zip(*(judge.words(judge.code(data)["hot"]) for data in (plain, new)), strict=True))
    assert {16 * index for index, (a, b) in enumerate(pairs) if a != b} == set(wanted)
    assert judge.code(new)["cold"] == judge.code(plain)["cold"]
    # On sm_80 a load names its descriptor in bits that nvdisasm does not show.
    was, now = pairs[list(wanted)[-1] // 16]
    assert (was ^ now) >> 40 << 40 == was ^ now < 1 << 64


@pytest.mark.parametrize(
    ("mnemonic", "code", "words"),
    [
        ("FFMA", 'i.modifiers = ["FTZ", "FMZ"]', "has those modifiers"),
        ("FFMA", 'i.text = "FROB R0"', "no instruction FROB"),
        ("FFMA", 'i.text = "?"', "not an instruction"),
        ("FFMA", "i.operands = i.operands[:3]", "has 3 operands"),
        ("FFMA", 'i.set_operand(0, "1.0")', "can hold 1.0 there"),
        ("FFMA", 'i.set_operand(2, "1e99")', "can hold 1e99 there"),
        ("FFMA", 'i.set_operand(4, "R0")', "no operand 4"),
        ("FFMA", 'i.set_operand(1, "R256")', "can hold R256"),
        ("FFMA", 'i.set_operand(1, "R200")', "beyond the function's registers"),
        ("FFMA", 'i.set_operand(2, "UR63")', "can hold UR63"),
        ("FFMA", 'i.guard = "UP0"', "that guard"),
        ("FFMA", 'i.text = "DADD R1, R2, R4"', "multiple of 2"),
        ("FFMA", 'i.text = "DMUL R2, R4, 0.1"', "can hold 0.1"),
        ("FFMA", 'i.text = "EXIT"', "attributes list such places"),
        ("FFMA", 'i.text = "LDG.E R0, [R2.64]"', "does not show"),
        ("FFMA", 'i.set_operand(2, "2"); i.keep_issuing, i.stall, i.reuse = 1, 1, 2', "reuse flag B"),
        ("EXIT", 'i.text = "NOP"', "attributes list such places"),
        ("EXIT", "i.write_barrier = 0", "cannot set a write barrier"),
        ("BRA", 'i.set_operand(0, "0x100000")', "no instruction of this function"),
        ("BRA", 'i.set_operand(0, "0x8")', "no instruction of this function"),
        ("LDG", "i.set_operand(1, i.operands[1].replace(value=1 << 23))", "can hold"),
        ("LDG", "i.keep_issuing, i.stall, i.reuse = 1, 1, 1", "reuse flag A"),
        ("FFMA", "i._function._store(i.offset, i.word ^ 1 << 100)", "not identified"),
    ],
)
def test_illegal_edit(built, mnemonic, code, words):
    with pytest.raises(IllegalEdit, match=re.escape(words)):
        edited((built / "k.cubin").read_bytes(), lambda function: exec(code, {"i": first(function, mnemonic)}))


def test_carrier_is_seen_and_cannot_be_edited(built):
    plain = (built / "k.cubin").read_bytes()
    start = judge.code(plain)["hot"][:32]
    data = plain.replace(start, start[:16] + b"\xff\x7f" + start[18:])

    def look(function):
        carrier = function.at(16)
        assert (carrier.mnemonic, carrier.text, carrier.operands, carrier.editable) == (None, None, (), False)
        assert carrier.offset in [one.offset for one in function] and carrier.opcode == 0xFFF
        for code in ("i.stall = 3", 'i.text = "NOP"', "i.modifiers = []", 'i.set_operand(0, "R0")', "i.guard = None"):
            with pytest.raises(IllegalEdit, match="not identified"):
                exec(code, {"i": carrier})

    assert edited(data, look) == data


def test_word_that_a_relocation_points_into_is_not_edited(project):
    source = """
        __device__ float g[9];
        extern "C" __global__ void hot(float* p) { p[0] = g[threadIdx.x]; }
    """
    project.write("k.cu", textwrap.dedent(source))
    project.plain("-cubin", "-rdc=true", "-arch=sm_80", "k.cu")
    data = (project / "k.cubin").read_bytes()
    relocated = [int(at, 16) for at in re.findall(r"/\*(\w{4})\*/.*32@(?:lo|hi)\(g\)", judge.disassembly(data))]

    def look(function):
        assert relocated and relocated == [one.offset for one in function if not one.editable]
        assert function.at(relocated[0]).mnemonic
        function.at(relocated[0]).wait_mask = 1

    with pytest.raises(IllegalEdit, match="a relocation points into it"):
        edited(data, look)


@pytest.mark.parametrize(
    "tests", [{"stall": [1, 2], "keep_issuing": 0}, {"write_barrier": 2, "wait_mask": 0}, {"reuse": range(1, 8)}, {}]
)
def test_select_is_the_same_as_a_loop(built, tests):
    def look(function):
        for mnemonics in (None, "FFMA", {"LDG", "S2R", "IMAD"}):
            wanted = [
                one.offset
                for one in function
                if (mnemonics is None or one.mnemonic in ([mnemonics] if mnemonics == "FFMA" else mnemonics))
                and all(getattr(one, name) in ([v] if isinstance(v, int) else v) for name, v in tests.items())
            ]
            assert [one.offset for one in function.select(mnemonics, **tests)] == wanted
            assert wanted or mnemonics

    edited((built / "k.cubin").read_bytes(), look)
