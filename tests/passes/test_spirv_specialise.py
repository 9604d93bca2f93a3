"""What specialise freezes, folds, removes and refuses in SPIR-V."""

import re

import pytest

from sasswrap.api import PassError
from sasswrap_passes.shader.specialise import Specialise
from support import spirv_tools as tools
from support.shadergen import compile_glsl
from support.spirv_tools import apply, block, compute_source, disassemble, refusal, run, validate
from support.toolkits import DATA

STATE = (DATA / "state.comp").read_text()
RESOURCES = compute_source(
    "uint early = extra; if (ON) d[0] = helper() + early + pushed + scratch + uint(OTHER);"
    "d[1] = 0u; if (false) d[1] = always;",
    """layout(constant_id = 0) const bool ON = true; layout(constant_id = 1) const int OTHER = 1;
    layout(binding = 1) buffer Extra { uint extra; }; layout(binding = 2) buffer Never { uint never; };
    layout(binding = 3) buffer Always { uint always; }; layout(set = 1, binding = 4) uniform usampler2D image;
    layout(push_constant) uniform Push { uint pushed; }; shared uint scratch;
    uint helper() { return texelFetch(image, ivec2(0), 0).x; }""",
)


@pytest.fixture(scope="module")
def state():
    return compile_glsl(STATE)


def numbers(decoration, code):
    return sorted(map(int, re.findall(rf"{decoration} (\d+)", disassemble(validate(code)))))


def test_only_the_named_constants_are_frozen(project, state):
    result, said = apply(project, state, block("specialise", "values = { FOG = false, 1 = 8 }"))
    assert "froze FOG (id 0) = false, N (id 1) = 8; removed F (set 0, binding 1)" in said
    assert numbers("SpecId", result) == [2, 3, 5] and numbers("Binding", result) == [0]
    text = disassemble(result)
    assert "%M = OpConstant %int 17" in text and "FOG" not in text and text.count("OpBranchConditional") == 2
    result, said = apply(project, state, block("specialise", "values = { FOG = false }\nkeep_bindings = true"))
    assert numbers("Binding", result) == [0, 1] and "kept the now unused F (set 0, binding 1)" in said


def test_floats_are_frozen_but_never_compared(state):
    text = disassemble(validate(run(state, Specialise({"K": 2}))))
    assert "OpFOrdGreaterThan %bool %float_2 " in text


@pytest.mark.parametrize("flavour", ["vulkan1.0", "vulkan1.3", "debug"])
def test_what_only_dead_code_used_goes(flavour, tmp_path):
    if flavour == "debug":
        code = tools.with_debug_info(RESOURCES, "comp", tmp_path)
    else:
        code = compile_glsl(RESOURCES, "comp", f"--target-env={flavour}")
    said = []
    result = run(code, Specialise({"ON": False}), said=said)
    assert numbers("Binding", result) == [0, 2, 3] and numbers("SpecId", result) == [1]
    assert not re.search(r"PushConstant|Workgroup$|OpFunctionCall|%helper_ = ", disassemble(result), re.M)
    assert "removed Extra (set 0, binding 1), image (set 1, binding 4), Push (push constants)" in said
    assert "removed, as nothing calls it now" in said
    assert numbers("Binding", run(code, Specialise({"ON": False}, keep_bindings=True))) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("environment", ["vulkan1.1", "vulkan1.3"])
def test_constants_that_share_an_id_are_frozen_together(environment):
    source = compute_source(
        "if (gl_WorkGroupSize.x > 4u) d[0] = SIZE;",
        "layout(local_size_x_id = 7) in; layout(constant_id = 7) const int SIZE = 2;",
    )
    code = compile_glsl(source, "comp", f"--target-env={environment}")
    result = run(code, Specialise({"SIZE": 16}))
    assert not re.search("Spec|OpBranchConditional", disassemble(validate(result)))
    assert re.search(r"LocalSize 16 1 1|LocalSizeId %uint_16\w* ", disassemble(result))
    assert result == run(code, Specialise({"7": 16})) == run(code, Specialise({"7": 16, "SIZE": 16}))


def test_every_width_and_no_undefined_result():
    source = compute_source(
        "if (BIG > 1ul << 40 && SMALL < 0s) d[0] = uint(HALF * float16_t(d[1]) + WIDE * d[2]); d[1] = 7u / ZERO;",
        """#extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(constant_id = 0) const uint64_t BIG = 1ul; layout(constant_id = 1) const int16_t SMALL = 1s;
        layout(constant_id = 2) const float16_t HALF = 1.0hf; layout(constant_id = 3) const double WIDE = 1.0lf;
        layout(constant_id = 4) const uint ZERO = 1u;""",
    )
    values = {"BIG": 1 << 41, "SMALL": -32768, "HALF": 0.5, "WIDE": 0.1, "ZERO": 0}
    text = disassemble(validate(run(compile_glsl(source), Specialise(values))))
    assert "OpBranchConditional" not in text and "UDiv" in text
    assert "OpConstant %half 0x1p-1" in text and "OpConstant %double 0.10000000000000001" in text


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"FOG": 2}, r"2 does not fit FOG \(id 0\), which is a bool"),
        ({"N": 1 << 31}, "does not fit N .* a 32-bit int"),
        ({"N": 1.5}, "1.5 does not fit N"),
        ({"N": True}, "true does not fit N"),
        ({"3": -1}, "-1 does not fit U .* a 32-bit uint"),
        ({"K": 1e39}, "does not fit K .* a 32-bit float"),
        ({"N": -3}, "the length of an array would be -5"),
        ({"5": 0}, "the size of the workgroup would be 0"),
        ({"N": 2, "1": 3}, "two different values"),
        ({"M": 2}, "has no specialization constant M"),
        ({"4": 2}, r"has no specialization constant 4; it has FOG \(id 0\), N .*, id 5"),
    ],
)
def test_refusals(values, message, state):
    with pytest.raises(PassError, match=message):
        run(state, Specialise(values))


def test_a_missing_name_can_be_ignored_but_not_a_stripped_one(project, state):
    assert 'missing = "ignore"' in refusal(project, state, block("specialise", "values = { FROG = true }"))
    ignoring = block("specialise", 'values = { FROG = true }\nmissing = "ignore"')
    result, said = apply(project, state, ignoring)
    assert result == state and "the shader has no FROG" in said
    stripped = compile_glsl(STATE, "comp", "-O")
    assert re.search("names are stripped .* the ids are 0, 1, 2, 3, 5", refusal(project, stripped, ignoring))
    assert numbers("Binding", run(stripped, Specialise({"0": False}))) == [0]
