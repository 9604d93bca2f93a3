"""NVIDIA's own compilers, as the judge of a setting."""

import functools
import re
import subprocess
import tempfile
from pathlib import Path

from support.toolkits import tool

CHIPS = ("sm_80", "sm_90", "sm_100", "sm_120")


@functools.cache
def ptx_of(source, *flags, toolkit="13"):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k.cu").write_text(source)
        subprocess.run([tool("nvcc", toolkit), "-ptx", "-arch=sm_80", *flags, "k.cu"], cwd=folder, check=True)
        return Path(folder, "k.ptx").read_bytes()


@functools.cache
def assemble(ptx, arch, *flags, toolkit="13"):
    """The cubin, and for each kernel the registers, bytes of spill stores and shared bytes that `ptxas -v` prints."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k.ptx").write_bytes(ptx)
        command = [tool("ptxas", toolkit), f"-arch={arch}", "-v", *flags, "k.ptx", "-o", "k.cubin"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        pattern = r"entry function '(\S+)'.*?(\d+) bytes spill stores.*?Used (\d+) reg(?:[^\n]* (\d+) bytes smem)?"
        rows = re.findall(pattern, done.stderr, re.DOTALL)
        figures = {name: (int(registers), int(spills), int(shared or 0)) for name, spills, registers, shared in rows}
        return Path(folder, "k.cubin").read_bytes(), figures


def with_directive(ptx, kernel, head="", body=""):
    new, count = re.subn(rb"(\.entry %b\([^{]*)\{" % kernel.encode(), rf"\1{head} {{ {body}".encode(), ptx)
    assert count == 1
    return new
