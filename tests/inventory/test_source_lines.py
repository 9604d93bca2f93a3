"""The source lines in `inspect --code`, `diff` and the report, judged by nvdisasm."""

import random
import re
from collections import Counter

import pytest

from sasswrap.containers import cubin
from sasswrap.ir.source_lines import LineTable
from support.project import APPLY, Project, kernel
from support.toolkits import DATA, tool
from support.verbs import call, document


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("lines"))
    project.write("k.cu", f'#include "{DATA / "figures.cu"}"\n' + kernel("hot"))
    project.run(tool("nvcc", "12.9"), "-ptx", "-arch=sm_80", "-lineinfo", "k.cu")
    project.run(tool("ptxas"), "-arch=sm_80", "-lineinfo", "-maxrregcount=24", "k.ptx", "-o", "k.cubin")
    return project


def lines_by_nvdisasm(project, name):
    """For each section and offset, the file, the line and whether it is marked as a spill."""
    found, section, line = {}, None, None
    for text in project.run(tool("nvdisasm"), "-g", "-c", name).stdout.splitlines():
        if start := re.match(r"\.text\.(\S+):", text):
            section, line = start[1], None
        elif mark := re.search(r'//## File "(.*?)", line (\d+)', text):
            line = (mark[1], int(mark[2]))
        elif at := re.match(r"\s+/\*([0-9a-f]{4,})\*/", text):
            found[section, int(at[1], 16)] = (line, "SpillRefill" in text)
    return found


@pytest.mark.parametrize(
    ("toolkit", "flags"), [("12.9", "-arch=sm_80"), ("13", "-arch=sm_120"), ("13", "-arch=sm_90 -c")]
)
def test_each_instruction_has_nvdisasms_line(made, toolkit, flags):
    made.run(tool("ptxas", toolkit), *flags.split(), "-lineinfo", "-maxrregcount=24", "k.ptx", "-o", "one.cubin")
    if "-c" in flags:
        made.run(tool("nvlink"), "-arch=sm_90", "one.cubin", "-o", "linked.cubin")
    name = "linked.cubin" if "-c" in flags else "one.cubin"
    theirs, functions = (
        lines_by_nvdisasm(made, name),
        document("inspect", made / name, "--code")["images"][0]["functions"],
    )
    compared = 0
    for function in functions:
        for one in (one for one in function["code"] if one["mnemonic"] not in ("NOP", "BRA")):
            line, is_spill = theirs[function["caller"] or function["name"], one["offset"]]
            assert ("source" in one and tuple(one["source"].values())) == (line or False)
            assert "spill" in one or not is_spill
            compared += 1
        if not any(other["caller"] == function["name"] for other in functions) and function["name"] == "spiller":
            assert sum(line["spill_stores"] for line in function["spill_lines"]) == function["spill_stores"] > 0
    assert compared > 1000


def test_inspect_and_diff_name_the_lines_that_spill(made):
    worst = document("inspect", made / "k.cubin", "--code", "--fn", "spiller")["images"][0]["functions"][0][
        "spill_lines"
    ][0]
    amounts = "({spill_stores} bytes stored, {spill_loads} loaded)".format(**worst)
    told = f"spills at {DATA}/figures.cu:{worst['line']} {amounts}"
    told = told.replace(f"{DATA.parents[1]}/", "")
    shown = call("inspect", made / "k.cubin", "--code", "--fn", "spiller").stdout.replace(f"{DATA.parents[1]}/", "")
    assert told in shown and re.search(r"figures.cu:\d+\n(.*/\*.*\n)*.*STL.* \(spill\)\n", shown)
    made.run(tool("ptxas"), "-arch=sm_80", "-lineinfo", "k.ptx", "-o", "roomy.cubin")
    for options in ((), ("--fail-on", "spills")):
        said = call("diff", made / "roomy.cubin", made / "k.cubin", "--fn", "spiller", *options).stdout
        assert said.replace(f"{DATA.parents[1]}/", "").splitlines()[1] == f"  {told}"
    assert (
        f"spills at `figures.cu:{worst['line']}`"
        in call("diff", made / "roomy.cubin", made / "k.cubin", "--markdown").stdout
    )


def test_diff_and_the_report_name_the_lines_that_were_edited(made, project):
    project.configure(APPLY + 'fn = ["hot", "spiller"]')
    project.run("sasswrap-ptxas", "-arch=sm_80", "-lineinfo", "-maxrregcount=24", made / "k.ptx", "-o", "k.cubin")
    kernels = {one["function"]: one for one in project.json("report")["files"][0]["kernels"]}
    theirs = lines_by_nvdisasm(project, "k.cubin")
    wanted = Counter(theirs["hot", offset][0] for offset in kernels["hot"]["findings"][0]["offsets"])
    assert (
        {(line["file"], line["line"]): line["instructions"] for line in kernels["hot"]["edited_lines"]} == wanted != {}
    )
    assert kernels["spiller"]["spill_lines"] and not kernels["hot"]["spill_lines"]
    first = "{}:{}".format(*min(wanted))
    for command in (["report"], ["report", "--html"]):
        shown = project.run("sasswrap", *command).stdout
        assert f"edited {first}" in shown and "spills at " in shown
    assert f"  // {first}\n- /*" in call("diff", made / "k.cubin", project / "k.cubin", "--fn", "hot").stdout


def test_a_damaged_line_table_tells_nothing_or_something(made):
    whole, chance = (made / "k.cubin").read_bytes(), random.Random(5)
    table, counts = cubin.parse(whole).section(".debug_line"), set()
    for _ in range(60):
        data = bytearray(whole)
        data[table.offset + chance.randrange(chance.choice((40, table.size)))] = chance.randrange(256)
        parsed = cubin.parse(bytes(data))
        lines = LineTable(parsed)
        counts.add(sum(bool(lines.at(code, 0)) for code in parsed.functions()))
    assert {0, 7} <= counts
