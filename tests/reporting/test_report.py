"""`sasswrap report`: what it shows of a build, which records it takes, and what its gate refuses."""

import copy
import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sasswrap.errors import Error
from sasswrap.reporting import builds, page, table
from sasswrap.reporting.summary import Summary
from support import judge, verbs
from support.project import APPLY, REPORT, Project, gencode, kernel
from support.toolkits import need

BUDGET = '[[pass]]\nname = "budget"\nmax_registers = 4\n'
IDLE = '[[pass]]\nname = "natural-yield"\nid = "idle"\nfn = "no_such_kernel"\n'


def assemble(project, built, output="k.cubin", source="k.ptx", **options):
    if not (project / source).exists():
        project.write(source, (built / "k.ptx").read_bytes())
    return project.run("sasswrap-ptxas", "-arch=sm_80", source, "-o", output, **options)


def outputs(report):
    return sorted(path.rpartition("/")[2] for file in report["files"] for path in file["outputs"])


def kernels(report):
    return {(k["arch"], k["function"]): k for file in report["files"] for k in file["kernels"]}


def problems(project, *args, **options):
    return project.json("report", "--check", *args, status=1, **options)["problems"]


def test_a_miss_and_a_hit_show_what_the_vendors_tools_see(project, built):
    project.configure(APPLY + 'fn = "hot"\n')
    project.write("k.ptx", (built / "k.ptx").read_bytes())
    assemble(project, built)
    miss = project.json("report")
    (hot,) = kernels(miss).values()
    old, new = (judge.code(path.read_bytes())["hot"] for path in (built / "k.cubin", project / "k.cubin"))
    changed = [at for at in range(0, len(old), 16) if old[at : at + 16] != new[at : at + 16]]
    assert hot["rewritten"] == miss["totals"]["rewritten"] == len(changed) > 0
    words = [[at, *(code[at : at + 16][::-1].hex() for code in (old, new))] for at in changed]
    assert hot["findings"][0]["detail"]["words"] == words
    usage = project.run(project.nvcc.with_name("cuobjdump"), "-res-usage", "-fun", "hot", "k.cubin").stdout
    assert f"REG:{hot['after']['registers']} STACK:{hot['after']['stack']} " in usage
    ptxas = next(step for step in miss["time"]["steps"] if step["name"] == "ptxas")
    assert ptxas["seconds"] > 0 == ptxas["saved"]

    assemble(project, built)
    hit = project.json("report", "--check")
    assert (miss["files"][0]["cache"], hit["files"][0]["cache"]) == ("miss", "hit")
    assert kernels(hit) == kernels(miss)
    assert {"name": "ptxas", "seconds": 0, "saved": ptxas["seconds"]} in hit["time"]["steps"]
    lines = project.run("sasswrap", "report").stdout.splitlines()
    assert lines[0].startswith("k.ptx -> k.cubin: cache hit, ")
    assert lines[2].split() == [
        "sm_80",
        "natural-yield",
        "rewrote",
        *map(str, (len(changed), *hot["after"].values())),
        "hot",
    ]


def test_a_pass_on_text_shows_its_figures_and_lines(project, built):
    project.configure('[[pass]]\nname = "max-registers"\nmax_registers = 32\nmode = "apply"\nfn = "hot"\n')
    project.write("k.ptx", verbs.module(verbs.entry("hot", 60)))
    assemble(project, built)
    (hot,) = kernels(project.json("report")).values()
    assert (hot["kind"], hot["before"]["max_registers"], hot["after"]["max_registers"]) == ("ptx", None, 32)
    assert [line for line in hot["findings"][0]["detail"]["lines"] if line[0] == "+"] == ["+.maxnreg 32 {"]
    assert "any -> 32" in project.run("sasswrap", "report").stdout


def test_functions_are_paired_by_name_when_a_pass_deletes_one(project):
    project.configure('[[pass]]\nname = "late-inline"\nmode = "apply"\nmax_locations = 1\n')
    body = "if (v[0] > *p) v[1] += *p; v[0] *= v[1];" * 8
    source = f"""
        #define KERNEL extern "C" __attribute__((global)) void
        __attribute__((device)) static void inner(float* v, volatile float* p) {{ {body} }}
        KERNEL outer(float* p) {{ float v[2] = {{p[0], p[1]}}; inner(v, p); *p = v[1]; }}
        KERNEL other(float* p) {{ *p = 1; }}
    """
    project.write("k.hip", source)
    flags = "-x hip -O3 -nogpuinc -nogpulib --offload-arch=gfx90a --cuda-device-only -mllvm -amdgpu-inline-max-bb=1"
    project.run("sasswrap-clang", *flags.split(), "-c", "k.hip", SASSWRAP_CLANG=need("clang++-19"))
    found = {name: k for (_, name), k in kernels(project.json("report")).items() if name}
    (inner,) = (k for name, k in found.items() if "inner" in name)
    assert inner["before"]["instructions"] > 0 and inner["after"] == {}
    assert found["outer"]["after"]["instructions"] > inner["before"]["instructions"] / 2
    assert any(line[0] == "-" and "inner" in line for line in found["outer"]["findings"][0]["detail"]["lines"])
    assert "-> gone" in project.run("sasswrap", "report").stdout


def test_diffs_are_bounded_and_apply_gathers_none(project, built):
    project.configure(APPLY)
    project.write("k.cu", kernel("hot").replace("48", "2000"))
    (finding,) = project.record("-cubin", "-arch=sm_80", "k.cu")["findings"]
    assert finding["rewritten"] > len(finding["detail"]["words"]) == 128
    applied = project.json("apply", built / "k.cubin", "-o", "patched.cubin")["findings"]
    assert applied and not any("detail" in finding for finding in applied)


def test_only_this_projects_current_outputs(project, built):
    for name in ("one", "two"):
        project.write(f"{name}/sasswrap.toml", APPLY)
        project.write(f"{name}/src/k.ptx", (built / "k.ptx").read_bytes())
    (project / "build").mkdir()
    assemble(project, built, "two/other.cubin", "two/src/k.ptx")
    for name in ("kept", "deleted", "touched"):
        assemble(project, built, f"build/{name}.cubin", "one/src/k.ptx")
    project.run("sasswrap-ptxas", "-arch=sm_80", "../one/src/k.ptx", "-o", "./kept.cubin", cwd="build")
    shutil.copy(project / "one/src/k.ptx", project / "one/renamed.ptx")
    assemble(project, built, "build/orphan.cubin", "one/renamed.ptx")
    (project / "one/renamed.ptx").unlink()
    (project / "build/deleted.cubin").unlink()
    (project / "build/touched.cubin").touch()
    (project / "link").symlink_to("one")
    for folder in ("one", "one/src", "link", "build"):
        assert outputs(project.json("report", "--check", cwd=folder)) == ["kept.cubin", "touched.cubin"]
    assert outputs(project.json("report", "--config", "../two/sasswrap.toml", cwd="one")) == ["other.cubin"]
    assert len(outputs(project.json("report", "--all", cwd="one"))) == 4

    assemble(project, built, "build/kept.cubin", "one/src/k.ptx", SASSWRAP_DISABLE=1)
    report = project.json("report", "--check", cwd="one", status=1)
    assert outputs(report) == ["touched.cubin"]
    assert "something else has written" in report["problems"][0] and "kept.cubin" in report["problems"][0]
    project.write("two/sasswrap.toml", REPORT)
    assert problems(project, cwd="two") == ["sasswrap.toml has changed since the build of other.cubin. Build again."]


def test_a_call_with_several_outputs_gives_way_one_by_one(project, built):
    project.configure(APPLY)
    for name in "ab":
        project.write(f"{name}.ptx", (built / "k.ptx").read_bytes())
    project.wrap("-cubin", "-arch=sm_80", "a.ptx", "b.ptx")
    project.wrap("-cubin", "-arch=sm_86", "a.ptx")
    files = project.json("report")["files"]
    seen = [{(k["image"].rpartition("/")[2], k["arch"]) for k in file["kernels"]} for file in files]
    assert seen == [{("a.ptx", "sm_86")}, {("b.ptx", "sm_80")}]


def test_check_lists_every_problem_at_once(project, built):
    required = "required = true\n"
    project.configure(REPORT + required + BUDGET + IDLE + required + IDLE.replace("idle", "optional"))
    records = {"SASSWRAP_REPORT_DIR": project / "records"}
    assemble(project, built, **records)
    project.write("k.cu", kernel("hot"))
    project.wrap("-fatbin", "-gencode=arch=compute_80,code=compute_80", "k.cu", **records)
    project.write("bad.ptx", "nonsense")
    assemble(project, built, "bad.cubin", "bad.ptx", status=None, **records)
    (project / "k.cubin").unlink()  # A named folder stands by itself.
    text = "\n".join(found := problems(project, "records"))
    assert found == problems(project, **records)
    for function in ("hot", "cold"):
        assert f"budget flagged {function} for sm_80 in k.ptx: it uses" in text
    assert "the build of bad.cubin failed" in text
    assert "block 1, pass natural-yield, is required and declined k.cu (sm_80): it is PTX alone" in text
    assert "(idle), is required and" in text and "optional" not in text
    assert problems(project, "records", "--fn", "hot", "--sm", "sm_90") == found
    assert "problem: budget flagged hot" in project.run("sasswrap", "report", "records").stdout


def test_a_required_block_must_match_in_some_file(project, built):
    project.configure(REPORT + 'required = true\nfile = "b.ptx"\n' + IDLE)
    assemble(project, built, "a.cubin", "a.ptx")
    assert problems(project) == ["block 1, pass natural-yield, is required and matched nothing"]
    assemble(project, built, "b.cubin", "b.ptx")
    assert project.json("report", "--check")["warnings"] == ["block 2, pass natural-yield (idle), matched nothing"]


def test_a_failure_stands_until_the_file_is_built(project, built):
    project.configure(REPORT + "max_stal = 1\n")
    assemble(project, built, status=2)
    (problem,) = problems(project)
    assert "the build of k.cubin failed" in problem and "max_stal" in problem
    project.configure(REPORT)
    assemble(project, built)
    assemble(project, built, "build/meson-private/no-such-folder/probe.cubin", status=None)
    assert project.json("report", "--check", "--all")["totals"]["would_rewrite"] > 0


def test_a_probe_that_fails_does_not_fail_the_gate(project, built):
    project.configure(APPLY)
    project.env["SASSWRAP_REPORT_DIR"] = project.base / "records"
    for source, output in (("gone.ptx", "t.cubin"), ("kept.ptx", "/dev/null"), ("real.ptx", "real.cubin")):
        project.write(source, "no PTX")
        assert assemble(project, built, output, source, status=None).returncode
    (project / "gone.ptx").unlink()
    assemble(project, built)
    assert problems(project) == ["the build of real.cubin failed: see the compiler's messages"]
    (project / "real.ptx").unlink()
    assert (
        "left out: the failed compile of real.ptx, kept.ptx, gone.ptx"
        in project.run("sasswrap", "report", "--check").stdout
    )
    (project / "k.ptx").unlink()  # As if the records were on another machine, where no source says anything.
    assert len(problems(project)) == 2


def test_nothing_does_not_pass(project, built):
    (project / "empty").mkdir()
    for args, variables in (([], {}), (["empty"], {}), ([], {"SASSWRAP_REPORT_DIR": "unmade"})):
        assert "no build is on record" in problems(project, *args, **variables)[0]
    assert "missing is no folder" in project.fails("sasswrap", "report", "--check", "missing")
    assemble(project, built, SASSWRAP_REPORT_DIR="empty")
    assert "no compile found a config" in problems(project, "empty")[0]
    (record,) = (project / "empty").iterdir()
    project.write("empty/report.json", "")
    record.write_text(record.read_text()[:-20])
    assert f"{record.name} is no whole record" in project.fails("sasswrap", "report", "--check", "empty")


@pytest.mark.parametrize(
    ("config", "code", "warning"),
    [
        (APPLY, "sm_80,compute_80", "embedded PTX (compute_80) lets the driver run unpatched code"),
        (APPLY, "compute_80", "there is only PTX (compute_80)"),
        (APPLY + 'sm = "sm_120"\n', "sm_80,compute_80", "embedded PTX"),
        (APPLY + 'sm = "sm_75"\n', "sm_80,compute_80", None),
        (APPLY + 'fn = "no_such_kernel"\n', "sm_80,compute_80", None),
        (APPLY, "sm_80", None),
        (REPORT, "sm_80,compute_80", None),
    ],
)
def test_ptx_that_a_driver_could_run_unpatched(project, built, config, code, warning):
    project.configure(config)
    project.write("k.ptx", (built / "k.ptx").read_bytes())
    project.wrap("-fatbin", "-arch=compute_80", f"-code={code}", "k.ptx")
    warnings = [text for text in project.json("report", "--check")["warnings"] if "PTX" in text]
    assert [text.startswith(f"k.fatbin: {warning}") for text in warnings] == [True] * bool(warning)


def test_separable_code_needs_its_link_on_record(project):
    project.write("tree/sasswrap.toml", APPLY + "required = true\n")
    project.write("tree/k.cu", kernel("hot"))
    project.wrap("-dc", "-arch=sm_80", "tree/k.cu")
    (problem,) = problems(project, cwd="tree")
    assert "deferred to a device link that is not on record" in problem
    project.wrap("-dlink", *gencode(80), "k.o")  # Where no config is found.
    report = project.json("report", "--check", cwd="tree")
    assert outputs(report) == ["a_dlink.o", "k.o"] and report["totals"]["rewritten"] > 0 and not report["warnings"]


@pytest.fixture(scope="module")
def real(tmp_path_factory, built):
    project = Project(tmp_path_factory.mktemp("real"))
    project.configure(APPLY + BUDGET + '[[pass]]\nname = "max-registers"\nmax_registers = 32\n')
    project.write("k.ptx", (built / "k.ptx").read_bytes())
    record = project.record("-fatbin", "-arch=sm_80", "k.ptx")
    for finding in record["findings"]:
        del finding["offsets"][1:], finding["detail"].get("words", [])[1:]
    return project.tmp, record


@given(st.data(), st.sampled_from([None, True, -1, 1e308, 2**70, "", "\0\ud800", "sm_80", [], [[]], {}, {"a": 1}]))
def test_a_damaged_record_is_an_error_or_a_report(real, data, value):
    folder, record = real[0], copy.deepcopy(real[1])
    holder = (
        record[data.draw(st.sampled_from(["findings", "products", "blocks"]))] if data.draw(st.booleans()) else record
    )
    while True:
        key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
        if not (holder[key] and isinstance(holder[key], (dict, list)) and data.draw(st.integers(0, 4))):
            break
        holder = holder[key]
    holder[key] = value
    (folder / f"k-{'0' * 16}.json").write_text(json.dumps(record))
    try:
        summary = Summary(builds.in_folder(str(folder)))
    except Error as error:
        assert "0.json" in str(error)
    else:
        assert list(table.lines(summary)) and json.dumps(summary.document()) and page.render(summary)
