"""On every route, each apply block ends as applied, not selected, deferred or declined, or else the build fails."""

import pytest

from support import amd, judge, verbs
from support.project import APPLY, REPORT, gencode, kernel
from support.toolkits import tool

BUDGET = '[[pass]]\nname = "budget"\nmode = "apply"\nmax_sgprs = 1\n'
ON_IR = '[[pass]]\nname = "llvm-pipeline"\npasses = "instcombine"\nmode = "apply"\n'
CAP = '[[pass]]\nname = "max-registers"\nmode = "apply"\nmax_registers = 24\n'


def outcomes(record):
    return {(finding["outcome"], finding["arch"]) for finding in record["findings"]}


@pytest.mark.parametrize(
    ("name", "script", "outputs", "outcome"),
    [
        ("nvcc_wrapper", 'exec NVCC -x cu "$@"', "k.o", "miss"),
        ("nvcc-site", 'export CPATH=$PWD/inc\nNVCC -x cu -include k.h "$@"\nexit $?', "k.o", "miss"),
        ("nvcc_wrapper", 'NVCC -x cu "$@" && cp k.o copy.o', "k.o copy.o", "unfamiliar_plan"),
        ("nvcc_wrapper", 'cd inc && exec NVCC -x cu "$@" -I.. -odir ..', "k.o", "unfamiliar_plan"),
        ("mpicxx", 'exec NVCC -x cu "$@"', "k.o", "unfamiliar_plan"),
        ("site-g++", 'NVCC -x cu "$@" -o k.tmp.o && mv k.tmp.o other.o', "other.o", "unfamiliar_plan"),
    ],
)
def test_script_in_the_compilers_place(project, built, name, script, outputs, outcome):
    for path in ("k.cpp", "inc/k.cpp"):
        project.write(path, (built / "k.cu").read_bytes())
    project.write("inc/k.h", "")
    program = project.write(name, f"#!/bin/sh\n{script.replace('NVCC', str(project.nvcc))}\n", executable=True)
    project.configure(APPLY + 'fn = "hot"\nfile = "k.cpp"')
    assert project.outcome(program, "-c", "k.cpp", *gencode(80, 120), program="sasswrap") == outcome
    for output in outputs.split():
        assert judge.flipped(built / "k.o", project / output) == judge.everywhere([80, 120], ["hot"])


@pytest.mark.parametrize(
    ("command", "output", "status"),
    [
        ("sasswrap ./script", "k.cubin", 0),
        ("THEN='ln k.cubin linked' sasswrap ./script k.ptx", "linked", 0),
        ("THEN='mkdir new; mv k.cubin new; mv new done' sasswrap ./script k.ptx", "done/k.cubin", 0),
        ("THEN='cat k.cubin >>appended' sasswrap ./script k.ptx", "appended", 0),
        (": >empty; THEN='tee -a empty <k.cubin >/dev/null' sasswrap ./script k.ptx", "empty", 0),
        ("THEN='dd if=k.cubin of=filled conv=notrunc' sasswrap ./script k.ptx", "filled", 0),
        ("THEN='exit 3' sasswrap ./script k.ptx -o k.cubin", "k.cubin", 3),
        ("sasswrap-ptxas -optf <(echo -arch=sm_80 k.ptx -o k.cubin)", "k.cubin", 0),
        ("sasswrap-nvcc -optf <(echo -arch=sm_80 -cubin k.ptx)", "k.cubin", 0),
        ("echo -arch=sm_80 >flags; sasswrap-nvcc -optf /dev/stdin -cubin k.ptx <flags", "k.cubin", 0),
    ],
)
def test_output_that_the_command_line_does_not_tell_of(project, built, command, output, status):
    project.write("k.ptx", (built / "k.ptx").read_bytes())
    project.write("script", '#!/bin/sh\n"$SASSWRAP_PTXAS" -arch=sm_80 k.ptx -o k.cubin; eval "$THEN"', executable=True)
    project.configure(APPLY + 'fn = "hot"')
    project.run("bash", "-c", command, status=status)
    assert judge.flipped(built / "k.cubin", project / output, code_only=True) == judge.everywhere([80], ["hot"])


@pytest.mark.parametrize(
    ("then", "args", "output"),
    [
        ("mv k.cubin k.o", "k.ptx k.o", "k.o"),
        ("ar rc k.a k.cubin", "k.ptx", "k.a"),
        ("ar rc k.a k.cubin", "k.a", "k.a"),
    ],
)
def test_what_a_script_wrote_is_not_taken_for_a_finished_input(project, built, then, args, output):
    """The second run finds the output there."""
    project.write("k.ptx", (built / "k.ptx").read_bytes())
    project.write("script", f'#!/bin/sh\n"$SASSWRAP_PTXAS" -arch=sm_80 k.ptx -o k.cubin; {then}', executable=True)
    project.configure(APPLY + 'fn = "hot"')
    for _ in range(2):
        project.run("sasswrap", "./script", *args.split())
        project.run("sh", "-c", "ar p k.a > out.cubin" if output == "k.a" else "cp k.o out.cubin")
        assert judge.flipped(built / "k.cubin", project / "out.cubin", code_only=True) == {("sm_80", "hot")}


def test_old_members_of_an_archive_get_no_pass_twice(project, built):
    project.configure('[[pass]]\nname = "command"\nmode = "apply"\nrun = ["false", "{in}"]\n')
    project.run("sasswrap", "ar", "qc", "k.a", built / "k.o")
    project.run("sasswrap", "ranlib", "k.a")
    script = f'"$SASSWRAP_PTXAS" -arch=sm_80 {built / "k.ptx"} -o k.cubin; ar r k.a k.cubin'
    assert "its older members" in project.fails("sasswrap", project.write("script", f"#!/bin/sh\n{script}", True))


def test_file_that_a_script_only_touches_keeps_its_bytes(project, built):
    project.write("old.cubin", (built / "k.cubin").read_bytes())
    project.configure(APPLY)
    project.run(
        "sasswrap", project.write("script", "#!/bin/sh\n: >>old.cubin; touch old.cubin; chmod 600 old.cubin", True)
    )
    assert (project / "old.cubin").read_bytes() == (built / "k.cubin").read_bytes()


def test_failed_script_leaves_nothing_that_a_pass_could_not_reach(project, built):
    script = project.write("script", f"#!/bin/sh\ncp {built / 'k.cubin'} .; exit 3", executable=True)
    project.configure(CAP)
    project.run("sasswrap", script, built / "k.ptx", "-o", "k.cubin", status=3)
    assert not (project / "k.cubin").exists()


def test_copy_that_a_script_makes_before_the_passes(project, built):
    script = f'#!/bin/sh\n{tool("ptxas")} "$@" && for last; do :; done && cp "$last" copy.cubin'
    project.env["SASSWRAP_PTXAS"] = project.write("ptxas", script, executable=True)
    command = ("sasswrap-ptxas", "-arch=sm_80", built / "k.ptx", "-o", "k.cubin")
    project.configure(REPORT)
    project.run(*command)
    project.configure(APPLY)
    for uncached in (0, 1):
        assert "cannot reach copy.cubin" in project.fails(*command, SASSWRAP_NO_CACHE=uncached)


def test_script_whose_ptx_is_out_of_reach(project, built):
    program = project.write("mpicxx", f'#!/bin/sh\nexec {project.nvcc} "$@"\n', executable=True)
    project.configure(CAP)
    command = ("sasswrap", program, "-arch=sm_80", "-cubin", built / "k.ptx", "-o", "k.cubin")
    assert "compiled already, and the pass works on PTX" in project.fails(*command)
    assert not (project / "k.cubin").exists()


def test_host_compiles_are_left_as_they_are(project):
    clang = amd.Compiler(project, "clang").real
    project.write("a.c", "int f(int a) { return a + 0; }")
    project.configure(APPLY + ON_IR + BUDGET)
    for program, flags in (
        ("gcc", "-c"),
        ("cc", "-S"),
        (clang, "-xc -c -flto"),
        (clang, "-xc -S -emit-llvm"),
        ("gcc", "-shared"),
    ):
        results = []
        for launcher in ([], ["sasswrap"]):
            done = project.run(*launcher, program, *flags.split(), "a.c", "-o", "out", SASSWRAP_REQUIRE_CONFIG=1)
            results.append((done.stdout, done.stderr, (project / "out").read_bytes()))
        assert results[0] == results[1]
    assert project.json("cache", "stats")["not_cached"]["query"] == 5 and not (project.cache / "reports").exists()


FOR_AMD = "-target amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -O2"
OPENMP = "void f(float* p) {\n#pragma omp target map(p[0:4])\np[1] = p[0] * p[2];\n}\n"
IR = 'target triple = "amdgcn-amd-amdhsa"\ndefine amdgpu_kernel void @k(ptr %p) {\nstore i32 1, ptr %p\nret void\n}\n'


@pytest.mark.parametrize(
    ("source", "text", "flags"),
    [
        ("k.cl", "kernel void k(global int* p) { *p = 1; }", FOR_AMD),
        ("k.cl", "kernel void k(global int* p) { *p = 1; }", f"{FOR_AMD} -c"),
        ("k.cl", "kernel void k(global int* p) { *p = 1; }", f"{FOR_AMD} -S"),
        ("k.ll", IR, f"{FOR_AMD} -c"),
        ("k.cpp", OPENMP, "-fopenmp --offload-arch=gfx90a -nogpulib -c"),
    ],
)
def test_clang_on_other_languages_never_passes_a_budget_unseen(project, source, text, flags):
    command = ("sasswrap", amd.Compiler(project, "clang").real, *flags.split(), source, "-o", "out")
    project.write(source, text)
    project.configure(BUDGET.replace("apply", "report"))
    project.run(*command)
    project.configure(BUDGET)
    assert "pass budget" in project.run(*command, status=None).stderr
    assert not (project / "out").exists()


@pytest.mark.parametrize("mode", ["-dlto -ltoir", "-optix-ir"])
def test_form_that_no_pass_can_work_on_is_declined(project, mode):
    project.write("k.cu", kernel("hot"))
    project.env["SASSWRAP_REPORT_DIR"] = "records"
    for more, status in (("", 0), ("required = true", 1)):
        project.configure(APPLY + more)
        project.wrap("-arch=sm_80", *mode.split(), "k.cu")
        assert " IR, which no pass" in project.run("sasswrap", "report", "--json").stdout
        project.run("sasswrap", "report", "--check", status=status)


@pytest.mark.parametrize(
    ("selector", "status"),
    [("", 0), ("sm = 80", 0), ("sm = 90", 1), ("required = true", 1), ('sm = 90\nfn = "absent"', 0)],
)
def test_target_that_is_ptx_alone(project, built, selector, status):
    project.configure(APPLY + selector)
    project.write("k.ptx", (built / "k.ptx").read_bytes())
    project.write("k.cu", kernel("hot"))
    project.env["SASSWRAP_REPORT_DIR"] = "records"
    project.wrap("-fatbin", "k.cu", *gencode(80), "-gencode=arch=compute_90,code=compute_90")
    for gate in (("report", "--check"), ("apply", "--check", "k.fatbin")):
        done = project.run("sasswrap", *gate, status=status)
        assert not status or ("sm_90" in done.stdout + done.stderr and "PTX alone" in done.stdout + done.stderr)


def test_block_that_names_another_vendors_chip(project):
    clang = amd.Compiler(project, "clang")
    project.configure(CAP + 'arch = "gfx90a"')
    assert "sasswrap.toml:5: pass max-registers is in apply mode and names only gfx90a" in clang.fails("-c", "k.hip")
    project.configure(CAP + 'arch = ["gfx90a", "sm_80"]')
    assert outcomes(clang.record("-c", "k.hip")) == {("declined", "gfx90a")}
    clang.wrap("-c", "k.hip")
    assert "names an architecture, and declined" in project.run("sasswrap", "report", "--check", status=1).stdout
    project.configure(CAP + REPORT)
    assert outcomes(clang.record("-c", "k.hip")) == set()


def test_gate_refuses_inputs_with_no_device_code(project, built):
    project.configure(APPLY + 'fn = "absent"')
    assert "holds no device code" in project.fails("sasswrap", "apply", "--check", built / "main.o")
    assert "none of the inputs" in project.fails("sasswrap", "apply", "--check", built / "main.o", built / "main.o")
    project.run("sasswrap", "apply", "--check", built / "main.o", built / "k.o")


@pytest.mark.parametrize("output", ["-cubin", "-fatbin"])
def test_apply_check_reads_a_pass_on_ptx_from_the_machine_code(project, output):
    project.write("k.ptx", verbs.module(verbs.entry("k", 60), verbs.entry("small")))
    project.configure(CAP + "required = true\n")
    project.plain("-arch=sm_80", output, "k.ptx", "-o", "plain")
    project.wrap("-arch=sm_80", output, "k.ptx", "-o", "patched")
    assert "nothing left to apply" in project.run("sasswrap", "apply", "--check", "patched").stdout
    failed = project.run("sasswrap", "apply", "--check", "plain", status=1).stdout
    assert "sm_80 k: would still rewrite: it uses" in failed and " small: " not in failed
    assert "it is compiled already" in project.fails("sasswrap", "apply", "plain", "-o", "out")


@pytest.mark.parametrize("form", ["-c", "-cubin"])
def test_a_device_link_keeps_what_a_pass_on_ptx_did_in_its_inputs(project, form):
    project.write("k.ptx", verbs.module(verbs.entry("k", 60)))
    project.configure(CAP)
    unit = "k.o" if form == "-c" else "k.cubin"
    project.wrap("-arch=sm_80", "-rdc=true", form, "k.ptx", "-o", unit)
    project.wrap("-arch=sm_80", "-dlink", "-cubin", unit, "-o", "linked.cubin")
    assert "REG:24 " in project.run(tool("cuobjdump"), "-res-usage", "linked.cubin").stdout
