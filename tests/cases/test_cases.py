"""Commands that other wrappers got wrong. Each script in cases/ states the right result."""

import pytest

from support.toolkits import ROOT

PRELUDE = """
nv() { sasswrap "$NVCC" "$@"; }
settle() { :; }
device_code_differs() {
  objcopy -O binary -j .nv_fatbin "$1" 1.fatbin && objcopy -O binary -j .nv_fatbin "$2" 2.fatbin &&
    ! cmp -s 1.fatbin 2.fatbin
}
source "$1"
"""


@pytest.mark.parametrize("case", sorted((ROOT / "tests" / "cases").glob("*.sh")), ids=lambda path: path.stem)
def test_case(project, case):
    project.write("k.cu", "__global__ void k(float*p){p[threadIdx.x]/=p[1];}\n")
    project.run("bash", "-e", "-c", PRELUDE, "bash", case, NVCC=project.nvcc)
