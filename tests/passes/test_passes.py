"""The built-in passes, judged by nvdisasm and cuobjdump."""

import re
import struct

import pytest

from sass_tables import oracle
from sasswrap.ir.sass import control
from support import judge
from support.project import APPLY, REPORT, kernel
from support.toolkits import DATA, need, tool

PLAIN_ARITHMETIC = {"FFMA", "FADD", "FMUL", "HFMA2", "IMAD", "IADD3", "LOP3"}


@pytest.mark.parametrize(("arch", "max_stall"), [("sm_75", 2), ("sm_80", 4), ("sm_90", 11), ("sm_120", 2)])
def test_natural_yield_flips_exactly_what_the_rule_says(project, arch, max_stall):
    project.plain("-cubin", f"-arch={arch}", DATA / "sgemm.cu")
    project.configure(APPLY + f"max_stall = {max_stall}")
    (finding,) = project.json("apply", "sgemm.cubin", "-o", "new.cubin")["findings"]
    plain = (project / "sgemm.cubin").read_bytes()
    words = judge.words(judge.code(plain)["sgemm"])
    wanted = []
    for address, name in re.findall(r"/\*([0-9a-f]{4})\*/\s+(?:@\S+ )?(\w+)", judge.disassembly(plain)):
        word = words[int(address, 16) // 16]
        if (
            name in PLAIN_ARITHMETIC
            and not word >> 109 & 1
            and 1 <= word >> 105 & 15 <= max_stall
            and not word >> 122 & 15
        ):
            wanted.append(int(address, 16))
    after = judge.words(judge.code((project / "new.cubin").read_bytes())["sgemm"])
    assert wanted and wanted == finding["offsets"] == [16 * n for n, word in enumerate(words) if word != after[n]]
    assert judge.flipped(project / "sgemm.cubin", project / "new.cubin", disassemble=True)
    assert project.json("apply", "new.cubin")["changed"] is False


@pytest.mark.parametrize("sm", [75, 90, 120])
def test_nvdisasm_agrees_on_which_stalls_are_legal(sm):
    ffma = 0x000FC000_00000004 << 64 | 0x00000003_02057223
    words = [ffma | stall << 105 | keep << 109 for stall in range(16) for keep in (0, 1)]
    need(oracle.tool("nvdisasm", sm))
    assert list(map(bool, oracle.disassemble(words, sm))) == [not control.why_illegal(word) for word in words]


def test_function_that_was_not_inlined_is_selected_alone_or_with_its_kernel(project):
    callee = kernel("callee", "").replace("__global__", "__device__ __noinline__")
    project.write("k.cu", callee + kernel("hot").replace("p[threadIdx.x] =", "callee(p + 9); p[threadIdx.x] ="))
    project.plain("-cubin", "-arch=sm_80", "k.cu")
    offsets = {}
    for name, selector in {
        "callee": 'fn = "callee"',
        "both": 'fn = "hot"',
        "own": 'unless = { fn = "callee" }',
    }.items():
        project.configure(APPLY + selector)
        findings = project.json("apply", "k.cubin", "-o", "new.cubin")["findings"]
        offsets[name] = [offset for finding in findings for offset in finding["offsets"]]
    assert max(offsets["own"]) < min(offsets["callee"])
    assert offsets["both"] == offsets["own"] + offsets["callee"]


HUNGRY = """
    extern "C" __global__ void hungry(float* p) {
      __shared__ float s[640];
      float a[400];
      for (int i = 0; i < 400; i++) a[i] = p[i];
      s[threadIdx.x] = p[3];
      __syncthreads();
      p[0] = a[(int)p[2]] + s[3];
    }
    __global__ void modest(float* p) { *p = 0; }
    void launch() { hungry<<<1, 1>>>(0); }
"""
BUDGET = '[[pass]]\nname = "budget"\nmode = "{}"\nmax_registers = {}\nmax_stack = {}\nmax_shared = {}\n'


@pytest.mark.parametrize("flags", ["-arch=sm_80", "-arch=sm_120", "-arch=sm_90 -rdc=true -dlink"])
def test_budget_has_cuobjdumps_figures(each_toolkit, flags):
    project = each_toolkit
    project.write("k.cu", HUNGRY)
    command = ["-cubin", *flags.split(), "k.cu", "-o", "k.cubin"]
    project.configure(BUDGET.format("report", 20, 0, 0))
    findings = [finding for finding in project.record(*command)["findings"] if finding["outcome"] == "flagged"]
    assert {finding["function"] for finding in findings} == {"hungry"}
    usage = project.run(tool("cuobjdump"), "-res-usage", "k.cubin").stdout
    figures = list(map(int, re.search(r"hungry:\s+REG:(\d+) STACK:(\d+) SHARED:(\d+)", usage).groups()))
    assert list(map(int, re.findall(r"uses (\d+)", findings[-1]["message"]))) == figures

    project.configure(BUDGET.format("apply", *figures))
    project.run("sasswrap", "apply", "--check", "k.cubin")
    project.configure(BUDGET.format("apply", *(figure - 1 for figure in figures)))
    project.run("sasswrap", "apply", "--check", "k.cubin", status=1)
    message = project.fails("sasswrap-nvcc", *command, status=1)
    assert "hungry" in message and "modest" not in message
    assert all(f"uses {figure} " in message and f"= {figure - 1}" in message for figure in figures)
    assert not (project / "k.cubin").exists()


def test_recursion_is_over_any_stack_budget(project):
    project.write(
        "k.cu",
        "__device__ int r(int x) { return x < 2 ? 1 : r(x - 1) * r(x - 2) + x; }\n"
        "__global__ void k(int* p) { *p = r(*p); }",
    )
    project.configure(BUDGET.format("apply", 255, 100000, 0))
    message = project.fails("sasswrap-nvcc", "-w", "-cubin", "k.cu", status=1)
    assert "k(int*)" in message and "unbounded" in message


COMMAND = (
    '[[pass]]\nname = "command"\non = "cubin"\nrun = ["{python}", "fix.py", "{in}", "{out}", "{arch}", "{functions}"]\n'
)
SCRIPT = """
import io, os, sys
from elftools.elf.elffile import ELFFile
source, result, arch, functions = sys.argv[1:]
data = bytearray(open(source, "rb").read())
def first_word(name):
    return ELFFile(io.BytesIO(data)).get_section_by_name(".text." + name)["sh_offset"]
def set_control(name, stall, keep):
    at = first_word(name) + 13
    data[at] = data[at] & 0xC1 | stall << 1 | keep << 5
print("chatter")
{}
open(result, "wb").write(data)
"""
SLOW_DOWN = 'for name in functions.split(","): set_control(name, int(open("stall.txt").read()), 0)'


def first_stalls(path):
    return {name: data[13] >> 1 & 15 for name, data in judge.code(path.read_bytes()).items()}


def test_command_is_a_cached_step_that_follows_its_script_and_inputs(project, built):
    project.write(
        "conf $(x)/fix.py", SCRIPT.format(f'assert arch == "sm_80"\nopen("../runs", "a").write("x")\n{SLOW_DOWN}')
    )
    project.write("conf $(x)/stall.txt", "13")
    project.write("conf $(x)/c.toml", COMMAND + 'mode = "apply"\nfn = "hot"\ninputs = ["*.txt"]')
    plain = first_stalls(built / "k.cubin")

    def build():
        done = project.wrap("--sasswrap-config=conf $(x)/c.toml", "-cubin", "-arch=sm_80", built / "k.ptx")
        assert done.stdout + done.stderr == ""
        return first_stalls(project / "k.cubin"), len((project / "runs").read_text())

    assert build() == build() == (plain | {"hot": 13}, 1)
    project.write("conf $(x)/stall.txt", "14")
    assert build() == (plain | {"hot": 14}, 2)
    project.write("conf $(x)/another.txt", "")
    assert build()[1] == 3
    project.write("conf $(x)/fix.py", SCRIPT.format(""))
    assert build()[0] == plain


def test_command_follows_a_named_file_that_appears(project, built):
    script = 'test ! -e "$1" || exit 3'
    project.configure(f"""[[pass]]\nname = "command"\nrun = ["sh", "-c", '{script}', "{{in}}", "veto"]""")
    command = ("-cubin", "-arch=sm_80", built / "k.ptx")
    assert [project.outcome(*command) for _ in range(2)] == ["miss", "hit"]
    project.write("veto", "")
    assert "status 3" in project.fails("sasswrap-nvcc", *command)


def test_command_in_report_mode_changes_nothing(project, built):
    project.write("fix.py", SCRIPT.format(SLOW_DOWN))
    project.write("stall.txt", "13")
    project.configure(COMMAND)
    findings = project.record("-cubin", "-arch=sm_80", built / "k.ptx")["findings"]
    assert [(finding["outcome"], finding["offsets"]) for finding in findings] == [("would-rewrite", [0])] * 2
    assert (project / "k.cubin").read_bytes() == (built / "k.cubin").read_bytes()


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ('raise KeyError("no such table")', "KeyError: 'no such table' (at "),
        ('sys.exit("gave up")', "status 1: chatter gave up"),
        ("os.kill(os.getpid(), 9)", "signal 9"),
        ("sys.exit(0)", "without writing {out}"),
        ("del data[len(data) // 2 :]", "not a valid cubin"),
        ('data = b"text"', "not a valid cubin"),
        ("data[49] = 86", "for sm_86, not sm_80"),
        ('set_control("hot", 0, 1)', "illegal control code at hot+0x0"),
        ('set_control("cold", 13, 0)', "changed cold, which the block does not select"),
        ('data = data.replace(b"cold", b"bold")', "lacks the function cold"),
    ],
)
def test_commands_result_is_checked(project, built, code, words):
    project.write("fix.py", SCRIPT.format(code))
    project.configure(COMMAND + 'mode = "apply"\nfn = "hot"')
    project.write("k.fatbin", "from an earlier build")
    message = project.fails("sasswrap-nvcc", "-fatbin", "-arch=sm_80", built / "k.ptx", PYTHONUNBUFFERED=1)
    assert "pass command" in message and words in message
    assert project.files() == ["fix.py", "sasswrap.toml"]


def test_command_that_grows_a_cubin(project, built):
    project.write(
        "fix.py", SCRIPT.format('data += struct.pack("<4096Q", *range(4096))').replace("import io", "import struct, io")
    )
    project.configure(COMMAND + 'mode = "apply"')
    tail = struct.pack("<4096Q", *range(4096))
    project.wrap("-fatbin", "-arch=sm_80", built / "k.ptx")
    project.run("sasswrap", "apply", built / "k.fatbin", "-o", "grown.fatbin")
    assert tail in (project / "grown.fatbin").read_bytes()
    assert dict(judge.cubins(project / "grown.fatbin")).keys() == {"sm_80", "sm_120"}
    assert "more than the file has" in project.fails("sasswrap", "apply", built / "k.o", "-o", "k.o")
    assert not (project / "k.o").exists()


def test_report_then_apply_see_each_others_results_in_order(project, built):
    project.configure(REPORT + APPLY + REPORT)
    findings = project.json("apply", built / "k.cubin", "-o", "k.cubin")["findings"]
    assert [f["outcome"] for f in findings if f["function"] == "hot"] == ["would-rewrite", "rewrote", "unchanged"]
