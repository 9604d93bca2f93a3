"""The verifier on what ptxas emits, and behind each way to edit that."""

import json
import re
import sys

import pytest

import sass_latencies
from support import judge
from support.project import gencode
from support.toolkits import DATA, NVJPEG, ROOT, need, tool

EDIT = """
    from sasswrap.api import FunctionPass
    class Hasty(FunctionPass):
        name = "hasty"
        def run(self, function):
            {}
"""
NO_WAITS = "for one in function.select('FFMA'): one.wait_mask = 0"
BOTH = r"hazard in hot: `LDG[^`]*` at 0x\w+, then `FFMA[^`]*` at 0x\w+: R\d+ may be read"


def without_waits(cubin):
    code = judge.code(cubin)["hot"]
    words = (word & ~(0x3F << 116) if word & 0x1FF == 0x23 else word for word in judge.words(code))
    return cubin.replace(code, b"".join(word.to_bytes(16, "little") for word in words))


@pytest.mark.parametrize("flags", [(), ("-G",), ("-rdc=true", "--use_fast_math")])
def test_no_alarm_on_compiled_code(project, flags):
    architectures = gencode(86) if flags else gencode(75, 87, 110)
    project.plain("-fatbin", DATA / "sgemm.cu", *architectures, *flags)
    report = project.json("verify", "sgemm.fatbin")
    assert (report["ok"], report["findings"], len(report["architectures"])) == (True, [], len(architectures))
    assert report["checked"] > 0.99 * report["instructions"] > 800


def test_no_alarm_where_a_converted_half_is_divided_by(project):
    body = "p[threadIdx.x] = __half2float(p[0]) / __half2float(p[threadIdx.x]);"
    project.write("k.cu", f"#include <cuda_fp16.h>\n__global__ void k(__half* p) {{ {body} }}")
    project.plain("-cubin", "-arch=sm_90", "k.cu")
    assert project.json("verify", "k.cubin")["findings"] == []


def test_verify_finds_a_hazard_and_an_illegal_word(project, built):
    plain = (built / "k.cubin").read_bytes()
    assert "0 findings in 2 functions" in project.run("sasswrap", "verify", built / "k.cubin").stdout
    project.write("bad.cubin", without_waits(plain))
    assert re.search(BOTH, project.run("sasswrap", "verify", "bad.cubin", status=1).stdout)
    first = project.json("verify", "bad.cubin", status=1)["findings"][0]
    assert (first["kind"], first["function"], first["arch"]) == ("write-barrier", "hot", "sm_80")
    assert first["first"] < first["second"]
    assert project.json("verify", "bad.cubin", "--fn", "cold")["functions"] == 1
    assert "holds no SASS that" in project.fails("sasswrap", "verify", "bad.cubin", "--sm", "sm_90")
    code = judge.code(plain)["hot"]
    project.write("illegal.cubin", plain.replace(code, code[:13] + bytes([code[13] | 0x3E]) + code[14:]))
    said = project.run("sasswrap", "verify", "illegal.cubin", status=1).stdout
    assert "illegal instruction in hot" in said and "stall 15" in said


def test_no_alarm_on_nvjpeg_and_old_code_is_not_called_verified(project):
    report = project.json("verify", need(NVJPEG), "--sm", "sm_?0", "--sm", "sm_120")
    assert report["findings"] == [] and report["share"] > 0.98 and report["instructions"] > 250_000
    assert len(report["left_out"]) == 2
    assert "older than sm_70" in project.fails("sasswrap", "verify", need(NVJPEG), "--sm", "sm_61")


def test_a_pass_that_adds_a_hazard_fails_the_build(project, built):
    project.write("hasty.py", EDIT.format(NO_WAITS))
    project.configure('plugins = ["hasty.py"]\n[[pass]]\nname = "hasty"\nmode = "apply"\nfn = "hot"')
    message = project.fails("sasswrap-ptxas", "-arch=sm_80", built / "k.ptx", "-o", "k.cubin", status=None)
    assert "pass hasty" in message and re.search(BOTH, message) and not (project / "k.cubin").exists()


def test_a_hazard_that_was_there_blames_no_pass(project, built):
    project.write("bad.cubin", without_waits((built / "k.cubin").read_bytes()))
    project.write("hasty.py", EDIT.format("function.at(0).wait_mask = 1"))
    project.configure('plugins = ["hasty.py"]\n[[pass]]\nname = "hasty"\nmode = "apply"')
    assert "2 instructions rewritten" in project.run("sasswrap", "apply", "bad.cubin", "-o", "out").stdout


def test_a_command_is_held_to_it(project, built):
    plain = (built / "k.cubin").read_bytes()
    project.configure('[[pass]]\nname = "command"\nmode = "apply"\nrun = ["cp", "bad.cubin", "{out}"]')
    project.write("bad.cubin", without_waits(plain))
    assert re.search(BOTH, project.fails("sasswrap", "apply", built / "k.cubin", "-o", "out"))
    fewer, changed = re.subn(rb"(?s)(\x04\x2f\x08\x00....)....", b"\\1\x04\0\0\0", plain)
    project.write("bad.cubin", fewer)
    assert changed and "register hazard" in project.fails("sasswrap", "apply", built / "k.cubin", "-o", "out")


def test_lower_is_held_to_it_and_judges_all_the_lines_together(project, built):
    project.run("sasswrap", "lift", built / "k.cubin", "-o", "k.mlir", "--fn", "hot")
    text = (project / "k.mlir").read_text()
    lower = ("sasswrap", "lower", "k.mlir", "--into", built / "k.cubin", "-o", "out")
    project.write("k.mlir", re.sub(r"(FFMA.*wait = )0x\w+", r"\g<1>0x0", text))
    message = project.fails(*lower)
    assert re.search(BOTH, message) and "FFMA" in text.splitlines()[int(re.search(r"k.mlir:(\d+)", message)[1]) - 1]
    # Each line by itself would break the pairing of a barrier and its waits.
    renamed = re.sub(r"_bar = ([0-5])", lambda m: f"_bar = {5 - int(m[1])}", text)
    project.write(
        "k.mlir", re.sub(r"wait = (0x\w+)", lambda m: f"wait = {int(f'{int(m[1], 0):06b}'[::-1], 2)}", renamed)
    )
    assert renamed != text
    project.run(*lower)


def test_seeded_faults_are_caught(project):
    tool("nvdisasm"), tool("nvdisasm", "12.9")
    command = (sys.executable, ROOT / "tools" / "sass_faults.py", need(NVJPEG), "--cubins=6", "--each=6", "--json")
    report = json.loads(project.run(*command, status=None).stdout)
    assert len(report["planted"]) >= 13 and sum(report["planted"].values()) > 300
    least = dict.fromkeys(report["planted"], 0.95) | {"stall: one cycle short": 0.8}  # Not all of those are faults.
    assert all(report["caught"][name] >= least[name] * planted for name, planted in report["planted"].items()), report


def test_latencies_are_learned_from_schedules(project):
    project.write("k.cu", "__global__ void k(float* p, int n) { if (threadIdx.x < n) p[n] = p[0] * p[1] + 1; }")
    project.plain("-cubin", "-arch=sm_80", "k.cu")
    evidence = {}
    sass_latencies.gather([str(project / "k.cubin")], 1, evidence)
    table = sass_latencies.table_of(80, evidence)
    assert {"LDG", "S2R"} <= set(table["variable"]) and "FFMA" not in table["variable"]
    assert table["fixed"]["ISETP P"]["EXIT guard"][1] == 13
