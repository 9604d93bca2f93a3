"""Times natural-yield over whole libraries, and the decoder beside nvdisasm. Prints the tables in docs/sass.md."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sass_tables import oracle
from sasswrap.containers import cubin, walk
from sasswrap.containers.image import Image, Place
from sasswrap.ir.sass import architectures

RUNS = 3
# A new process each time, so that starting, reading the tables and cold caches all count.
DECODE = """
import sys
from sasswrap.containers import walk
from sasswrap.ir.sass.module import SassModule
for function in SassModule.lift(walk.images(sys.argv[1])[0][0]).functions:
    for instruction in function:
        instruction.operands  # The mnemonic, the modifiers and the guard are decoded with them.
"""
# A child's peak memory starts from its parent's, so a small process stands between.
LAUNCH = """
import os, sys
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(usage.ru_maxrss)
sys.exit(bool(status))
"""


def measure(*command: str | Path) -> tuple[float, float]:
    """The median seconds, and the peak megabytes."""
    times, peak = [], 0.0
    for _ in range(RUNS):
        start = time.perf_counter()
        done = subprocess.run([sys.executable, "-S", "-c", LAUNCH, *command], stdout=subprocess.PIPE, check=True)
        times.append(time.perf_counter() - start)
        peak = max(peak, int(done.stdout) / 1024)
    return statistics.median(times), peak


class Library:
    def __init__(self, path: str) -> None:
        self.path, self.name, self.instructions, self.largest = path, os.path.basename(path), 0, 0
        self.most_code = (0, b"")
        walk.scan(path, self._see)

    def _see(self, image: Image, _: Place) -> None:
        if image.kind == "cubin" and not architectures.why_uneditable(image.arch):
            size = sum(code.size for code in cubin.parse(image.data).functions()) // 16
            self.instructions, self.largest = self.instructions + size, max(self.largest, len(image.data))
            if architectures.number(image.arch) >= 75:
                self.most_code = max(self.most_code, (size, image.data))


def main() -> None:
    libraries = list(map(Library, sys.argv[1:]))
    with tempfile.TemporaryDirectory() as scratch:
        config, output = Path(scratch, "sasswrap.toml"), Path(scratch, "out")
        print("| library | size | largest cubin | instructions | mode | time | a second | peak memory |")
        for library in libraries:
            for mode in ("report", "apply"):
                config.write_text(f'[[pass]]\nname = "natural-yield"\nmode = "{mode}"\n')
                seconds, peak = measure("sasswrap", "apply", library.path, "--config", config, "-o", output)
                sizes = f"{os.path.getsize(library.path) / 2**20:.0f} MB | {library.largest / 2**20:.0f} MB"
                figures = f"{seconds:.1f} s | {library.instructions / seconds / 1e6:.2f} M | {peak:.0f} MB"
                print(
                    f"| {library.name} | {sizes} | {library.instructions / 1e6:.1f} M | {mode} | {figures} |",
                    flush=True,
                )
        print("\n| the cubin with the most code in | instructions | nvdisasm, a second | sasswrap | ratio |")
        for library in libraries:
            count, data = library.most_code
            output.write_bytes(data)
            theirs, ours = (
                measure(oracle.tool("nvdisasm", 75), "-c", output)[0],
                measure(sys.executable, "-c", DECODE, output)[0],
            )
            print(
                f"| {library.name} | {count:,} | {count / theirs:,.0f} | {count / ours:,.0f} | {theirs / ours:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
