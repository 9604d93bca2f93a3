"""Times `make -j` on generated CUDA files: cold, warm, and warm in a second checkout."""

from __future__ import annotations

import os
from contextlib import nullcontext
from pathlib import Path

from bench.timer import CCACHE, NVCC, SCCACHE, YIELD, Timer, fresh_timer, print_table

FILES = int(os.environ.get("BENCH_FILES", 200))
LAUNCHERS = {"plain": "", "sasswrap": "sasswrap", "ccache": CCACHE, "sccache": SCCACHE}
# The paths are absolute, as CMake's are.
MAKEFILE = f"""
all: $(patsubst %.cu,%.o,$(wildcard *.cu))
%.o: %.cu
\t$(LAUNCHER) {NVCC} -arch=sm_80 -I$(CURDIR)/include -c $(CURDIR)/$< -o $@
"""
HEADER = """#pragma once
template <int N> __device__ float series(float x) {
  float sum = 0;
  for (int i = 0; i < N; i++) sum = sum * x + 1.0f / (i + 1);
  return sum;
}
"""
SOURCE = """#include "series.cuh"
__global__ void kernel{0}(const float* in, float* out, int n) {{
  for (int i = threadIdx.x; i < n; i += blockDim.x) out[i] = series<{1}>(in[i]) + {0};
}}
void launch{0}(const float* in, float* out, int n) {{ kernel{0}<<<1, 256>>>(in, out, n); }}
"""


def write_checkout(folder: Path) -> None:
    (folder / "include").mkdir(parents=True)
    (folder / "include" / "series.cuh").write_text(HEADER)
    (folder / "Makefile").write_text(MAKEFILE)
    (folder / "sasswrap.toml").write_text(YIELD.format(2))
    for number in range(FILES):
        (folder / f"unit{number}.cu").write_text(SOURCE.format(number, 4 + number % 29))


def measure(timer: Timer, launcher: str) -> dict[str, str]:
    for checkout in ("one", "two"):
        write_checkout(timer.folder / checkout)
    builds = {"cold": "one", "warm": "one", "warm, in a second checkout": "two"} if launcher else {"cold": "one"}
    with timer.sccache() if launcher == SCCACHE else nullcontext():
        for label, checkout in builds.items():
            base = str(timer.folder / checkout)
            command = ["make", "-B", f"-j{os.cpu_count()}", "-C", checkout, f"LAUNCHER={launcher}"]
            timer.run(f"{FILES} files, {label}", command, CCACHE_BASEDIR=base, SASSWRAP_CACHE_BASE_DIR=base)
    return timer.cells({})


def main() -> None:
    columns = {}
    for name, launcher in LAUNCHERS.items():
        with fresh_timer() as timer:
            columns[name] = measure(timer, launcher)
    print_table(columns)
