"""Times a miss for four targets with two jobs."""

from __future__ import annotations

from bench.one_compile import KERNEL
from bench.timer import NVCC, ROOT, YIELD, fresh_timer, print_table

TARGETS = [f"-gencode=arch=compute_{sm},code=sm_{sm}" for sm in (75, 80, 86, 90)]
ROUNDS = {"sgemm.cu": 5, "thrust_sort.cu": 1}
RATIOS = {
    "nvcc --threads 2 / plain": ("nvcc --threads 2", "plain"),
    "miss with two jobs / plain": ("miss with two jobs", "plain"),
}


def main() -> None:
    columns = {}
    for name, rounds in ROUNDS.items():
        with fresh_timer() as timer:
            (timer.folder / "sasswrap.toml").write_text(YIELD.format(2))
            (timer.folder / "first.cu").write_text(KERNEL.format(0))
            timer.run("", ["sasswrap", NVCC, "-c", "first.cu"])
            plain = [NVCC, *TARGETS, "-c", name]
            for number in range(rounds):
                (timer.folder / name).write_text((ROOT / "tests/data" / name).read_text() + KERNEL.format(number))
                timer.run("plain", plain)
                timer.run("nvcc --threads 2", [*plain, "--threads", "2"])
                timer.run("miss with two jobs", ["sasswrap", *plain], SASSWRAP_JOBS="2")
            columns[f"{name}, four targets"] = timer.cells(RATIOS)
    print_table(columns)
