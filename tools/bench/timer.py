"""Runs commands in a folder with empty caches, and keeps their times."""

from __future__ import annotations

import os
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CCACHE, SCCACHE, NVCC = (str(ROOT / ".toolkits" / "cuda12" / "bin" / name) for name in ("ccache", "sccache", "nvcc"))
# sccache 0.11 cannot run nvcc 13.5.
NVCC = os.environ.get("BENCH_NVCC", NVCC)
YIELD = '[[pass]]\nname = "natural-yield"\nmode = "apply"\nmax_stall = {}\n'


class Timer:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.times: dict[str, list[float]] = defaultdict(list)
        self.env = {
            name: value
            for name, value in os.environ.items()
            if not any(word in name for word in ("CCACHE", "SASSWRAP", "MAKEFLAGS"))
        }
        for name in ("CCACHE_DIR", "SCCACHE_DIR", "SCCACHE_SERVER_UDS", "SASSWRAP_CACHE_DIR"):
            self.env[name] = str(folder / name.lower())

    def run(self, label: str, command: Sequence[str], **variables: str) -> None:
        """Run a command, and keep its time on the clock unless the label is empty."""
        start = time.perf_counter()
        subprocess.run(command, cwd=self.folder, env=self.env | variables, stdout=subprocess.DEVNULL, check=True)
        if label:
            self.times[label].append(time.perf_counter() - start)

    def megabytes(self, command: Sequence[str]) -> float:
        """A child of Python starts with Python's own peak, so the small program `time` starts the command."""
        self.run("", ["time", "--format=%M", "--output=peak", *command])
        return int((self.folder / "peak").read_text()) * 1024 / 1e6

    def median(self, label: str) -> float:
        return statistics.median(self.times[label])

    def cells(self, ratios: dict[str, tuple[str, str]]) -> dict[str, str]:
        cells = {label: _duration(self.median(label)) for label in self.times}
        for label, (above, below) in ratios.items():
            if above in self.times and below in self.times:
                cells[label] = f"{self.median(above) / self.median(below):.3g}"
        return cells

    @contextmanager
    def sccache(self) -> Iterator[None]:
        self.run("", [SCCACHE, "--start-server"])
        try:
            yield
        finally:
            self.run("", [SCCACHE, "--stop-server"])


@contextmanager
def fresh_timer() -> Iterator[Timer]:
    with tempfile.TemporaryDirectory() as folder:
        yield Timer(Path(folder))


def print_table(columns: dict[str, dict[str, str]]) -> None:
    print(f"\n| | {' | '.join(columns)} |\n|---{'|---' * len(columns)}|")
    for label in dict.fromkeys(label for column in columns.values() for label in column):
        print(f"| {label} | {' | '.join(column.get(label, '') for column in columns.values())} |", flush=True)


def _duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"
