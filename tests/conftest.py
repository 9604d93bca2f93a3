import signal
import subprocess

import pytest
from hypothesis import settings

from support.project import Project, gencode, kernel
from support.toolkits import DATA, HOMES

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=200)
settings.load_profile("seeded")
# A shell starts a background job with these ignored, and the builds that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(params=[pytest.param(name, marks=[pytest.mark.slow] * (name == "12.9")) for name in HOMES])
def each_toolkit(request, tmp_path):
    return Project(tmp_path, request.param)


@pytest.fixture(scope="session")
def spy(tmp_path_factory):
    """The library for `Project.watch`."""
    library = tmp_path_factory.mktemp("spy") / "spy.so"
    subprocess.run(["gcc", "-shared", "-fPIC", DATA / "spy.c", "-o", library, "-ldl"], check=True)
    return library


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """Files from plain nvcc that hold the kernels `hot` and `cold`. Tests copy them, and do not change them."""
    made = Project(tmp_path_factory.mktemp("built"))
    made.write("k.cu", kernel("hot") + kernel("cold", seed=2))
    made.write("main.c", "int main(void) { return 0; }")
    made.plain("-c", "k.cu", "-Xcompiler=-fPIC", *gencode(80, 120))
    made.plain("-ptx", "k.cu", "-arch=sm_80")
    made.plain("-cubin", "k.ptx", "-arch=sm_80")
    made.plain("-fatbin", "k.ptx", "-arch=compute_80", "-code=sm_80,sm_120,compute_80")
    for codec, mode in (("zstd", "size"), ("lz4", "speed")):
        packing = ("-Xfatbin=-compress-all", f"--compress-mode={mode}")
        made.plain("-fatbin", "k.ptx", "-arch=compute_80", "-code=sm_80,sm_120", *packing, "-o", f"{codec}.fatbin")
    made.run("gcc", "-c", "main.c")
    made.run("cp", "k.o", "a-member-with-a-long-name.o")
    made.run("ar", "rcs", "libk.a", "main.o", "a-member-with-a-long-name.o")
    made.plain("-shared", "k.o", "-o", "libk.so", *gencode(80, 120))
    made.plain("k.o", "main.o", "-o", "app", *gencode(80, 120))
    return made.dir


@pytest.fixture(scope="session")
def movable(tmp_path_factory):
    """The PTX of tests/data/moves.cu, and its cubins from plain nvcc: 80.cubin, 90.cubin and 120.cubin."""
    made = Project(tmp_path_factory.mktemp("movable"))
    made.plain("-ptx", "-arch=sm_80", DATA / "moves.cu", "-o", "k.ptx")
    for sm in (80, 90, 120):
        made.run(made.env["SASSWRAP_PTXAS"], f"-arch=sm_{sm}", "k.ptx", "-o", f"{sm}.cubin")
    return made.dir
