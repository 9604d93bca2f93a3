"""sasswrap.mk, and `sasswrap env` for a Makefile that is left as it is."""

import shutil

import pytest

from support import builds
from support.project import APPLY
from support.toolkits import need

INCLUDE = "include $(shell sasswrap env mk)\n"


def test_example(project):
    builds.copy_example(project, "make")
    before = project.files()
    plain = builds.follows_the_config(project, ["make"], project / "app", "is up to date")
    project.run("make", "SASSWRAP_SKIP=natural-yield")
    assert builds.patched(plain, project / "app") == set()
    project.run("make", "clean")
    assert project.files() == before


def test_a_first_config_and_headers_in_a_build_folder(project):
    project.write(
        "Makefile",
        f"NVCC = {project.nvcc} -arch=sm_80\nSASSWRAP_BUILD_DIR = out\n{INCLUDE}NVCC = nvcc\nall: out/src/app.cubin\n",
    )
    source = builds.ROOT.joinpath("examples/make/app.cu").read_text()
    project.write("src/app.cu", '#include "gone.h"\n' + source)
    project.write("src/gone.h", "")
    project.env["SASSWRAP_NVCC"] = None
    cubin = project / "out/src/app.cubin"
    project.run("make")
    plain = builds.functions(cubin)
    builds.select(project, "hot")
    project.run("make", "--question", status=1)
    project.run("make")
    assert builds.patched(plain, cubin) == {"hot"}
    project.run("make", "--question")
    builds.edit(project, "src/gone.h", "#error edited")
    assert "edited" in project.run("make", status=2).stderr
    (project / "src/gone.h").unlink()
    builds.edit(project, "src/app.cu", source)
    project.run("make")
    assert builds.patched(plain, cubin) == {"hot"}


def test_shaders(project):
    need("glslc")
    project.write("Makefile", INCLUDE + "all: a.frag.spv")
    project.write("a.frag", builds.SHADER.lstrip())
    project.write("scale.glsl", "#define SCALE 1.25\n")
    project.run("make")
    assert builds.has_variables(project, "a.frag.spv")
    builds.edit(project, "sasswrap.toml", builds.PROMOTE)
    project.run("make")
    assert not builds.has_variables(project, "a.frag.spv")
    project.run("make", "--question")
    builds.edit(project, "scale.glsl", "#define SCALE 7.5\n")
    project.run("make")
    assert "7.5" in project.run("spirv-dis", "a.frag.spv").stdout


@pytest.mark.parametrize(("system", "compiler"), [("make", "$(NVCC)"), ("path", "nvcc")])
def test_unmodified_makefile(project, built, system, compiler):
    project.write("Makefile", f"NVCC := /absent/nvcc\nk.cubin:\n\t{compiler} -cubin -arch=sm_80 k.ptx")
    shutil.copy(built / "k.ptx", project.dir)
    project.configure(APPLY)
    once = dict(builds.settings(project, system))
    assert builds.settings(project, system) == once
    project.run("make")
    assert builds.patched(builds.functions(built / "k.cubin"), project / "k.cubin") == {"hot", "cold"}
