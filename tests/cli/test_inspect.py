"""`inspect` and `diff`."""

import re

from support import judge
from support.project import APPLY, gencode, kernel
from support.toolkits import tool


def test_inspect_agrees_with_cuobjdump_and_nvdisasm(project):
    project.write(
        "k.cu",
        "namespace ns {"
        + kernel("hot", "").replace("float a =", "__shared__ volatile float s[99]; s[3] = 1; float a =")
        + "}",
    )
    project.plain("-fatbin", "-arch=sm_90", "k.cu")
    images = {image["kind"]: image for image in project.json("inspect", "k.fatbin", "--code")["images"]}
    assert {kind: image["arch"] for kind, image in images.items()} == {"cubin": "sm_90", "ptx": "sm_90"}
    (function,) = images["cubin"]["functions"]
    usage = re.search(
        r"REG:(\d+) STACK:(\d+) SHARED:(\d+)", project.run(tool("cuobjdump"), "-res-usage", "k.fatbin").stdout
    )
    assert tuple(str(function[name]) for name in ("registers", "stack", "shared")) == usage.groups()
    theirs = re.findall(r"/\*\w{4}\*/\s+(.*?) ?;", judge.disassembly(judge.cubins(project / "k.fatbin")[0][1]))
    assert [one["text"] for one in function["code"] if one["mnemonic"] != "BRA"] == [
        t for t in theirs if "BRA" not in t
    ]
    shown = project.run("sasswrap", "inspect", "k.fatbin", "--fn", "hot", "--code").stdout
    assert re.search(
        rf"{len(theirs)} +{usage[1]} +0 +{usage[3]}  ns::hot\(float\*\)\n +/\*0000\*/ {re.escape(theirs[0])} +stall=",
        shown,
    )
    assert "0 images" in project.run("sasswrap", "inspect", "k.fatbin", "--sm", "sm_8*").stdout


def test_diff_lists_each_changed_instruction(project, built):
    project.configure(APPLY + 'fn = "hot"')
    findings = project.json("apply", built / "libk.so", "-o", "new.so")["findings"]
    changes = project.json("diff", built / "libk.so", "new.so")["functions"]
    assert [(c["arch"], c["name"], [line["offset"] for line in c["new"]]) for c in changes] == [
        (f["arch"], f["function"], f["offsets"]) for f in findings
    ]
    shown = project.run("sasswrap", "diff", built / "libk.so", "new.so", "--exit-code", status=1).stdout
    assert re.search(r"\n- (/\*\w+\*/ F.* stall=\d) keep_issuing=0(.*)\n\+ \1 keep_issuing=1\2\n", shown)
    assert project.run("sasswrap", "diff", "new.so", "new.so", "--exit-code").stdout.startswith(
        "0 of 4 functions differ"
    )


def test_diff_of_recompiled_code(project, built):
    project.write("k.cu", kernel("hot").replace("i < 48", "i < 60") + kernel("fresh", ""))
    project.plain("-cubin", *gencode(80), "k.cu")
    changes = {change["name"]: change for change in project.json("diff", built / "k.cubin", "k.cubin")["functions"]}
    assert {name: change["status"] for name, change in changes.items()} == {
        "hot": "changed",
        "cold": "removed",
        "_Z5freshPf": "added",
    }
    old, new = (len(judge.code((folder / "k.cubin").read_bytes())["hot"]) // 16 for folder in (built, project))
    assert len(changes["hot"]["new"]) - len(changes["hot"]["old"]) == new - old > 0
    assert "fresh(float*): only in k.cubin" in project.run("sasswrap", "diff", built / "k.cubin", "k.cubin").stdout
    assert "cannot be a patch" in project.fails("sasswrap", "diff", built / "k.cubin", "k.cubin", "--patch", "p.toml")
    assert "no edit to save" in project.fails("sasswrap", "diff", "--patch", "k.cubin", "k.cubin")
