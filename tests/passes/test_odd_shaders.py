"""Odd input to the shader passes is named as the cause, and never surfaces as a Python exception."""

import random
import struct

import pytest

from sasswrap.errors import Error
from support import spirv_tools
from support.in_process import apply, block
from support.shadergen import compile_glsl
from support.toolkits import DATA

SPECIALISE = block("specialise", missing="ignore") + "values = { 0 = 1 }\n"
ALL = "".join(map(block, ("promote", "simplify", "structurize", "break-flags"))) + SPECIALISE


def test_a_state_with_an_empty_name(tmp_path):
    text = b'iridia-ir 1\nfn main {\n state "" "FOG": bool\n return\n}\n'
    assert apply(tmp_path, text, SPECIALISE) == (text, {"main": ("unchanged", "it has none of the state given")})


def test_an_id_bound_with_no_room(tmp_path, monkeypatch):
    code = compile_glsl(spirv_tools.compute_source("uint a = 0; if (d[1] > 0) a = d[2]; d[0] = a;"))
    monkeypatch.setenv("PATH", str(tmp_path))  # It has no spirv-val.
    with pytest.raises(Error, match="the input is not valid SPIR-V: its id bound, 4,294,967,295, is over"):
        apply(tmp_path, code[:12] + b"\xff" * 4 + code[16:], block("promote"))


def test_a_constant_whose_type_is_none(tmp_path, monkeypatch):
    code = spirv_tools.compute_module("OpReturn", "%odd = OpSpecConstantTrue %main", "OpDecorate %odd SpecId 0")
    monkeypatch.setenv("PATH", str(tmp_path))  # It has no spirv-val.
    with pytest.raises(Error, match=r"the input is not valid SPIR-V: %\d+ is used as a type, but is none"):
        apply(tmp_path, code, SPECIALISE)


def test_constants_of_two_types_that_share_an_id(tmp_path):
    code = spirv_tools.compute_module(
        "START  %c = OpConvertFToU %uint %b  %d = OpIAdd %uint %a %c  OpStore %out %d  OpReturn",
        "%float = OpTypeFloat 32  %a = OpSpecConstant %uint 3  %b = OpSpecConstant %float 2",
        'OpName %b "b"  OpDecorate %a SpecId 7  OpDecorate %b SpecId 7',
    )
    with pytest.raises(Error, match="differ in type, and 1 has other bits as a 32-bit uint than as a 32-bit float"):
        apply(tmp_path, code, block("specialise") + "values = { 7 = 1 }")
    frozen = spirv_tools.disassemble(apply(tmp_path, code, block("specialise") + "values = { b = 1 }")[0])
    assert "OpConstant %uint 1065353216" in frozen and "OpConstant %float 1\n" in frozen
    assert "SpecId 7" not in spirv_tools.disassemble(
        apply(tmp_path, code, block("specialise") + "values = { 7 = 0 }")[0]
    )


def test_no_damaged_word_raises(tmp_path, monkeypatch):
    code, rng, messages = compile_glsl((DATA / "state.comp").read_text()), random.Random(1), []
    monkeypatch.setenv("PATH", str(tmp_path))  # It has no spirv-val.
    for _ in range(200):
        words = list(struct.unpack(f"<{len(code) // 4}I", code))
        words[rng.randrange(3, len(words))] = rng.choice([0, rng.randrange(words[3]), words[3], 0xFFFFFFFF])
        try:
            apply(tmp_path, struct.pack(f"<{len(words)}I", *words), ALL)
        except Error as error:
            messages.append(str(error))
    assert len(messages) > 30 and [message for message in messages if "raised" in message] == []
    assert [text for text in messages if "edit was refused" in text and "input is not valid" not in text] == []
