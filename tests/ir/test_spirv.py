"""SPIR-V as an image: read and written word for word, damaged input, and the engine's checks of a result."""

import struct
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

import spirv_table
from sasswrap.api.spirv import Instruction
from sasswrap.errors import Damaged
from sasswrap.ir.module import IllegalEdit
from sasswrap.ir.spirv import table
from sasswrap_passes.shader.specialise import Specialise
from support import spirv_tools as tools
from support.shadergen import compile_glsl, shader
from support.spirv_tools import BOTH, apply, block, compute_module, compute_source, lift, refusal, run, validate
from support.toolkits import DATA, ROOT, need

STATE = (DATA / "state.comp").read_text()
TWO_FUNCTIONS = (DATA / "switch_exit.frag").read_text()
NUMBERS = compute_source(
    "switch (int(d[0])) { case -5: d[1] = uint(1e-40 * d[2] + 0.1lf * d[3] + float16_t(d[4]) * 0.3hf); break;"
    "case 4: d[1] = uint(int16_t(d[2]) * -3s + uintBitsToFloat(0x7fc00001u) * d[3] - 0.0 * d[4]); }",
    "#extension GL_EXT_shader_explicit_arithmetic_types : require",
)
WIDE_SWITCH = """OpSelectionMerge %end None  OpSwitch %wide %end -5 %arm 0x10000000001 %arm
    %arm = OpLabel  OpBranch %end  %end = OpLabel  OpReturn"""
PLUGIN = """
from dataclasses import dataclass
from sasswrap.api import FunctionPass
from sasswrap.api.spirv import Instruction

@dataclass(frozen=True)
class Mine(FunctionPass):
    "Mine does things."
    name = "mine"
    kind = "spirv"

    def run(self, function):
        module, body = function.module, function.blocks[0].instructions
{}
"""


def swapped(code):
    return struct.pack(f">{len(code) // 4}I", *struct.unpack(f"<{len(code) // 4}I", code))


def test_every_word_survives_reading_and_the_text_assembles_to_the_same(tmp_path):
    modules = [compile_glsl(NUMBERS), compile_glsl(STATE, "comp", "-g"), compile_glsl(shader(1), "comp", "-O")]
    modules.append(tools.with_debug_info(TWO_FUNCTIONS, "frag", tmp_path))
    modules.append(compute_module("OpReturn", annotations='OpName %one "a\\"b\\\\ \x1b[0m é"'))
    modules.append(compute_module(WIDE_SWITCH, "%long = OpTypeInt 64 1  %wide = OpConstant %long -1099511627776"))
    for code in modules:
        module = lift(code)
        assert module.copy().lower() == code
        assert lift(swapped(code)).lower() == swapped(code)
        assert tools.assemble(module.text, "spv1.6")[20:] == code[20:]
        assert "\x1b" not in module.text
        assert not any(function.uneditable for function in module.functions)
    assert run(swapped(modules[1]), *BOTH) == swapped(run(modules[1], *BOTH))


def test_functions_go_by_their_source_names():
    named = lift(compile_glsl(TWO_FUNCTIONS, "frag"))
    assert [(f.name, f.arch, f.is_kernel) for f in named.functions] == [
        ("main", "fragment", True),
        ("f", "fragment", False),
    ]
    stripped = lift(tools.optimise(named.lower(), "--strip-debug"))
    assert [f.name for f in stripped.functions] == ["main", f"%{stripped.functions[1].id}"]


def test_the_table_is_what_the_generator_writes():
    """A newer grammar may be installed, so only the instructions of SPIR-V 1.0 are compared."""
    written = {}
    exec(spirv_table.generate(need(ROOT / ".toolkits/shaders/include/spirv/unified1")), written)
    assert written["INSTRUCTIONS"].split()[:290] == table.INSTRUCTIONS.split()[:290]


@pytest.fixture(scope="module")
def small():
    return compile_glsl(TWO_FUNCTIONS, "frag", "-g")


@given(st.data())
def test_a_damaged_module_is_refused_or_read_whole(small, data):
    words = list(struct.unpack(f"<{len(small) // 4}I", small))
    for _ in range(data.draw(st.integers(1, 3))):
        words[data.draw(st.integers(1, len(words) - 1))] ^= 1 << data.draw(st.sampled_from([0, 1, 2, 4, 16, 17, 31]))
    code = struct.pack(f"<{len(words)}I", *words)[: data.draw(st.sampled_from([None, None, None, -4, -30]))]
    try:
        module = lift(code)
    except Damaged:
        return
    assert module.lower() == code
    assert module.text and all(function.figures for function in module.functions)


def test_a_truncated_file_is_named(project, small):
    assert "truncated or damaged: it ends inside a function" in refusal(project, small[:-4], block("promote"))
    astray = compute_module("OpBranch %one")
    assert "main leads nowhere" in refusal(project, astray, block("specialise", "values = { FLAG = true }"))


def test_a_function_with_an_unknown_opcode_is_left_alone(project):
    other = """%other = OpFunction %void None %action  %start = OpLabel
        %900 = OpVariable %local Function  OpStore %900 %one  OpNop  !0x0003fff0 %flag !900  OpReturn  OpFunctionEnd"""
    body = "%v = OpVariable %local Function START OpStore %v %in  %r = OpFunctionCall %void %other  OpReturn"
    code = compute_module(body, annotations='OpName %other "other"', functions=other)
    config = block("promote") + block("simplify") + block("specialise", "values = { FLAG = false }")
    result, said = apply(project, code, config)
    assert said.count("other: declined: it has the unknown opcode 65520") == 3
    assert "main: rewrote: 1 variable promoted" in said
    assert result[-19 * 4 :] == code[-19 * 4 :]
    assert "OpConstantFalse" in lift(result).text


def test_functions_that_are_not_selected_keep_their_words(project):
    code = compile_glsl(shader(3), "comp", "-g")
    for selector in ('fn = "main"', 'unless = { fn = "helper" }'):
        config = block("promote", selector) + block("simplify", selector)
        result, _ = apply(project, code, config + block("specialise", f"{selector}\nvalues = {{ 0 = false, 2 = 1 }}"))
        old, new = ({f.name: [i.words() for i in f] for f in lift(c).functions} for c in (code, validate(result)))
        assert old["helper"] == new["helper"] and old["main"] != new["main"]


def test_a_finished_file_passes_the_check_and_report_mode_writes_nothing(project):
    source = compute_source("uint t[2] = uint[2](d[0], d[1]); uvec2 v = uvec2(1, d[2]); d[0] = t[v.x];")
    result, _ = apply(project, compile_glsl(source), block("promote") + block("simplify"))
    assert tools.variable_loads(result) == 0
    project.run("sasswrap", "apply", "--check", "out.spv")
    project.run("sasswrap", "apply", "--check", "in.spv", status=1)
    project.configure('[[pass]]\nname = "promote"')
    assert "would rewrite" in project.run("sasswrap", "apply", "in.spv").stdout
    assert (project / "in.spv").read_bytes() == compile_glsl(source)


def nested(depth):
    """Loops and selections by turns, with a store at each level."""
    down, up = [], []
    for n in range(depth):
        step = f"%a{n} = OpLoad %uint %v  %s{n} = OpIAdd %uint %a{n} %one  OpStore %v %s{n}"
        if n % 2:
            down.append(f"{step} OpSelectionMerge %m{n} None OpBranchConditional %flag %b{n} %m{n} %b{n} = OpLabel")
            up.append(f"OpBranch %m{n} %m{n} = OpLabel")
        else:
            down.append(
                f"OpBranch %h{n} %h{n} = OpLabel {step} %t{n} = OpULessThan %bool %s{n} %in "
                f"OpLoopMerge %m{n} %c{n} None OpBranchConditional %t{n} %b{n} %m{n} %b{n} = OpLabel"
            )
            up.append(f"OpBranch %c{n} %c{n} = OpLabel OpBranch %h{n} %m{n} = OpLabel")
    body = "\n".join((*down, *reversed(up)))
    return compute_module(
        f"%v = OpVariable %local Function %zero START {body} %r = OpLoad %uint %v OpStore %out %r OpReturn"
    )


def test_nesting_up_to_the_limit_needs_no_recursion_and_deeper_is_refused(project):
    validate(run(nested(12), *BOTH, Specialise({"FLAG": True})))
    config = block("promote") + block("simplify") + block("specialise", "values = { FLAG = true }")
    result, said = apply(project, nested(1023), config)
    assert "511 branches decided" in said and tools.variable_loads(result) == 0
    assert "nested over 1,023 deep" in refusal(project, nested(1024), config)


def drop_a_definition(module, function):
    function.blocks[0].instructions[:] = [i for i in function.blocks[0].instructions if i.op != "Variable"]


def use_too_early(module, function):
    late = next(item for item in function.blocks[2].instructions if item.type)
    function.blocks[0].instructions.insert(-1, Instruction("CopyObject", late.type, module.new_id(), [late.result]))


def lone_phi(module, function):
    number = module.int_type(32, signed=True)
    made = Instruction("Phi", number, module.new_id(), [module.constant(number, 7), function.blocks[0].label])
    function.blocks[1].instructions.insert(0, made)


@pytest.mark.parametrize(
    ("edit", "fault"),
    [
        (drop_a_definition, "is used, but not defined"),
        (use_too_early, "which its definition does not dominate"),
        (lone_phi, "does not have one value for each predecessor"),
        (lambda m, f: f.blocks[0].instructions.pop(), "does not have exactly one terminator"),
        (lambda m, f: f.blocks.pop(), "is not a block of the function"),
        (lambda m, f: f.blocks.insert(1, f.blocks.pop()), "which dominates it"),
        (lambda m, f: m.add(m.declared[m.bool_type()]), "is defined twice"),
        (lambda m, f: m.modes.remove(m.entry_points[0]), "the same entry points"),
        (lambda m, f: m.functions[0].blocks[0].instructions.insert(0, Instruction("Nop")), "changed main, which"),
    ],
)
def test_a_broken_result_is_refused_without_spirv_val(edit, fault, small, monkeypatch):
    monkeypatch.setenv("PATH", "/nonexistent")
    before = lift(small)
    after = before.copy()
    edit(after, after.functions[1])
    with pytest.raises(IllegalEdit, match=fault):
        after.verify(before, {1}, structural=True)


def test_spirv_val_blames_a_pass_only_if_it_accepts_the_input(project):
    need("spirv-val")
    wrong_type = (
        "body[-2] = Instruction('Store', operands=[body[-2].operands[0], module.constant(module.bool_type(), 1)])"
    )
    project.write("mine.py", PLUGIN.format(textwrap.indent(wrong_type, " " * 8)))
    config = 'plugins = ["mine.py"]\n' + block("mine")
    message = refusal(project, compute_module("START OpStore %out %one OpReturn"), config)
    assert "mine" in message and "spirv-val accepts the input, but says of the result" in message
    invalid = compute_module("START %bad = OpFNegate %uint %in OpStore %out %one OpReturn")
    assert "rewrote" in apply(project, invalid, config)[1]
    lines = tools.disassemble(compute_module("START OpStore %out %one OpReturn")).splitlines()
    not_for_vulkan = tools.assemble("\n".join(line for line in lines if "Binding" not in line))
    assert "spirv-val accepts the input" in refusal(project, not_for_vulkan, config)
