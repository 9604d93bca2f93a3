"""Random legal moves, and the rows that `make gpu-check SHUFFLES=N` makes of them."""

from __future__ import annotations

import random
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from sasswrap.containers import cubin
from sasswrap.ir.sass.module import SassModule
from sasswrap.ir.sass.moves.schedule import Schedule, Unmovable

_ROUNDS = (0.1, 0.5, 2)
"""The tries for each instruction. A few moves leave the compiler's tight stalls, and many leave none."""
_MEMORY = ("LDG", "STG", "LDS", "STS", "LDL", "STL", "LD", "ST", "LDSM", "LDGSTS", "SHFL")


def random_moves(schedule: Schedule, chance: random.Random, tries: int) -> Iterator[tuple[int, int]]:
    """Makes each move, and then gives it. Half start from a memory instruction, and half go as far as they may."""
    everywhere = schedule.function._span
    near_memory = [one.offset for one in schedule.function.select(_MEMORY)] or everywhere
    for _ in range(tries if everywhere else 0):
        offset = chance.choice(everywhere if chance.random() < 0.5 else near_memory)
        if others := [place for place in schedule.destinations(offset) if place != offset]:
            to = chance.choice(chance.choice((others, (others[0], others[-1]))))
            schedule.move(offset, to)
            yield offset, to


def add_rows(folder: Path, count: int) -> int:
    """Write `count` shuffled copies beside each plain cubin of a gpu-check folder. Gives the number of moves."""
    moves = 0
    for plain in sorted(path for path in folder.glob("sm_*/*.cubin") if len(path.suffixes) == 1):
        before = SassModule.lift(cubin.read_image(plain.read_bytes()))
        for seed in range(count):
            after, chance = before.copy(), random.Random(seed)
            for function in after.functions:
                with suppress(Unmovable):
                    tries = round(len(function) * _ROUNDS[seed % len(_ROUNDS)])
                    moves += sum(1 for _ in random_moves(Schedule(function), chance, tries))
            after.verify(before, set(range(len(after.functions))), structural=True)
            plain.with_suffix(f".shuffle{seed}.cubin").write_bytes(after.lower())
    return moves
