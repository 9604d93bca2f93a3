"""Whole builds that name sasswrap-nvcc as their compiler."""

import shutil

import pytest

from support import builds, judge
from support.project import APPLY, REPORT, kernel
from support.toolkits import need


def copy_example(project):
    builds.copy_example(project, "sgemm")
    project.run("make", f"CC={project.nvcc}", "ARCHS=80")
    shutil.move(project / "sgemm", project / "plain")
    project.run("make", "clean")


@pytest.mark.slow
def test_make_follows_the_config_without_a_clean(project):
    copy_example(project)
    make = ("make", "CC=sasswrap-nvcc", "ARCHS=80")
    for config, expected in ((REPORT, set()), (APPLY, {("sm_80", "sgemm")}), (None, set())):
        builds.edit(project, "sasswrap.toml", config) if config else (project / "sasswrap.toml").unlink()
        project.run(*make)
        assert judge.flipped(project / "plain", project / "sgemm") == expected
        project.run(*make, "--question")
    assert project.run(project / "sgemm").stdout.startswith(("No usable GPU", "correct"))


@pytest.mark.slow
@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_cmake_separable_build_out_of_tree(project, generator):
    project.write("src/a.cu", kernel("from_a") + "void a() { from_a<<<1, 1>>>(0); }")
    project.write("src/main.cu", kernel("from_main") + "void a();\nint main() { a(); from_main<<<1, 1>>>(0); }")
    project.write(
        "CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.25)
        project(example CXX CUDA)
        set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)
        add_library(a STATIC src/a.cu)
        add_executable(app src/main.cu)
        target_link_libraries(app a)
        """,
    )
    project.configure(REPORT)
    cmake, build = need("cmake"), project.base / "build"
    flags = ("-DCMAKE_CUDA_COMPILER=sasswrap-nvcc", "-DCMAKE_CUDA_ARCHITECTURES=120-real")
    project.run(cmake, "-G", generator, "-S", ".", "-B", build, *flags)
    project.run(cmake, "--build", build)
    shutil.copy(build / "app", project.base / "unpatched")
    builds.edit(project, "sasswrap.toml", APPLY + 'file = "src/a.cu"')
    project.run(cmake, "--build", build)
    assert judge.flipped(project.base / "unpatched", build / "app") == {("sm_120", "from_a")}
