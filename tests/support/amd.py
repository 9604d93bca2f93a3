"""The HIP compilers that the tests run, and LLVM's own view of what they make."""

import os
import re
import subprocess
from pathlib import Path

from support.toolkits import DATA, need

INLINE = '[[pass]]\nname = "late-inline"\nmode = "apply"\n'
PRELUDE = """
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, void*);
"""
KERNEL = 'extern "C" __global__ void %s(float* p) { p[__builtin_amdgcn_workitem_id_x()] *= p[%d]; }\n'
# With no headers a compile takes a tenth of the time. The last two keep wide.hip's callee apart in its short form.
BARE = ("-nogpuinc", "-nogpulib", "--offload-arch=gfx90a", "-O3")
WIDE = ("-DNO_HEADERS", "-DBODY=ROUND", "-mllvm", "-amdgpu-inline-max-bb=1")
CLANG = os.environ.get("TEST_CLANG", "clang++-19")


def llvm_tool(name):
    return need(Path(os.path.realpath(need(CLANG))).with_name(name))


class Compiler:
    """hipcc, or a recent clang by itself."""

    def __init__(self, project, name):
        self.project, self.name, self.wrapper = project, name, f"sasswrap-{name}"
        self.real = need(CLANG if name == "clang" else name)
        self.flags = (*BARE, "--hipcc-func-supp") if name == "hipcc" else BARE
        project.env |= {f"SASSWRAP_{name.upper()}": self.real, "HIP_PLATFORM": "amd"}
        project.write("wide.hip", PRELUDE + (DATA / "wide.hip").read_text())
        project.write("k.hip", PRELUDE + KERNEL % ("hot", 1) + KERNEL % ("cold", 2))

    def plain(self, *args, **options):
        return self.project.run(self.real, *self.flags, *args, **options)

    def wrap(self, *args, **options):
        return self.project.run(self.wrapper, *self.flags, *args, **options)

    def record(self, *args, **options):
        return self.project.record(*self.flags, *args, program=self.wrapper, **options)

    def outcome(self, *args, **options):
        return self.record(*args, **options)["cache"]

    def fails(self, *args, **options):
        return self.project.fails(self.wrapper, *self.flags, *args, **options)


def _run(name, *args):
    return subprocess.run([llvm_tool(name), *args], capture_output=True, check=True, text=True).stdout


def code_objects(path):
    """By architecture, as files beside `path`, which is a bundle or has one."""
    bundle = path.with_suffix(".bundle")
    bundle.write_bytes(path.read_bytes())
    if bundle.read_bytes().startswith(b"\x7fELF"):
        _run("llvm-objcopy", "-O", "binary", "-j", ".hip_fatbin", path, bundle)
    found = {}
    for target in _run("clang-offload-bundler", "-type=o", "-list", f"-input={bundle}").split():
        if "gfx" in target:
            arch = target[target.index("gfx") :]
            found[arch] = path.with_suffix(f".{arch}.co")
            words = (f"-targets={target}", f"-input={bundle}", f"-output={found[arch]}")
            _run("clang-offload-bundler", "-type=o", "-unbundle", *words)
    return found


def functions(code_object):
    return set(re.findall(r" FUNC .* (\S+)$", _run("llvm-readelf", "-s", code_object), re.MULTILINE))


def resources(code_object):
    """For each kernel, the numbers in its metadata."""
    entries = re.split(r"\n  - (?=\.)", _run("llvm-readelf", "--notes", code_object))[1:]
    return {
        re.search(r"^    \.name: +(\S+)", entry, re.MULTILINE)[1]: {
            name: int(value) for name, value in re.findall(r"^(?:    )?\.(\w+): +(\d+)$", entry, re.MULTILINE)
        }
        for entry in entries
    }


def is_inlined(path, arch="gfx90a"):
    """Of a file from wide.hip: whether the callee is gone and the scratch with it."""
    code_object = code_objects(path)[arch]
    facts = {
        functions(code_object) == {"surface"},
        resources(code_object)["surface"]["private_segment_fixed_size"] == 0,
    }
    assert len(facts) == 1
    return facts.pop()


def disassembly(code_object, function):
    listing = _run("llvm-objdump", "-d", f"--disassemble-symbols={function}", code_object)
    return [line.split("//")[0].strip() for line in listing.splitlines() if line.startswith("\t")]
