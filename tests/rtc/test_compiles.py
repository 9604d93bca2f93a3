"""NVIDIA's own NVRTC, in a program that knows nothing of sasswrap."""

import pytest

from support import judge
from support.project import APPLY, REPORT
from support.rtc import BOUNDS, HOT, SOURCE, Shell

ONE = 'result = rtc.compile(SOURCE, "-arch=sm_90")'


@pytest.mark.parametrize("release", [pytest.param(12, marks=pytest.mark.slow), 13])
def test_the_cubin_is_patched_and_on_record(project, release):
    shell = Shell(project, release=release)
    plain, first, second = shell.plain(ONE), shell.hooked(ONE), shell.hooked(ONE)
    assert shell.flipped(plain.cubin, first.cubin) == {"hot"}
    assert (first.status, first.log, first.ptx, shell.last.stderr) == (0, plain.log, plain.ptx, "")
    assert first == second
    assert [record["cache"] for record in shell.records()] == ["hit"]
    assert "1 function, 1 rewritten" in project.run("sasswrap", "report", "--check").stdout
    assert not list(project.tmp.iterdir())


def test_a_program_that_has_deleted_its_working_directory(project):
    shell = Shell(project)
    code = f"import os\nos.mkdir('gone'); os.chdir('gone'); os.rmdir('../gone')\n{ONE}\nos.chdir('{project.dir}')"
    assert shell.flipped(shell.plain(code).cubin, shell.hooked(code).cubin) == {"hot"}


def test_what_no_pass_applies_to_is_nvrtcs_own(project):
    shell = Shell(project, REPORT + BOUNDS.replace("apply", "report"))
    code = """
        result = [rtc.compile(SOURCE + "__global__ void k() { int unused; }", "-arch=sm_90", name=None)]
        result += [rtc.compile("not C", "-arch=sm_90"), rtc.compile(SOURCE, "-bad"), rtc.compile("")]
    """
    assert shell.hooked(code) == (plain := shell.plain(code))
    assert [result.status for result in plain] == [0, 6, 5, 0] and "unused" in plain[0].log
    assert shell.outcomes()[0].count("would-rewrite") == 3
    project.configure(APPLY)
    assert shell.hooked(code, SASSWRAP_DISABLE=1) == plain


def test_selectors_see_the_name_and_the_options(project):
    shell = Shell(project, f'{HOT}when = {{ file = "a.cu", define = "FAST", flag = "--use_fast_math" }}\n')
    code = """
        cases = [("a.cu", "-DFAST", "-use_fast_math"), ("b.cu", "-DFAST", "-use_fast_math"), ("a.cu", "-use_fast_math")]
        result = [rtc.compile(SOURCE, "--gpu-architecture", "sm_80", *rest, name=name).cubin for name, *rest in cases]
    """
    assert list(map(shell.flipped, shell.plain(code), shell.hooked(code))) == [{"hot"}, set(), set()]


@pytest.mark.parametrize(
    ("release", "options"),
    [
        (13, "-arch=sm_120 -lineinfo -fmad=false -Xptxas=-O2"),
        (12, "-arch=sm_90a -G"),
        pytest.param(12, "-arch=sm_80 -use_fast_math -Xptxas -dlcm=cg -rdc=true", marks=pytest.mark.slow),
        pytest.param(13, "-arch=sm_100f -G -dopt=on -device-stack-protector=true", marks=pytest.mark.slow),
        pytest.param(13, "-arch=sm_75 -Ofc=max -split-compile=2 -ewp --maxrregcount=40", marks=pytest.mark.slow),
    ],
)
def test_a_pass_on_ptx_gives_what_the_same_edit_in_the_source_does(project, release, options):
    shell = Shell(project, BOUNDS, release)
    source = SOURCE + '__global__ void other(int* p) { __shared__ int s[99]; s[*p] = 1; printf("%d", s[p[1]]); }'
    bounded = source.replace("void hot", "void __launch_bounds__(96) hot")
    made = shell.hooked(f"result = rtc.compile({source!r}, *{options.split()})")
    wanted = shell.plain(f"result = rtc.compile({bounded!r}, *{options.split()})")
    assert (made.status, made.log) == (0, wanted.log)
    assert b".maxntid 96" in made.ptx
    assert judge.code(made.cubin) == judge.code(wanted.cubin)
    assert shell.bounded(made.cubin) == shell.bounded(wanted.cubin) > 0


def test_a_pass_on_ptx_cannot_reach_code_that_nvrtc_does_not_make_again(project):
    """Between the program's compile and the next, a plugin changes the options of ptxas."""
    shell = Shell(project, f'plugins = ["meddling.py"]\n{BOUNDS}')
    project.write("meddling.py", FAILING.format("pass") + 'open("flags", "w").write("-O0")')
    project.write("flags", "-O3")
    made = shell.hooked('result = rtc.compile(SOURCE, "-arch=sm_90", "-Xptxas=--options-file=flags")')
    assert (made.status, made.cubin) == (6, None)
    assert "pass launch-bounds cannot reach k.cu: with these options, NVRTC's unedited PTX does not give" in made.log


def test_one_kernel_gets_its_own_options_of_ptxas(project):
    shell = Shell(project, '[[pass]]\nname = "ptxas-options"\nmode = "apply"\nfn = "hot"\nflags = ["-O0"]\n')
    usual, slow = shell.plain('result = [rtc.compile(SOURCE, "-arch=sm_90", f"-Xptxas=-O{n}").cubin for n in "30"]')
    made = shell.hooked(ONE)
    assert made.status == 0, made.log
    assert judge.code(made.cubin) == {"hot": judge.code(slow)["hot"], "cold": judge.code(usual)["cold"]}
    assert judge.code(slow)["hot"] != judge.code(usual)["hot"]


FAILING = """
from sasswrap.api import FunctionPass
import os

class Bad(FunctionPass):
    name = "bad"
    def run(self, function):
        {}
"""


@pytest.mark.parametrize(
    ("config", "body", "told"),
    [
        ('[[pass]]\nname = "budget"\nmode = "apply"\nmax_registers = 2\n', "", "pass budget fails"),
        ('plugins = ["bad.py"]\n[[pass]]\nname = "bad"\nmode = "apply"\n', "os.abort()", "it crashed"),
        ('[[pass]]\nname = "natural-yeild"\n', "", "Did you mean 'natural-yield'?"),
    ],
)
def test_a_failure_is_a_compile_error(project, config, body, told):
    shell = Shell(project)
    project.configure(config)
    project.write("bad.py", FAILING.format(body))
    made = shell.hooked('result = rtc.compile(SOURCE + "__global__ void k() { int unused; }", "-arch=sm_90")')
    assert (made.status, made.cubin, made.ptx, shell.last.stderr) == (6, None, None, "")
    warning, _, error = made.log.partition("sasswrap: error: ")
    assert "unused" in warning and told in error and made.log.index("\0") == len(made.log) - 1
    assert [record["cache"] for record in shell.records()] == ["failed"]


def test_without_its_helper_a_compile_fails(project):
    shell = Shell(project)
    for command in (None, "/no/such/sasswrap", "/bin/true"):
        made = shell.hooked(ONE, _SASSWRAP_COMMAND=command)
        assert (made.status, made.cubin) == (6, None) and "the passes did not run" in made.log


def test_a_program_that_takes_only_ptx_is_on_record_as_not_reached(project):
    shell = Shell(project, f"{HOT}required = true\n")
    shell.hooked("""
        result = rtc.compile(SOURCE, "-arch=compute_90")
        rtc.compile(SOURCE, "-arch=sm_90", take=["PTX"])
        rtc.compile(SOURCE, "-arch=sm_80", take=["PTX"], destroy=False)
    """)
    assert shell.outcomes() == [["declined"]] * 3
    assert "PTX alone" in project.run("sasswrap", "report", "--check", status=1).stdout


def test_threads_forks_and_two_releases_in_one_program(project):
    shell = Shell(project)
    code = """
        import glob, os, signal, sysconfig
        from concurrent.futures import ThreadPoolExecutor
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        os.close(0)
        paths = sorted(glob.glob(sysconfig.get_path("purelib") + "/nvidia/*/lib/libnvrtc.so.1?"))
        make = lambda n: rtc.compile(SOURCE.replace("+ 1;", f"+ {n};"), "-arch=sm_90", library=paths[n % 2]).cubin
        with ThreadPoolExecutor(4) as pool:
            result = list(pool.map(make, range(4)))
        ours, theirs = os.pipe()
        if not os.fork():
            os.write(theirs, make(0))
            os._exit(0)
        os.close(theirs)
        result.append(open(ours, "rb").read())
    """
    plain, patched = shell.plain(code), shell.hooked(code)
    assert list(map(shell.flipped, plain, patched)) == [{"hot"}] * 5
    assert len(set(patched)) == len(shell.records()) == 4


def test_the_report_forgets_what_later_compiles_have_overtaken(project):
    shell = Shell(project, '[[pass]]\nname = "budget"\nmode = "apply"\nfn = "hot"\nmax_registers = 2\n')
    assert shell.hooked(ONE).status == 6
    project.run("sasswrap", "report", "--check", status=1)
    assert shell.hooked(ONE.replace("SOURCE", "SOURCE.replace('hot', 'warm')")).status == 0
    project.run("sasswrap", "report", "--check")
    project.configure(APPLY)
    shell.hooked(ONE)
    assert "1 file" in project.run("sasswrap", "report", "--check").stdout
