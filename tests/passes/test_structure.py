"""`structurize` and `break-flags` on SPIR-V, judged by spirv-val, lavapipe and a check of the structure."""

import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from sasswrap.api import Violation
from sasswrap_passes.shader.break_flags import BreakFlags
from sasswrap_passes.shader.structurize import Structurize
from support import gotogen, lavapipe, shadergen
from support.spirv_tools import BOTH, assemble, disassemble, optimise, run, validate, with_debug_info
from support.structure_check import Listing, faults, same_paths, without_merges
from support.toolkits import DATA, need

STRUCTURIZE = '[[pass]]\nname = "structurize"\nmode = "apply"\n'
DRIVER = """#include <stdio.h>
void nested(unsigned*, unsigned);
int main(void) {
  for (unsigned seed = 0; seed < 500; seed++) {
    unsigned d[8];
    for (unsigned i = 0; i < 8; i++) d[i] = i ? seed * 2654435761u >> i : seed % 7;
    nested(d, seed % 5);
    for (unsigned i = 0; i < 8; i++) printf("%u ", d[i]);
  }
}"""
LLVM = 19 if shutil.which("llvm-spirv-19") else 15  # Debian 13 has the one, and 12 the other.
LIBCLC = Path("/usr/lib/clc/spirv64-mesa3d-.spv")


def structured(code, said=None):
    result = run(code, Structurize(), said=said)
    old, new = Listing(code), Listing(result)
    for id_, blocks in new.functions.items():
        if blocks != old.functions[id_]:
            assert list(faults(blocks)) == []
            assert same_paths(old.functions[id_], blocks, new.constants)
    return result


def wgsl_faults(code):
    return [fault for blocks in Listing(code).functions.values() for fault in faults(blocks, for_wgsl=True)]


def routed(code):
    """The result of break-flags, which must change exactly the modules that need it."""
    result = run(code, BreakFlags())
    assert (result != code) == bool(wgsl_faults(code))
    assert result == code or not wgsl_faults(validate(result))
    return result


def results(code, stage):
    buffers = shadergen.BUFFERS
    return lavapipe.compute(code, buffers) if stage == "comp" else lavapipe.render(code, buffers=buffers)


def check_generated(seed):
    stage = "frag" if seed % 4 == 3 else "comp"
    code = shadergen.compile_glsl(shadergen.shader(seed, stage), stage, *["-O"] * (seed % 3 == 2))
    code = run(code, *BOTH) if seed % 3 == 1 else code
    assert run(code, Structurize()) == code
    rebuilt = validate(structured(without_merges(code)))
    expected = results(code, stage)
    for other in {rebuilt, routed(rebuilt), routed(code)} - {code}:
        assert results(other, stage) == expected, seed


@pytest.mark.parametrize("seed", range(8))
def test_a_generated_shader_without_its_merges_gives_the_same_bits(seed):
    check_generated(seed)


def driver_is_sound():
    """Mesa 22.3 goes on computing a loop's values for the invocations that have left it. No pass runs here."""
    source = """#version 450
    layout(local_size_x = 16) in; layout(binding = 0) buffer Data { uvec4 data[]; };
    void main() {
        uvec4 s = data[gl_LocalInvocationID.x], v = s.wzyx; uint n = s.w; int i = 0;
        do { v.w ^= n; int j = 0; do { n += v.x; } while (++j < 2); } while (++i < int(s.x & 3u));
        data[gl_LocalInvocationID.x] = uvec4(v.w, n, 0, v.w);
    }"""
    x, _, _, w = struct.unpack_from("4I", shadergen.BUFFERS[0])
    return struct.unpack_from("4I", results(shadergen.compile_glsl(source, "comp", "-O"), "comp")[0])[3] == x ^ w


@pytest.mark.slow
def test_many_generated_shaders():
    miscompiled = set() if driver_is_sound() else {31, 56, 193}  # They are equal on Mesa 26.2.
    for seed in set(range(8, 200)) - miscompiled:
        check_generated(seed)


@pytest.mark.parametrize("seeds", [range(40), pytest.param(range(40, 1000), marks=pytest.mark.slow)])
def test_graphs_of_gotos_are_refused_or_give_the_right_numbers(seeds):
    refused = flagged = 0
    for seed in seeds:
        code, expected = gotogen.program(seed)
        try:
            rebuilt = validate(structured(run(code, *BOTH) if seed % 3 else code))
        except Violation as refusal:
            assert "irreducible" in str(refusal)
            assert "a loop has two entries" in wgsl_faults(code)
            refused += 1
            continue
        variants = {rebuilt, routed(rebuilt)}
        flagged += len(variants) - 1
        assert all(lavapipe.compute(variant, gotogen.BUFFERS) == expected for variant in variants), seed
    assert refused > len(seeds) / 4 and flagged > len(seeds) / 8


def test_debug_information_survives(tmp_path):
    code = with_debug_info(shadergen.shader(5), "comp", tmp_path)
    for form in (code, run(code, *BOTH)):
        rebuilt = routed(validate(structured(without_merges(form))))
        assert results(rebuilt, "comp") == results(code, "comp")
        assert disassemble(rebuilt).count("DebugDeclare") == disassemble(form).count("DebugDeclare")


def test_the_check_of_the_structure_can_fail():
    code = shadergen.compile_glsl((DATA / "switch_exit.frag").read_text(), "frag")
    assert not wgsl_faults(code)
    assert any("no merge" in fault for fault in wgsl_faults(without_merges(code)))
    assert any("back edges" in fault for fault in wgsl_faults(without_merges(code)))
    assert any("leaves" in fault for fault in wgsl_faults(optimise(code, "-O")))


def test_leaving_a_loop_from_a_switch_is_routed(project):
    code = shadergen.compile_glsl((DATA / "switch_exit.frag").read_text(), "frag", "-O")
    project.write("s.spv", code)
    project.configure('[[pass]]\nname = "break-flags"\nmode = "apply"\n')
    assert "1 exit routed" in project.run("sasswrap", "apply", "s.spv", "-o", "out.spv").stdout
    project.run("sasswrap", "apply", "--check", "out.spv")
    result = validate((project / "out.spv").read_bytes())
    assert not wgsl_faults(result)
    assert lavapipe.render(result) == lavapipe.render(code)


def test_what_follows_a_loop_still_runs_with_every_invocation(monkeypatch):
    code = shadergen.compile_glsl((DATA / "reconverge.comp").read_text())
    assert run(code, Structurize(), BreakFlags()) == code
    said, stripped = [], without_merges(code)
    assert run(stripped, Structurize(), said=said) == stripped
    assert said == ["its results depend on convergence: it has OpGroupNonUniformIAdd"]
    # If the pass is made to go on, the subgroup's sum shows where it puts the code after the loop.
    monkeypatch.setattr("sasswrap_passes.spirv.structurize.convergent_functions", lambda module: {})
    buffers = {0: struct.pack("8I", 0, 1, 1, 2, 2, 2, 3, 4)}
    assert lavapipe.compute(validate(structured(stripped)), buffers) == lavapipe.compute(code, buffers)


@pytest.mark.parametrize(
    ("stage", "statement", "reason"),
    [
        ("comp", "barrier();", "it has OpControlBarrier"),
        ("comp", "wait();", "it reaches wait, which has OpControlBarrier"),
        ("frag", "x = dFdx(x);", "it has OpDPdx"),
        ("frag", "x = texture(image, vec2(x)).x;", "it has OpImageSampleImplicitLod"),
    ],
)
def test_a_function_that_depends_on_convergence_is_declined(stage, statement, reason):
    source = f"""#version 450
    layout(binding = 0) buffer B {{ float x; }}; layout(binding = 1) uniform sampler2D image;
    {"void wait() { barrier(); }" * (stage == "comp")}
    void main() {{ while (x > 1.0) x /= 2.0; {statement} }}"""
    said, code = [], without_merges(shadergen.compile_glsl(source, stage))
    assert run(code, Structurize(), said=said) == code
    assert said[0].endswith(reason)


def test_structure_that_is_there_in_part_is_left_alone():
    text = disassemble(shadergen.compile_glsl(shadergen.shader(1)), "--raw-id")
    said, code = [], assemble("\n".join(line for line in text.splitlines() if "OpSelectionMerge" not in line))
    run(code, Structurize(), said=said)
    assert "only some of its branches" in said[0]


def test_an_image_and_a_pointer_are_made_again_where_a_flag_has_come_between():
    rebuilt = validate(structured(assemble((DATA / "opaque_exit.spvasm").read_text())))
    text = disassemble(rebuilt)
    assert (text.count("OpAccessChain"), text.count("OpLoad"), text.count(" NonUniform")) == (4, 3, 6)
    pixels = struct.unpack("256f", lavapipe.render(rebuilt, size=8, textures=0))
    assert pixels[::32] == (0, 2, 4, 6, -1, -1, -1, -1)


def test_an_image_that_cannot_be_made_again_declines_the_function_and_leaves_no_trace():
    text = (DATA / "opaque_exit.spvasm").read_text()
    text = text.replace("%images =", "%to_copy = OpTypePointer Function %Sampled %images =")
    text = text.replace("%strip =", "%copy = OpVariable %to_copy Function %strip =")
    text = text.replace("%Sampled %slot", "%Sampled %copy")
    said, code = [], assemble(text)
    assert run(code, Structurize(), said=said) == code
    assert "would have to pass through a phi" in said[0]


def kernels(folder):
    clang = [need(f"clang-{LLVM}"), "-cl-std=CL1.2", "-target", "spir64", "-O2", "-emit-llvm", "-c"]
    subprocess.run([*clang, DATA / "goto.cl", "-o", "goto.bc"], cwd=folder, check=True)
    subprocess.run([need(f"llvm-spirv-{LLVM}"), "goto.bc", "-o", "goto.spv"], cwd=folder, check=True)
    return (folder / "goto.spv").read_bytes()


def on_the_host(project, code):
    project.write("k.spv", code)
    project.write("main.c", DRIVER)
    project.run(need(f"llvm-spirv-{LLVM}"), "-r", "k.spv", "-o", "k.bc")
    text = project.run(need(f"clang-{LLVM}"), "-w", "-target", "spir64", "-S", "-emit-llvm", "k.bc", "-o", "-").stdout
    project.write("k.ll", re.sub(r"spir_(kernel|func) | addrspace\(1\)|target (triple|datalayout).*", "", text))
    project.run(f"clang-{LLVM}", "-w", "k.ll", "main.c", "-o", "k")
    return project.run("./k").stdout


def test_a_kernel_with_gotos_is_structured_beside_one_that_is_refused(project):
    code = kernels(project.dir)
    project.configure(STRUCTURIZE)
    said = project.run("sasswrap", "apply", "goto.spv", "-o", "out.spv").stdout
    assert re.search(r"irreducible: declined: .* irreducible: the loop at %\d+ has a second entry at %\d+", said)
    assert "nested: rewrote: 2 loops made" in said
    assert (project / "out.spv").read_bytes() == structured(code)
    assert on_the_host(project, run(code, Structurize(), BreakFlags())) == on_the_host(project, code)


def test_an_irreducible_shader_fails_the_build(project):
    branches = "%b0 = OpLabel %c = OpIEqual %bool %first %u0 OpBranchConditional %c %left %right"
    loop = "%left = OpLabel OpBranch %right %right = OpLabel OpBranchConditional %c %left %end"
    head = gotogen.HEAD.replace("OpDecorate", 'OpName %left "left" OpName %right "right" OpDecorate', 1)
    project.write("s.spv", assemble(f"{head} {branches} {loop} %end = OpLabel OpReturn OpFunctionEnd"))
    project.configure(STRUCTURIZE)
    message = project.fails("sasswrap", "apply", "s.spv", "-o", "out.spv", status=1)
    assert re.search(r"main, .* irreducible: the loop at %\d+ \(right\) has a second entry at %\d+ \(left\)", message)
    assert not (project / "out.spv").exists()


def test_libclc():
    said = []
    result = structured(need(LIBCLC).read_bytes(), said)
    assert all(remark.endswith("made") or "needs no merge" in remark for remark in said)
    assert sum(remark.endswith("made") for remark in said) > 200
    assert not [fault for blocks in Listing(result).functions.values() for fault in faults(blocks)]


def nest(depth):
    """Loops, the innermost of which can leave them all."""
    heads = (f"%b{n} = OpLabel OpBranch %b{n + 1}" for n in range(depth))
    tails = (f"%t{n + 1} = OpLabel OpBranchConditional %c %b{n} %t{n}" for n in reversed(range(depth)))
    inmost = f"%b{depth} = OpLabel %c = OpIEqual %bool %first %u0 OpBranchConditional %c %t0 %t{depth}"
    return assemble(" ".join([gotogen.HEAD, *heads, inmost, *tails, "%t0 = OpLabel OpReturn OpFunctionEnd"]))


def test_nesting_works_up_to_the_limit():
    assert disassemble(run(nest(1023), Structurize(), BreakFlags())).count("OpLoopMerge") == 1023
    with pytest.raises(Violation, match="nest 1,024 deep"):
        run(nest(1024), Structurize())
