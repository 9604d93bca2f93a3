"""Shaders give the same bits on lavapipe before and after each pass."""

import struct

import pytest

import spirv_picture
from sasswrap_passes.shader.promote import Promote
from sasswrap_passes.shader.simplify import Simplify
from sasswrap_passes.shader.specialise import Specialise
from support import lavapipe, shadergen
from support import spirv_tools as tools
from support.shadergen import compile_glsl
from support.spirv_tools import BOTH, compute_module, run, validate
from support.toolkits import DATA, ROOT

QUICK = 10
FLOATS = struct.pack("8f", *range(2, 10))
INPUTS = {
    "reconverge.comp": lambda code: lavapipe.compute(code, {0: struct.pack("8I", 0, 1, 1, 2, 2, 2, 3, 4)}),
    "state.comp": lambda code: lavapipe.compute(code, {0: FLOATS, 1: FLOATS}, {0: True, 2: 0.5}),
    "switch_exit.frag": lambda code: lavapipe.render(code),
    "nonuniform.frag": lambda code: lavapipe.render(code, textures=0),
}
# Graphs that glslang does not write. Each stores a number that tells which way it went.
SHAPES = {
    "an early exit from an if": """START %odd = OpIEqual %bool %in %one
        OpSelectionMerge %end None  OpBranchConditional %flag %then %else
        %then = OpLabel  OpBranchConditional %odd %end %more
        %more = OpLabel  %twice = OpIAdd %uint %in %in  OpBranch %end
        %else = OpLabel  OpBranch %end
        %end = OpLabel  %r = OpPhi %uint %one %then %twice %more %zero %else  OpStore %out %r  OpReturn""",
    "a loop of one block": """START OpBranch %loop
        %loop = OpLabel  %n = OpPhi %uint %in %entry %next %loop  %next = OpIAdd %uint %n %one
        %low = OpULessThan %bool %next %five  %again = OpLogicalAnd %bool %flag %low
        OpLoopMerge %end %loop None  OpBranchConditional %again %loop %end
        %end = OpLabel  OpStore %out %next  OpReturn""",
    "a loop that is never entered": """START OpBranch %loop
        %loop = OpLabel  %n = OpPhi %uint %in %entry %next %latch
        %low = OpULessThan %bool %n %five  %enter = OpLogicalAnd %bool %low %flag
        OpLoopMerge %end %latch None  OpBranchConditional %enter %latch %end
        %latch = OpLabel  %next = OpIAdd %uint %n %one  OpBranch %loop
        %end = OpLabel  OpStore %out %n  OpReturn""",
    "a merge block that comes first": """START
        OpSelectionMerge %end None  OpBranchConditional %flag %arm %end
        %end = OpLabel  %r = OpPhi %uint %zero %entry %sum %arm  OpStore %out %r  OpReturn
        %arm = OpLabel  %sum = OpIAdd %uint %in %five  OpBranch %end""",
    "a break from an if in a switch": """START %odd = OpIEqual %bool %in %one  %s = OpSelect %uint %flag %one %zero
        OpSelectionMerge %end None  OpSwitch %s %end 1 %case
        %case = OpLabel  OpSelectionMerge %rest None  OpBranchConditional %odd %leave %rest
        %leave = OpLabel  OpBranch %end
        %rest = OpLabel  OpStore %out %zero  OpReturn
        %end = OpLabel  OpStore %out %five  OpReturn""",
}


@pytest.mark.parametrize("name", INPUTS)
def test_the_sample_shaders(name):
    source = (DATA / name).read_text().replace("t[]", "t[16]")  # Older lavapipes have no arrays without a length.
    code, execute = compile_glsl(source, name[-4:]), INPUTS[name]
    if name == "switch_exit.frag":  # It adds to its output, which starts undefined.
        code = compile_glsl(source.replace("main(){", "main(){c=vec4(0);"), "frag")
    expected = execute(code)
    assert execute(code) == expected
    for passes in ([Promote()], [Simplify()], BOTH):
        assert execute(validate(run(code, *passes))) == expected
    if name == "reconverge.comp":
        assert len(set(struct.unpack("8I", expected[0]))) == 1


def test_specialise_equals_the_drivers_own():
    code, results = compile_glsl((DATA / "state.comp").read_text()), set()
    for ids in ({0: False, 1: 8}, {0: True, 1: 0, 5: 2}, {1: 2, 3: 5}, {0: True, 1: 0, 2: 2.5, 3: 2, 5: 1}):
        state = {"buffers": {0: FLOATS, 1: FLOATS}, "push": struct.pack("if", 1, 3.0)}
        rest = {} if 2 in ids else {2: 0.5}  # With K over 1 the shader reads the array's last element.
        frozen = validate(run(code, Specialise({str(number): value for number, value in ids.items()})))
        expected = lavapipe.compute(code, constants=ids | rest, **state)
        assert lavapipe.compute(frozen, constants=rest, **state) == expected
        results.add(expected[0])
    assert len(results) == 4


@pytest.mark.parametrize("shape", SHAPES)
def test_decided_branches_keep_a_legal_structure(shape):
    code = validate(compute_module(SHAPES[shape], "%five = OpConstant %uint 5"))
    for flag in (False, True):
        frozen = validate(run(code, Specialise({"FLAG": flag})))
        for number in (1, 2):
            buffers = {0: struct.pack("I", number)}
            assert lavapipe.compute(frozen, buffers) == lavapipe.compute(code, buffers, {0: flag})


@pytest.mark.parametrize("seed", [*range(QUICK), *(pytest.param(n, marks=pytest.mark.slow) for n in range(QUICK, 50))])
def test_generated_shaders(seed, tmp_path):
    stage, values = ("comp", "frag")[seed % 2], shadergen.constants(seed)
    source, flavour = shadergen.shader(seed, stage), seed // 2 % 5
    if flavour == 0:
        code = tools.with_debug_info(source, stage, tmp_path)
    else:
        code = compile_glsl(source, stage, *[(), ("-g",), ("-O", "-g"), ()][flavour - 1])
    if flavour == 4:
        code = tools.optimise(code, "--merge-return", "--inline-entry-points-exhaustive", "--merge-blocks")

    def execute(module, constants=None):
        if stage == "comp":
            return lavapipe.compute(validate(module), shadergen.BUFFERS, constants)
        return lavapipe.render(validate(module), buffers=shadergen.BUFFERS, constants=constants)

    ids = {shadergen.CONSTANT_IDS[name]: value for name, value in values.items()}
    expected, specialise = execute(code, ids), Specialise(values, missing="ignore")
    promoted = run(code, Promote())
    simplified = run(promoted, Simplify())
    assert execute(promoted, ids) == expected
    assert execute(simplified, ids) == expected
    assert execute(run(code, specialise)) == expected
    assert execute(run(simplified, specialise, *BOTH)) == expected


def test_the_example(project):
    example = ROOT / "examples" / "shaders"
    for name in ("Makefile", "scene.frag", "sasswrap.toml"):
        project.write(name, (example / name).read_bytes())
    project.run("make")
    before, after = ((project / name).read_bytes() for name in ("before.spv", "after.spv"))
    foggy, by_driver, patched = spirv_picture.render(before, validate(after), 24)
    assert foggy != by_driver == patched
