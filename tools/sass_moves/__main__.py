"""Makes random legal moves in the cubins of libraries, and has each result judged. `make moves` runs it.

A result must pass `verify`, `verify --against`, the engine's checks, nvdisasm and the judge, and must come out the same
from a saved patch.
"""

from __future__ import annotations

import argparse
import json
import random
import sys
from collections import Counter
from collections.abc import Iterator

from sass_moves import judge
from sass_moves.shuffle import random_moves
from sass_tables import oracle
from sasswrap.containers import walk
from sasswrap.containers.image import Image, Place
from sasswrap.ir.module import IllegalEdit
from sasswrap.ir.sass import architectures, audit, equivalence
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.module import SassModule
from sasswrap.ir.sass.moves.records import Records
from sasswrap.ir.sass.moves.schedule import Schedule, Unmovable
from sasswrap.ir.sass.saved_patch import Entry

_LARGEST_CUBIN = 600_000
_INSTRUCTIONS_A_TRY = 5
_MOST_SHOWN = 20


class Trial:
    def __init__(self, seed: int) -> None:
        self._chance = random.Random(seed)
        self.counts, self.declined = Counter[str](), Counter[str]()
        self.problems: list[str] = []

    def cubin(self, image: Image, place: Place) -> None:
        before = SassModule.lift(image)
        after = before.copy()
        pairs = zip(after.functions, before.functions, strict=True)
        found = [problem for pair in pairs for problem in self._move(*pair)]
        # Only the nvdisasm of CUDA 12, which is also the one for sm_70, draws life ranges for the older ELF ABI.
        nvdisasm = oracle.tool("nvdisasm", 70 if before._cubin.elf.abi_version == 7 else 75)
        try:
            after.verify(before, set(range(len(after.functions))), structural=True)
            found += judge.problems(image.data, after.lower(), nvdisasm)
        except (IllegalEdit, ValueError) as cause:
            found.append(str(cause))
        self.counts.update(["cubins", f"cubins of {image.arch}"])
        self.problems += [f"{place.label} ({image.arch}): {problem}" for problem in found]

    def _move(self, function: Function, original: Function) -> Iterator[str]:
        try:
            moves = list(random_moves(Schedule(function), self._chance, len(function) // _INSTRUCTIONS_A_TRY))
        except Unmovable as reason:
            self.declined[str(reason).partition(" at 0x")[0]] += 1
            return
        self.counts.update(functions=1, moves=len(moves), places=sum(abs(a - b) // 16 for a, b in moves))
        recorded = Records(function).attributes()
        self.counts["moved records"] += len(recorded.keys() - Records(original).attributes().keys())
        problems = [*audit.of_function(function)[0], *equivalence.prove(function, original).problems]
        yield from (problem.message for problem in problems)
        if moves and not problems and self.counts["functions"] % 10 == 0:
            Entry.between(original, function).apply(patched := original._copy())
            if (patched.code, Records(patched).attributes()) != (function.code, recorded):
                yield f"a patch of {function.name} gives other bytes"


def main() -> int:
    parser = argparse.ArgumentParser(prog="sass_moves", description=__doc__)
    parser.add_argument("libraries", nargs="+")
    parser.add_argument("--moves", type=int, default=50_000, help="how many to make in each library, at least")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    trial, found = Trial(options.seed), list[tuple[Image, Place]]()

    def see(image: Image, place: Place) -> None:
        fits = image.kind == "cubin" and len(image.data) <= _LARGEST_CUBIN and b".text." in image.data
        if fits and 70 <= architectures.number(image.arch) < 100:
            found.append((image, place))

    for path in options.libraries:
        found.clear()
        walk.scan(path, see)
        random.Random(options.seed).shuffle(found)
        wanted = trial.counts["moves"] + options.moves
        while trial.counts["moves"] < wanted:
            made = trial.counts["moves"]
            for image, place in found:
                if trial.counts["moves"] < wanted:
                    trial.cubin(image, place)
            if trial.counts["moves"] == made:
                sys.exit(f"sass_moves: nothing in {path} can be moved.")
    if options.json:
        print(json.dumps({"counts": trial.counts, "declined": trial.declined, "problems": trial.problems}))
    else:
        print(*(f"{name}: {count:,}" for name, count in sorted(trial.counts.items())), sep="\n")
        print(*(f"declined {count:,}: {reason}" for reason, count in trial.declined.items()), sep="\n")
        print(*trial.problems[:_MOST_SHOWN], f"{len(trial.problems):,} problems", sep="\n")
    return bool(trial.problems)


if __name__ == "__main__":
    sys.exit(main())
