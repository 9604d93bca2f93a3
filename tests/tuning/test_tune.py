"""`sasswrap tune` on real builds, with benchmarks whose behaviour is known."""

import json
import re
import signal
import subprocess
import time

import pytest
import tomli

from support import tunable
from support.project import kernel
from support.toolkits import ROOT, need
from support.tunable import edited, set_up

# Up to 2% of noise, from the process id.
PLANTED = 't=100; edited hot && t=80; echo "sum 42; time: $((t + $$ % 2)).$$ ms"\n'
SAME = 'echo "time: 100 ms"\n'
SHADER = """
    #version 450
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer Data { uint words[]; };
    void main() {
        uvec2 state = uvec2(gl_GlobalInvocationID.x, 1);
        for (int i = 0; i < 4000; i++) state = (state.yx * 1664525u + 1013904223u).yx ^ state.yx >> 7;
        words[gl_GlobalInvocationID.x] = state.x;
    }
"""
ON_LAVAPIPE = """
    import pathlib, time, zlib
    from support import lavapipe
    code = pathlib.Path("a.spv").read_bytes()
    lavapipe.compute(code, {0: bytes(256)})
    start = time.process_time()
    result = lavapipe.compute(code, {0: bytes(256 * 256)}, groups=256)[0]
    print(f"checksum {zlib.crc32(result):x}; took {time.process_time() - start:.4f} s")
"""
ONE = ("--try", "natural-yield max_stall=2")


def command(*more, build="make"):
    return "tune", "--build", build, "--bench", "./check", "--metric", "time:", *more


def verdicts(document):
    return {(variant["name"], variant["function"]): variant["verdict"] for variant in document["variants"]}


def test_finds_a_planted_win_and_leaves_the_tree_as_it_was(project):
    set_up(project, PLANTED)
    config = project.configure("# mine\n")
    project.run("make")
    stamps = [path.stat().st_mtime_ns for path in (config, project / "k.ptx")]
    before = project.files()

    done = project.run("sasswrap", *command("--min-gain", "5%"))

    text = (project / "sasswrap-tuned.toml").read_text()
    (block,) = tomli.loads(text)["pass"]
    assert (block["fn"], block["mode"]) == ("hot", "apply")  # Every edit of that kernel is as fast as the next.
    assert "speed-up 1.2" in text and "12 pairs" in text and text.split("\n", 1)[1] in done.stdout
    assert config.read_text() == "# mine\n"
    assert [path.stat().st_mtime_ns for path in (config, project / "k.ptx")] == stamps
    assert project.files() == sorted([*before, ".sasswrap-tune.jsonl", "sasswrap-tuned.toml"])
    assert edited(project) == []
    project.run("make", "-q")
    assert not list(project.tmp.iterdir())


def test_rejects_a_faster_variant_that_is_wrong(project):
    names = ("prints", "writes", "crashes", "hangs")
    script = """\
t=100 sum=42; echo good > result
edited prints && t=50 sum=43
edited writes && t=50 && echo bad > result
edited crashes && echo 'illegal instruction' >&2 && exit 3
edited hangs && sleep 60
echo "sum $sum; time: $t ms"
"""
    set_up(project, script, names)
    document = project.json(*command(*ONE, "--compare", "result", "--timeout", "3", "--write"))
    reasons = {variant["function"]: variant["reason"] for variant in document["variants"]}
    assert set(verdicts(document).values()) == {"rejected"} and document["wins"] == []
    assert "sum 43" in reasons["prints"] and "result is not the same" in reasons["writes"]
    assert "exited with 3 (illegal instruction)" in reasons["crashes"] and "did not finish" in reasons["hangs"]
    assert not (project / "sasswrap.toml").exists() and edited(project, names) == []


def test_reports_no_win_on_noise(project):
    set_up(project, 'echo "time: $((100 + $(od -An -N1 -tu1 /dev/urandom) / 16)) ms"\n', ["hot"])
    document = project.json(*command(*ONE, "--runs", "9"))
    assert verdicts(document) == {("natural-yield", "hot"): "no-gain"}
    assert "pass" not in tomli.loads((project / "sasswrap-tuned.toml").read_text())


@pytest.mark.slow
def test_times_a_plain_command_by_the_clock(project):
    set_up(project, 'edited hot || sleep 0.5; echo "sum 42 in $$ us"\n', ["hot"])
    (win,) = project.json("tune", "--build", "make", "--bench", "./check", *ONE)["wins"]
    assert win["evidence"]["before"] > 0.5 and win["evidence"]["low"] > 1


def test_resumes_after_a_stop_and_writes_the_config_when_asked(project):
    set_up(project, f"echo >> runs\n{PLANTED}", ["hot"])
    config = project.write("pyproject.toml", "[tool.sasswrap]\nplugin_timeout = 9 # mine")
    words = command(*ONE, "--write", "--runs", "9")
    state = project / ".sasswrap-tune.jsonl"
    with subprocess.Popen(
        ["sasswrap", *words], cwd=project.dir, env=project.environment({}), stderr=subprocess.DEVNULL
    ) as child:
        while not (state.exists() and state.read_text().count("\n") > 12):
            assert child.poll() is None
            time.sleep(0.02)
        child.terminate()
    assert child.returncode == -signal.SIGTERM
    assert edited(project, ["hot"]) == [] and not (project / ".sasswrap-variant.toml").exists()
    saved = state.read_text().count("\n") - 1
    state.write_text(state.read_text() + '{"blocks": [], "fig')
    (project / "runs").unlink()

    document = project.json(*words)

    assert (document["resumed_runs"], document["runs"]) == (saved, 2 * 5 + 2 * 9)
    assert (project / "runs").read_text().count("\n") == 3 + document["runs"] - saved
    assert config.read_text().startswith("[tool.sasswrap]\nplugin_timeout = 9 # mine\n")
    assert tomli.loads(config.read_text())["tool"]["sasswrap"]["pass"] == [document["wins"][0]["block"]]
    assert edited(project, ["hot"]) == ["hot"]


def test_tries_plugins_and_report_blocks_of_a_config_elsewhere(project):
    set_up(project, f"edited cold || exit 1\n{SAME}")
    project.write("conf/passes/stall.py", tunable.PLUGIN)
    project.write(
        "conf/my.toml",
        """
        plugins = ["passes"]
        [[pass]]
        name = "natural-yield"
        file = "../k.ptx"
        fn = "cold"
        mode = "apply"
        [[pass]]
        name = "natural-yield"
        max_stall = 11
        """,
    )
    project.write("build.ninja", "rule r\n  command = make -B\nbuild app k.cubin: r k.ptx\n")
    document = project.json(*command("--config", "conf/my.toml", "--fn", "hot", build=str(need("ninja"))))
    tried = {(v["name"], v["block"].get("max_stall")): v["verdict"] for v in document["variants"]}
    assert tried["stall", None] == tried["natural-yield", 11] == "no-gain"
    assert "same-code" in tried.values() and "rejected" not in tried.values()
    assert not {"max-registers", "scalar-to-uniform", "ffma-deftz"} & {name for name, _ in tried}
    assert edited(project) == ["cold"]


def test_a_build_that_goes_by_contents_and_needs_a_file_compiled_by_hand(project):
    set_up(project, SAME, ["hot"])
    project.configure("")
    build = "{ test -e k.cubin || make; } && test -e by-hand.cubin"
    project.run("sh", "-c", f"sasswrap-ptxas -arch=sm_80 k.ptx -o by-hand.cubin && {build}")
    before = project.files()
    assert verdicts(project.json(*command(*ONE, build=build))) == {("natural-yield", "hot"): "no-gain"}
    assert project.files() == sorted([*before, ".sasswrap-tune.jsonl", "sasswrap-tuned.toml"])


def test_a_build_that_names_its_config(project):
    set_up(project, f"edited hot && exit 1\n{SAME}", ["hot"])
    config = project.write("conf/named.toml", "")
    document = project.json(*command(*ONE, build="make FLAGS=--sasswrap-config=conf/named.toml"))
    assert document["config"] == str(config) and verdicts(document) == {("natural-yield", "hot"): "rejected"}


def test_a_shader_under_lavapipe(project):
    need("glslc")
    project.write("shaders/a.comp", SHADER)
    project.write("Makefile", b"a.spv: shaders/a.comp\n\tsasswrap-glslc $< -o $@\n")
    project.write("bench.py", ON_LAVAPIPE)
    words = ("tune", "--build", "make", "--bench", "python bench.py", "--metric", "took")
    document = project.json(*words, "--try", "promote", "--min-gain", "100", PYTHONPATH=ROOT / "tests")
    (variant,) = document["variants"]
    assert variant["block"] == {"name": "promote", "fn": "main", "file": "shaders/a.comp", "mode": "apply"}
    assert variant["verdict"] == "no-gain"
    rows = [json.loads(line) for line in (project / ".sasswrap-tune.jsonl").read_text().splitlines()[1:-1]]
    assert len({row["code"] for row in rows}) == 2 and all(row["figure"] > 0 for row in rows)


@pytest.mark.parametrize(
    ("build", "complaint"),
    [
        ("true", "compiled nothing through sasswrap"),
        ("echo oops; false", "exited with 1 (oops)"),
        ("test -e app || make", "did not compile"),
        ("if test -e kept; then cp kept k.cubin; fi; make -o k.ptx; cp k.cubin kept", "did not compile"),
        ("SASSWRAP_CONFIG_OVERRIDE= make", "not with the variant"),
    ],
)
def test_never_times_a_stale_build(project, build, complaint):
    set_up(project, "touch ran\n", ["hot"])
    project.configure("")
    done = project.run("sasswrap", *command(*ONE, build=build), status=2)
    assert complaint in done.stderr and "Traceback" not in done.stderr
    assert not (project / "ran").exists()


@pytest.mark.parametrize(
    ("script", "more", "complaint"),
    [
        ("exit 4\n", (), "with your own config, the benchmark exited with 4"),
        ("echo done\n", (), "printed no number"),
        (f"echo id-x$$\n{SAME}", (), "--ignore REGEX"),
        (SAME, ("--compare", "k.ptx"), "did not write k.ptx"),
        (SAME, ("--try", "natural-yeild"), "Did you mean 'natural-yield'"),
        (SAME, ("--try", "ffma-deftz"), "allow_inexact"),
        (SAME, ("--ignore", "("), "no regular expression"),
        (SAME, ("-o", "Makefile"), "would be lost"),
        (SAME, ("-o", "sasswrap.toml"), "give --write"),
        (SAME, ("--state", "Makefile", "--restart"), "holds no results"),
        (SAME, ("--state", "newer"), "format 2"),
    ],
)
def test_bad_input(project, script, more, complaint):
    set_up(project, script, ["hot"])
    project.write("newer", json.dumps({"kind": "sasswrap tune", "format": 2}))
    done = project.run("sasswrap", *command(*ONE, *more), status=2)
    assert complaint in done.stderr.splitlines()[-1]
    assert (project / "Makefile").read_text() == tunable.MAKEFILE


@pytest.mark.slow
def test_separable_cmake_build_out_of_tree(project):
    project.write(
        "src/k.cu", kernel("hot", qualifier="") + kernel("cold", qualifier="static") + "void* keep = (void*)cold;"
    )
    project.write("src/main.cpp", "int main() {}")
    project.write(
        "src/CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.20)
        project(app CXX CUDA)
        add_executable(app k.cu main.cpp)
        set_target_properties(app PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_ARCHITECTURES 80-real)
        """,
    )
    project.write("src/sasswrap.toml", "")
    project.write("hot.toml", '[[pass]]\nname = "natural-yield"\nfn = "hot"\nmode = "apply"\n')
    script = "sasswrap apply --check --config hot.toml out/app >&2 && echo time: 50 || echo time: 100"
    project.write("check", f"#!/bin/sh\n{script}\n", executable=True)
    build = "cmake -G Ninja -S src -B out -DCMAKE_CUDA_COMPILER=sasswrap-nvcc && cmake --build out"
    libraries = project.nvcc.parent.parent / "lib"
    document = project.json(*command(*ONE, build=build), LIBRARY_PATH=libraries)
    assert [win["block"]["fn"] for win in document["wins"]] == ["hot"]
    assert {variant["block"]["fn"] for variant in document["variants"]} == {"hot", "cold"}
    assert project.run("./check").stdout == "time: 100\n"


def test_a_checksum_after_a_timing_is_compared(project):
    script = "edited hot && echo gemm 1.00$(($$ % 97)) ms 999999 || echo gemm 1.25$(($$ % 97)) ms 123456"
    tunable.set_up(project, script, ["hot"])
    project.configure("")
    command = ("--build", "make", "--bench", "./check", "--metric", "gemm", "--try", "natural-yield max_stall=2")
    done = project.run("sasswrap", "tune", *command)
    assert re.match(r"rejected .* it printed 'gemm 1.00\d+ ms 999999'", done.stdout)
    assert re.search(r"not compared: gemm \[1.25\d+ ms\] 123456\n", done.stderr)


def test_stderr_and_a_number_that_starts_to_vary_late_are_named_as_not_compared(project):
    late = '! edited hot && echo >>runs && [ "$(wc -l <runs)" = 4 ] && echo sum 8 || echo sum 7'
    tunable.set_up(project, f"{late}; echo time: 2; echo fine >&2", ["hot"])
    project.configure("")
    command = ("--build", "make", "--bench", "./check", "--metric", "time:", "--try", "natural-yield max_stall=2")
    said = project.run("sasswrap", "tune", *command).stderr
    assert "was not compared: sum [7]\n" in said and "stderr is not compared" in said
