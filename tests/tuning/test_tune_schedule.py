"""`tune --schedule`: on simulated machines, and on a real build with a benchmark whose behaviour is known."""

import math
import random
import signal
import subprocess
import time

import pytest
import tomli

from sasswrap.api import SavedPatch
from sasswrap.containers import cubin
from sasswrap.ir.sass.module import SassModule
from sasswrap.tuning.kernels import Kernel
from sasswrap.tuning.orders import Orders
from sasswrap.tuning.schedules import Limits, ScheduleSearch, Subject
from sasswrap.tuning.search import Search

MAKEFILE = "app: k.cubin\n\tcp k.cubin app\nk.cubin: k.ptx\n\tsasswrap-ptxas -arch=sm_80 k.ptx -o k.cubin\n"
# It is faster for each place that the loop's last load has gone down. With WRONG set, its result changes too.
BENCHMARK = """#!/bin/sh
echo >> runs
place() { readelf -x .text.looped $1 2>/dev/null | grep -n '^  0x[0-9a-f]* 81.9' | tail -1 | cut -d: -f1; }
by=$(($(place app) - $(place plain)))
echo "sum $((42 + ${WRONG:-0} * by)); time: $((1000 - 50 * by)).$$ ms"
"""
COMMAND = ("tune", "--schedule", "--build", "make", "--bench", "./check", "--metric", "time:", "--fn", "looped")


@pytest.fixture(scope="module")
def looped(movable):
    functions = SassModule.lift(cubin.read_image((movable / "80.cubin").read_bytes())).functions
    return next(function for function in functions if function.name == "looped")


def places(function):
    return [load.offset // 16 for load in function.select("LDG")]


def patched(function, path):
    (entry,) = SavedPatch.read(str(path)).entries
    entry.apply(made := function._copy())
    return made


def simulate(folder, function, seconds_of, seed, limits):
    """The wins, and the number of runs. A run takes a second on the clock, and has 1% of noise."""
    rng, runs = random.Random(f"machine {seed}"), []

    def measure(variants):
        runs.append(patched(function, folder / variants[0].block["path"]) if variants else function)
        return seconds_of(runs[-1]) * math.exp(rng.gauss(0, 0.01))

    search = Search(measure, seed, 36, 1.01, False, lambda _: None)
    subject = Subject(Kernel(function.name), {"fn": function.name}, Orders([function]), ())
    results = ScheduleSearch(search, str(folder), limits, lambda: len(runs)).run([subject])
    wins = [folder / result.variant.block["path"] for result in results if result.verdict == "win"]
    assert sorted(folder.iterdir()) == wins
    return [patched(function, path) for path in wins], runs


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 20))])
def test_finds_a_planted_optimum(tmp_path, looped, seed):
    best = [place + by for place, by in zip(places(looped), (3, 6), strict=True)]

    def seconds(function):
        return 1 + 0.04 * sum(abs(a - b) for a, b in zip(sorted(places(function)), best, strict=True))

    (win,), runs = simulate(tmp_path, looped, seconds, seed, Limits(10_000, 250))
    assert places(win) == best
    loop = range(places(looped)[0] * 16 - 160, max(one.offset for one in looped.select("BRA", stall=range(1, 16))))
    assert all(offset in loop for run in runs for offset in run._changes_since(looped))


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 20))])
def test_finds_no_win_in_noise_and_keeps_to_its_time(tmp_path, looped, seed):
    wins, runs = simulate(tmp_path, looped, lambda _: 1, seed, Limits(150, None))
    assert wins == [] and 100 <= len(runs) <= (150 if seed < 2 else 200)  # A close final test is not cut short.


@pytest.fixture
def tree(project, movable):
    project.write("k.ptx", (movable / "k.ptx").read_bytes())
    project.write("plain", (movable / "80.cubin").read_bytes())
    project.write("Makefile", MAKEFILE.encode())
    project.write("check", BENCHMARK.encode(), executable=True)
    return project


def test_resumes_compiles_once_and_saves_a_patch_that_the_build_applies(tree, spy):
    words = (*COMMAND, "--trials", "16", "--runs", "9", "--write")
    state = tree.watch(spy) / ".sasswrap-tune.jsonl"
    options = {"cwd": tree.dir, "env": tree.environment({}), "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["sasswrap", *words], **options) as child:
        while not (state.exists() and state.read_text().count("\n") > 6):
            assert child.poll() is None
            time.sleep(0.02)
        child.terminate()
    assert child.returncode == -signal.SIGTERM and not list(tree.dir.glob("sasswrap-schedule*"))
    saved = state.read_text().count("\n") - 1
    (tree / "runs").unlink()

    document = tree.json(*words)

    assert document["resumed_runs"] == saved and (tree / "runs").read_text().count("\n") <= 3 + document["runs"] - saved
    assert (tree.base / "started").read_text().splitlines().count("ptxas") == 1
    (win,) = document["wins"]
    assert tomli.loads((tree / "sasswrap.toml").read_text())["pass"] == [win["block"]]
    assert [path.name for path in tree.dir.glob("sasswrap-schedule*")] == [win["block"]["path"]]
    assert float(tree.run("./check").stdout.split()[3]) < 951
    assert tree.json("verify", "app", "--against", "plain")["changed"] == 1


@pytest.mark.slow
def test_a_faster_schedule_with_another_output_is_rejected(tree):
    document = tree.json(*COMMAND, "--trials", "20", WRONG=1)
    assert document["wins"] == [] and any("the output differs" in (v["reason"] or "") for v in document["variants"])
    assert (tree / "app").read_bytes() == (tree / "plain").read_bytes()


def test_says_why_nothing_can_be_moved_and_refuses_bad_usage(tree):
    tree.write("Makefile", MAKEFILE.replace("sm_80", "sm_120").encode())
    done = tree.run("sasswrap", *COMMAND)
    assert "looped is left out: sm_120 code has capsule" in done.stderr and "Nothing was timed" in done.stdout
    assert "once for each" in tree.fails("sasswrap", *COMMAND, "--try", "natural-yield")
    assert "Give that too" in tree.fails("sasswrap", "tune", *COMMAND[2:], "--time-limit", "5")
