"""Times a move with its proof in kernels of about 5,000 instructions. The figures are in docs/moves.md."""

from __future__ import annotations

import random
import statistics
import sys
import time

from sass_moves.shuffle import random_moves
from sasswrap.containers import walk
from sasswrap.containers.image import Image, Place
from sasswrap.ir.sass import architectures, checks
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.hazards.code import Code
from sasswrap.ir.sass.module import SassModule
from sasswrap.ir.sass.moves import limits
from sasswrap.ir.sass.moves.schedule import Schedule

MOVES = 40
SIZES = range(5000, 5500)


def kernels(paths: list[str]) -> list[Function]:
    """The first of each architecture."""
    found: dict[str, Function] = {}

    def see(image: Image, _: Place) -> None:
        if image.kind == "cubin" and 70 <= architectures.number(image.arch) < 100 and image.arch not in found:
            for function in SassModule.lift(image).functions:
                if len(function) in SIZES and not limits.why_unprovable(Code(function)):
                    found.setdefault(image.arch, function)

    for path in paths:
        walk.scan(path, see)
    return [found[arch] for arch in sorted(found)]


def milliseconds(kernel: Function, seed: int) -> tuple[float, float]:
    """The CPU time to analyse the kernel, and then to find a move, make it and check it as the engine does."""
    start = time.process_time()
    schedule = Schedule(kernel._copy())
    analysed = time.process_time()
    next(random_moves(schedule, random.Random(seed), len(kernel)))
    checks.check_edit(schedule.function, kernel)
    return 1000 * (analysed - start), 1000 * (time.process_time() - analysed)


def main() -> None:
    print("| kernel | instructions | analysis, once for all moves | a move with its proof, median | 90th percentile |")
    for kernel in kernels(sys.argv[1:]):
        analyses, moves = zip(*(milliseconds(kernel, seed) for seed in range(MOVES)), strict=True)
        figures = statistics.median(analyses), statistics.median(moves), statistics.quantiles(moves, n=10)[-1]
        print(f"| {kernel.arch} | {len(kernel):,} | {' | '.join(f'{figure:.0f} ms' for figure in figures)} |")


if __name__ == "__main__":
    main()
