"""Whole builds that name sasswrap-nvcc as their compiler, and sasswrap installed as a user would."""

import shutil
import sys

import pytest

from support import builds, judge
from support.project import APPLY, REPORT, kernel
from support.toolkits import ROOT, need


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


@pytest.mark.parametrize("route", ["wheel", pytest.param("git", marks=pytest.mark.slow)])
def test_installed_outside_the_checkout(project, route):
    copy_example(project)
    checkout, venv = project.base / "checkout", project.base / "venv"
    for name in ("driver", "passes", "sconsite"):
        shutil.copytree(ROOT / name, checkout / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, checkout)
    if route == "wheel":
        project.run(sys.executable, "-m", "pip", "wheel", "--no-deps", checkout, "--wheel-dir", project.base / "dist")
        (requirement,) = (project.base / "dist").iterdir()
        shutil.rmtree(checkout)
    else:
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
        for command in (["init"], ["add", "."], [*identity, "commit", "--message=all"]):
            project.run(need("git"), *command, cwd=checkout)
        requirement = f"git+file://{checkout}"
    project.run(sys.executable, "-m", "venv", venv)
    project.run(venv / "bin/pip", "install", "--no-compile", requirement)
    for _ in range(2):
        project.run("make", "clean")
        project.run("make", f"CC={venv}/bin/sasswrap-nvcc", "ARCHS=80")
        assert judge.flipped(project / "plain", project / "sgemm") == {("sm_80", "sgemm")}
    assert '"hits": 2' in project.run(venv / "bin/sasswrap", "cache", "stats", "--json").stdout
    project.run(venv / "bin/python", "-c", "import sasswrap.api, sasswrap_passes")
    finds_its_own_commands(project, venv)


def finds_its_own_commands(project, venv):
    """The files for other tools are installed, and lead to their installation, though another is first on PATH."""

    def place(what):
        return project.run(venv / "bin/sasswrap", "env", what).stdout.strip()

    project.write("SConstruct", 'Object("sgemm.cu")')
    project.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(x NONE)\nfind_package(sasswrap)")
    project.run(need("cmake"), "-B", "build", f"-DCMAKE_PREFIX_PATH={venv}")
    for printed in (
        project.run(need("scons"), "-n", f"--site-dir={place('scons-dir')}").stdout,
        project.run("make", "-n", "-f", place("mk"), "sgemm.cubin").stdout,
        (project / "build/CMakeCache.txt").read_text(),
    ):
        assert f"{venv}/bin/sasswrap" in printed
