"""Compiles a Triton kernel ahead of time, which needs no GPU.

eval "$(sasswrap env triton)" && python compile.py 90 hot.cubin
"""

import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def hot(p):
    at = p + tl.arange(0, 128)
    a, b, c, k = tl.load(at), tl.load(at + 128), tl.load(at + 256), tl.load(at + 384)
    for _ in tl.static_range(48):
        a, b, c = tl.fma(a, a, k), tl.fma(b, b, k), tl.fma(c, c, k)
    tl.store(at, a + b + c)


if __name__ == "__main__":
    kernel = triton.compile(ASTSource(hot, {"p": "*fp32"}), target=GPUTarget("cuda", int(sys.argv[1]), 32))
    Path(sys.argv[2]).write_bytes(kernel.asm["cubin"])
