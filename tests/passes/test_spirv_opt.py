"""The pass spirv-opt, judged by the program itself."""

import shutil

import pytest

from sasswrap.errors import Error
from support import spirv_tools
from support.in_process import apply, block
from support.shadergen import compile_glsl
from support.toolkits import ROOT, need

SCENE = (ROOT / "examples" / "shaders" / "scene.frag").read_text()


@pytest.fixture(autouse=True)
def newer_tools(monkeypatch):
    monkeypatch.setenv("PATH", str(need(spirv_tools.NEWER)), prepend=":")


@pytest.fixture(scope="module")
def scene():
    return compile_glsl(SCENE, "frag")


@pytest.mark.parametrize("flags", [None, ["-Os", "--strip-debug", "--compact-ids"], ["-Oconfig=passes.txt"]])
def test_the_result_is_that_of_the_program(tmp_path, monkeypatch, scene, flags):
    (tmp_path / "passes.txt").write_text("--ssa-rewrite\n")
    patched, found = apply(tmp_path, scene, block("spirv-opt", fn="main", **({"flags": flags} if flags else {})))
    monkeypatch.chdir(tmp_path)
    assert patched == spirv_tools.validate(spirv_tools.optimise(scene, *flags or ["-O"])) != scene
    assert found["main"][0] == "rewrote"


def test_it_removes_what_specialise_has_decided(tmp_path, scene):
    config = block("specialise") + "values = { FOG = false }\n" + block("spirv-opt")
    both, alone = (apply(tmp_path, scene, text)[0] for text in (config, block("spirv-opt")))
    assert len(both) < len(alone) and "fog" not in spirv_tools.disassemble(spirv_tools.validate(both))


def test_it_declines_to_change_a_function_that_is_ruled_out(tmp_path, scene):
    helper = next(function.name for function in spirv_tools.lift(scene).functions if not function.is_kernel)
    for selector, other in ((f'unless = {{ fn = "{helper}" }}', helper), (f'fn = "{helper}"', "main")):
        patched, found = apply(tmp_path, scene, block("spirv-opt") + selector)
        assert patched == scene and found[None][0] == "declined" and f"would change {other}," in found[None][1]


def test_a_bad_flag_fails_and_a_module_that_it_rejects_is_declined(tmp_path, scene):
    with pytest.raises(Error, match=r"`spirv-opt --no-such` failed: Unknown flag"):
        apply(tmp_path, scene, block("spirv-opt", flags=["--no-such"]))
    with pytest.raises(Error, match="flags cannot have '-o'"):
        apply(tmp_path, scene, block("spirv-opt", flags=["-O", "-o", "elsewhere"]))
    invalid = spirv_tools.compute_module("%x = OpIAdd %bool %one %one  OpReturn")
    patched, found = apply(tmp_path, invalid, block("spirv-opt"))
    assert patched == invalid and "does not take the module as it is" in found[None][1]


def test_a_result_that_spirv_val_rejects_fails(tmp_path, monkeypatch):
    valid, invalid = (spirv_tools.compute_module(f"%x = OpIAdd %{t} %one %one  OpReturn") for t in ("uint", "bool"))
    (tmp_path / "invalid.spv").write_bytes(invalid)
    (tmp_path / "spirv-opt").write_text("#!/bin/sh\ncat >/dev/null; cat invalid.spv\n")
    (tmp_path / "spirv-opt").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    with pytest.raises(Error, match="spirv-val accepts the input, but says of the result"):
        apply(tmp_path, valid, block("spirv-opt"))


def test_without_the_tools_only_apply_mode_fails(tmp_path, monkeypatch, scene):
    (tmp_path / "spirv-opt").symlink_to(shutil.which("spirv-opt"))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Error, match="there is no spirv-val on PATH"):
        apply(tmp_path, scene, block("spirv-opt"))
    assert apply(tmp_path, scene, block("spirv-opt", mode="report"))[1][None][0] == "declined"
