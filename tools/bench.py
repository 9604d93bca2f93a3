"""Times plain nvcc, ccache, sccache and sasswrap side by side, and prints the tables in docs/cache.md."""

from __future__ import annotations

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CCACHE, SCCACHE, NVCC = (str(ROOT / ".toolkits" / "cuda12" / "bin" / name) for name in ("ccache", "sccache", "nvcc"))
NVCC = os.environ.get("BENCH_NVCC", NVCC)  # sccache 0.11 cannot run nvcc 13.5.
COMPILES = {"sgemm.cu": 21, "thrust_sort.cu": 5}
HITS = 101
CONFIG = '[[pass]]\nname = "natural-yield"\nmode = "apply"\nmax_stall = {}\n'
RATIOS = {
    "hit / ccache's hit": ("sasswrap hit", "ccache hit"),
    "hit / sccache's hit": ("sasswrap hit", "sccache hit"),
    "miss / plain nvcc": ("sasswrap miss", "plain nvcc"),
    "miss / plain nvcc, in CPU time": ("sasswrap miss, CPU time", "plain nvcc, CPU time"),
    "plain nvcc / rebuild after a config edit": ("plain nvcc", "sasswrap after a config edit"),
    "hit with 100,000 entries / with 100": ("sasswrap hit, 100,000 entries", "sasswrap hit"),
}


class Bench:
    def __init__(self, source: Path, folder: Path, compiler: tuple[str, ...] = (NVCC, "-arch=sm_80")) -> None:
        shutil.copy(source, folder)
        self.folder, self.compile = folder, [*compiler, "-c", source.name, "-o", "out.o"]
        self.times: dict[str, list[float]] = defaultdict(list)
        self.peak_kilobytes = 0
        self.env = {
            name: value for name, value in os.environ.items() if "CCACHE" not in name and "SASSWRAP" not in name
        }
        self.env |= {name: str(folder / name) for name in ("CCACHE_DIR", "SCCACHE_DIR", "SCCACHE_SERVER_UDS")}

    def run(self, label: str, command: list[str], cache: str = "few") -> None:
        env = self.env | {"SASSWRAP_CACHE_DIR": str(self.folder / cache)}
        start = time.perf_counter()
        child = subprocess.Popen(command, cwd=self.folder, env=env, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        seconds, child.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        if child.returncode:
            raise subprocess.CalledProcessError(child.returncode, command)
        self.times[label].append(seconds)
        if label.startswith("plain") or "miss" in label:
            self.times[f"{label}, CPU time"].append(usage.ru_utime + usage.ru_stime)
        if label in ("sasswrap hit", "hit"):
            self.peak_kilobytes = max(self.peak_kilobytes, usage.ru_maxrss)

    def fill(self, cache: str, total: int) -> None:
        """Pad a cache with small files, named as entries are."""
        entries = self.folder / cache / "entries"
        for _ in range(total - len(list(entries.glob("*/*")))):
            path = entries / os.urandom(1).hex() / os.urandom(19).hex()
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(b"sasswrap cache 0\n")

    def measure(self, rounds: int) -> None:
        """The runs alternate, so that a busy moment hits all alike."""
        wrapped, config = ["sasswrap", *self.compile], self.folder / "sasswrap.toml"
        for _ in range(rounds):
            config.write_text(CONFIG.format(2))
            self.run("plain nvcc", self.compile)
            shutil.rmtree(self.folder / "few", ignore_errors=True)
            self.run("sasswrap miss", wrapped)
            config.write_text(CONFIG.format(3))
            self.run("sasswrap after a config edit", wrapped)
        shutil.rmtree(self.folder / "few")
        for cache, total in (("few", 100), ("many", 100_000)):
            self.run("", wrapped, cache)
            self.fill(cache, total)
        os.sync()
        self.run("", [CCACHE, *self.compile])
        for _ in range(HITS):
            self.run("sasswrap hit", wrapped)
            self.run("ccache hit", [CCACHE, *self.compile])
            self.run("sasswrap hit, 100,000 entries", wrapped, "many")
            self.run("Python, doing nothing", [sys.executable, "-c", "import os; os._exit(0)"])
        try:
            for label in ["", *["sccache hit"] * 5]:
                self.run(label, [SCCACHE, *self.compile])
        except subprocess.CalledProcessError:
            print("sccache fails with this nvcc, and is left out.", file=sys.stderr)
        finally:
            self.run("", [SCCACHE, "--stop-server"])

    def column(self, ratios: dict[str, tuple[str, str]]) -> dict[str, str]:
        medians = {label: statistics.median(times) for label, times in self.times.items() if label}
        cells = {
            label: f"{t:.2f} s" if t >= 1 else f"{t * 1000:.0f} ms"
            for label, t in medians.items()
            if "CPU" not in label
        }
        cells["memory of a hit"] = f"{self.peak_kilobytes * 1024 / 1e6:.0f} MB"
        for label, (above, below) in ratios.items():
            if below in medians:
                cells[label] = f"{medians[above] / medians[below]:.2f}"
        return cells


def main() -> None:
    columns = []
    for source, rounds in COMPILES.items():
        with tempfile.TemporaryDirectory() as folder:
            bench = Bench(ROOT / "tests" / "data" / source, Path(folder))
            bench.measure(rounds)
            columns.append(bench.column(RATIOS))
    print_table(list(COMPILES), columns)


def print_table(titles: list[str], columns: list[dict[str, str]]) -> None:
    print(f"| | {' | '.join(titles)} |\n|---{'|---' * len(titles)}|")
    for label in columns[0]:
        print(f"| {label} | {' | '.join(column.get(label, '') for column in columns)} |")


if __name__ == "__main__":
    main()
