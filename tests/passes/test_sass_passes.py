"""ffma-interleave, ffma-deftz and patch, judged by nvdisasm."""

import re
import shutil

import pytest

from support import judge
from support.project import APPLY, gencode, kernel
from support.toolkits import DATA

INTERLEAVE = '[[pass]]\nname = "ffma-interleave"\nmode = "apply"\n'
DEFTZ = '[[pass]]\nname = "ffma-deftz"\n'
PATCH = '[[pass]]\nname = "patch"\npath = "edit.toml"\nmode = "apply"\n'


def listing(cubin):
    return re.findall(r"/\*\w{4}\*/\s+(?:@\S+ )?(.*?) ?;", judge.disassembly(cubin))


@pytest.mark.parametrize("arch", ["sm_80", "sm_90"])
def test_ffma_interleave_clears_exactly_what_the_rule_says(project, arch):
    project.plain("-cubin", f"-arch={arch}", DATA / "sgemm.cu")
    plain = (project / "sgemm.cubin").read_bytes()
    texts, wanted = listing(plain), judge.words(judge.code(plain)["sgemm"])
    for run in re.finditer("F{8,}", "".join("F" if text.startswith("FFMA") else "-" for text in texts)):
        seen, kept = set(), None
        for index in range(run.start(), run.start() + len(run[0]) * 9 // 16):
            b = texts[index].split(", ")[2].partition(".")[0].strip("-|")
            if wanted[index] >> 122 & 15 == 2 and (b not in seen or b == kept):
                wanted[index] ^= 1 << 123 | 1 << 109
            seen.add(b)
            kept = b if wanted[index] >> 123 & 1 else None
    project.configure(INTERLEAVE)
    project.run("sasswrap", "apply", "sgemm.cubin", "-o", "new.cubin")
    new = (project / "new.cubin").read_bytes()
    assert judge.words(judge.code(new)["sgemm"]) == wanted and new != plain
    assert [text.replace(".reuse", "") for text in listing(new)] == [text.replace(".reuse", "") for text in texts]
    project.run("sasswrap", "apply", "--check", "new.cubin")


def test_ffma_interleave_and_natural_yield_cannot_share_a_function(project, built):
    for config in (INTERLEAVE + APPLY + 'fn = "hot"', APPLY + 'fn = "hot"\n' + INTERLEAVE):
        project.configure(config)
        message = project.fails("sasswrap-nvcc", "-cubin", "-arch=sm_80", built / "k.ptx")
        assert "both apply to hot" in message and "ffma-interleave" in message and "natural-yield" in message
    assert not (project / "k.cubin").exists()
    for config in (INTERLEAVE + 'fn = "cold"\n' + APPLY + 'fn = "hot"', INTERLEAVE.replace("apply", "report") + APPLY):
        project.configure(config)
        project.run("sasswrap", "apply", built / "k.cubin", "-o", "out")


def test_ffma_deftz(project):
    project.write("k.cu", kernel("hot").replace("a + b + c", "a * b / sqrtf(c + k)"))
    command = ("-fatbin", "-ftz=true", *gencode(75, 120), "k.cu")
    project.plain(*command, "-o", "plain.fatbin")
    project.configure(DEFTZ + 'mode = "apply"')
    assert "allow_inexact = true is needed" in project.fails("sasswrap-nvcc", *command)
    project.configure(DEFTZ)
    assert "would rewrite" in project.run("sasswrap", "apply", "plain.fatbin").stdout
    project.configure(DEFTZ + 'mode = "apply"\nallow_inexact = true')
    project.wrap(*command)
    for (_, old), (_, new) in zip(
        judge.cubins(project / "plain.fatbin"), judge.cubins(project / "k.fatbin"), strict=True
    ):
        texts = listing(old)
        assert listing(new) == [text.replace("FFMA.FTZ", "FFMA") for text in texts] != texts
        assert any(text.startswith("FMUL.FTZ") for text in texts)
        assert {a ^ b for a, b in zip(*(judge.words(judge.code(c)["hot"]) for c in (old, new)), strict=True)} == {
            0,
            1 << 80,
        }
    project.run("sasswrap", "apply", "--check", "k.fatbin")


def save_an_edit(project, name="k.o"):
    project.run("sasswrap", "lift", name, "--fn", "hot", "--sm", "sm_80", "-o", "k.mlir")
    text = (project / "k.mlir").read_text().replace('"sass.FFMA_0x223"', '"sass.FFMA_0x223.RM"', 1)
    project.write("k.mlir", text.replace("wait = 0x0", "wait = 0x20", 1))
    project.run("sasswrap", "lower", "k.mlir", "--into", name, "-o", "edited.o")
    project.run("sasswrap", "diff", name, "edited.o", "--patch", "edit.toml")


def test_patch_is_made_on_every_build_until_the_code_changes(project):
    source = "namespace {" + kernel("hot", "") + "} void launch() { hot<<<1, 1>>>(0); }" + kernel("cold")
    project.write("k.cu", source)
    command = ("-c", "k.cu", *gencode(80, 90))
    project.plain(*command)
    save_an_edit(project)
    assert project.run("sasswrap", "diff", "--patch", "k.o", "edited.o").stdout == (project / "edit.toml").read_text()
    project.configure(PATCH)
    project.run("sasswrap", "apply", "--check", "k.o", status=1)

    project.write("elsewhere/k.cu", source)  # The name of a kernel in an anonymous namespace follows the path.
    findings = project.record(*command, "-MD", cwd="elsewhere")["findings"]
    assert [(f["arch"], f["outcome"], f["rewritten"]) for f in findings] == [
        ("sm_80", "rewrote", 2),
        ("sm_90", "declined", 0),
    ]
    built, wanted = (
        [sorted(judge.code(c).values()) for _, c in judge.cubins(project / p)] for p in ("elsewhere/k.o", "edited.o")
    )
    assert built == wanted and "edit.toml" in (project / "elsewhere/k.d").read_text()
    project.run("sasswrap", "apply", "--check", "elsewhere/k.o")

    for changed in (source, source.replace("float* p", "float* p, int more = 0", 1)):
        project.write("k.cu", changed.replace("i < 48", "i < 47", 1))
        assert "the compiler's code has changed" in project.fails("sasswrap-nvcc", *command, status=1)
        assert not (project / "k.o").exists()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("FFMA.RM", "FFMA.RP", "do not give the bytes"),
        ("wait_mask = 32", "wait_mask = 64", "does not fit"),
        ("wait_mask = 32", "wiat_mask = 32", "unknown key wiat_mask"),
        ("offset = 0x0000", "offset = 0x0008", "no instruction at 0x8"),
        ("format = 1", "format = 3", "its format is 3"),
        ("edits = [", "edits = ", "not a patch"),
    ],
)
def test_damaged_patch(project, built, old, new, words):
    shutil.copy(built / "k.cubin", project.dir)
    save_an_edit(project, "k.cubin")
    project.write("edit.toml", (project / "edit.toml").read_text().replace(old, new))
    project.configure(PATCH)
    assert words in project.fails("sasswrap", "apply", "k.cubin", "-o", "out")
    assert not (project / "out").exists()
