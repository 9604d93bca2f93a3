"""Times a sweep of one kernel beside the ptxas runs that it makes, one after another. `make bench-sweep` runs it."""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from unittest import mock

from sasswrap.binaries.selection import Filter
from sasswrap.ir.ptx.assembler import Assembler, Assembly, find_ptxas
from sasswrap.tuning.sweep import session

ROOT = Path(__file__).resolve().parent.parent


def seconds(commands: Sequence[Sequence[str | Path]], check: bool) -> tuple[float, float]:
    """On the clock, and of CPU time."""
    start, used = time.perf_counter(), sum(os.times()[2:4])
    for command in commands:
        subprocess.run(command, capture_output=True, check=check)
    return time.perf_counter() - start, sum(os.times()[2:4]) - used


def ptxas_runs(ptx: Path, chosen: Filter, folder: Path) -> list[list[str | Path]]:
    """The commands of a sweep, with their inputs kept in the folder."""
    commands: list[list[str | Path]] = []
    real = Assembler.run

    def run(assembler: Assembler, text: bytes, kernels: Sequence[str] = ()) -> Assembly:
        descriptor, source = tempfile.mkstemp(".ptx", dir=folder)
        with open(descriptor, "wb") as file:
            file.write(text)
        flags = [f"-arch={assembler.arch}", *assembler.flags, "-e", ",".join(kernels)]
        commands.append([assembler.program, *flags, source, "-o", folder / "out.cubin"])
        return real(assembler, text, kernels)

    with mock.patch.object(Assembler, "run", run):
        session.of_file(str(ptx), None, chosen, None, lambda _: iter)
    return commands


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ptx", nargs="?", type=Path, help="the module (default: that of examples/sgemm)")
    parser.add_argument("--fn", default="sgemm")
    parser.add_argument("--sm", default="sm_90")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        ptx = options.ptx or Path(temporary, "sgemm.ptx")
        if not options.ptx:
            nvcc = Path(find_ptxas()).with_name("nvcc")
            subprocess.run([nvcc, "-ptx", ROOT / "examples" / "sgemm" / "sgemm.cu", "-o", ptx], check=True)
        runs = ptxas_runs(ptx, Filter([options.fn], [options.sm]), Path(temporary))
        sweep: list[str | Path] = ["sasswrap", "sweep", ptx, "--fn", options.fn, "--sm", options.sm]
        # ptxas may refuse a setting, but a sweep that fails has no time worth telling.
        rounds = [(*seconds([sweep], check=True), *seconds(runs, check=False)) for _ in range(options.rounds)]
    whole, whole_cpu, serial, serial_cpu = map(statistics.median, zip(*rounds, strict=True))
    cores = len(os.sched_getaffinity(0))
    print(f"{len(runs)} runs of ptxas take {serial:.2f} s, or {serial / cores:.2f} s on each of {cores} cores")
    print(f"the sweep takes {whole:.2f} s: {whole / (serial / cores):.2f} times that")
    print(f"in CPU time it takes {whole_cpu / serial_cpu:.2f} times as much as they do")


if __name__ == "__main__":
    main()
