"""`sasswrap init`."""

import re

import pytest
import tomli

from support.project import APPLY


def passes(project):
    blocks = tomli.loads((project / "sasswrap.toml").read_text())["pass"]
    assert {block["mode"] for block in blocks} == {"report"}
    return [block["name"] for block in blocks]


@pytest.mark.parametrize(
    ("files", "names", "systems"),
    [
        ({}, ["natural-yield"], []),
        ({"src/a.cu": "", "CMakeLists.txt": "", "docs/Makefile": ""}, ["natural-yield"], ["cmake"]),
        ({"a.cpp": "#include <hip/hip_runtime.h>", "Makefile": ""}, ["late-inline"], ["make"]),
        ({"a.frag": "", "meson.build": "", ".git/a.cu": ""}, ["specialise", "spirv-opt"], ["meson"]),
        ({"a.hip": "", "SConstruct": "", "out/CMakeCache.txt": "", "out/a.cu": ""}, ["late-inline"], ["scons"]),
        ({"a.slang": "", "k.py": "import triton"}, ["natural-yield", "specialise", "spirv-opt"], ["triton"]),
        ({"setup.py": "from torch.utils.cpp_extension import CUDAExtension"}, ["natural-yield"], ["pytorch"]),
    ],
)
def test_the_config_fits_the_project(project, files, names, systems):
    for name, text in files.items():
        project.write(name, text)
    result = project.json("init")
    assert (passes(project), result["systems"]) == (names, systems)
    assert [re.search(r"sasswrap env (\w+)", command)[1] for command in result["build"]] == systems


def test_it_changes_no_code_and_its_comments_are_valid_settings(project, built):
    for name in ("k.ptx", "a.hip", "a.comp", "passes/.keep"):
        project.write(name, (built / "k.ptx").read_bytes())
    project.run("sasswrap", "init")
    project.run("sasswrap-ptxas", "-arch=sm_80", "k.ptx", "-o", "k.cubin")
    project.run(project.env["SASSWRAP_PTXAS"], "-arch=sm_80", "k.ptx", "-o", "plain.cubin")
    assert (project / "k.cubin").read_bytes() == (project / "plain.cubin").read_bytes()
    assert project.json("report", "--check")["totals"]["would_rewrite"] > 0
    text, opened = re.subn(r"(?m)^# (?=\w+ = |\[\[)", "", (project / "sasswrap.toml").read_text())
    project.configure(text)
    assert opened > 8 and project.json("env", "digest")["digest"]


def test_it_never_overwrites(project):
    project.configure(APPLY)
    assert "never overwrites" in project.fails("sasswrap", "init")
    assert "[[pass]]" in project.run("sasswrap", "init", "--print").stdout
    project.write("other/pyproject.toml", "[tool.sasswrap]\n")
    assert "[tool.sasswrap]" in project.fails("sasswrap", "init", "other")
    assert "is no folder" in project.fails("sasswrap", "init", "missing")
    assert (project / "sasswrap.toml").read_text() == APPLY
    assert project.files() == ["other/pyproject.toml", "sasswrap.toml"]
