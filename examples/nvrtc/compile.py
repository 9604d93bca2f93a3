"""Compiles a kernel with NVRTC, which needs no GPU. Nothing here knows of sasswrap.

pip install cuda-core cuda-bindings nvidia-cuda-nvrtc
eval "$(sasswrap env nvrtc)" && python compile.py 90 hot.cubin && sasswrap report
"""

import sys
from pathlib import Path

from cuda.core import Program, ProgramOptions

SOURCE = """
extern "C" __global__ void hot(float* p) {
  float a = p[0], b = p[1], c = p[2], k = p[3];
#pragma unroll
  for (int i = 0; i < 48; i++) { a = fmaf(a, a, k); b = fmaf(b, b, k); c = fmaf(c, c, k); }
  p[threadIdx.x] = a + b + c;
}
"""

if __name__ == "__main__":
    program = Program(SOURCE, "c++", ProgramOptions(name="hot.cu", arch=f"sm_{sys.argv[1]}"))
    Path(sys.argv[2]).write_bytes(program.compile("cubin").code)
