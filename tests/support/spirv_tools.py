"""SPIRV-Tools as the judge of modules, and the passes run without starting a process."""

import re
import subprocess

from sasswrap.api import Selection
from sasswrap.ir.spirv.module import KIND
from sasswrap_passes.shader.promote import Promote
from sasswrap_passes.shader.simplify import Simplify
from support.toolkits import ROOT, need

NEWER = ROOT / ".toolkits" / "shaders" / "bin"
BOTH = (Promote(), Simplify())


def pipe(program, data, *args):
    done = subprocess.run([need(NEWER / program), *args], input=data, capture_output=True)
    assert done.returncode == 0, (done.stderr + done.stdout).decode(errors="replace")
    return done.stdout


def assemble(text, environment="vulkan1.1"):
    return pipe("spirv-as", text.encode(), "--target-env", environment, "--preserve-numeric-ids", "-o", "-", "-")


def disassemble(code, *flags):
    return pipe("spirv-dis", code, "--no-header", "--no-indent", *flags, "-").decode()


def validate(code, environment="vulkan1.3"):
    pipe("spirv-val", code, "--target-env", environment, "-")
    return code


def optimise(code, *flags):
    return pipe("spirv-opt", code, *flags, "-", "-o", "-")


def with_debug_info(source, stage, folder):
    """As `glslang -gV` compiles it."""
    output = folder / "debug.spv"
    pipe("glslang", source.encode(), "--stdin", "-S", stage, "--target-env", "vulkan1.2", "-gV", "-o", output)
    return output.read_bytes()


def variable_loads(code):
    """The loads from function variables, by spirv-dis."""
    text = disassemble(code, "--raw-id")
    pointers = set(re.findall(r"^(%\d+) = OpVariable %\d+ Function", text, re.M))
    for result, base in re.findall(r"^(%\d+) = Op\w*AccessChain %\d+ (%\d+)", text, re.M):
        if base in pointers:
            pointers.add(result)
    return sum(pointer in pointers for pointer in re.findall(r"= OpLoad %\d+ (%\d+)", text))


def function_text(code, name):
    return re.search(rf"^%{name}(_\w*)? = OpFunction .*?OpFunctionEnd", disassemble(code), re.M | re.S)[0]


def lift(code):
    return KIND.lift(KIND.read(code))


def run(code, *passes, said=None):
    """The result of the passes on every function, after the engine's checks. `said` gathers their remarks."""
    module = lift(code)
    for pass_ in passes:
        edited = module.copy()
        remarks = list(pass_.run(edited, Selection(list(edited.functions), [])))
        edited.verify(module, set(range(len(module.functions))), structural=True)
        module = edited
        if said is not None:
            said += [str(remark) for _, remark in remarks if remark]
    return module.lower()


def compute_source(body, declarations=""):
    return f"#version 450\n{declarations}\nlayout(binding = 0) buffer B {{ uint d[]; }};\nvoid main() {{ {body} }}\n"


def compute_module(body, declarations="", annotations="", functions=""):
    """`body` follows the first label. In it, START defines %in, a number from the buffer, and %out, its place."""
    return assemble(f"""
        OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        OpName %main "main"
        OpName %flag "FLAG"
        {annotations}
        OpDecorate %flag SpecId 0
        OpDecorate %Buffer Block
        OpMemberDecorate %Buffer 0 Offset 0
        OpDecorate %buffer DescriptorSet 0
        OpDecorate %buffer Binding 0
        %void = OpTypeVoid
        %action = OpTypeFunction %void
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %local = OpTypePointer Function %uint
        %Buffer = OpTypeStruct %uint
        %whole = OpTypePointer StorageBuffer %Buffer
        %part = OpTypePointer StorageBuffer %uint
        %buffer = OpVariable %whole StorageBuffer
        %flag = OpSpecConstantTrue %bool
        %zero = OpConstant %uint 0
        %one = OpConstant %uint 1
        {declarations}
        %main = OpFunction %void None %action
        %entry = OpLabel
        {body.replace("START", "%out = OpAccessChain %part %buffer %zero  %in = OpLoad %uint %out")}
        OpFunctionEnd
        {functions}
    """)


def block(name, more=""):
    return f'[[pass]]\nname = "{name}"\nmode = "apply"\n{more}\n'


def apply(project, code, config):
    """Through `sasswrap apply`: the result, and what it printed."""
    project.write("in.spv", code)
    project.configure(config)
    done = project.run("sasswrap", "apply", "in.spv", "-o", "out.spv")
    assert done.stderr == ""
    return (project / "out.spv").read_bytes(), done.stdout


def refusal(project, code, config, **options):
    project.write("in.spv", code)
    project.configure(config)
    message = project.fails("sasswrap", "apply", "in.spv", "-o", "refused.spv", **options)
    assert "in.spv" in message and not (project / "refused.spv").exists()
    return message
