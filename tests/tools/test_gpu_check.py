"""tools/gpu_check, as far as it goes without a GPU. A stand-in for the driver runs the kernels' source on the CPU."""

import re
import shutil

import pytest

from gpu_check.__main__ import KERNELS, NOTHING_RAN, PASSES
from support.project import Project
from support.toolkits import DATA, ROOT, tool


def rows(text):
    return {(row[0], row[1]): row[2] for row in re.findall(r"^(\w+) +([(a-z]\S+) +(.*)$", text, re.MULTILINE)}


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    """The runner and the stand-in, with files that stand for cubins."""
    made = Project(tmp_path_factory.mktemp("gpu"))
    sources = [path.read_text().partition("\nvoid launch_")[0] for kernel in KERNELS for path in kernel.sources]
    made.write("kernels.h", "\n".join(sources).replace('#include "sgemm.h"', "").encode())
    include, here = f"-I{made.nvcc.parent.parent}/include", DATA / "gpu_check"
    made.run("g++", "-shared", "-fPIC", "-I.", f"-I{here}", include, here / "driver.cpp", "-o", "libcuda.so.1")
    made.run("gcc", "-Wall", "-Werror", include, ROOT / "tools/gpu_check/runner.c", "-ldl", "-o", "gpu-check")
    made.env |= {"LD_LIBRARY_PATH": made.dir, "GPU": "86"}
    return made


def run(made, cubins, *args, **options):
    """The plain cubins are there anyway."""
    shutil.rmtree(made / "sm_80", ignore_errors=True)
    for name, content in ({kernel.name: "plain" for kernel in KERNELS} | cubins).items():
        made.write(f"sm_80/{name}.cubin", f"{content}\0".encode())
    return made.run(made / "gpu-check", *(args or ["128"]), cwd="..", **options).stdout


def test_kernels_agree_with_the_cpu_and_a_speed_up_is_measured(stand_in):
    text = run(stand_in, {"sgemm.quick": "faster", "sgemm.idle": "plain"}, "256")
    found = rows(text)
    assert "Stand-in (sm_86), with the cubins for sm_80" in text and "1 patched kernels gave the same bits" in text
    assert found["sgemm", "idle"].startswith("not run")
    for key, expected in [*(((kernel.name, "(plain)"), 1) for kernel in KERNELS), (("sgemm", "quick"), 1.25)]:
        ratio, low, high = map(float, re.fullmatch(r"same bits .* ms  (\S+)x \((\S+) to (\S+)\)", found[key]).groups())
        assert low <= ratio <= high and low < high and ratio == pytest.approx(expected, abs=0.01)


def test_each_failure_has_its_row_and_stops_no_other(stand_in):
    cubins = {f"hashing.{word}": word for word in ("wrong", "faults", "hangs", "fine")} | {"reduction": "zeros"}
    found = rows(run(stand_in, cubins, "128", "5", status=1))
    assert found["hashing", "wrong"] == "FAILED: other bits than plain"
    assert found["hashing", "faults"] == "FAILED: FAULT in cuLaunchKernel"
    assert found["hashing", "hangs"] == "FAILED: it hangs"
    assert found["reduction", "(plain)"] == "FAILED: the plain kernel disagrees with the CPU"
    assert found["hashing", "fine"].startswith("same bits")


@pytest.mark.parametrize(("gpu", "reason"), [("", "No usable NVIDIA GPU: NO_DEVICE"), ("90", "Build again with SM=90")])
def test_claims_nothing_without_a_gpu_that_fits(stand_in, gpu, reason):
    text = run(stand_in, {"sgemm.quick": "faster"}, status=NOTHING_RAN, GPU=gpu)
    assert reason in text and text.endswith("Nothing was run, compared or timed.\n") and "same" not in text


def test_a_driver_that_fails_is_a_failure(stand_in):
    assert "FAILED: the driver: FAULT" in run(stand_in, {}, status=1, GPU="broken")
    stand_in.write("damaged/libcuda.so.1", "no library")
    assert "FAILED: the driver: " in run(stand_in, {}, status=1, LD_LIBRARY_PATH=stand_in / "damaged")
    stand_in.run("gcc", "-shared", "-x", "c", "/dev/null", "-o", "damaged/libcuda.so.1")
    assert "the driver lacks cuInit" in run(stand_in, {}, status=1, LD_LIBRARY_PATH=stand_in / "damaged")


def test_make_runs_a_folder_that_was_built_elsewhere_and_installs_nothing(project):
    project.write("Makefile", (ROOT / "Makefile").read_bytes())
    project.write("built there/gpu-check", "#!/bin/sh\necho checked\n", executable=True)
    assert project.run("make", "-s", "gpu-check", "FROM=built there").stdout == "checked\n"
    assert project.files() == ["Makefile", "built there/gpu-check"]


@pytest.mark.slow
def test_builds_a_folder_that_needs_only_the_driver(project, stand_in):
    build = ("python", "-m", "gpu_check", "--sm", "8.0", "--folder", "out")
    text = project.run(*build, PYTHONPATH=ROOT / "tools", CUDA_VISIBLE_DEVICES="").stdout
    assert "No usable NVIDIA GPU" in text and "same bits" not in text
    needed = re.findall(r"NEEDED.*\[(\w+)", project.run("readelf", "-d", "out/gpu-check").stdout)
    assert set(needed) <= {"libc", "libdl"}
    for kernel in KERNELS:
        cubins = sorted((project / "out/sm_80").glob(f"{kernel.name}.*cubin"))
        listing = project.run(tool("cuobjdump"), "-res-usage", cubins[-1]).stdout
        assert len(cubins) == 1 + len(PASSES) and f"Function {kernel.name}:" in listing

    (project / "out").rename(project / "moved")
    found = rows(project.run("moved/gpu-check", "128", LD_LIBRARY_PATH=stand_in.dir, GPU="80", PATH="").stdout)
    assert {name for (_, name), result in found.items() if result.startswith("same bits")} == {"(plain)", *PASSES}
    assert found["separable", "natural-yield"].startswith("same bits")
    assert found["reduction", "max-registers"].startswith("not run")
    usage = project.run(tool("cuobjdump"), "-res-usage", "moved/sm_80/spilling.launch-bounds_shared.cubin").stdout
    assert re.search(r"spilling:\s+REG:64 STACK:\d+ SHARED:[1-9]", usage)
