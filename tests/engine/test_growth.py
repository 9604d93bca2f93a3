"""Work is counted in Python's calls, which no load on the machine can change."""

import cProfile
import pstats
import random
import re
import subprocess

import pytest
from rapidfuzz.distance import Indel

from sasswrap.config import names
from sasswrap.config.name_index import NameIndex
from sasswrap.inventory import alignment
from support import in_process, verbs
from support.toolkits import need


def calls(*args, error=""):
    with cProfile.Profile() as profile:
        done = verbs.call(*args)
    assert error in done.error if error else done.status in (0, 1)
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize(
    ("name", "options", "kind", "pattern"),
    [
        ("natural-yield", {}, "cubin", "k{}_"),
        ("budget", {"max_registers": 64}, "cubin", "*k{}_*"),
        ("cache-hints", {"prefetch": 128}, "ptx", "k{}_"),
    ],
)
def test_a_block_for_each_kernel_is_linear(tmp_path, name, options, kind, pattern):
    counts = []
    for blocks in (2, 20, 200):
        kernels = [verbs.entry(f"k{n}_").replace("ld.volatile", "ld") for n in range(2 * blocks)]
        cubin = verbs.assemble(tmp_path / "cubin", *kernels)
        (tmp_path / "ptx").write_text(verbs.module(*kernels))
        config = (in_process.block(name, id=f"b{n}", fn=pattern.format(n), **options) for n in range(blocks))
        (tmp_path / "sasswrap.toml").write_text("".join(config))
        counts.append((calls("apply", tmp_path / kind, "-o", tmp_path / "out"), calls("apply", "--check", cubin)))
    assert all(large < 11 * small for small, large in zip(*counts[1:], strict=True)), counts


def test_the_name_index_misses_no_match():
    symbols = ["k", "k1", "_Z2skPf", "_ZN2ns1kIfEEvPT_", "_ZN2ns1kIiEEvPT_", "_Z1fPii", "_ZN12_GLOBAL__N_11gEv"]
    symbols += ["__nv_static_23__0e69d22b_4_a_cu__Z2dff__Z2skPf", "_Zli2_xy", "_ZN1AixEi"]
    index, rng, matched = NameIndex([[symbol] for symbol in symbols]), random.Random(1), 0
    texts = sorted({"f(int *, int)", *(text for symbol in symbols for text in names.all_spellings(symbol))})
    for _ in range(2000):
        pattern = rng.choice(texts)
        for _ in range(rng.randrange(3)):
            start = rng.randrange(len(pattern))
            pattern = pattern[:start] + rng.choice(["*", "?", "[a-z]", "[!x]"]) + pattern[start + rng.randrange(4) :]
        wanted = {at for at, symbol in enumerate(symbols) if names.matches(symbol, pattern)}
        assert wanted <= set(index.candidates([pattern])), pattern
        matched += bool(wanted)
    assert matched > 1000


def test_refusing_an_edit_of_every_wait_is_linear(tmp_path):
    loop = """setp.gt.f32 %q, %f0, %f1; @%q bra L{0}; M{0}: ld.volatile.global.f32 %f2, [%p+{1}]; add.f32 %f0, %f0, %f2;
        st.volatile.global.f32 [%p], %f0; setp.gt.f32 %q, %f0, %f1; @%q bra M{0}; L{0}: mul.f32 %f1, %f1, %f0;"""
    counts = []
    for loops in (2, 30, 300):
        cubin = verbs.assemble(
            tmp_path / "k.cubin",
            ".visible .entry k(.param .u64 p) { .reg .f32 %f<3>; .reg .u64 %p; .reg .pred %q; ld.param.u64 %p, [p];",
            "ld.global.v2.f32 {%f0, %f1}, [%p];",
            *(loop.format(n, 4 * n) for n in range(loops)),
            "st.global.f32 [%p], %f1; }",
            flags=("-arch=sm_80", "-O1"),
        )
        (text := tmp_path / "k.mlir").write_text(re.sub(r"wait = \w+", "wait = 0x0", verbs.call("lift", cubin).stdout))
        counts.append(calls("lower", text, "--into", cubin, "-o", tmp_path / "out", error="write-barrier hazard"))
    assert counts[2] < 12 * counts[1], counts


def test_the_diff_of_two_shaders_is_linear(tmp_path, monkeypatch):
    """The comparison of lines is native code, so the pairs of lines that it is given are counted too."""
    pairs, opcodes, counts = [], Indel.opcodes, []
    monkeypatch.setattr(Indel, "opcodes", lambda old, new: pairs.append(len(old) * len(new)) or opcodes(old, new))
    monkeypatch.setattr(alignment, "_EXACT_LINES", 32)
    for size in (2, 15, 150):
        body = "".join(f"float v{n} = 0; if (d[{n}] > 0) v{n} = d[{n + 1}]; a += v{n};" for n in range(size))
        head = "#version 450\nlayout(binding = 0) buffer B { float d[]; };"
        (tmp_path / "a.comp").write_text(f"{head} void main() {{ float a = 0; {body} d[0] = a; }}")
        subprocess.run([need("glslc"), "a.comp", "-o", "a.spv"], cwd=tmp_path, check=True)
        promoted, _ = in_process.apply(tmp_path, (tmp_path / "a.spv").read_bytes(), in_process.block("promote"))
        (tmp_path / "b.spv").write_bytes(promoted)
        pairs.clear()
        counts.append((calls("diff", tmp_path / "a.spv", tmp_path / "b.spv"), sum(pairs)))
    assert all(large < 15 * small for small, large in zip(*counts[1:], strict=True)), counts
