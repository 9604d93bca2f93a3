"""`sasswrap env`: the digest, and the settings for programs that the tests do not install."""

import os
import shlex
import shutil

import pytest

from support import builds
from support.project import APPLY, REPORT
from support.toolkits import tool

PLUGIN = """import helper
from sasswrap.api import FunctionPass
print("loading")
class Idle(FunctionPass):
    name = "p"
    def run(self, function): pass
"""


def digest(project, *args, **options):
    (line,) = project.run("sasswrap", "env", "digest", *args, **options).stdout.splitlines()
    return line


def test_digest_changes_with_all_that_the_passes_depend_on(project):
    seen = [digest(project)]
    files = {"p.py": PLUGIN, "helper.py": "", "table.txt": ""}
    files["sasswrap.toml"] = 'plugins = "p.py"\n[[pass]]\nname = "p"\ninputs = "*.txt"\n'
    for name, text in files.items():
        project.write(name, text)
    seen += [digest(project), digest(project, SASSWRAP_SKIP="p"), digest(project, SASSWRAP_DISABLE=1)]
    shutil.copytree(project.dir, project.base / "elsewhere")
    assert digest(project, project.base / "elsewhere/k.cu") == seen[1]
    for name in (*files, "new.txt"):
        project.write(name, files.get(name, "") + "\n# edited")
        seen.append(digest(project))
    assert len(set(seen)) == len(seen) == 9
    assert sorted(map(os.path.basename, project.json("env", "digest")["files"])) == sorted([*files, "new.txt"])


def test_config_is_found_before_its_plugins_are_built(project):
    assert project.run("sasswrap", "env", "config").stdout == ""
    config = project.write("src/sasswrap.toml", 'plugins = "later.so"')
    answer = project.json("env", "config", "src/k.cu")
    assert (answer["config"], answer["names"]) == (str(config), [str(project / "src/later.so")])
    assert answer["tools"]["nvcc"] == str(project.nvcc)


def test_bad_usage(project):
    assert "Did you mean 'triton'" in project.fails("sasswrap", "env", "trition")
    assert "sasswrap init" in project.fails("sasswrap", "env", "Triton")
    project.configure(APPLY)
    assert "no such program" in project.fails("sasswrap", "env", "triton", SASSWRAP_PTXAS="/absent")


@pytest.mark.parametrize("what", ["include", "mk", "cmake-dir", "cmake-toolchain", "scons-dir"])
def test_places_exist(project, what):
    assert os.path.exists(project.json("env", what)[what])


@pytest.mark.parametrize(
    ("system", "command", "cache"),
    [
        ("triton", '"$TRITON_PTXAS_BLACKWELL_PATH"', None),
        ("torch", "eval $PYTORCH_NVCC -cubin", None),
        ("deep_gemm", '"$DG_JIT_NVCC_COMPILER" -cubin', "DG_JIT_CACHE_DIR"),
        ("cupy", "$NVCC -cubin", "CUPY_CACHE_DIR"),
        ("jax", '"${XLA_FLAGS##*cuda_data_dir=}/bin/ptxas"', "JAX_COMPILATION_CACHE_DIR"),
    ],
)
def test_a_jit_is_patched_far_from_the_config(project, built, system, command, cache):
    project.configure(APPLY)
    once = dict(builds.settings(project, system, JAX_COMPILATION_CACHE_DIR="/kept"))
    assert builds.settings(project, system) == once
    project.run("sh", "-c", f"{command} -arch=sm_80 {built}/k.ptx -o k.cubin", cwd=project.base)
    assert builds.patched(builds.functions(built / "k.cubin"), project.base / "k.cubin") == {"hot", "cold"}
    if cache:
        project.configure(REPORT)
        after = builds.settings(project, system)[cache]
        assert after != once[cache] and os.path.dirname(after) == os.path.dirname(once[cache])


def test_pytorch_keeps_the_nvcc_of_cuda_home(project):
    nvcc = tool("nvcc", "12.9")
    variables = project.json("env", "pytorch", SASSWRAP_NVCC=None, CUDA_HOME=nvcc.parents[1])["variables"]
    assert variables["SASSWRAP_NVCC"] == str(nvcc)


def test_triton_keeps_the_ptxas_that_it_had(project):
    project.configure(REPORT)
    project.env |= {"SASSWRAP_PTXAS": None, "PYTHONPATH": project.dir, "TRITON_PTXAS_PATH": tool("ptxas", "12.9")}
    project.write("triton/__init__.py", "raise SystemExit('it must not be imported')")
    project.write("triton/backends/nvidia/bin/ptxas-blackwell", "#!/bin/sh\necho bundled", executable=True)
    for _ in range(2):
        variables = builds.settings(project, "triton")
        assert "release 12.9" in project.run(variables["TRITON_PTXAS_PATH"], "--version").stdout
        assert project.run(variables["TRITON_PTXAS_BLACKWELL_PATH"], "--version").stdout == "bundled\n"


def test_bazel_settings_are_enough_for_a_bare_environment(project, built):
    project.configure(APPLY)
    flags = [word for line in project.json("env", "bazel")["file"] for word in shlex.split(line)]
    variables = [flag.removeprefix("--action_env=") for flag in flags if flag.startswith("--action_env=")]
    assert f"SASSWRAP_DIGEST={digest(project)}" in variables
    wrapper = shutil.which("sasswrap-nvcc", path=project.env["PATH"])
    command = (wrapper, "-cubin", "-arch=sm_80", built / "k.ptx")
    project.run("env", "-i", "PATH=/usr/bin:/bin", *variables, *command, cwd=project.base)
    assert builds.patched(builds.functions(built / "k.cubin"), project.base / "k.cubin") == {"hot", "cold"}
