"""`sasswrap init`."""

import re
import shlex
from contextlib import suppress

import pytest
import tomli
from hypothesis import given
from hypothesis import strategies as st

from sasswrap.integration import make_command, makefiles
from support import judge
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


RULE = "k.cubin: k.ptx\n\t@%s -arch=sm_80 -cubin k.ptx -o $@\n"
MAKEFILES = {
    "CC": "CC := nvcc # or gcc\n" + RULE % "$(CC)" + "clean:\n\trm -f k.cubin",
    "flags in the variable": "CUDA_PATH ?= TOOLKIT\nNVCC := $(CUDA_PATH)/bin/nvcc \\\n $(A)\nA = -arch=sm_80\n"
    "k.cubin:\n\t$(NVCC) -cubin k.ptx",
    "quoted toolkit": 'H ?= "TOOLKIT"\nBIN = $(H)/bin\nNVCC := $(BIN)/nvcc\n' + RULE % "$(NVCC)",
    "toolkit in the recipe": "CUDA_PATH = TOOLKIT\n"
    + RULE % "test -f $(CUDA_PATH)/include/cuda.h && ${CUDA_PATH}/bin/nvcc",
    "name in the recipe": RULE % "$(Q)nvcc",
    "added to": "NVCC = nvcc\nNVCC += -cubin\nk.cubin:\n\t$(NVCC) -arch=sm_80 k.ptx",
    "toolkit from the compiler": "NVCC := $(shell which nvcc)\nTOP := $(dir $(NVCC))..\n"
    + RULE % "test -f $(TOP)/include/cuda.h && $(NVCC)",
    "conditional": "H = TOOLKIT\nifdef X\n  GPU = $(H)/bin/nvcc -G\nelse\n\tGPU = $(H)/bin/nvcc\nendif\n"
    + RULE % "$(GPU)",
    "its own PATH": "H ?= TOOLKIT\nexport PATH := $(H)/bin:$(PATH)\n" + RULE % "nice -n 1 nvcc",
    "folder in a variable": "BIN = TOOLKIT/bin/\n" + RULE % "$(BIN)nvcc$(EXE)",
    "name in a variable": "H = TOOLKIT\nNVCC = nvcc\n" + RULE % "$(H)/bin/$(NVCC)",
    "script and a clean that fails": RULE % "sh rules/compile.sh" + "clean:\n\trm k.cubin absent.o",
    "included": "include rules/cuda.mk\n" + RULE % "$(CUDACC)",
    "recursive": "all:\n\t$(MAKE) -C rules",
}


@pytest.mark.parametrize("name", MAKEFILES)
def test_the_command_works_for_the_makefile_that_it_found(project, built, name):
    """The tree is already built, and only the Makefile or PATH says where nvcc is."""
    home = str(project.nvcc.parents[1])
    project.write("Makefile", MAKEFILES[name].replace("TOOLKIT", home).encode())
    project.write("rules/cuda.mk", f"\ufeffCUDACC = {home}/bin/nvcc\r\n".encode())
    project.write("rules/Makefile", b"CXX = nvcc\n../k.cubin:\n\tcd .. && $(CXX) -arch=sm_80 -cubin k.ptx")
    project.write("rules/compile.sh", 'exec nvcc "$@"')
    project.write("k.ptx", (built / "k.ptx").read_bytes())
    project.write("k.cubin", (built / "k.cubin").read_bytes())
    project.env |= {"SASSWRAP_NVCC": None, "XDG_DATA_HOME": project.base / "data"}
    if "TOOLKIT" not in MAKEFILES[name] and name != "included":
        project.env["PATH"] = f"{home}/bin:{project.env['PATH']}"
    (command,) = project.json("init")["build"]
    project.configure(APPLY)
    project.run("sh", "-c", command)
    assert judge.flipped(built / "k.cubin", project / "k.cubin")


@pytest.mark.parametrize(
    "text",
    ["all:\n\t/opt/cuda/bin/nvcc k.cu", "\noverride NVCC = /opt/cuda/bin/nvcc", "\nk.o: CC = /opt/cuda/bin/nvcc"],
)
def test_it_says_why_no_command_can_work(project, text):
    project.write("Makefile", text.encode())
    said = project.run("sasswrap", "init").stdout
    assert "Makefile:2 runs /opt/cuda/bin/nvcc" in said and "make -B" not in said


def test_a_toolkit_that_the_makefile_puts_first_on_path_is_an_obstacle(project):
    project.write("Makefile", f"export PATH := {project.nvcc.parent}:$(PATH)\nall:\n\tnvcc k.cu".encode())
    assert "first on PATH, so it runs the real nvcc" in project.run("sasswrap", "init").stdout


def test_a_project_that_names_its_own_toolchain_file(project):
    project.write("own.cmake", "set(OWN yes)")
    project.write(
        "CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.24)
        set(CMAKE_TOOLCHAIN_FILE ${CMAKE_SOURCE_DIR}/own.cmake CACHE FILEPATH "")
        project(p NONE)
        message(STATUS "${OWN} $ENV{CUDACXX}")
        """,
    )
    (command,) = project.json("init")["build"]
    assert re.search(r"-- yes \S+/sasswrap-nvcc", project.run("sh", "-c", command).stdout)


def test_a_configured_build_folder_and_a_build_file_further_down(project):
    project.write("build/CMakeCache.txt", "")
    project.write("my src/CMakeLists.txt", "")
    said = project.run("sasswrap", "init").stdout
    assert "cmake -S 'my src' -B build-2 && cmake --build build-2\n  sasswrap report --build build-2" in said


@given(
    st.text(st.sampled_from([*"$(){}=:?+/\\# \t\n\"'", "a", "n"]), max_size=40),
    st.sampled_from(["nvcc", "$(A)/bin/nvcc"]),
)
def test_any_makefile_gets_one_shell_command_or_a_reason(tmp_path_factory, text, compiler):
    path = tmp_path_factory.getbasetemp() / "Makefile"
    path.write_text(text.replace("n", compiler))
    with suppress(make_command.OutOfReach):
        words = shlex.split(make_command.of(makefiles.read(str(path), []), "."))
        assert all("=" in word for word in words[words.index("-B") + 1 :])
