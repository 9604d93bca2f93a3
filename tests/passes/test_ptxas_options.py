"""ptxas-options in real builds. The judge is NVIDIA's compiler, given the same flags for the whole file."""

import pytest

from sasswrap.errors import Error
from support import judge
from support.assembling import CHIPS, assemble, ptx_of, with_directive
from support.in_process import apply, block
from support.project import APPLY, gencode, kernel
from support.toolkits import tool

SOURCE = (
    kernel("cold")
    + """
extern "C" __global__ void hot(float* p, const float* q) {
  float a[40];
#pragma unroll
  for (int i = 0; i < 40; i++) a[i] = q[i * threadIdx.x];
#pragma unroll
  for (int i = 0; i < 40; i++) p[i * threadIdx.x] = fmaf(a[39 - i], a[i * 7 % 40], a[i * 3 % 40]);
}
"""
)
CAP = "-maxrregcount=24"
PTXAS = ("sasswrap-ptxas", "-arch=sm_90", "k.ptx", "-o", "k.cubin")


def options(**values):
    return block("ptxas-options", **{"fn": "hot"} | values)


def vendor(*flags, ptx=None):
    return judge.code(assemble(ptx or ptx_of(SOURCE), "sm_90", *flags)[0])


def built(project, config, *flags):
    """The code, and the findings."""
    project.write("k.ptx", ptx_of(SOURCE))
    project.configure(config)
    record = project.record(*PTXAS[1:], *flags, program=PTXAS[0])
    return judge.code((project / "k.cubin").read_bytes()), record["findings"]


@pytest.mark.parametrize(
    ("toolkit", "mode", "chips"),
    [
        ("13", ["-fatbin", "-lineinfo"], ["sm_120"]),
        *(
            pytest.param(toolkit, mode, CHIPS, marks=pytest.mark.slow)
            for toolkit in ("13", "12.9")
            for mode in (
                ["-c", "-lineinfo"],
                ["-fatbin"],
                ["-shared", "-Xcompiler=-fPIC"],
                ["-c", "--threads=2", "--keep"],
            )
        ),
    ],
    ids=str,
)
def test_a_kernel_is_the_vendors_for_its_options_and_the_other_keeps_its_bytes(project, toolkit, mode, chips):
    def code(nvcc, source, *flags):
        project.write("k.cu", source)
        project.run(*nvcc, *gencode(*(c[3:] for c in chips)), "-cudart=none", *mode, *flags, "k.cu", "-o", "out")
        found = {arch: judge.code(cubin) for arch, cubin in judge.cubins(project / "out") if judge.code(cubin)}
        assert sorted(found) == sorted(chips)
        return found

    real = [tool("nvcc", toolkit)]
    project.configure(options(flags=["-O1"], cutlass=True))
    made, plain = code(["sasswrap", *real], SOURCE), code(real, SOURCE)
    wanted = code(real, SOURCE.replace(" hot(", " cutlass_hot("), "-Xptxas=-O1")
    for chip in chips:
        assert made[chip] == plain[chip] | {"hot": wanted[chip]["cutlass_hot"]} != plain[chip]
        assert wanted[chip]["cold"] != plain[chip]["cold"]


def test_blocks_combine_and_replace_the_commands_own_value(project):
    config = options(flags=["-O1"]) + options(id="cap", flags=[CAP, "--opt-level 1"])
    code, findings = built(project, config, "-O2", "-dlcm=cg")
    assert code == vendor("-O2", "-dlcm=cg") | {"hot": vendor("-O1", CAP, "-dlcm=cg")["hot"]}
    assert [(f["function"], f["outcome"], f["detail"]["after"]["registers"]) for f in findings] == [
        ("hot", "rewrote", 24)
    ] * 2
    project.configure(options(flags=["-O1"]) + options(id="other", flags=["-O2"]))
    assert "two blocks give it different values of -O" in project.fails(*PTXAS) and not (project / "k.cubin").exists()


def test_a_graft_comes_after_passes_on_ptx_and_before_those_on_sass(project):
    graft, bounds = options(fn="*", flags=["-O2", "-fmad=false", "-dlcm=cg"]), block("max-registers", max_registers=32)
    code, findings = built(project, APPLY + graft + bounds)
    assert list(dict.fromkeys(f["name"] for f in findings)) == ["max-registers", "ptxas-options", "natural-yield"]
    capped = with_directive(ptx_of(SOURCE), "hot", ".maxnreg 32")
    project.write("wanted.cubin", assemble(capped, "sm_90", "-O2", "-fmad=false", "-dlcm=cg")[0])
    assert ("sm_90", "cold") in judge.flipped(project / "wanted.cubin", project / "k.cubin", code_only=True)
    assert code != vendor(ptx=capped)


def test_report_mode_changes_nothing_and_tells_what_would_come(project):
    tried = {"cap": CAP, "same": "-O3", "bad": "--no-such-flag"}
    code, findings = built(project, "".join(options(id=name, flags=[f], mode="report") for name, f in tried.items()))
    assert code == vendor() and [f["outcome"] for f in findings] == ["would-rewrite", "unchanged", "declined"]
    assert "-> 24 registers" in findings[0]["message"] and "no-such-flag" in findings[2]["message"]
    project.configure(options(flags=["--no-such-flag"]))
    assert "ptxas refuses those options: Unknown option '-no-such-flag'" in project.fails(*PTXAS)
    project.configure(options(flags=["-maxrregcount"]))
    assert "a flag lacks its value" in project.fails(*PTXAS)


def test_the_schedule_can_be_switched_for_a_kernel_that_the_command_names(project):
    named = ptx_of(SOURCE).replace(b".entry hot(", b".entry cutlass_hot(")
    assert built(project, options(cutlass=True), "-e", "hot")[0] == {"hot": vendor(ptx=named)["cutlass_hot"]}


def test_the_further_runs_are_cached_and_follow_the_controls_file(project):
    """No controls file can be had, so a script takes ptxas's place and reads flags from it."""
    script = f"""\
        #!/bin/bash
        for a; do case $a in --apply-controls=*) given+=($(<"${{a#*=}}"));; *) given+=("$a");; esac; done
        exec {tool("ptxas")} "${{given[@]}}"
    """
    project.env["SASSWRAP_PTXAS"] = project.write("bin/ptxas", script, executable=True)
    project.write("k.ptx", ptx_of(SOURCE))

    def build(config, controls):
        project.configure(options(controls="tuned.acf") + config)
        project.write("tuned.acf", controls)
        steps = project.record(*PTXAS[1:], program=PTXAS[0])["steps"]
        assert judge.code((project / "k.cubin").read_bytes()) == vendor() | {"hot": vendor(controls)["hot"]}
        return [step["reused"] for step in steps if step["name"] == "ptxas"]

    assert build("", CAP) == [False, False]
    assert build("# Another config.\n", CAP) == [True, True]
    assert build("", "-O1") == [True, False]


def test_the_controls_file_is_in_the_depfile(project):
    project.write("k.cu", kernel("cold"))
    project.write("tuned.acf", "")
    project.configure(options(controls="tuned.acf"))
    project.wrap("-cubin", "-MD", "-MF", "k.d", "k.cu")
    assert "tuned.acf" in (project / "k.d").read_text()


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["-cubin", "-G"], "debug code (-G)"),
        (["-cubin", "-rdc=true"], "relocatable code (-rdc)"),
        pytest.param(["-dc", "-dlto"], "link-time optimisation", marks=pytest.mark.slow),
        pytest.param(["-cubin", "-Xptxas=--options-file=debug"], "debug code (-G)", marks=pytest.mark.slow),
    ],
)
def test_a_mode_that_cannot_be_served_fails_an_apply_block_that_matches(project, flags, reason):
    project.write("k.cu", 'extern "C" __global__ void hot(int* p) { *p = 1; }')
    project.write("debug", "-g -w")
    command = ("-arch=sm_90", *flags, "k.cu", "-o", "out")
    project.configure(options(flags=["-O1"]))
    message = project.fails("sasswrap-nvcc", *command)
    assert "cannot reach" in message and reason in message and not (project / "out").exists()
    project.configure(options(flags=["-O1"], mode="report") + options(id="elsewhere", flags=["-O1"], fn="other"))
    (finding,) = (item for item in project.record(*command)["findings"] if item["id"] != "elsewhere")
    assert finding["outcome"] == "declined" and reason in finding["message"]


def test_a_finished_file_is_out_of_reach(tmp_path):
    cubin = assemble(ptx_of(SOURCE), "sm_90")[0]
    with pytest.raises(Error, match=r"cannot reach hot .* it is compiled already"):
        apply(tmp_path, cubin, options(flags=["-O1"]))
    assert apply(tmp_path, cubin, options(flags=["-O1"], mode="report"))[1]["hot"][0] == "declined"


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({}, "flags or controls or cutlass must be set"),
        ({"flags": ["--compile-only"]}, "flags cannot have --compile-only: it changes how the whole module is linked"),
        ({"flags": ["-maxntid 128"]}, "Use the pass launch-bounds"),
        ({"controls": "absent.acf"}, "absent.acf, which is no file"),
    ],
)
def test_bad_options_are_named(tmp_path, values, message):
    with pytest.raises(Error, match=message):
        apply(tmp_path, ptx_of(SOURCE), options(**values))


def test_passes_on_ptx_judge_with_the_builds_own_ptxas_and_flags(project):
    project.write("k.cu", SOURCE)
    project.env["SASSWRAP_PTXAS"] = project.write("other/ptxas", "#!/bin/sh\nexit 1\n", executable=True)
    bounds = {"name": "launch-bounds", "fn": "hot", "max_threads": 128}
    project.configure(
        block("cache-hints", fn="hot", eviction="no_allocate")
        + block(**bounds)
        + block(**bounds, id="shared", spill_to_shared=True)
    )
    findings = project.record("-fatbin", "-rdc=true", "-arch=sm_90", "-Xptxas=-dlcm=cg", "k.cu")["findings"]
    assert [item["outcome"] for item in findings] == ["declined", "rewrote", "declined"] * 2  # Once as embedded PTX.
    assert "-dlcm" in findings[3]["message"] and "per-function compilation" in findings[5]["message"]
