"""sasswrap installed as a user would install it."""

import json
import os
import shutil
import sys

import pytest

from support import judge, rtc
from support.project import APPLY, Project, kernel
from support.toolkits import ROOT, need

PIP = (sys.executable, "-m", "pip", "--quiet")
COMPILE = ("-cubin", "-arch=sm_80", "k.ptx", "-o", "out.cubin")


def copy_of_the_checkout(folder):
    for name in ("driver", "passes", "sconsite"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", "*.so"))
    for name in ("pyproject.toml", "hatch_build.py", "README.md"):
        shutil.copy(ROOT / name, folder)
    return folder


def build_wheel(project, **variables):
    checkout = copy_of_the_checkout(project.base / "checkout")
    project.run(*PIP, "wheel", "--no-deps", "--no-build-isolation", checkout, "-w", project.base / "dist", **variables)
    shutil.rmtree(checkout)
    return next((project.base / "dist").iterdir())


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return build_wheel(Project(tmp_path_factory.mktemp("wheel")))


def install(project, requirement, name="venv"):
    project.run(sys.executable, "-m", "venv", "--without-pip", venv := project.base / name)
    project.run(*PIP, "--python", venv / "bin/python", "install", "--no-compile", requirement)
    return venv


def patches(project, built, scripts, outcomes=("miss", "hit")):
    """The source is compiled twice by the commands in `scripts`. A hit must start no other program."""
    project.configure(APPLY)
    shutil.copy(built / "k.ptx", project.dir)
    for outcome in outcomes:
        traced = ("-f", "-e", "trace=execve", "-o", project.base / "started", scripts / "sasswrap-nvcc")
        assert project.outcome(*traced, *COMPILE, program=need("strace")) == outcome
        assert judge.flipped(built / "k.cubin", project / "out.cubin") == {("sm_80", "hot"), ("sm_80", "cold")}
        assert ((project.base / "started").read_text().count("execve(") == 1) == (outcome == "hit")
        (project / "out.cubin").unlink()


def test_wheel(project, built, wheel):
    venv = install(project, wheel)
    patches(project, built, venv / "bin")
    project.run(venv / "bin/python", "-c", "import sasswrap.api, sasswrap_passes")
    project.write("sgemm.cu", kernel("sgemm"))
    finds_its_own_commands(project, venv)


@pytest.mark.parametrize("name", ["with space", "with:colon"])
def test_odd_folder(project, built, wheel, name):
    """Python refuses to make an environment under a colon, and takes one that is moved there."""
    venv = install(project, wheel, name.replace(":", " "))
    patches(project, built, scripts := venv.rename(project.base / name) / "bin")
    shell = rtc.Shell(project)
    variables = json.loads(project.run(scripts / "sasswrap", "env", "nvrtc", "--json").stdout)["variables"]
    code = 'result = rtc.compile(SOURCE, "-arch=sm_90").cubin'
    assert shell.flipped(shell.plain(code), shell.hooked(code, **variables)) == {"hot"}


@pytest.mark.parametrize("more", ["", "import ctypes; ctypes.CDLL = lambda *args, **options: None; "])
def test_python_that_was_built_for_an_old_glibc(project, built, more):
    """conda's have no os.memfd_create. In the second case the C library has none either."""
    project.configure(APPLY)
    shutil.copy(built / "k.ptx", project.dir)
    code = f"import os, sys; vars(os).pop('memfd_create', None); {more}import sasswrap.entry as e; sys.exit(e.main())"
    for outcome in ("miss", "hit"):
        assert project.outcome("-c", code, project.nvcc, *COMPILE, program=sys.executable) == outcome
    assert judge.flipped(built / "k.cubin", project / "out.cubin")


def test_git_url(project, built):
    checkout = copy_of_the_checkout(project.base / "checkout")
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    for command in (["init"], ["add", "."], [*identity, "commit", "--message=all"]):
        project.run(need("git"), *command, cwd=checkout)
    patches(project, built, install(project, f"git+file://{checkout}") / "bin")


@pytest.mark.parametrize("installer", ["pipx install", "uv tool install"])
def test_tool_installers(project, built, wheel, installer):
    home, scripts = project.base / "tools", project.base / "bin"
    places = {"PIPX_HOME": home, "PIPX_BIN_DIR": scripts, "UV_TOOL_DIR": home, "UV_TOOL_BIN_DIR": scripts}
    places |= {"PIPX_MAN_DIR": home, "UV_CACHE_DIR": home / ".cache", "UV_PYTHON_DOWNLOADS": "never"}
    # uv does not read pip's settings.
    index = project.run(*PIP[:3], "config", "get", "global.index-url", status=None).stdout.strip()
    places["UV_DEFAULT_INDEX"] = os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("PIP_INDEX_URL") or index or None
    program, *words = installer.split()
    project.run(need(program), *words, "--python", sys.executable, wheel, **places)
    patches(project, built, scripts)


def test_with_no_c_compiler(project, built):
    project.write("../bare/cc", "#!/bin/sh\nexit 1\n", executable=True)
    venv = install(project, build_wheel(project, PATH=project.base / "bare", CC=None, SASSWRAP_BUILD_STRICT=None))
    patches(project, built, venv / "bin", ["no_watcher"] * 2)
    assert "cannot reach NVRTC" in project.run(venv / "bin/sasswrap", "env", "nvrtc", status=2).stderr
    said = project.run(venv / "bin/sasswrap", "doctor", "ptxas").stdout
    assert "installed with no C compiler, so it patches and does not cache" in said and "intercepted" in said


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
