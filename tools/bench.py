"""Times plain nvcc, ccache and sasswrap side by side, and prints the table in docs/cache.md."""

from __future__ import annotations

import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NVCC = str((ROOT / ".toolkits" / "cuda13").resolve() / "bin" / "nvcc")
CCACHE = str(ROOT / ".toolkits" / "cuda12" / "bin" / "ccache")
COMPILES = {"sgemm.cu": 9, "thrust_sort.cu": 3}
HITS = 41
COLUMNS = ("plain nvcc", "sasswrap miss", "sasswrap hit", "ccache hit")


def seconds(command: list[str], folder: Path) -> float:
    caches = {"SASSWRAP_CACHE_DIR": str(folder / "sasswrap"), "CCACHE_DIR": str(folder / "ccache")}
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, env=os.environ | caches, check=True)
    return time.perf_counter() - start


def measure(source: str, rounds: int, folder: Path) -> list[float]:
    """The median for each column. The runs alternate, so that a busy moment hits all alike."""
    shutil.copy(ROOT / "tests" / "data" / source, folder)
    (folder / "sasswrap.toml").write_text('[[pass]]\nname = "natural-yield"\nmode = "apply"\n')
    command = [NVCC, "-arch=sm_80", "-c", source]
    times: list[list[float]] = [[] for _ in COLUMNS]
    for _ in range(rounds):
        times[0].append(seconds(command, folder))
        shutil.rmtree(folder / "sasswrap", ignore_errors=True)
        times[1].append(seconds(["sasswrap", *command], folder))
    seconds([CCACHE, *command], folder)
    for _ in range(HITS):
        times[2].append(seconds(["sasswrap", *command], folder))
        times[3].append(seconds([CCACHE, *command], folder))
    return [statistics.median(column) for column in times]


def main() -> None:
    print(f"| | {' | '.join(COLUMNS)} |\n|---{'|---' * len(COLUMNS)}|")
    for source, rounds in COMPILES.items():
        with tempfile.TemporaryDirectory() as folder:
            medians = measure(source, rounds, Path(folder))
        cells = [f"{median:.2f} s" if median >= 1 else f"{median * 1000:.0f} ms" for median in medians]
        print(f"| {source} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
