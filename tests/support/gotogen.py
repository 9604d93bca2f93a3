"""Seeded compute shaders of gotos, which no driver takes as they are, with their results worked out in Python."""

import random
import struct

from support.regiongen import successors
from support.spirv_tools import assemble

INVOCATIONS = 32
BUFFERS = {0: struct.pack(f"{INVOCATIONS}I", *(n * n * 977 + n for n in range(INVOCATIONS)))}
_FUEL = 12
HEAD = f"""OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main" %index
OpExecutionMode %main LocalSize {INVOCATIONS} 1 1
OpDecorate %index BuiltIn LocalInvocationIndex
OpDecorate %array ArrayStride 4
OpMemberDecorate %Data 0 Offset 0
OpDecorate %Data Block
OpDecorate %data DescriptorSet 0
OpDecorate %data Binding 0
%void = OpTypeVoid
%signature = OpTypeFunction %void
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%array = OpTypeRuntimeArray %uint
%Data = OpTypeStruct %array
%in = OpTypePointer Input %uint
%local = OpTypePointer Function %uint
%whole = OpTypePointer StorageBuffer %Data
%element = OpTypePointer StorageBuffer %uint
%index = OpVariable %in Input
%data = OpVariable %whole StorageBuffer
{" ".join(f"%u{n} = OpConstant %uint {n}" for n in range(32))}
%main = OpFunction %void None %signature
%entry = OpLabel
%x = OpVariable %local Function
%fuel = OpVariable %local Function
%me = OpLoad %uint %index
%mine = OpAccessChain %element %data %u0 %me
%first = OpLoad %uint %mine
OpStore %x %first
OpStore %fuel %u0
OpBranch %b0
"""


def program(seed):
    """The module, and what it leaves in its buffer."""
    pick = random.Random(seed)
    graph = successors(pick, pick.randint(4, 14))
    return _module(graph), {0: struct.pack(f"{INVOCATIONS}I", *(_run(graph, x) for x in _inputs()))}


def _inputs():
    return struct.unpack(f"{INVOCATIONS}I", BUFFERS[0])


def _run(graph, x):
    node = fuel = 0
    while True:
        x = (x * 31 + node) % 2**32
        if not graph[node]:
            return x
        target = graph[node][x // 3 % len(graph[node])]
        fuel += target <= node
        node = target if target > node or fuel < _FUEL else len(graph) - 1


def _module(graph):
    lines = [HEAD]
    for n, targets in enumerate(graph):
        names = [f"%b{target}" if target > n else f"%back{n}_{target}" for target in targets]
        lines.append(f"%b{n} = OpLabel %old{n} = OpLoad %uint %x %big{n} = OpIMul %uint %old{n} %u31")
        lines.append(f"%x{n} = OpIAdd %uint %big{n} %u{n} OpStore %x %x{n}")
        if len(names) < 2:
            lines.append(f"OpBranch {names[0]}" if names else f"OpStore %mine %x{n} OpReturn")
        else:
            lines.append(f"%third{n} = OpUDiv %uint %x{n} %u3 %way{n} = OpUMod %uint %third{n} %u{len(names)}")
        if len(names) == 2:
            lines.append(f"%is{n} = OpIEqual %bool %way{n} %u0 OpBranchConditional %is{n} {' '.join(names)}")
        elif len(names) > 2:
            lines.append(f"OpSwitch %way{n} {names[0]} " + " ".join(f"{k} {name}" for k, name in enumerate(names) if k))
        for target in sorted({target for target in targets if target <= n}):
            k = f"{n}_{target}"
            lines.append(f"%back{k} = OpLabel %had{k} = OpLoad %uint %fuel %used{k} = OpIAdd %uint %had{k} %u1")
            lines.append(f"OpStore %fuel %used{k} %may{k} = OpULessThan %bool %used{k} %u{_FUEL}")
            lines.append(f"OpBranchConditional %may{k} %b{target} %b{len(graph) - 1}")
    return assemble("\n".join([*lines, "OpFunctionEnd"]))
