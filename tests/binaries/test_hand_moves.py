"""Moves and other edits in the MLIR text: `lower`, `diff`, the saved patch, and `verify --against`."""

import json
import re
import shutil

import pytest
import tomli

from sass_moves import judge as moves_judge
from sasswrap.errors import Error
from support import judge, verbs
from support.in_process import apply, block, output
from support.toolkits import tool


@pytest.fixture
def lower(tmp_path, movable, monkeypatch):
    """Lowers one function's text, after `edit` has changed its lines, from old.cubin to new.cubin."""
    monkeypatch.chdir(tmp_path)

    def run(name, edit, sm=80):
        shutil.copy(movable / f"{sm}.cubin", "old.cubin")
        text = output("lift", "old.cubin", "--fn", name)
        edit(lines := text.splitlines())
        assert lines != text.splitlines()
        (tmp_path / "k.mlir").write_text("\n".join(lines))
        return output("lower", "k.mlir", "--into", "old.cubin", "-o", "new.cubin")

    return run


def at(lines, pattern, start=0):
    return next(number for number in range(start, len(lines)) if re.search(pattern, lines[number]))


def replace(line_pattern, pattern, new):
    def edit(lines):
        lines[number] = re.sub(pattern, new, lines[number := at(lines, line_pattern)], count=1)

    return edit


def move(pattern, by):
    def edit(lines):
        number = at(lines, pattern)
        lines.insert(number + by, lines.pop(number))

    return edit


def against(status):
    return json.loads(output("verify", "new.cubin", "--against", "old.cubin", "--json", status=status))


def test_a_load_cannot_lose_its_barrier_to_a_later_load(lower):
    with pytest.raises(
        Error, match=r"k.mlir:\d+: it adds a write-barrier hazard in two_loads: `LDG.*no barrier is set"
    ):
        lower("two_loads", replace("LDG", r"wr_bar = \d", "wr_bar = 7"))


def test_a_call_cannot_lose_the_wait_for_its_argument(lower, tmp_path, movable):
    with pytest.raises(Error, match=r"write-barrier hazard in calling: `LDG[^`]*` at \w+, then `CALL.*still in flight"):
        lower("calling", replace("CALL", r"wait = 0x[1-9]\w*", "wait = 0x0"))
    code = judge.code(old := (movable / "80.cubin").read_bytes())["calling"]
    words = (word & ~(0x3F << 116) if word & 0xFFF == 0x944 else word for word in judge.words(code))
    (tmp_path / "new.cubin").write_bytes(old.replace(code, b"".join(word.to_bytes(16, "little") for word in words)))
    assert "then `CALL" in output("verify", "new.cubin", status=1)
    assert {finding["kind"] for finding in against(1)["findings"]} == {"write-barrier"}


def reading_the_result_too_soon(lines):
    result = re.search(r'operands = "(R\d+)', lines[at(lines, "RET") - 1])[1]
    replace(r"IMAD.*, 0x3, ", r"R\d+, 0x3", f"{result}, 0x3")(lines)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (replace("LDG.*rd_bar = [0-5]", r"wr_bar = \d", "wr_bar = 7"), "`RET.*still in flight, as no barrier is set"),
        (replace("LDG.*rd_bar = [0-5]", r"wr_bar = \d", "wr_bar = 4"), "`RET.*nothing waits on barrier 4"),
        (reading_the_result_too_soon, "`CALL.*, then `IMAD.*may be read before the result is there"),
    ],
)
def test_a_load_stays_protected_across_a_return(lower, edit, words):
    with pytest.raises(Error, match=f"write-barrier hazard in .*{words}"):
        lower("returning", edit)


def above_the_barrier(lines):
    lines.insert(at(lines, "BAR"), lines.pop(at(lines, "LDS")))


def edited_and_above_the_barrier(lines):
    replace("LDS", r'(\+0x\w+)?\]"', '+0x4]"')(lines)
    above_the_barrier(lines)


def out_of_the_loop(lines):
    lines.insert(at(lines, "BRA", number := at(lines, "LDG")), lines.pop(number))


@pytest.mark.parametrize(
    ("name", "edit", "sm", "words"),
    [
        ("two_loads", move("FMUL", -2), 80, r"a move in two_loads changes the data flow: `FMUL.*another value in R\d"),
        ("tiled", above_the_barrier, 80, r"changes the order of memory accesses.*`LDS.* and `BAR"),
        ("tiled", edited_and_above_the_barrier, 80, r"changes the order of memory accesses.*`LDS.* and `BAR"),
        ("looped", out_of_the_loop, 80, "has left its block"),
        ("looped", move("LDG", 1), 120, "sm_120 code has capsule sections"),
        (
            "spilling",
            replace("FFMA", r'(operands = "R\d+, R\d+), R\d+', r"\1, UR62"),
            90,
            "UR62, which no path has written",
        ),
    ],
)
def test_refused(lower, tmp_path, name, edit, sm, words):
    with pytest.raises(Error, match=rf"k.mlir:\d+: .*{words}"):
        lower(name, edit, sm)
    assert not (tmp_path / "new.cubin").exists()


def test_an_edit_of_the_data_flow_lowers_and_is_told(lower):
    said = lower("two_loads", replace("FMUL", r'operands = "(R\d+), (R\d+), R\d+"', r'operands = "\1, \2, \2"'))
    told = r"the edit changes the data flow: `FMUL R\d+, (R\d+), \1` at 0x\w+ now sees another value in \1"
    assert re.search(f"sm_80 two_loads: {told}", said) and re.search(told, output("diff", "old.cubin", "new.cubin"))
    (function,) = json.loads(output("diff", "old.cubin", "new.cubin", "--json"))["functions"]
    assert re.fullmatch(told, function["data_flow"])
    assert [(one["function"], one["kind"]) for one in against(1)["findings"]] == [("two_loads", "data-flow")]


def spill_up(lines):
    """The first spill store that can go one place up, which needs a longer stall or a record to follow it."""
    for number, line in enumerate(lines):
        before, source = lines[number - 1], re.search(r'STL.*operands = ".*, (R\d+)"', line)
        if source and "FFMA" in before and f'operands = "{source[1]},' not in before:
            lines.insert(number - 1, lines.pop(number))
            return


@pytest.mark.parametrize(
    ("name", "edit", "sm", "moves_a_record"), [("looped", move("LDG", 5), 80, False), ("spilling", spill_up, 90, True)]
)
def test_a_moved_line_is_lowered_saved_and_made_again(lower, tmp_path, name, edit, sm, moves_a_record):
    assert "data flow" not in lower(name, edit, sm) + output("diff", "old.cubin", "new.cubin")
    old, new = ((tmp_path / f"{side}.cubin").read_bytes() for side in ("old", "new"))
    assert list(moves_judge.problems(old, new, tool("nvdisasm"))) == []
    assert (old.replace(judge.code(old)[name], judge.code(new)[name]) != new) == moves_a_record
    assert [against(0)[key] for key in ("changed", "moves", "findings")] == [1, 1, []]
    output("verify", "new.cubin")

    output("diff", "old.cubin", "new.cubin", "--patch", "p.toml")
    saved = tomli.loads((tmp_path / "p.toml").read_text())
    assert saved["format"] == 2 and len(saved["function"][0]["moves"]) == 1
    assert not any("text" in row for row in saved["function"][0]["edits"])
    with pytest.raises(Error, match=r"experimental = true is needed to apply p.toml, which moves"):
        apply(tmp_path, old, block("patch", path="p.toml"))
    assert apply(tmp_path, old, block("patch", path="p.toml", experimental=True))[0] == new


def test_a_line_can_be_moved_and_edited_at_once(lower, tmp_path):
    def edit(lines):
        replace("LDG", r"sass\.LDG\w*\.E", "sass.LDG.E.EF")(lines)
        move("LDG", 5)(lines)

    assert "changes the data flow: `LDG.E.EF" in lower("looped", edit)
    output("diff", "old.cubin", "new.cubin", "--patch", "p.toml")
    (entry,) = tomli.loads((tmp_path / "p.toml").read_text())["function"]
    assert [row["offset"] for row in entry["edits"] if "text" in row] == [entry["moves"][0]["to"]]


def test_a_patch_of_the_first_format_still_applies_and_is_still_written(lower, tmp_path):
    lower("two_loads", replace("FMUL", r"FMUL_0x\w+", "FMUL.RZ"))
    (entry,) = (saved := tomli.loads(output("diff", "old.cubin", "new.cubin", "--patch")))["function"]
    (edit,) = entry["edits"]
    (tmp_path / "p.toml").write_text(
        f'format = 1\n\n[[function]]\nname = "two_loads"\narch = "sm_80"\nbefore = "{entry["before"]}"\n'
        f'after = "{entry["after"]}"\nedits = [\n  {{ offset = {edit["offset"]:#06x}, text = "{edit["text"]}" }},\n]\n'
    )
    patched, _ = apply(tmp_path, (tmp_path / "old.cubin").read_bytes(), block("patch", path="p.toml"))
    assert saved["format"] == 1 and patched == (tmp_path / "new.cubin").read_bytes()


def test_against_pairs_functions_by_name_and_architecture(movable, built):
    same = output("verify", built / "app", "--against", built / "k.o")
    assert "in all: 0 findings in 4 functions, of which 0 changed" in same
    said = output("verify", built / "k.cubin", "--against", built / "k.o", "--fn", "hot", status=1)
    assert f"(sm_120): hot is not in {built / 'k.cubin'}" in said
    assert "tiled is not in the old file" in output(
        "verify", movable / "80.cubin", "--against", built / "k.o", status=1
    )
    with pytest.raises(Error, match="Name one INPUT"):
        output("verify", built / "k.o", built / "k.o", "--against", built / "k.o")
    with pytest.raises(Error, match="holds no SASS"):
        output("verify", built / "k.o", "--against", built / "main.o")


USES = """.visible .entry k(.param .u64 p%s) { .reg .u64 %%p; .reg .u32 %%v; ld.param.u64 %%p, [p];
    %s st.u32 [%%p], %%v; }"""
EXTERNS = ".extern .func f(); .extern .func g(); .extern .global .u32 a; .extern .global .u32 b;"


@pytest.mark.parametrize(
    ("text", "flags", "words"),
    [
        (EXTERNS + USES % ("", "call <f|g>; mov.u32 %v, 1;"), ["-c"], "functions and variables that it refers to"),
        (EXTERNS + USES % ("", "ld.global.u32 %v, [<a|b>];"), ["-c"], "functions and variables that it refers to"),
        (".global .u32 a = <1|2>;" + USES % ("", "ld.global.u32 %v, [a];"), [], "initial values"),
        (".const .u32 a = <1|2>;" + USES % ("", "ld.const.u32 %v, [a];"), [], "its constants"),
        (USES % ("", ".shared .u32 s[<64|2>]; ld.volatile.shared.u32 %v, [s];"), [], "shared memory"),
        (USES % (", <.param .u64 q|.param .u32 q, .param .u32 r>", "mov.u32 %v, 1;"), [], "its parameters"),
    ],
    ids=["callee", "variable", "initialiser", "constant", "shared", "parameters"],
)
def test_equal_words_prove_nothing_if_what_they_refer_to_differs(tmp_path, monkeypatch, text, flags, words):
    monkeypatch.chdir(tmp_path)
    for name, side in (("old", r"\1"), ("new", r"\2")):
        verbs.assemble(tmp_path / f"{name}.cubin", re.sub(r"<(.*?)\|(.*?)>", side, text), flags=["-arch=sm_80", *flags])
    (finding,) = (proof := against(1))["findings"]
    assert (proof["changed"], finding["kind"]) == (0, "unproven") and words in finding["message"]


def test_verify_finds_fatbins_among_a_librarys_data(project, built):
    numbers = ",".join(map(str, (built / "zstd.fatbin").read_bytes()))
    decoy = "0x50,0xed,0x55,0xba,1,0,16,0,99,99,0,0,0,0,0,0"
    project.write("data.c", f"unsigned char decoy[] = {{{decoy}}}, code[] = {{{numbers}}};")
    project.run("gcc", "-shared", "-fPIC", "data.c", "-o", "libdata.so")
    report = json.loads(output("verify", project / "libdata.so", "--json"))
    assert report["functions"] == 4 and set(report["architectures"]) == {"sm_80", "sm_120"}
