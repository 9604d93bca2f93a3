"""The real cuda-bindings, cuda.core, CuPy and numba-cuda, as far as each goes with no GPU."""

import pytest

from support import builds, judge
from support.project import APPLY, REPORT
from support.rtc import BOUNDS, HOT, Shell

BINDINGS = """
    from cuda.bindings import nvjitlink, nvrtc
    _, program = nvrtc.nvrtcCreateProgram(SOURCE.encode(), b"k.cu", 0, [], [])
    nvrtc.nvrtcCompileProgram(program, 1, [b"--gpu-architecture=sm_90"])
    nvrtc.nvrtcGetCUBIN(program, cubin := bytes(nvrtc.nvrtcGetCUBINSize(program)[1]))
    nvrtc.nvrtcGetPTX(program, ptx := bytes(nvrtc.nvrtcGetPTXSize(program)[1]))
    link = nvjitlink.create(1, ["-arch=sm_90"])
    nvjitlink.add_data(link, nvjitlink.InputType.PTX, ptx, len(ptx), "k.ptx")
    nvjitlink.complete(link)
    nvjitlink.get_linked_cubin(link, linked := bytearray(nvjitlink.get_linked_cubin_size(link)))
    result = [cubin, bytes(linked)]
"""
# Each defines `make`, which compiles through the package's own disk cache.
CORE = """
    from cuda.core import Program, ProgramOptions
    from cuda.core.utils import FileStreamProgramCache
    def make():
        program = Program(SOURCE, "c++", ProgramOptions(arch="sm_90"))
        return bytes(program.compile("cubin", cache=FileStreamProgramCache()).code)
"""
# Only what would ask the driver is replaced: the current device, and loading the cubin.
CUPY = """
    from cupy.cuda import compiler
    class Module:
        def load(self, cubin): self.cubin = cubin
        def _set_mapping(self, mapping): pass
    compiler.function = type("function", (), {"Module": Module})
    compiler._get_arch_for_options_for_nvrtc = compiler._get_arch_for_options_for_nvrtc.__wrapped__
    def make():
        return compiler._compile_module_with_cache(SOURCE, arch="90").cubin
"""
NUMBA = """
    from types import SimpleNamespace
    from numba import cuda, float32
    from numba.cuda import dispatcher
    from numba.cuda.cudadrv import devices, runtime
    device = SimpleNamespace(compute_capability=(9, 0), id=0)
    devices._runtime.get_or_create_context = lambda number: SimpleNamespace(device=device)
    dispatcher._Kernel.bind = lambda kernel: kernel._codelibrary.get_cubin()
    runtime.runtime.get_version = lambda: (13, 0)
    def make():
        from kernels import hot
        kernel = cuda.jit(cache=True, lto=LTO)(hot).compile((float32[::1],))
        return bytes(kernel._codelibrary.get_cubin().code)
"""
KERNELS = """
    def hot(p):
        a, b, c, k = p[0], p[1], p[2], p[3]
        for _ in range(16):
            a, b, c = a * a + k, b * b + k, c * c + k
        p[4] = a + b + c
"""


def test_cuda_bindings(project):
    shell = Shell(project)
    assert list(map(shell.flipped, shell.plain(BINDINGS), shell.hooked(BINDINGS))) == [{"hot"}] * 2


def test_the_example(project):
    builds.copy_example(project, "nvrtc")
    shell = Shell(project, (project / "sasswrap.toml").read_text())
    project.run(shell.python, "compile.py", "90", "plain.cubin", LD_AUDIT=None)
    project.run(shell.python, "compile.py", "90", "hot.cubin")
    assert judge.flipped(project / "plain.cubin", project / "hot.cubin", disassemble=True) == {("sm_90", "hot")}
    assert "hot" in project.run("sasswrap", "report").stdout


@pytest.mark.slow
def test_cuda_core_raises_with_the_message(project):
    shell = Shell(project, '[[pass]]\nname = "budget"\nmode = "apply"\nmax_registers = 2\n')
    message = shell.hooked(f"{CORE}\n    try: make()\n    except Exception as error: result = str(error)")
    assert "sasswrap: error: pass budget fails" in message


@pytest.mark.parametrize(
    "package",
    [CORE, CUPY, pytest.param(f"{NUMBA}    LTO = True\n", marks=pytest.mark.slow)],
    ids=["cuda.core", "CuPy", "numba-cuda"],
)
def test_the_disk_cache_follows_the_config(project, package):
    """The settings are taken once, and the config is edited both between programs and while one runs."""
    shell = Shell(project, APPLY)
    project.write("kernels.py", KERNELS)
    plain = shell.plain(f"{package}\n    result = make()")
    edit = f"open('sasswrap.toml', 'w').write({REPORT!r})"
    applied, reported = shell.hooked(f"{package}\n    result = [make(), {edit} and make()]")
    assert shell.flipped(plain, applied)
    assert [*judge.code(reported).values()] == [*judge.code(plain).values()]  # numba numbers the name anew.
    project.configure(APPLY)
    assert shell.hooked(f"{package}\n    result = make()", SASSWRAP_LOG="log") == applied
    assert not (project / "log").exists() and not shell.last.stderr


@pytest.mark.parametrize("lto", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_numba_cuda_with_passes_on_ptx_and_on_machine_code(project, lto):
    shell = Shell(project, (BOUNDS + HOT).replace('"hot"', '"*hot*"'))
    project.write("kernels.py", KERNELS)
    assert shell.bounded(shell.hooked(f"{NUMBA}    LTO = {lto}\n    result = make()")) == 1
    assert shell.outcomes() == [["rewrote", "rewrote"]]
