"""Each way of respelling one instruction computes what it did, in the interpreter, on values chosen at random."""

import random

import pytest

from sasswrap.ir.sass.statement import Statement
from sasswrap_passes.sass.uniform import spelling
from support.warp import datapath, program, suite
from support.warp.machine import Warp

# The result is R2, and P1 for a comparison. Each ordinary source is tried as the uniform one.
CONSUMERS = [
    *(f"LOP3.LUT R2, R4, R5, R6, {table:#x}, !PT" for table in (0x02, 0x1B, 0xCA, 0xF4)),
    *(f"ISETP.{test}.AND P1, PT, R4, R5, P0" for test in ("LT", "LE.U32", "GT.U32", "GE", "NE")),
    "LOP3.LUT P1, R2, R4, R5, R6, 0x74, !PT",
    "IADD3 R2, {carries}-R4, R5, -R6",
    "IMAD R2, R4, R5, R6",
    "IMAD.WIDE R2, R4, R5, R6",
    "SEL R2, R4, R5, !P0",
]
PRODUCERS = [
    "MOV R2, -0x5",
    "IMAD.MOV.U32 R2, RZ, RZ, R4",
    "IMAD.MOV R2, RZ, RZ, -R4",
    "IMAD.SHL.U32 R2, R4, 0x8, RZ",
    "IMAD.IADD R2, R4, 0x1, -R5",
    "IMAD.WIDE.U32 R2, R4, R5, R6",
    "IADD3 R2, {carries}-R4, 0x7, R5",
    "LEA.HI R2, R4, R5, RZ, 0x1d",
    "SHF.R.S32.HI R2, RZ, R4, R5",
    "PRMT R2, R4, 0x9504, R5",
]
NEWER = {
    86: ["MOV R2, c[0x0][0x170]", "IMAD.MOV.U32 R2, RZ, RZ, c[0x0][0x174]"],
    90: ["VIADD R2, R4, 0xfffffffe", "LDC.64 R2, c[0x0][0x220]", "HFMA2.MMA R2, -RZ, RZ, -1.5, 2.384185791015625e-07"],
    120: ["IADD R2, R4, -R5", "LDC R2, c[0x0][0x394]", "LDC.U8 R2, c[0x0][0x391]"],
}
REFUSED = [
    "IADD3 R2, P1, R4, R5, RZ",
    "IMAD R2, R4, R5, c[0x0][0x170]",
    "LDC R2, c[0x0][R4]",
    "LOP3.LUT R2, R4, R5, RZ, 0xc0, P0",
    "HFMA2 R2, R4, RZ, 0, 0",
    "SEL R2, R4, R5, P0",
]


class Bench:
    def __init__(self, tmp_path_factory, sm):
        cubin = suite.named(tmp_path_factory, "known").cubin(sm)
        self._kernel, self._carries = program.kernels(cubin)["bits"], "PT, PT, " * (sm >= 100)
        (self._function,) = (one for one in program.lift(cubin).functions if one.name == "bits")

    def instruction(self, text):
        """With the number of each ordinary register by the index of its operand, plus 8 for its uniform twin."""
        _, word = self._function._isa.encode(Statement.parse(text.format(carries=self._carries)), 0)
        self._function._store(0, word)
        one = self._function.at(0)
        plain = ((at, operand.value) for at, operand in enumerate(one.operands) if operand.kind == "register")
        return one, {index: number + 8 for index, number in plain if number != 255}

    def results(self, text, result="R2"):
        warp, chance, found = Warp(self._kernel, *suite.launches(0, 1)), random.Random(0), []
        for _ in range(24):
            for number in range(2, 8):
                value = chance.choice((0, 3, 0xFFFFFFFF, chance.getrandbits(32)))
                warp.registers[f"R{number}"], warp.registers[f"UR{number + 8}"] = [value] * 32, [value] * 32
            warp.registers["P0"] = [chance.random() < 0.7] * 32
            datapath.execute(warp, program.parse(text), [0], 0)
            found += warp.registers.read(result, [0], 2) + warp.registers.read("P1", [0])
        return found


@pytest.mark.parametrize("sm", NEWER)
def test_a_consumer_takes_a_uniform_register_for_any_source(tmp_path_factory, sm):
    bench = Bench(tmp_path_factory, sm)
    for text in CONSUMERS:
        one, twins = bench.instruction(text)
        for index, number in twins.items():
            new = spelling.as_consumer(one, {index: number}) if number != 10 else one.text
            if new is None:  # Its sources cannot be put so that the first two are not both negated.
                assert (one.mnemonic, number) in {("IADD3", 12), ("IADD3", 14)}
            else:
                assert (f"UR{number}" in new or number == 10) and bench.results(new) == bench.results(one.text), new


@pytest.mark.parametrize("sm", NEWER)
def test_a_twin_computes_the_same(tmp_path_factory, sm):
    bench = Bench(tmp_path_factory, sm)
    for text in PRODUCERS + NEWER[sm]:
        one, twins = bench.instruction(text)
        new = spelling.as_producer(one, twins)
        assert new and bench.results(new, "UR10") == bench.results(one.text), text


@pytest.mark.parametrize("text", REFUSED)
def test_what_has_no_twin(tmp_path_factory, text):
    assert spelling.as_producer(*Bench(tmp_path_factory, 86).instruction(text)) is None


@pytest.mark.parametrize(
    ("text", "index"),
    [
        ("SHF.R.U32.HI R2, RZ, R4, R5", 3),
        ("SHF.L.U32 R2, R4, R5, RZ", 1),
        ("ISETP.LT.AND.EX P1, PT, R4, R5, PT, P0", 2),
    ],
)
def test_what_cannot_read_a_uniform_register_there(tmp_path_factory, text, index):
    one, twins = Bench(tmp_path_factory, 86).instruction(text)
    assert spelling.as_consumer(one, {index: twins[index]}) is None
