"""Learns each architecture's latencies from the schedules in compiled libraries, and writes them into the package.

For each kind of result and each kind of use, it records the fewest cycles that compiled code leaves between them. That
is the latency only if the compiler was waiting for this result, so it is enforced only where enough distinct pairs show
such a wait. Other pairs get the least figure of that result. A unit needs barriers if compiled code never uses its
result without one.

The tables come from one function in 20, plus those with rare opcodes, of nvjpeg, cuBLAS, cuRAND, cuSPARSE and three NPP
libraries, and from our own kernels: 17 million instructions. The shipped tables were learned library by library, so one
run of this program gives slightly different ones.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
import zlib
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import zstandard

from sass_tables import oracle
from sass_tables.__main__ import compile_kernels
from sasswrap import files
from sasswrap.containers import walk
from sasswrap.containers.image import Image, Place
from sasswrap.ir.sass import architectures
from sasswrap.ir.sass.analysis.facts import Shape
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.hazards import latencies, stalls, units
from sasswrap.ir.sass.hazards.code import Code
from sasswrap.ir.sass.module import SassModule

# A chip that libraries have little code for also learns from these, except about the units that are sized chip by chip.
_RELATIVES = {70: (75,), 72: (70, 75), 86: (80, 89), 121: (120,)}
_RELATIVES |= dict.fromkeys((87, 88, 89), (80, 86, 89)) | dict.fromkeys((101, 103, 107, 110), (100, 103))
_SIZED_BY_CHIP = ("double", "half", "HMMA", "IMMA", "BMMA", "QMMA", "OMMA")
_RARE = 20
"""A function is always read if it has an opcode that fewer functions than this have shown."""
_IDLE = 3
"""A stall of this length is no matter of issue rates: the compiler was waiting for something."""
_PROOF, _HINT = 24, 3
"""So many distinct pairs of words must have been kept apart to prove a latency, or to repeat one that is proven."""
_MANY_USERS = 6
_BETWEEN_USERS = 2
"""By how many cycles the latencies of one result differ, as a rule, from one user to another."""


@dataclass
class Least:
    """The fewest cycles seen between a kind of result and a kind of use."""

    cycles: int
    padded: set[int] = field(default_factory=set)
    """The pairs of words at that distance whose second was held back, with no nearer result to wait for."""


class _Horizons(dict[str, int]):
    def get(self, result: str) -> int:  # type: ignore[override]
        return latencies.horizon(result)


@dataclass
class Evidence:
    least: dict[tuple[str, str], Least] = field(default_factory=dict)
    with_barrier: Counter[str] = field(default_factory=Counter)
    without: Counter[str] = field(default_factory=Counter)
    """For each unit, the functions that use its result with no barrier in its queue."""
    queues: dict[str, str] = field(default_factory=dict)
    opcodes: Counter[bytes] = field(default_factory=Counter)
    instructions: int = 0

    def read(self, function: Function) -> None:
        if (code := Code(function)).drains:
            return
        self.instructions += len(function)
        self.queues.update((units.of(shape).name, units.of(shape).write_queue) for shape in code.shapes)
        setters = code.barrier_setters()
        self.with_barrier.update({units.of(shape).name for shape in setters})
        queues = {_queue(shape) for shape in setters}
        slow = {shape for shape in code.shapes if _queue(shape) in queues or _queue(shape) == "warpgroup"}
        pairs = sorted(stalls.close_pairs(code, _Horizons(), slow), key=lambda pair: pair[2])
        nearest: dict[int, int] = {}
        used = set()
        for first, second, cycles, bits in pairs:
            result, use, _ = stalls.dependence(code.facts[first], code.facts[second], bits)
            is_read = not use.endswith("write")
            is_nearest = (nearest.setdefault(second, cycles) if is_read else nearest.get(second, cycles)) >= cycles
            if is_read:
                used.add(result.partition(" ")[0])
            if (least := self.least.get((result, use))) is None or cycles < least.cycles:
                least = self.least[result, use] = Least(cycles)
            if cycles == least.cycles and is_nearest and len(least.padded) < _PROOF and _is_held_back(code, second):
                least.padded.add(hash((code.facts[first].word, code.facts[second].word)))
        self.without.update(used)


def _queue(shape: Shape) -> str:
    """DMMA can need barriers where the rest of its queue needs none."""
    return "DMMA" if shape.mnemonic == "DMMA" else units.of(shape).write_queue


def _is_held_back(code: Code, index: int) -> bool:
    return code.stalls[index - 1] >= _IDLE and index - 1 not in code.turns


def gather(paths: list[str], one_in: int, found: dict[int, Evidence]) -> None:
    def see(image: Image, _: Place) -> None:
        if image.kind != "cubin" or (module := SassModule.lift(image)).uneditable:
            return
        evidence = found.setdefault(architectures.number(image.arch), Evidence())
        for function in module.functions:
            code = function.code
            opcodes = {bytes([low, high & 1]) for low, high in set(zip(code[::16], code[1::16], strict=True))}
            if zlib.crc32(code) % one_in == 0 or any(evidence.opcodes[opcode] < _RARE for opcode in opcodes):
                evidence.opcodes.update(opcodes)
                evidence.read(function)

    for path in paths:
        walk.scan(path, see)


def _pooled(sm: int, found: dict[int, Evidence]) -> Evidence:
    pool = Evidence()
    for other in dict.fromkeys((sm, *_RELATIVES.get(sm, ()))):
        evidence = found.get(other, Evidence())
        taken = {name for name, queue in evidence.queues.items() if other == sm or queue not in _SIZED_BY_CHIP}
        pool.queues.update({name: evidence.queues[name] for name in taken})
        pool.with_barrier.update({name: evidence.with_barrier[name] for name in taken})
        pool.without.update({name: evidence.without[name] for name in taken})
        for key, least in evidence.least.items():
            if key[0].partition(" ")[0] in taken:
                if (known := pool.least.get(key)) is None or least.cycles < known.cycles:
                    known = pool.least[key] = Least(least.cycles)
                known.padded |= least.padded if least.cycles == known.cycles else set()
    return pool


def table_of(sm: int, found: dict[int, Evidence]) -> dict[str, object]:
    pool = _pooled(sm, found)
    barred = {name for name, queue in pool.queues.items() if (name and pool.with_barrier[name]) or queue == "warpgroup"}
    variable = {name for name in barred if not pool.without[name]}
    # A unit that was seen too seldom to show both habits has those of its queue.
    both = {pool.queues[name] for name in barred - variable}.intersection(_SIZED_BY_CHIP)
    either = {name for name, queue in pool.queues.items() if queue in both and not name.startswith("DMMA")}
    groups: dict[tuple[str, str], dict[str, Least]] = defaultdict(dict)
    for (result, use), least in sorted(pool.least.items(), key=lambda item: item[0]):
        groups[result, use.partition(" ")[2]][use] = least
    lowest = _lowest(found)
    fixed: dict[str, dict[str, list[int]]] = defaultdict(dict)
    for (result, role), uses in groups.items():
        name = result.partition(" ")[0]
        # An overwrite can overtake only the results that take longest.
        if name not in variable and (role != "write" or pool.queues[name] in _SIZED_BY_CHIP):
            # The low half of a wide product comes sooner than the high, and only an address needs both.
            uneven = {*units.UNEVEN, *(pool.queues.keys() - variable if "WIDE" in name and role == "read" else ())}
            fixed[result] |= _rows(uses, role, lowest[result.partition(" ")[2], role], uneven)
            if pool.queues[name].endswith("MMA"):
                fixed[result] |= _rows_of_an_mma(uses, role)
    return {"format": latencies.FORMAT, "variable": sorted(variable - either), "either": sorted(either), "fixed": fixed}


def _lowest(found: dict[int, Evidence]) -> dict[tuple[str, str], int]:
    """By register file and role, the fewest cycles that any result takes on any chip."""
    lowest: dict[tuple[str, str], int] = {}
    for evidence in found.values():
        for (result, use), least in evidence.least.items():
            place = result.partition(" ")[2], use.partition(" ")[2]
            lowest[place] = min(least.cycles, lowest.get(place, least.cycles))
    return lowest


def _rows(uses: dict[str, Least], role: str, lowest: int, uneven: set[str]) -> dict[str, list[int]]:
    """The fewest cycles seen may be more than are needed. Where they are not proven, the result's least stands in."""
    proven = {least.cycles for least in uses.values() if len(least.padded) >= _PROOF}
    own = min(least.cycles for least in uses.values())
    settled = len(uses) >= _MANY_USERS and sum(least.cycles == own for least in uses.values()) > 1
    floor = 0 if role == "write" else own if settled else lowest
    rows = {f"{latencies.ANY} {role}": [floor, 0]}
    for use, least in uses.items():
        is_sure = least.cycles in proven and len(least.padded) >= _HINT and use.split()[0] not in uneven
        rows[use] = [least.cycles if is_sure else floor, least.cycles]
    return rows


def _rows_of_an_mma(uses: dict[str, Least], role: str) -> dict[str, list[int]]:
    """Close uses are rare, but nothing else takes so long, so one that was held back shows the latency."""
    if role == "addend":
        return {use: [least.cycles] * 2 for use, least in uses.items() if least.padded}
    nearest = min(uses.values(), key=lambda least: least.cycles)
    if role != "read" or not nearest.padded:
        return {}
    floor = nearest.cycles - _BETWEEN_USERS
    return {f"{latencies.ANY} read": [floor, 0]} | {use: [floor, least.cycles] for use, least in uses.items()}


def write(found: dict[int, Evidence]) -> None:
    for sm in architectures.EDITABLE:
        text = json.dumps(table_of(sm, found), separators=(",", ":"))
        files.write(latencies.table_path(sm), zstandard.compress(text.encode(), 19))
        print(f"sm_{sm}: read {found.get(sm, Evidence()).instructions:,} instructions")


def _kernels_for_the_rest(folder: str) -> list[str]:
    """Libraries leave the tensor cores of some chips to a relative's code."""
    source, made = Path(oracle.__file__).with_name("kernels.cu"), []
    for sm in (72, 86, 87, 88, 101, 103, 110, 121):
        made.append(f"{folder}/sm_{sm}.cubin")
        flags = ["-cubin", f"-arch=sm_{sm}{oracle.suffix(sm)}", "-w", "-O3", "-Wno-deprecated-gpu-targets"]
        subprocess.run([oracle.tool("nvcc", sm).resolve(), *flags, source, "-o", made[-1]], check=True)
    return made


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", nargs="+")
    parser.add_argument("--one-in", type=int, default=20, metavar="N", help="read one function in N, and the unusual")
    options, found = parser.parse_args(), dict[int, Evidence]()
    with tempfile.TemporaryDirectory() as folder:
        gather([*compile_kernels(folder), *_kernels_for_the_rest(folder)], 1, found)
    gather(options.libraries, options.one_in, found)
    write(found)


if __name__ == "__main__":
    main()
