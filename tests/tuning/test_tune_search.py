"""The statistics of tune on simulated machines, and its reading of what a benchmark prints."""

import itertools
import math
import os
import random

import pytest
import tomli
from hypothesis import given, settings
from hypothesis import strategies as st

from sasswrap.config import names
from sasswrap.tuning import candidates, ranks, tables
from sasswrap.tuning.benchmark import Benchmark, Rejected, Settings
from sasswrap.tuning.candidates import Variant
from sasswrap.tuning.kernels import Kernel, Naming
from sasswrap.tuning.outputs import Comparer
from sasswrap.tuning.saved import Saved
from sasswrap.tuning.search import Search

VARIANTS = [
    Variant(Kernel(f"k{k}"), {"name": name, "fn": f"k{k}", "option": option}, ("sm_80",))
    for k in range(4)
    for name in "ab"
    for option in range(2)
]
NOISES = {
    "normal": lambda rng, run: rng.gauss(0, 0.03),
    "outliers": lambda rng, run: rng.expovariate(50) + (rng.random() < 0.1),
    "warming up": lambda rng, run: rng.gauss(0, 0.005) - 0.02 * run,
    "every other run": lambda rng, run: rng.gauss(0, 0.005) + 0.2 * (run % 2),
}


def wins(seed, noise, speed_ups, higher_is_better=False):
    rng, runs = random.Random(f"machine {seed}"), itertools.count()

    def measure(variants):
        seconds = math.exp(NOISES[noise](rng, next(runs))) / math.prod(speed_ups.get(v.key, 1) for v in variants)
        return 1 / seconds if higher_is_better else seconds

    results = Search(measure, seed, 36, 1.01, higher_is_better, lambda _: None).run(VARIANTS)
    return {result.variant.key: result.evidence for result in results if result.verdict == "win"}


@pytest.mark.parametrize("noise", NOISES)
def test_noise_seldom_wins(noise):
    assert sum(bool(wins(seed, noise, {})) for seed in range(100)) <= 3


def test_planted_wins_are_found_stacked_and_measured():
    planted = {VARIANTS[1].key: 1.15, VARIANTS[2].key: 1.08, VARIANTS[9].key: 1.08}
    found = [wins(seed, "normal", planted | {VARIANTS[5].key: 0.9}, seed % 2) for seed in range(50)]
    assert sum(some.keys() == planted.keys() for some in found) >= 47
    covered = [e.low <= planted.get(key, 1) <= e.high for some in found for key, e in some.items()]
    assert sum(covered) >= 0.88 * len(covered)


@settings(max_examples=50)
@given(st.lists(st.integers(-4, 4), max_size=7))
def test_p_value_counts_every_choice_of_signs(differences):
    sizes = [abs(d) for d in differences if d]
    rank = {size: sum(s < size for s in sizes) + (sizes.count(size) + 1) / 2 for size in sizes}
    sums = [sum(signed) for signed in itertools.product(*((0, rank[size]) for size in sizes))]
    observed = sum(rank[d] for d in differences if d > 0)
    assert ranks.p_value(differences) == pytest.approx(sum(total >= observed for total in sums) / len(sums))


@pytest.mark.parametrize(
    ("own", "variant", "is_same"),
    [
        (["correct; checksum 9f3a; 1.250 ms; 10.1 TFLOP/s"], "correct; checksum 9f3a; 980 us; 9.9 TFLOP/s", True),
        (["correct; checksum 9f3a; 1.250 ms"], "correct; checksum 8f3a; 1.250 ms", False),
        (["Elapsed time (ms):   100"], "Elapsed time (ms):    80", True),
        (['{"time_ms": 3, "sum": 7}'], '{"time_ms": 2.5, "sum": 7}', True),
        (['{"time_ms": 3, "sum": 7}'], '{"time_ms": 3, "sum": 8}', False),
        (["gemm 42 0.31", "gemm 42 0.29"], "gemm 42 0.2", True),
        (["gemm 42 0.31", "gemm 42 0.29"], "gemm 43 0.31", False),
        (["gemm 42 0.31", "gemm 42 0.29"], "gemm 42 nan", False),
        (["n=3 s=5"], "n=4 s=5", False),
        (["max 3 min 1"], "max 4 min 1", False),
        (["12 samples"], "13 samples", False),
        (["sum 1\nok"], "sum 1", False),
        (["gemm 1.25 ms 123456", "gemm 1.26 ms 123456"], "gemm 1.00 ms 123456", True),
        (["gemm 1.25 ms 123456", "gemm 1.26 ms 123456"], "gemm 1.25 ms 999999", False),
        (["sum 123456 ms 1.25", "sum 123456 ms 1.26"], "sum 999999 ms 1.25", False),
        (["1.25 ms 300 GFLOPS"], "1.00 ms 375 GFLOPS", True),
        (["123,456.7", "123,457.1"], "124,456.7", False),
        (["sum 123456 GFLOPS (fp32): 300", "sum 123456 GFLOPS (fp32): 301"], "sum 9 GFLOPS (fp32): 300", False),
        (["checksum=42 ms | 1.25", "checksum=42 ms | 1.26"], "checksum=43 ms | 1.25", False),
        (["Simulation time: 3.512 s"], "Simulation time: 3.498 s", False),
        (["step 9, dt = 0.0125 s"], "step 9, dt = 0.0126 s", False),
        (['{"error_s": 0.25}'], '{"error_s": 0.75}', False),
        (["sum: 1.25 ms", "sum: 1.26 ms"], "sum: 1.00 ms", True),
        (["fft: 1.25 ms"], "fft: 1.00 ms", True),
        (["time_steps=100"], "time_steps=101", False),
        (["time: 100 steps"], "time: 101 steps", False),
        (["wind 3.5 m/s"], "wind 3.6 m/s", False),
        (["found 3 cycles"], "found 4 cycles", False),
        (["hash 12e4 0.31", "hash 12e4 0.32"], "hash 12e5 0.31", False),
        (["P5 \x1c \x0b"], "P5 \x0b \x1c", False),
        (["a  b"], "a b", False),
    ],
)
def test_timings_are_no_part_of_the_output(own, variant, is_same):
    comparer = Comparer([], None)
    assert not any(map(comparer.learn, own))
    assert (not comparer.difference(variant)) == is_same


@pytest.mark.parametrize("metric", ["gemm", "gemm (.*)"])
def test_a_metric_hides_only_its_figure_and_what_is_ignored_is_shown(metric):
    benchmark = Benchmark(Settings('printf "$TEXT"', metric, False, [], ["^seed"]), None)
    text = "seed 4\ngemm {} sum {}\ncopy 2.5 ms, {} errors\n"
    benchmark.run(os.environ | {"TEXT": text.format(125, 7, 0)}, is_own=True)
    assert benchmark.comparer.ignored == ["[seed 4]", "gemm [125] sum 7", "copy [2.5 ms], 0 errors"]
    assert benchmark.run(os.environ | {"TEXT": text.format(100, 7, 0)}, is_own=False) == 100
    with pytest.raises(Rejected, match="it printed 'gemm 100 sum 8' in place of 'gemm 125 sum 7'"):
        benchmark.run(os.environ | {"TEXT": text.format(100, 8, 0)}, is_own=False)


def test_a_label_for_a_metric_does_not_hide_a_result_that_has_it_too():
    comparer = Benchmark(Settings("", "gemm", False, [], []), None).comparer
    comparer.learn("gemm: 125\ngemm checksum 123456")
    assert not comparer.difference("gemm: 100\ngemm checksum 123456")
    assert comparer.difference("gemm: 125\ngemm checksum 999999")


@pytest.mark.parametrize(
    ("metric", "printed", "figure"),
    [
        ("time:", "size 9 time: 2.5", 2.5),
        (r"([\d.]+) ms", "a 1.5 ms\nb 2 ms", 0.0035),
        (r"[\d.]+ GB/s", "run 3: 700.5 GB/s", 700.5),
        ("(?i)TOOK", "took 1,200 us", 0.0012),
        (r"^(\S+)$", "1e-3", 0.001),
    ],
)
def test_metric(metric, printed, figure):
    benchmark = Benchmark(Settings('printf "%s" "$TEXT"', metric, False, [], []), None)
    assert benchmark.run(os.environ | {"TEXT": printed}, is_own=True) == pytest.approx(figure)


_TEXT = st.text(st.characters(exclude_categories=["Cs"]), max_size=5)
_VALUES = st.recursive(
    _TEXT | st.booleans() | st.integers() | st.floats(allow_nan=False),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_TEXT, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=60)
@given(st.dictionaries(_TEXT, _VALUES, max_size=3))
def test_a_block_survives_being_written(table):
    assert tomli.loads("\n".join(tables.pairs(table))) == tomli.loads(f"t = {tables.inline(table)}")["t"] == table


def test_only_an_unfinished_search_of_the_same_experiment_resumes(tmp_path):
    def start(experiment="a", restart=False):
        return Saved(str(tmp_path / "state"), experiment, restart)

    first = start()
    first.add({"blocks": [], "figure": 1.5})
    assert (start().seed, start().recall([])["figure"], start().recall(["other"])) == (first.seed, 1.5, None)
    assert start("b").is_outdated and not start("b").resumed and not start(restart=True).resumed
    first.finish()
    assert not start().resumed and not start().is_outdated


def test_try_spellings():
    expected = [{"name": "p", "n": n, "how": "fast", "on": True} for n in (1, 2)]
    for text in ("p n=1,2 how=fast on=true", 'p:n=1, 2,how="fast":on = true'):
        assert candidates.parse(text) == expected


def test_a_kernel_is_named_apart_from_its_namesakes():
    symbols = ["_Z1kPf", "_Z1kPfPi", "_Z1tIfEvPT_", "_Z1tIiEvPT_", "_ZN2ns4onlyEv", "_ZN12_GLOBAL__N_11kEPi"]
    naming = Naming(map(Kernel, symbols))
    patterns = [naming.selector([Kernel(symbol)])["fn"] for symbol in symbols]
    assert [[s for s in symbols if names.matches(s, pattern)] for pattern in patterns] == [[s] for s in symbols]
    assert "only" in patterns and not any("_GLOBAL__N_" in pattern for pattern in patterns)
