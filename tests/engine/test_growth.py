"""Work is counted in Python's calls, which no load on the machine can change."""

import cProfile
import pstats
import random

import pytest

from sasswrap.config import names
from sasswrap.config.name_index import NameIndex
from support import in_process, verbs


def calls(*args):
    with cProfile.Profile() as profile:
        status = verbs.call(*args).status
    assert status in (0, 1)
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
