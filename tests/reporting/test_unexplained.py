"""What `report` makes of code that did not come from an ordinary wrapped compile: bypasses, `apply` and JITs."""

import shutil
import sys

import pytest

from sasswrap.tuning import records
from support.builds import settings
from support.project import APPLY, REPORT, kernel

JIT = """
    import os, subprocess, sys, tempfile
    for path in sys.argv[1:]:
        with tempfile.NamedTemporaryFile(suffix=".ptx") as source:
            source.write(open(path, "rb").read())
            source.flush()
            command = [os.environ["TRITON_PTXAS_PATH"], "--gpu-name=sm_80", source.name, "-o", source.name + ".o"]
            subprocess.run(command, check=True)
            os.remove(source.name + ".o")
"""


@pytest.fixture
def ptx(project, built):
    project.write("k.ptx", (built / "k.ptx").read_bytes())
    (project / "build").mkdir()
    return "-arch=sm_80", "k.ptx", "-o"


def unexplained(project, *args, status=0, **options):
    report = project.json("report", "--check", "--build", project / "build", *args, status=status, **options)
    return {item["path"].rpartition("/")[2]: item["blocks"] for item in report["unexplained"]}


def test_objects_that_went_round_the_wrapper_and_what_is_made_of_them(project):
    project.configure(APPLY + 'fn = "hot*"')
    (project / "build").mkdir()
    for name in ("hot", "hotter", "cold"):
        project.write(f"{name}.cu", kernel(name) + "int main() {}" * (name == "hot"))
    project.wrap("-arch=sm_80", "-c", "hot.cu", "-o", "build/hot.o", "-keep", "-keep-dir", "build")
    project.plain("-arch=sm_80", "build/hot.o", "-o", "build/app")
    project.run("ar", "rc", "build/libhot.a", "build/hot.o")
    project.run("strip", "build/app")
    assert unexplained(project) == {}

    project.plain("-arch=sm_80", "-c", "cold.cu", "-o", "build/cold.o")
    assert unexplained(project) == {"cold.o": []}
    project.plain("-arch=sm_80", "-c", "hotter.cu", "-o", "hotter.o")
    project.run("ar", "rc", "build/libboth.a", "build/hot.o", "hotter.o")
    (project / "build/hot.o").unlink()
    project.wrap("-arch=sm_80", "-cubin", "cold.cu")
    assert unexplained(project, status=1) == {"cold.o": [], "libboth.a": ["natural-yield"]}
    said = project.run("sasswrap", "report", "--build", "build").stdout
    assert "problem: no record explains the device code in build/libboth.a (sm_80), and natural-yield would" in said


def test_the_same_code_from_plain_ptxas_and_the_records_in_a_folder(project, ptx):
    project.configure(REPORT)
    project.env["SASSWRAP_REPORT_DIR"] = project.base / "records"
    project.run("sasswrap-ptxas", *ptx, "build/k.cubin")
    project.run(project.env["SASSWRAP_PTXAS"], "-O1", *ptx, "build/plain.cubin")
    project.write("build/CMakeFiles/4.1.0/CompilerIdCUDA/a.cubin", (project / "build/plain.cubin").read_bytes())
    assert unexplained(project) == {"plain.cubin": []}
    project.configure(APPLY)
    project.write("build/cut.cubin", (project / "build/plain.cubin").read_bytes()[:500])
    assert unexplained(project, status=1, cwd="..") == {
        "plain.cubin": ["natural-yield"],
        "cut.cubin": ["natural-yield"],
    }
    assert "is no folder" in project.fails("sasswrap", "report", "--build", "missing")


def test_apply_explains_a_file_and_keeps_the_record_of_its_compile(project, built, ptx):
    project.configure(REPORT)
    project.run("sasswrap-ptxas", *ptx, "build/k.cubin")
    project.run(project.env["SASSWRAP_PTXAS"], "-O1", *ptx, "vendor.cubin")
    project.configure(APPLY)
    project.run("sasswrap", "apply", "--check", "build/k.cubin", status=1)
    assert project.json("report")["totals"]["calls"] == 1
    project.run("sasswrap", "apply", "vendor.cubin", "-o", "build/fast.cubin")
    for _ in range(2):
        project.run("sasswrap", "apply", "build/k.cubin")
        report = project.json("report", "--check", "--build", "build")
        assert sorted(file["cache"] for file in report["files"]) == ["apply", "apply", "miss"]
        assert report["totals"]["rewritten"] and not report["unexplained"]
    assert [record.sources for record in records.read(report["folder"])] == [(str(project / "k.ptx"),)]

    project.run("sasswrap-ptxas", "-O2", *ptx, "build/k.cubin")
    assert project.json("report", "--check")["totals"]["calls"] == 2
    shutil.copy(project / "vendor.cubin", project / "build/fast.cubin")
    assert unexplained(project, status=1) == {"fast.cubin": ["natural-yield"]}


def test_a_failed_apply_fails_the_gate(project, built):
    project.configure('[[pass]]\nname = "budget"\nmode = "apply"\nmax_registers = 4')
    shutil.copy(built / "k.cubin", project.dir)
    project.run("sasswrap", "apply", "k.cubin", status=1)
    assert "budget flagged" in project.json("report", "--check", status=1)["problems"][0]


def test_a_jits_kernels_show_as_their_latest_process_compiled_them(project, ptx):
    project.configure(APPLY)
    project.write("jit.py", JIT)
    settings(project, "triton")
    project.run(sys.executable, "jit.py", "k.ptx", "k.ptx")
    twice = project.json("report", "--check")["totals"]
    project.run(sys.executable, "jit.py", "k.ptx")
    once = project.json("report", "--check")["totals"]
    assert (twice["calls"], once["calls"]) == (2, 1) and twice["rewritten"] == 2 * once["rewritten"] > 0
    project.configure(REPORT)
    assert project.json("report")["totals"]["calls"] == 0
