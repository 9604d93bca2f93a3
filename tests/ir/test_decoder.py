"""The decoder and the encoder, judged by nvdisasm."""

import json
import math
import os
import random
import struct
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sass_tables import accesses, oracle
from sasswrap.api import Operand
from sasswrap.ir.sass import architectures, control, crosscheck, floats, isa
from sasswrap.ir.sass.mlir.printer import fields_of
from sasswrap.ir.sass.statement import Statement
from support import judge
from support.sass_programs import random_word
from support.toolkits import DATA, NVJPEG, ROOT, need, tool


@pytest.mark.parametrize(
    "sm",
    [pytest.param(sm, marks=[pytest.mark.slow] * (sm not in (70, 86, 90, 100, 120))) for sm in architectures.EDITABLE],
)
def test_whatever_is_decoded_is_what_nvdisasm_says_and_encodes_back(sm):
    """Random words of every form, and each again with any one bit flipped, which often makes another instruction."""
    need(oracle.tool("nvdisasm", sm))
    tables, chance = isa.load(sm), random.Random(sm)
    forms = [form for opcode in range(4096) for form in tables.forms(opcode)]
    words = [random_word(form, chance) for form in forms for _ in range(8)]
    flipped = [control.REUSE.put(word, 0) ^ 1 << chance.randrange(105) for word in words]  # Flags depend on the form.
    words = [word for word in (*words, *flipped) if tables.identify(word)]
    assert len(forms) > 300 and len(words) > 8 * len(forms)
    tally, wrong = crosscheck.Tally(), []
    for word, answer in zip(words, oracle.disassemble(words, sm), strict=True):
        tally.check(tables, fields_of(tables, word, 0x800), word & control.MASK, 0x800, word)
        text = tables.text(word, answer.address if answer else 0)
        if "cuda12" in oracle.tool("nvdisasm", sm).parts:  # It prints some signalling NaNs as quiet ones.
            text, answer = (
                text.replace("SNAN", "QNAN"),
                answer and answer._replace(text=answer.text.replace("SNAN", "QNAN")),
            )
        if not (answer and answer.says(text)):
            wrong.append((hex(word), tables.text(word, 0), answer))
    assert (wrong[:5], tally.mismatches[:5]) == ([], [])


@pytest.mark.slow
def test_the_corpus_gate_on_nvjpeg():
    tool("nvdisasm"), tool("nvdisasm", "12.9")
    command = [sys.executable, ROOT / "tools" / "corpus.py", need(NVJPEG), "--json", "--jobs=1", "--words-only"]
    env = os.environ | {"SASSWRAP_SKIP": "scalar-to-uniform"}  # It would double the time. `make corpus` has it.
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    report = json.loads(done.stdout)
    assert (report["problems"], done.returncode) == ([], 0)
    modern = [counts for arch, counts in report["counts"].items() if int(arch[3:]) >= 70]
    assert len(report["counts"]) == 15 and sum(counts["instructions"] for counts in modern) == 728_680
    assert all(counts["decoded"] == counts["instructions"] for counts in modern)
    # From sm_100 on, nvjpeg's switches are jump tables, and what only an indirect branch reaches is not checked.
    assert all(counts["verified"] > 0.96 * counts["instructions"] for counts in modern)
    assert sum(counts["by natural-yield"] for counts in modern) == 7505


def test_the_corpus_gate_passes_and_can_fail(project, built):
    gate = ("python", ROOT / "tools" / "corpus.py", "--jobs=1", "--words-only")
    assert "The gate is passed" in project.run(*gate, built / "k.cubin").stdout
    plain = (built / "k.cubin").read_bytes()
    code = judge.code(plain)["hot"]
    project.write(
        "bad.cubin",
        plain.replace(
            code, b"".join(control.WAIT_MASK.put(word, 0).to_bytes(16, "little") for word in judge.words(code))
        ),
    )
    assert "alarm: bad.cubin: write-barrier hazard" in project.run(*gate, "bad.cubin", "--no-passes", status=1).stdout
    project.write(
        "restless.py",
        """
        from sasswrap.api import FunctionPass
        class Restless(FunctionPass):
            name, idempotent = "restless", True
            def run(self, function):
                function.at(0).wait_mask += 1
        """,
    )
    project.configure('plugins = ["restless.py"]\n[[pass]]\nname = "restless"\nmode = "apply"')
    gate += (built / "k.cubin", "--config", "sasswrap.toml")
    assert "a second run changes more" in project.run(*gate, status=1).stdout


def test_registers_read_and_written_are_those_in_nvdisasms_life_ranges(project):
    project.plain("-cubin", "-arch=sm_90", DATA / "sgemm.cu")
    words = judge.words(judge.code((project / "sgemm.cubin").read_bytes())["sgemm"])
    drawing = project.run(tool("nvdisasm"), "-c", "-plr", "-lrm", "narrow", "sgemm.cubin").stdout
    compared = 0
    for word, marks in zip(words, accesses.read_drawing(drawing, len(words)), strict=True):
        statement = isa.load(90).decode(word, 0)[1]
        if statement.guard or not statement.operands:
            continue
        named = [r for operand in statement.operands for r in operand.registers if r.number != (255, 7)["P" in r.file]]
        for direction, signs in (("read", "vx"), ("write", "^x")):
            ours = {(r.file, r.number + n) for r in named if direction in r.direction for n in range(r.width)}
            assert ours == {register for register, sign in marks.items() if sign in signs}, statement.text()
        compared += 1
    assert compared > 700


@pytest.mark.parametrize(
    ("sm", "text", "wanted"),
    [
        (75, "IMAD.WIDE R2, R7, R8, c[0x0][0x160]", "register w2, register r1, register r1, constant r0"),
        (80, "HMMA.16816.F32 R4, R8, R12, R4", "register w4, register r4, register r2, register r4"),
        (80, "DFMA R2, -|R4|, 0.5, R6", "register w2, register r2, float r0, register r2"),
        (86, "ULDC.64 UR4, c[0x0][0x118]", "uniform-register w2, constant r0"),
        (90, "STG.E.128 desc[UR4][R2.64+0x10], R8", "address r2, register r4"),
        (90, "HGMMA.64x256x16.F32 R24, gdesc[UR4], R24, gsb0", "register w128, address r4, register r128, name r0"),
        (90, "UTMALDG.2D [UR8], [UR4]", "address r4, address r2"),
        (100, "LDTM.x32 R4, tmem[UR4]", "register w32, address r1"),
        (120, "IADD.64 R2, R2, UR4", "register w2, register r2, uniform-register r2"),
        (
            120,
            "UISETP.GE.AND UP0, UPT, UR4, 0x1, UPT",
            "uniform-predicate w1, uniform-predicate w1, uniform-register r1, immediate r0, uniform-predicate r1",
        ),
        (120, "BSSY B0, 0x200", "barrier r0, target r0"),
    ],
)
def test_operands_have_a_kind_a_direction_and_a_width(sm, text, wanted):
    _, word = isa.load(sm).encode(Statement.parse(text), 0x100)
    statement = isa.load(sm).decode(word, 0x100)[1]
    assert statement.text() == text
    assert ", ".join(f"{one.kind} {one.direction[0]}{one.width}" for one in statement.operands) == wanted


def test_operand_parts():
    constant, address = Operand.parse("-|c[0x3] [0x168]|.H0_H0"), Operand.parse("desc[UR4][R2.64-0x10]")
    assert (constant.bank, constant.value, constant.negated, constant.absolute) == (3, 0x168, True, True)
    assert [register[:2] for register in address.registers] == [("UR", 4), ("R", 2)] and address.value == -16
    assert str(address.replace(value=0)) == "desc[UR4][R2.64]"
    assert [str(Operand.parse(text).replace(negated=True)) for text in ("P0", "RZ", "~R1")] == ["!P0", "-RZ", "~R1"]
    assert str(Operand.parse("1.5").replace(value=-math.inf)) == "-INF"


@pytest.mark.parametrize("name", floats.FORMATS)
@given(st.integers(0, 2**32 - 1) | st.floats(width=32).map(lambda x: struct.unpack("<I", struct.pack("<f", x))[0]))
def test_every_float_is_spelled_so_that_it_reads_back(name, bits):
    bits >>= 32 - floats.FORMATS[name].width
    assert floats.read(Operand.parse(floats.spell(bits, name)).source, name) == bits


@given(
    st.lists(
        st.sampled_from(
            [*"RUPZTc[]{}<>|!~-+.,@ \t", "FFMA ", "LDG.E ", "0x", "1", "99", "e9", "INF", "QNAN(", ")", "٣"]
        )
    ).map("".join)
)
def test_any_text_is_encoded_or_refused(text):
    for line in (text, f"FADD R0, R1, {text}", f"MOV R0, {text}", f"LDS R0, {text}", f"BRA {text}"):
        try:
            statement = Statement.parse(line)
        except ValueError:
            continue
        if found := isa.load(90).encode(statement, 0):
            assert isa.load(90).decode(found[1], 0)[1].mnemonic == statement.mnemonic
