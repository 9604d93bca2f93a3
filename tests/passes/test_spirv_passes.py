"""What promote and simplify make of SPIR-V, as spirv-dis and spirv-val see it."""

import re
import subprocess

import pytest

from sasswrap_passes.shader.promote import Promote
from sasswrap_passes.shader.simplify import Simplify
from sasswrap_passes.shader.specialise import Specialise
from support import spirv_tools as tools
from support.shadergen import compile_glsl, shader
from support.spirv_tools import BOTH, compute_module, compute_source, disassemble, run, validate, variable_loads
from support.toolkits import DATA, ROOT, need

SLANG = """
[vk::constant_id(3)] const bool TWICE = true;
RWStructuredBuffer<float4> data;
StructuredBuffer<float4> extra;
[shader("compute")] [numthreads(8, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) {
    float4 parts[2] = { data[id.x], data[0] };
    for (uint i = 0; i < id.x; i++) parts[1].xy += parts[0].wz;
    if (TWICE) parts[1] += extra[0];
    data[id.x] = parts[1].wzyx.wzyx;
}
"""


def ops(code):
    return re.findall(r"^(?:%\w+ = )?Op(\w+)", tools.function_text(code, "main"), re.M)


def variables(code):
    return re.findall(r"^%(\w+) = OpVariable %\w+ Function", disassemble(code), re.M)


def test_constant_access_chains_are_followed_and_what_needs_memory_stays():
    source = compute_source(
        """S s; s.v = uvec2(d[0], 1); s.t[1] = d[1]; mat2 m = mat2(d[2]); m[1].x = 2.0;
        int k = 1; uint late[2] = uint[2](d[3], 1); uint dynamic[2] = late; uint whole[300] = big, huge[300];
        huge[7] = 1u; float integral; uint sized[N]; sized[0] = 1u; big = whole;
        if (d[4] > 0u) s.v.y += late[k];
        d[0] = s.v.y + s.t[1] + uint(m[1][0] + modf(m[0].x, integral)) + dynamic[d[5]] + huge[7] + sized[0];
        d[1] = uint(integral);""",
        "struct S { uvec2 v; uint t[2]; }; shared uint big[300]; layout(constant_id = 0) const int N = 2;",
    )
    code = compile_glsl(source)
    needs_pointer = {"integral"} if " Modf " in disassemble(code) else set()
    assert set(variables(validate(run(code, Promote())))) == {"dynamic", "huge", "sized", *needs_pointer}


def test_initializers_unreached_blocks_and_volatile_accesses():
    code = compute_module(
        """%v = OpVariable %local Function %one  %w = OpVariable %local Function  START
        OpStore %w %in  %kept = OpLoad %uint %w Volatile
        OpSelectionMerge %end None  OpBranchConditional %flag %arm %end
        %arm = OpLabel  OpStore %v %in  OpBranch %end
        %never = OpLabel  %x = OpLoad %uint %v  OpStore %v %x  OpBranch %end
        %end = OpLabel  %r = OpLoad %uint %v  OpStore %out %r  OpReturn"""
    )
    result = validate(run(code, *BOTH))
    assert re.search(r"OpPhi %uint %uint_1 %\d+ %\d+ %\d+ %\d+ %\d+\n", disassemble(result))
    assert len(variables(result)) == 1 and "Volatile" in disassemble(result)


def test_a_buffer_reference_passes_through_a_phi():
    source = compute_source(
        "Node n = head; while (n.more > 0u) n = n.next; d[0] = n.more;",
        """#extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer Node; layout(buffer_reference) buffer Node { Node next; uint more; };
        layout(push_constant) uniform P { Node head; };""",
    )
    assert variables(validate(run(compile_glsl(source), *BOTH))) == []


def test_non_uniform_stays_on_the_index():
    text = disassemble(validate(run(compile_glsl((DATA / "nonuniform.frag").read_text(), "frag"), *BOTH)))
    index = re.search(r"OpAccessChain %\w+ %t (%\w+)", text)[1]
    assert f"OpDecorate {index} NonUniform" in text and "OpVariable %_ptr_Function" not in text


def test_only_the_names_and_decorations_of_what_is_gone_are_dropped():
    source = "#version 310 es\nprecision mediump float; out vec4 c; layout(location = 0) in vec2 uv;\n"
    source = source.replace("out vec4", "layout(location = 0) out vec4")
    code = compile_glsl(source + "void main() { float x = uv.x; if (x > 0.5) x *= uv.y; c = vec4(x); }", "frag", "-g")
    old, new = (disassemble(c, "--raw-id") for c in (code, validate(run(code, Promote()))))
    gone = set(re.findall(r"^(%\d+) = ", old, re.M)) - set(re.findall(r"^(%\d+) = ", new, re.M))
    outside = [line for line in old.partition(" = OpFunction ")[0].splitlines() if not gone.intersection(line.split())]
    assert [line for line in new.splitlines() if line in outside][: len(outside) - 1] == outside[:-1]
    assert re.findall("OpLine.*", new) == re.findall("OpLine.*", old)
    assert f"OpDecorate {re.search(r'(%[0-9]+) = OpPhi', new)[1]} RelaxedPrecision" in new


def test_a_debug_declaration_becomes_a_value_at_each_store_and_phi(tmp_path):
    source = compute_source("uint x = d[0], unused = d[1] * 3u; if (x > 2u) x = x * 5u; d[0] = x;")
    text = disassemble(validate(run(tools.with_debug_info(source, "comp", tmp_path), *BOTH)))
    assert "DebugDeclare" not in text and "OpVariable %_ptr_Function" not in text
    for op in ("Load", "IMul", "Phi"):
        (value,) = re.findall(rf"^(%\w+) = Op{op} ", text, re.M)
        assert re.search(rf"DebugValue %\w+ {value} ", text)


@pytest.mark.parametrize(
    ("body", "left"),
    [
        ("uvec4 t = v.wzyx; o = t.wzyx;", []),
        ("uvec4 t = v.wzyx; uvec2 u = t.yw; o = u.xyxy;", ["VectorShuffle"]),
        ("o = uvec4(v.x, v.y, v.z, v.w);", []),
        ("o = uvec4(v.w, v.x, v.x, v.y);", ["VectorShuffle"]),
        ("uvec4 t = uvec4(s, 1, 2, 3); o = t.wxxz;", ["CompositeConstruct"]),
        ("uvec3 t = uvec3(s); d[0] = t.z;", []),
        ("uvec4 t; t.x = s; t.y = 1; t.z = s; t.w = 2; o = t;", ["CompositeConstruct"]),
        ("uvec4 t = v; t.x = s; uvec4 u = t.wzyx; o = u.yxwz;", ["CompositeInsert", "VectorShuffle"]),
        ("uvec2 t[2] = uvec2[2](v.xy, v.zw); t[0].x = s; d[0] = t[1].y;", ["CompositeExtract"]),
        ("uint t = s; for (; d[1] > 0u; d[1] >>= 1) t = t; d[0] = t;", ["ShiftRightLogical", "UGreaterThan"]),
        ("uint two = 2u; d[0] = s * 1u + (two + two);", ["IAdd", "IAdd", "IMul"]),
        ("uint t[4]; t[s] = s * s; float f = sqrt(float(s)); uint old = atomicAdd(d[0], s);", ["AtomicIAdd"]),
    ],
)
def test_simplify_folds_lanes_and_no_arithmetic(body, left):
    source = compute_source(f"uvec4 v = i; uint s = n; {body}", "layout(binding = 1) buffer V { uvec4 i, o; uint n; };")
    result = validate(run(compile_glsl(source), *BOTH))
    plumbing = {"Function", "FunctionEnd", "Label", "Return", "AccessChain", "Load", "Store", "LoopMerge"}
    assert sorted(op for op in ops(result) if op not in plumbing and not op.startswith("Branch")) == left


def test_an_unused_volatile_load_stays():
    for qualifier, loads in (("volatile", 1), ("", 0)):
        source = compute_source("uint x = n;", f"layout(binding = 1) {qualifier} buffer V {{ uint n; }};")
        assert ops(run(compile_glsl(source), Simplify())).count("Load") == loads


@pytest.mark.parametrize("seed", range(4))
def test_no_more_loads_are_left_than_spirv_opt_leaves_and_a_second_run_changes_nothing(seed):
    code = compile_glsl(shader(seed))
    result = validate(run(code, *BOTH))
    theirs = tools.optimise(code, "--ssa-rewrite", "--eliminate-dead-code-aggressive")
    assert variable_loads(result) <= variable_loads(theirs)
    assert run(result, *BOTH) == result
    assert re.findall(r".*Merge.*", disassemble(result, "--raw-id")) == re.findall(
        r".*Merge.*", disassemble(code, "--raw-id")
    )


@pytest.mark.parametrize("debug", ["-g0", "-g2"])
def test_slang_modules(debug, tmp_path):
    slangc = need(ROOT / ".toolkits/libraries/slangtorch/slangtorch/bin/slangc")
    (tmp_path / "s.slang").write_text(SLANG)
    subprocess.run([slangc, "s.slang", "-target", "spirv", "-O0", debug, "-o", "s.spv"], cwd=tmp_path, check=True)
    said = []
    result = run(validate((tmp_path / "s.spv").read_bytes()), *BOTH, Specialise({"3": False}), said=said)
    assert variable_loads(validate(result)) == 0
    assert "removed extra (set 0, binding 1)" in said
