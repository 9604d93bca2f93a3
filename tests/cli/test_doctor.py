"""`sasswrap doctor`."""

import pytest

from support.project import APPLY
from support.toolkits import need


def tools(result):
    return {tool["name"]: tool for tool in result["tools"]}


def test_it_proves_what_the_project_needs_and_leaves_no_trace(project):
    project.configure(APPLY)
    project.write("k.cu", "")
    result = project.json("doctor", SASSWRAP_CACHE_REMOTE_TOKEN="hunter2")
    nvcc = tools(result)["nvcc"]
    assert (result["config"], result["cache"]) == (str(project / "sasswrap.toml"), str(project.cache))
    assert (nvcc["path"], nvcc["named_by"], nvcc["intercepted"]) == (str(project.nvcc), "SASSWRAP_NVCC", True)
    assert f"V{nvcc['version']}" in project.plain("--version").stdout and "the output shows it" in nvcc["proof"]
    assert [tool["name"] for tool in result["tools"] if tool["proof"]] == ["nvcc"]
    assert "hunter2" not in str(result)
    assert (
        project.files() == ["k.cu", "sasswrap.toml"] and not project.cache.exists() and not any(project.tmp.iterdir())
    )


@pytest.mark.parametrize(
    ("name", "program"),
    [
        ("glslc", "glslc"),
        ("glslang", "glslangValidator"),
        ("clang", "clang++-19"),
        pytest.param("hipcc", "hipcc", marks=pytest.mark.slow),
    ],
)
def test_other_compilers(project, name, program):
    result = project.json("doctor", name, **{f"SASSWRAP_{name.upper()}": need(program)})
    assert "the output shows it" in tools(result)[name]["proof"]


def test_a_wrapper_that_stands_aside_is_caught(project):
    result = project.json("doctor", "ptxas", SASSWRAP_DISABLE=1, status=1)
    assert tools(result)["ptxas"]["intercepted"] is False
    assert "ptxas: no pass saw the code of a tiny compile" in result["problems"]


def test_what_was_tried(project):
    project.write("a.slang", "")
    result = project.json("doctor", VULKAN_SDK="/no/sdk", SASSWRAP_PTXAS="/no/ptxas", status=1)
    assert "/no/sdk/bin/slangc" in tools(result)["slangc"]["tried"]
    assert "SASSWRAP_PTXAS names /no/ptxas" in result["problems"][0]
    assert "no slangc works for the Slang sources" in result["problems"][1]
    text = project.run("sasswrap", "doctor", VULKAN_SDK="/no/sdk", status=1).stdout
    assert "slangc   not found; tried SASSWRAP_SLANGC, [tools], PATH, /no/sdk/bin/slangc, installed wheels" in text
    assert "Did you mean 'nvcc'?" in project.fails("sasswrap", "doctor", "nvc")


def test_blocks_that_matched_nothing(project, built):
    project.configure(APPLY + APPLY + 'id = "typo"\nfn = "hott"\nrequired = true\n')
    project.run("sasswrap-ptxas", "-arch=sm_80", built / "k.ptx")
    result = project.json("doctor", "ptxas", status=1)
    assert [block["matched"] for block in result["blocks"]] == [2, 0]
    assert [text.partition(" in ")[0] for text in result["problems"]] == [
        "block 2, pass natural-yield (typo), matched nothing"
    ]


def test_a_broken_config_does_not_hide_the_rest(project):
    project.configure(APPLY + "max_stal = 1\n")
    text = project.run("sasswrap", "doctor", "ptxas", status=1).stdout
    assert "sasswrap.toml:4: unknown key 'max_stal'" in text and "intercepted: natural-yield rewrote" in text
