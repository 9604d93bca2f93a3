"""Real Triton and a real PyTorch extension, with no GPU. `make test-slow` installs them in .toolkits/frameworks."""

import pytest

from support import builds, judge
from support.project import APPLY, REPORT
from support.toolkits import ROOT, need

pytestmark = pytest.mark.slow


@pytest.fixture
def frameworks(project):
    python = need(ROOT / ".toolkits/frameworks/bin/python")
    project.env |= {"PATH": f"{python.parent}:{project.env['PATH']}", "TRITON_CACHE_DIR": project.base / "triton"}
    del project.env["SASSWRAP_PTXAS"]
    return project


@pytest.mark.parametrize("sm", ["80", "100"])
def test_tritons_cache_follows_the_config(frameworks, sm):
    project, log = frameworks, frameworks.base / "log"
    builds.copy_example(project, "triton")
    project.run("python", "compile.py", sm, "plain.cubin")
    builds.settings(project, "triton")
    for config, expected, runs_ptxas in ((APPLY, True, True), (REPORT, False, False), (APPLY, True, False)):
        project.configure(config)
        log.write_text("")
        project.run("python", "compile.py", sm, "k.cubin", SASSWRAP_LOG=log)
        assert bool(judge.flipped(project / "plain.cubin", project / "k.cubin", disassemble=True)) == expected
        assert bool(log.read_text()) == runs_ptxas
        assert bool(project.json("report")["totals"]["rewritten"]) == expected


@pytest.mark.parametrize("outer", ["ccache", "sccache"])
def test_pytorch_extension(frameworks, outer):
    """PyTorch puts the outer cache in front of the C++ compiler, and leaves PYTORCH_NVCC alone."""
    project, home = frameworks, frameworks.nvcc.parents[1]
    builds.copy_example(project, "pytorch")
    project.plain("-cubin", "-arch=sm_80", "hot.cu")
    plain = builds.functions(project / "hot.cubin")
    (project.base / "libcudart.so").symlink_to(home / "lib/libcudart.so.13")  # The wheel has no such link.
    builds.settings(project, "pytorch", CUDA_HOME=home, LIBRARY_PATH=project.base, TORCH_CUDA_ARCH_LIST="8.0")
    with builds.outer_cache(project, outer):
        for function, expected in (("hot", {"hot"}), ("absent", set())):
            builds.select(project, function)
            project.run("python", "setup.py", "build_ext", "--inplace", MAX_JOBS=1)
            (library,) = project.dir.glob("chains*.so")
            assert builds.patched(plain, library) == expected
    assert f"cxx = {outer} " in next(project.dir.rglob("build.ninja")).read_text()
    project.run("python", "-c", f"import torch; torch.ops.load_library('{library}'); torch.ops.chains.hot_")
