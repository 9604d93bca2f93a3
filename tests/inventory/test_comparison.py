"""`diff` on whole builds: pairing, the gates, `--exit-code`, the Markdown and the page."""

import html
import re
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from sasswrap.inventory import alignment, baseline, pairing
from sasswrap.inventory.entries import Entry
from support import amd
from support.project import Project
from support.toolkits import ROOT, need, tool
from support.verbs import assemble, call, document, entry, module

BOUND = ".maxntid 256"
# Each kernel of the old build, and what it is in the new.
KERNELS = {
    "longer": ({"values": 2}, {"values": 2, "factor": "%r0; div.u32 %r1, %r1, %r0"}),
    "lighter": ({"values": 60}, {"values": 4}),
    "spiller": ({"values": 8}, {"values": 40, "directives": ".maxnreg 24"}),
    "crowded": ({"directives": BOUND, "shared": 400}, {"directives": BOUND, "shared": 48000}),
    "same": ({}, {}),
    "gone": ({"values": 3}, None),
    "fresh": (None, {"values": 5}),
}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    top = tmp_path_factory.mktemp("comparison")
    for side, path in enumerate(("old/a.cubin", "new/renamed/b.cubin")):
        assemble(
            top / path, *(entry(name, **sides[side]) for name, sides in KERNELS.items() if sides[side] is not None)
        )
    call("inspect", top / "old", "--save", top / "saved")
    return top


@pytest.fixture
def here(made, monkeypatch):
    monkeypatch.chdir(made)
    return made


def kernel(name, file="a.o", code="a", **figures):
    usual = dict.fromkeys(("spills", "stack", "static_shared", "barriers"), 0) | {"registers": 32, "size": 1000}
    return Entry(name, "cubin", "sm_80", file, True, usual | figures, code * 12)


def saved(path, *kernels):
    path.write_bytes(baseline.text(kernels))
    return path


@pytest.mark.parametrize("old", ["old", "saved"])
def test_the_worst_change_comes_first(here, old):
    done = call("diff", old, "new")
    lines = done.stdout.splitlines()
    assert [re.search(r"^(\w+): .* sm_80 (\w+) in", line).groups() for line in lines[:6]] == [
        ("worse", "spiller"),
        ("worse", "crowded"),
        ("missing", "gone"),
        ("worse", "longer"),
        ("added", "fresh"),
        ("better", "lighter"),
    ]
    assert (
        lines[1] == "worse: occupancy 100% -> 37.5%, shared 400 -> 48000: sm_80 crowded in a.cubin -> renamed/b.cubin"
    )
    assert (done.status, lines[-1]) == (0, "5 kernels compared: 4 changed (3 worse, 1 better), 1 added, 1 removed")


@pytest.mark.parametrize(
    ("rules", "failed"),
    [
        ("spills", ["spiller"]),
        ("stack", ["spiller"]),
        ("occupancy", ["crowded"]),
        ("occupancy=62.5", []),
        ("occupancy=62%", ["crowded"]),
        ("shared=47600", []),
        ("shared=47599", ["crowded"]),
        ("size=5%", ["spiller", "longer"]),
        ("size=5000%", []),
        ("Missing, spills=1000", ["gone"]),
        ("missing=1", []),
    ],
)
def test_fail_on(here, rules, failed):
    found = document("diff", "saved", "new", "--fail-on", rules)
    assert [change["name"] for change in found["functions"] if change["failed"]] == failed
    assert found["ok"] == (not failed)
    assert call("diff", "old/a.cubin", "new/renamed/b.cubin", "--fail-on", rules).status == bool(failed)


def test_bad_usage_and_a_check_of_nothing(here, tmp_path):
    for args, cause in (
        (("new", "--fail-on", "spill"), "Did you mean 'spills'?"),
        (("new", "--fail-on", "size=big"), "A tolerance is a number or a percentage"),
        ((tmp_path, "--fail-on", "spills"), "so nothing was checked"),
        (("new", "--exit-code", "--fn", "misspelt"), "so nothing was checked"),
        (("new", "--code"), "a baseline holds no code"),
        (("new", "--patch"), "--patch takes two files"),
        (("new", "--markdown", "--json"), "cannot both go to stdout"),
        (("new", "--html", "saved"), "is an input too"),
    ):
        done = call("diff", "saved", *args)
        assert done.status == 2 and cause in done.error
    assert call("diff", "saved", tmp_path, "--fail-on", "missing").status == 1
    assert "is an input too" in call("inspect", "old", "--save", "old/a.cubin").error


def test_an_unknown_figure_fails_once_the_kernel_changes(tmp_path):
    def status(old, new, key):
        return call("diff", saved(tmp_path / "old", old), saved(tmp_path / "new", new), "--fail-on", key).status

    unknown = kernel("k", code="b", stack=None)
    assert [status(old, unknown, "stack=99999") for old in (kernel("k"), unknown, kernel("k", stack=None))] == [1, 0, 1]
    assert status(unknown, kernel("k", stack=8), "stack") == status(kernel("k"), unknown, "spills") == 0
    assert [status(kernel("k", spills=None), kernel("k", spills=n), "spills=4") for n in (0, 4, 5)] == [0, 0, 1]
    # With no launch bound, 96 to 104 registers costs a block of 128 threads, and none of 256.
    assert status(kernel("k", registers=96), kernel("k", registers=104), "occupancy") == 1
    assert call("diff", tmp_path / "old", tmp_path / "new", "--fail-on", "occupancy", "--threads", "256").status == 0


def test_a_gate_on_figures_that_no_kernel_has_is_an_error(tmp_path):
    shader = saved(tmp_path / "old", Entry("main", "spirv", "spv1.0", "a.spv", True, {"size": 80}, "a" * 12))
    assert "no kernel that has a figure for spills or" in call("diff", shader, shader, "--fail-on=spills,stack").error
    assert call("diff", shader, shader, "--fail-on=spills,size").status == 0


def test_a_shaders_unknown_size_fails_once_its_constants_change(tmp_path):
    main = Entry("main", "spirv", "spv1.0", "a.spv", True, {"static_shared": None, "size": 80}, "a" * 12)
    rest = main._replace(is_kernel=False, figures={})
    old, new = (saved(tmp_path / digit, main, rest._replace(code=digit * 12)) for digit in "12")
    assert [call("diff", old, other, "--fail-on=shared").status for other in (old, new)] == [0, 1]


def test_a_kernel_is_judged_when_its_target_gains_a_suffix(tmp_path):
    old = saved(tmp_path / "old", kernel("k")._replace(arch="sm_90"), kernel("k"))
    for spills, gate in ((0, "--exit-code"), (3, "--fail-on=spills")):
        new = saved(tmp_path / "new", kernel("k", spills=spills)._replace(arch="sm_90a"), kernel("k"))
        done = call("diff", old, new, gate)
        assert done.status == 1 and "its target differs: sm_90a k" in done.stdout


def test_functions_that_are_not_linked_yet(tmp_path):
    caller = ".extern .func f(.param .u64 p); .visible .entry k() { .param .u64 p; st.param.u64 [p], 0; call f, (p); }"
    for folder, sizes in (("old", (2, 30)), ("new", (30, 2))):
        functions = (entry(name, size).replace(".entry", ".func") for name, size in zip("fg", sizes, strict=True))
        assemble(tmp_path / folder / "k.cubin", caller, flags=("-arch=sm_80", "-c"))
        assemble(tmp_path / folder / "f.cubin", *functions, flags=("-arch=sm_80", "-c"))
    call("inspect", tmp_path / "old", "--save", tmp_path / "saved")
    for gate in ("--exit-code", "--fail-on=registers"):
        assert [call("diff", tmp_path / "saved", tmp_path / new, gate).status for new in ("old", "new")] == [0, 1]


def test_pairing():
    def pairs(old, new):
        return {(a and (a.name, a.file), b and (b.name, b.file)) for a, b in pairing.pairs(old, new)}

    old = [kernel("k", "a.o", "a"), kernel("k", "b.o", "b"), kernel("only_a", "a.o"), kernel("only_b", "b.o")]
    swapped = [kernel("k", "a.o", "b"), kernel("k", "b.o", "a")]
    assert pairs(old[:2], swapped) == {(("k", name), ("k", name)) for name in ("a.o", "b.o")}
    renamed = [kernel("k", "y.o", "c"), kernel("k", "z.o", "d"), kernel("only_a", "z.o"), kernel("only_b", "y.o")]
    assert (("k", "a.o"), ("k", "z.o")) in pairs(old, renamed)
    for before, after, is_one in (
        ("_Z1kPf", "_Z1kPfi", True),
        ("_Z1kIfEvPT_", "_Z1kIdEvPT_", False),
        ("_ZN3cub17CUB_200802_SM_8604SortILb1EiEEvv", "_ZN3cub16_V_300500_SM_8606detail4SortILb1EjiEEvv", True),
        ("_ZN3cub17CUB_200802_SM_8604SortIiEEvv", "_ZN3cub17CUB_200802_SM_8604SortIfEEvv", False),
    ):
        assert len(pairs([kernel(before)], [kernel(after)])) == 2 - is_one


def test_anonymous_kernels_pair_across_checkouts_files_and_toolkits(tmp_path):
    source = "namespace { __device__ int n = 3; __global__ void k(int* p) { *p = n; } }\nvoid* address = (void*)k;\n"
    for folder, name, toolkit, *flags in (("one", "a", "13"), ("two", "b", "13", "-lineinfo"), ("old", "c", "12.9")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / f"{name}.cu").write_text(source)
        command = [tool("nvcc", toolkit), "-fatbin", "-arch=sm_80", *flags, f"{name}.cu"]
        subprocess.run(command, cwd=tmp_path / folder, check=True)
    call("inspect", tmp_path / "one", "--save", tmp_path / "saved")
    assert call("diff", tmp_path / "one" / "a.fatbin", tmp_path / "two" / "b.fatbin", "--exit-code").status == 0
    assert call("diff", tmp_path / "saved", tmp_path / "two", "--exit-code") == (
        0,
        "1 kernel compared: 0 changed\n",
        "",
    )
    counts = document("diff", tmp_path / "old", tmp_path / "saved", "--fail-on", "missing")["kernels"]
    assert (counts["compared"], counts["added"], counts["removed"]) == (1, 0, 0)


USES = """.visible .entry k(.param .u64 p) { .reg .u64 %%p; .reg .u32 %%v; ld.param.u64 %%p, [p];
    %s st.u32 [%%p], %%v; }"""
TWO = ".global .u32 a; .global .u32 b;\n"


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        (
            *(f".const .u32 t[2] = {{{n}, 7}};\n" + USES % "ld.const.u32 %v, [t];" for n in (1, 2)),
            "+ t at 0x0, flags 0x0, 8 bytes: 02000000 07000000",
        ),
        (*(f".global .u32 g = {n};\n" + USES % "ld.global.u32 %v, [g];" for n in (1, 2)), "+ g at 0x0"),
        (*(f".global .u32 g[{n}];\n" + USES % "ld.global.u32 %v, [g];" for n in (1, 2)), "8 bytes"),
        (*(TWO + USES % f"ld.global.u32 %v, [{name}];" for name in "ab"), "sm_90"),
        (entry("k", directives=".maxntid 128"), entry("k", directives=BOUND), "threads 128 -> 256"),
        (entry("k", directives=BOUND), entry("k", directives=".reqntid 256"), "its attributes differ"),
        (*(entry("k", directives=f".reqnctapercluster {n}") for n in (2, 4)), "its attributes differ"),
        (entry("k", shared=400), entry("k", shared=800), "shared 1424 -> 1824"),
    ],
    ids=["constant", "initialiser", "size", "address", "bound", "required", "cluster", "shared"],
)
def test_exit_code_sees_all_that_can_change_what_runs(tmp_path, old, new, shown):
    for name, text in (("old", old), ("new", new)):
        assemble(tmp_path / f"{name}.cubin", text, flags=["-arch=sm_90"])
        (tmp_path / f"{name}.ptx").write_text(module(text))
    done = call("diff", tmp_path / "old.cubin", tmp_path / "new.cubin", "--exit-code")
    assert done.status == 1 and shown in done.stdout
    if shown != "sm_90":  # Another address may be no more than another operand.
        assert "cannot be a patch" in call("diff", tmp_path / "old.cubin", tmp_path / "new.cubin", "--patch").error
    for suffix in ("cubin", "ptx"):
        call("inspect", tmp_path / f"old.{suffix}", "--save", tmp_path / "saved")
        statuses = [
            call("diff", tmp_path / "saved", tmp_path / f"{n}.{suffix}", "--exit-code").status for n in ("old", "new")
        ]
        assert statuses == [0, 1]


def test_exit_code_on_amd_code(tmp_path):
    text = """@t = {0} addrspace(4) constant [2 x i32] [i32 {1}, i32 7]
        define amdgpu_kernel void @k(ptr %p) "amdgpu-flat-work-group-size"="1,{2}" {{
          store ptr addrspace(4) @t, ptr %p
          ret void
        }}"""
    cases = {"named": ("protected", 1, 64), "named2": ("protected", 2, 64), "bound": ("protected", 1, 128)}
    cases |= {"bare": ("private", 1, 64), "bare2": ("private", 2, 64)}
    for name, values in cases.items():
        (tmp_path / f"{name}.ll").write_text(text.format(*values))
    flags = ("-w", "-target", "amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib", "-c")
    subprocess.run([need(amd.CLANG), *flags, *(f"{name}.ll" for name in cases)], cwd=tmp_path, check=True)
    for name in ("bare", "bare2"):
        subprocess.run(
            [amd.llvm_tool("ld.lld"), "-shared", "-s", f"{name}.o", "-o", f"{name}.o"], cwd=tmp_path, check=True
        )
    for old, new, shown in (
        ("named", "named2", "+ t, 8 bytes: 02"),
        ("named", "bound", "threads 64 -> 128"),
        ("bare", "bare2", "+ .rodata"),
    ):
        done = call("diff", tmp_path / f"{old}.o", tmp_path / f"{new}.o", "--exit-code")
        assert done.status == 1 and shown in done.stdout
    call("inspect", tmp_path / "named.o", "--save", tmp_path / "saved")
    assert call("diff", tmp_path / "saved", tmp_path / "named.o", "--exit-code").status == 0


ODD = [
    "_Z1kIfEvPT_",
    "a|b",
    "`x` **y** @team",
    "<img src=x onerror=alert(1)>",
    "[a](http://b) \\| &amp;",
    "</details>\n# h",
]


def test_names_stay_text_in_the_markdown_and_the_page(tmp_path):
    old = saved(tmp_path / "old", *(kernel(name, name) for name in ODD))
    new = saved(tmp_path / "new", *(kernel(name, name, spills=3) for name in ODD))
    done = call("diff", old, new, "--fail-on", "spills", "--markdown", "--html", tmp_path / "page.html")
    assert done.status == 1 and done.stdout.startswith("### GPU kernels: 6 kernels failed on spills\n")
    rendered = MarkdownIt("commonmark").enable("table").render(done.stdout)
    wanted = {"void k<float>(float*)", *(name.replace("\n", "\\n") for name in ODD[1:])}
    for page in (rendered, (tmp_path / "page.html").read_text()):
        cells = re.findall(r"<td><code>([^<]*)</code></td>", page)
        assert wanted <= set(map(html.unescape, cells))
        assert not re.search(r"<(img|a|script|em)\b", page)


def test_the_comment_and_the_plots_stay_small_for_a_large_build(tmp_path):
    old = saved(tmp_path / "old", *(kernel(f"{'<|>' * 99}{n}", size=1000 + n) for n in range(1500)))
    new = saved(
        tmp_path / "new", *(kernel(f"{'<|>' * 99}{n}", size=1000 + n, registers=33 + n % 9) for n in range(1500))
    )
    comment = call("diff", old, new, "--markdown").stdout
    assert len(comment) < 50_000 and re.search(r"\n1,4\d\d smaller changes left out", comment)
    assert (
        "| registers 32 → 41 |" not in comment and "occupancy 100% → 62.5% at 256 threads, registers 32 → 41" in comment
    )
    plots = dict(re.findall(r"<h2>(.*?)</h2>(.*?)</figure>", call("diff", old, new, "--html").stdout))
    assert list(plots) == ["Registers", "Occupancy, percent", "Code, bytes"]
    dots = re.findall(r'<circle class="(\w+)" cx="(\d+)" cy="(\d+)".*?<title>(\d+) → (\d+)', plots["Registers"])
    assert {(tone, x, old) for tone, x, _, old, _ in dots} == {("flagged", "193", "32")}
    assert all(int(y) == round(228 - 220 * int(new) / 48) for _, _, y, _, new in dots) and len(dots) == 9
    assert "and 1,400 more, which --all lists" in call("diff", old, new).stdout


def test_the_recipe_in_the_docs(made, tmp_path):
    section = (ROOT / "docs" / "regressions.md").read_text().split("## In CI")[1].split("\n## ")[0]
    save, check = re.findall(r"```sh\n(.*?)```", section, re.S)
    project = Project(tmp_path)
    shutil.copytree(made / "old", project / "build")
    project.run("sh", "-ec", save + check)
    assert (project / "comment.md").read_text().startswith("### GPU kernels: no kernel failed on spills, occupancy")
    shutil.copy(made / "new" / "renamed" / "b.cubin", project / "build" / "a.cubin")
    project.run("sh", "-ec", check, status=1)
    assert re.search(
        r"\n\| \*\*failed\*\* \| `spiller` .* \*\*spills 0 → \d+\*\*", (project / "comment.md").read_text()
    )
    assert "4 kernels failed on" in (project / "kernels.html").read_text()


@settings(max_examples=150)
@given(*[st.lists(st.sampled_from("aabbcdefghij"), max_size=30)] * 2, st.sampled_from((2, 6, 2048)))
def test_hunks_turn_the_old_lines_into_the_new(old, new, window):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(alignment, "_EXACT_LINES", window)
        result, hunks = list(old), alignment.hunks(old, new)
        assert alignment.hunks(old, old) == []
    for left, right in hunks[::-1]:
        result[left.start : left.stop] = new[right.start : right.stop]
    assert result == new


def test_a_long_listing_loses_only_the_lines_that_changed():
    old = [f"line {n}" if n % 3 else "the same again" for n in range(30_000)]
    new = [*old[:100], *["inserted"] * 5000, *old[100:20_000], *old[20_010:]]
    assert [tuple(map(len, hunk)) for hunk in alignment.hunks(old, new)] == [(0, 5000), (10, 0)]
