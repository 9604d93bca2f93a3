"""Commands that other wrappers got wrong, and that once broke a promise. Each script states the right result."""

import re
import shutil
from pathlib import Path

import pytest

from support import offload, servers
from support.project import APPLY
from support.toolkits import need

HERE = Path(__file__).parent
PRELUDE = r"""
exec 3>&2; BASH_XTRACEFD=3
settle() { :; }
refused() { if "$@"; then return 1; fi; }
apply_block() { printf '[[pass]]\nname = "%s"\nmode = "apply"\n' "$1"; shift; printf '%s\n' "$@"; }
device_code_differs() {
  objcopy -O binary -j .nv_fatbin "$1" 1.fatbin && objcopy -O binary -j .nv_fatbin "$2" 2.fatbin &&
    ! cmp -s 1.fatbin 2.fatbin
}
# Each miss is made again at once, and must then be a hit that Python has no part in.
wrapped() {
  sasswrap "$@" || return
  if tail -n 1 "$SASSWRAP_LOG" | grep -q ': cache miss'; then
    strace -f -e trace=execve -o "$SASSWRAP_LOG.started" sasswrap "$@" >/dev/null 2>&1
    [ "$(grep -c execve "$SASSWRAP_LOG.started")" = 1 ] || echo "no hit: $*" >>"$SASSWRAP_LOG.faults"
  fi
}
nv() { wrapped "$NVCC" "$@"; }
hip() { wrapped hipcc "$@"; }
glsl() { wrapped glslc "$@"; }
source "$0"
"""
PASSES = (
    "link_wrapped = true\n"
    + APPLY
    + '[[pass]]\nname = "promote"\nmode = "apply"\n[[pass]]\nname = "late-inline"\nmode = "apply"\n'
)


def run(project, case):
    shutil.rmtree(project.dir)
    project.write("k.cu", "__global__ void k(float*p){p[threadIdx.x]/=p[1];}\n")
    project.write("hot.cu", (HERE / "hot.cu").read_bytes())
    for program in ("strace", "hipcc", "glslc"):
        need(program)
    project.env |= {"LAUNCHER": "sasswrap", "NVCC": project.nvcc, "HIPCC": "hipcc", "HIP_PLATFORM": "amd"}
    project.env["PATH"] = f"{project.nvcc.parent}:{project.env['PATH']}"
    project.run("bash", "-ex", "-c", PRELUDE, case, SASSWRAP_LOG=project.base / "log")
    faults = project.base / "log.faults"
    assert not faults.exists(), faults.read_text()


@pytest.mark.parametrize("case", sorted(HERE.glob("wrapper/*.sh")), ids=lambda path: path.stem)
def test_wrapper_with_no_config_and_then_with_apply_blocks(project, case):
    """A line `# Not cached: REASON...` names all that may keep one of its calls from the cache."""
    for config in (None, PASSES):
        if config:
            project.write("../sasswrap.toml", config)
        run(project, case)
        counted = {reason for reason, total in project.json("cache", "stats")["not_cached"].items() if total}
        stated = " ".join(re.findall(r"^# Not cached: (.*)", case.read_text(), re.MULTILINE)).split()
        assert counted <= set(stated) and (counted or not stated or not config)


@pytest.mark.parametrize("case", sorted(HERE.glob("promises/*.sh")), ids=lambda path: path.stem)
def test_promise(project, case):
    run(project, case)


@pytest.mark.parametrize("case", sorted(HERE.glob("clang/*.sh")), ids=lambda path: path.stem)
def test_clang(project, case):
    project.env["CLANG"] = need(offload.CLANG)
    run(project, case)


def slow_if_tested_elsewhere(path):
    """The tests of CMake and of `init` cover the kinds of the others."""
    is_alone = path.stem in ("cmake-cxx-hipcc-unwrapped", "cmake-in-source-plugin-edit")
    return pytest.param(path, marks=[pytest.mark.slow] * (not is_alone), id=path.stem)


@pytest.mark.parametrize("case", list(map(slow_if_tested_elsewhere, sorted(HERE.glob("builds/*.sh")))))
def test_build_system(project, case):
    run(project, case)


@pytest.mark.parametrize("case", sorted(HERE.glob("gates/*.sh")), ids=lambda path: path.stem)
def test_gate(project, case):
    run(project, case)


@pytest.mark.parametrize("case", sorted(HERE.glob("settings/*.sh")), ids=lambda path: path.stem)
def test_setting(project, case):
    run(project, case)


@pytest.mark.parametrize("case", sorted(HERE.glob("stores/*.sh")), ids=lambda path: path.stem)
def test_store(project, case):
    project.env |= servers.CLOSED | {"PATH": f"{project.env['PATH']}:{need(servers.BIN / 'redis-server').parent}"}
    run(project, case)
