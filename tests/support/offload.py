"""conda-forge's clang on HIP, CUDA and OpenMP offload, and passes whose work shows in the bytes of any output."""

import json
import os
import re

from support.toolkits import HOMES, ROOT, need

CLANG = ROOT / ".toolkits" / "clang" / "bin" / "clang++"
_MARKS = {"llvm": "1", "ptx": "2", "cubin": "3", "amdgpu": "3"}


def _number(text):
    return int.from_bytes(text.encode(), "little")


STORES = "".join(f"p[{mark}] = {_number(f'{mark}OLD')};" for mark in "123")
_LAUNCH = """
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, void*);
extern "C" int cudaLaunchKernel(const void*, dim3, dim3, void**, unsigned long, void*);
"""
_OPENMP = """
#if defined __NVPTX__ || defined __AMDGPU__
#define STORES %s
#pragma omp begin declare target
extern "C" int __kmpc_target_init(void*, void*) { return -1; }
extern "C" void __kmpc_target_deinit() {}
extern "C" int __kmpc_get_hardware_thread_id_in_block() { return 0; }
#pragma omp end declare target
#else
#define STORES
#endif
void f(volatile int* p) {
#pragma omp target is_device_ptr(p)
  { STORES }
}
"""
_CUDA_HOME = f"--cuda-path={HOMES['12.9'].resolve()} -Wno-unknown-cuda-version"
_WORDS = {
    "HIP": "-x hip -nogpuinc -nogpulib --offload-arch=gfx90a -O2 -fPIC",
    "CUDA": f"-nocudainc -nocudalib {_CUDA_HOME} --offload-arch=sm_80 -O2 -fPIC",
    "OPENMP": f"-fopenmp -nogpulib {_CUDA_HOME} -O2 -fPIC -Wno-unused-command-line-argument",
    "NEW": "--offload-new-driver",
    "OLD": "--no-offload-new-driver",
    "SHARED": f"-shared -nodefaultlibs -no-hip-rt {_CUDA_HOME} -Wno-unused-command-line-argument",
}


def words(command):
    """The arguments of a command, in which a word in capitals stands for several."""
    return [word for name in command.split() for word in _WORDS.get(name, name).split()]


def set_up(project, clang=CLANG):
    need(HOMES["12.9"] / "bin" / "ptxas")
    project.env["SASSWRAP_CLANG"] = real = need(clang)
    for name, body in (("k", STORES), ("j", "*p = 7;")):
        project.write(
            f"{name}.cu", f'{_LAUNCH}extern "C" __attribute__((global)) void {name}(volatile int* p) {{{body}}}'
        )
    project.write("o.cpp", _OPENMP % STORES)
    return real


def marking(project, *kinds, mode="apply", more=""):
    """A config with a block for each kind of image, which changes one of the constants in `STORES`."""
    opt = os.path.join(os.path.dirname(os.path.realpath(project.env["SASSWRAP_CLANG"])), "opt")
    blocks = []
    for kind in kinds or _MARKS:
        old, new = (f"{_MARKS[kind]}{age}" for age in ("OLD", "NEW"))
        edit = f"s/{_number(old)}/{_number(new)}/" if kind in ("llvm", "ptx") else f"s/{old}/{new}/"
        run = ["sh", "-c", f'{f"{opt} -S" if kind == "llvm" else "cat"} "$0" | sed {edit} >"$1"', "{in}", "{out}"]
        blocks.append(f'[[pass]]\nname = "command"\nid = "{kind}"\non = "{kind}"\nrun = {json.dumps(run)}\n')
    return "".join(f'{block}mode = "{mode}"\n{more}\n' for block in blocks)


def marks(path):
    """The constants of `STORES` that the machine code in a file has, such as `1NEW 2OLD 3NEW`."""
    return b" ".join(sorted(set(re.findall(rb"[123](?:OLD|NEW)", path.read_bytes())))).decode()
