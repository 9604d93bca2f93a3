"""Kernels compiled for several architectures and for the host, which says what they must compute."""

import ctypes
import random
import subprocess
from functools import cache

from support.toolkits import DATA, tool
from support.warp import seeded
from support.warp.machine import OUTPUT_WORDS, Launch, Warp

SOURCES = DATA / "warp"
ARCHITECTURES = (75, 86, 90, 100, 120)
_EDGES = (0, 1, 31, 32, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF)
_compiled = {}


def launches(seed, count):
    chance = random.Random(seed)

    def words(number):
        return tuple(chance.choice(_EDGES) if chance.random() < 0.15 else chance.getrandbits(32) for _ in range(number))

    return [Launch(words(64), words(3), tuple(chance.choices(range(8), k=3))) for _ in range(count)]


class Suite:
    def __init__(self, folder, source, toolkit="13"):
        self.folder, self._toolkit = folder, toolkit
        (folder / "k.cu").write_text(source)
        self._run(
            tool("nvcc", toolkit), "-ptx", "-w", f"-arch=sm_{75 if toolkit == '13' else 70}", "-I", SOURCES, "k.cu"
        )
        self._run("gcc", "-shared", "-fPIC", "-w", "-I", SOURCES, "-x", "c++", "k.cu", "-o", "host.so")
        self._host = ctypes.CDLL(str(folder / "host.so"))
        self.cubin = cache(self._assemble)

    def _run(self, *command):
        subprocess.run(command, cwd=self.folder, check=True)

    def _assemble(self, sm, *flags):
        self._run(tool("ptxas", self._toolkit), f"-arch=sm_{sm}", *flags, "k.ptx", "-o", "k.cubin")
        return (self.folder / "k.cubin").read_bytes()

    def mismatches(self, kernels, runs=2, watch=None):
        """The names of those kernels that the interpreter does not take to the host's result."""
        return {
            kernel.name
            for kernel in kernels
            for index, launch in enumerate(launches(kernel.name, runs))
            if Warp(kernel, launch, taken_first=index % 2).run(watch) != self._expected(kernel.name, launch)
        }

    def _expected(self, name, launch):
        def array(words):
            return (ctypes.c_uint32 * len(words))(*words)

        output = array([0] * OUTPUT_WORDS)
        arguments = array((*launch.scalars, *launch.block, *launch.grid))
        self._host.launch(getattr(self._host, name), array(launch.inputs), output, arguments)
        return list(output)


def named(tmp_path_factory, name, toolkit="13"):
    """A file in tests/data/warp, compiled once for all tests. `uniform` comes with seeded kernels."""
    if (name, toolkit) not in _compiled:
        source = (SOURCES / f"{name}.cu").read_text() + (seeded.source(range(32)) if name == "uniform" else "")
        _compiled[name, toolkit] = Suite(tmp_path_factory.mktemp(name), source, toolkit)
    return _compiled[name, toolkit]
