"""Usage: python -m sass_tables LIBRARY... Writes the tables of every architecture into the package."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

from sass_tables import generate, oracle, samples
from sass_tables.draft import Draft
from sass_tables.samples import Samples
from sasswrap import files
from sasswrap.ir.sass import isa

# In a line, each chip starts from the forms of the one before. It also learns from the code of the chips on the right.
LINES = {
    (100, 103, 110, 101): (100, 103, 107, 110, 120, 121),
    (80, 86, 87, 88, 89): (75, 80, 86, 87, 89),
    (120, 121): (100, 107, 120, 121),
    (90,): (86, 89, 90),
    (107,): (100, 107, 120),
    (75,): (70, 75),
    (70, 72): (70, 75),
}
_KERNELS_FOR = (70, 75, 80, 89, 90, 100, 107, 120)
_KERNEL_FLAGS = ("-O3", "-G", "--use_fast_math -rdc=true")
_OWN_CODE_FIRST = 10**9


def compile_kernels(folder: str) -> list[str]:
    jobs = [(oracle.tool("nvcc", sm), sm, flags) for sm in _KERNELS_FOR for flags in _KERNEL_FLAGS]
    jobs += [(oracle.TOOLKITS / "cuda12/bin/nvcc", sm, "-O3") for sm in (80, 90, 100, 120)]

    def compile_one(number: int) -> str:
        (nvcc, sm, flags), output = jobs[number], f"{folder}/{number}.cubin"
        source = Path(__file__).with_name("kernels.cu")
        arguments = ["-cubin", f"-arch=sm_{sm}{oracle.suffix(sm)}", "-w", *flags.split(), str(source), "-o", output]
        subprocess.run([nvcc.resolve(), "-Wno-deprecated-gpu-targets", *arguments], check=True)
        return output

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(compile_one, range(len(jobs))))


def learn_line(line: tuple[int, ...], found: Samples) -> None:
    inherited: list[Draft] = []
    for sm in line:
        pool = Counter({word: 0 for other in LINES[line] for word, _ in found.get(other, Counter()).most_common()})
        for other in line:
            pool.update({word: n * (_OWN_CODE_FIRST if other == sm else 1) for word, n in found.get(other, {}).items()})
        drafts, summary = generate.generate(sm, pool, inherited)
        files.write(isa.table_path(sm), generate.pack(drafts))
        print(summary, flush=True)
        inherited = [draft for some in drafts.values() for draft in some]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        found = samples.collect([*sys.argv[1:], *compile_kernels(folder)])
    with ProcessPoolExecutor() as pool:
        list(pool.map(learn_line, LINES, [found] * len(LINES)))


if __name__ == "__main__":
    main()
