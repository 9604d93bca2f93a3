"""What a finished file shows of the passes that a second run cannot judge."""

import pytest

from sasswrap.api import Decline
from sasswrap.ir.kinds import KINDS
from sasswrap_passes.ptx.cache_hints import CacheHints
from sasswrap_passes.ptx.launch_bounds import LaunchBounds
from sasswrap_passes.ptx.max_registers import MaxRegisters
from sasswrap_passes.shader.specialise import Specialise
from support import in_process, spirv_tools, verbs

SHADER = b"""#version 450
layout(constant_id = 0) const bool FOG = true;
layout(constant_id = 1) const float GAIN = 2;
layout(location = 0) out vec4 o;
void main() { o = vec4(GAIN); if (FOG) o *= 0.5; }
"""


def unapplied(pass_, kind, data):
    assert kind in pass_.shows_in
    module = KINDS[kind].lift(KINDS[kind].read(data))
    return [reason for _, reason in pass_.unapplied(module, module.functions)]


@pytest.mark.parametrize(
    ("made", "options", "directives", "reason"),
    [
        (MaxRegisters, {"max_registers": 32}, "", "registers, over max_registers = 32"),
        (LaunchBounds, {"max_threads": 128}, "", "its launch bound is absent, not 128"),
        (LaunchBounds, {"max_threads": 128}, ".maxntid 256", "its launch bound is 256, not 128"),
        (LaunchBounds, {"min_blocks": 6}, ".maxntid 256", "of its blocks on an SM, not 6"),
        (CacheHints, {"eviction": "no_allocate"}, "", "none of its global loads has the hint .NA"),
        (CacheHints, {"prefetch": 128}, "", "none of its global loads has the hint .LTC128B"),
    ],
)
def test_a_cubin_shows_a_pass_on_its_ptx(tmp_path, made, options, directives, reason):
    plain = verbs.module(verbs.entry("k", 60, directives).replace("ld.volatile", "ld", 1))
    patched, _ = in_process.apply(tmp_path, plain.encode(), in_process.block(made.name, **options))
    found = []
    for text in (plain, patched.decode()):
        cubin = verbs.assemble(tmp_path / "k.cubin", text.removeprefix(verbs.module()))
        found.append(unapplied(made(**options), "cubin", cubin.read_bytes()))
    assert len(found[0]) == 1 and found[0][0].endswith(reason) and found[1] == []


def test_a_kernel_that_spills_cannot_show_where_it_may_spill(tmp_path):
    cubin = verbs.assemble(tmp_path / "k.cubin", verbs.entry("k", 60, ".maxntid 256 .minnctapersm 8"))
    with pytest.raises(Decline, match="k spills"):
        unapplied(LaunchBounds(spill_to_shared=True), "cubin", cubin.read_bytes())


def test_a_shader_shows_which_constants_are_frozen():
    plain, stripped = (
        spirv_tools.pipe("glslc", SHADER, "-fshader-stage=frag", o, "-", "-o", "-") for o in ("-O0", "-O")
    )
    for key, code in (("FOG", plain), ("0", stripped)):
        pass_ = Specialise({key: False})
        assert unapplied(pass_, "spirv", code) == [f"{key} can still be specialised"]
        assert unapplied(pass_, "spirv", spirv_tools.run(code, pass_)) == []
    with pytest.raises(Decline, match="names are stripped"):
        unapplied(Specialise({"FOG": False}), "spirv", stripped)


def test_the_region_ir_shows_its_open_state(tmp_path):
    plain = b'iridia-ir 1\nfn main {\n  state r0 "GAIN": f32\n  %0: f32 = state r0\n  output 0.x = %0\n  return\n}\n'
    done, _ = in_process.apply(tmp_path, plain, in_process.block("specialise") + "values = { GAIN = 2.0 }")
    found = [unapplied(Specialise({"GAIN": 2.0}), "regions", text) for text in (plain, done)]
    assert found == [["GAIN can still be specialised"], []]
