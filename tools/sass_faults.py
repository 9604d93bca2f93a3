"""Plants faults in compiled code, one at a time, and counts those that the verifier catches.

Dependences come from the life ranges that nvdisasm draws, and control codes from the bits. Nothing that chooses a place
uses the decoder, the analyses or the latencies. The rows named `edit` weaken a control code anywhere, needed or not,
and count the edits that the engine refuses.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from sass_tables import accesses, oracle
from sasswrap.containers import walk
from sasswrap.containers.image import Image, Place
from sasswrap.ir.module import IllegalEdit
from sasswrap.ir.sass import architectures, audit, checks
from sasswrap.ir.sass.control import (
    KEEP_ISSUING,
    MASK,
    NO_BARRIER,
    READ_BARRIER,
    REUSE,
    STALL,
    WAIT_MASK,
    WRITE_BARRIER,
    Field,
)
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.module import SassModule

_TARGET = 0.95
_LONGEST_FUNCTION, _LARGEST_CUBIN, _FARTHEST = 2500, 400_000, 300
_ARITHMETIC = ("FFMA", "FADD", "FMUL", "IMAD", "IADD3", "LOP3")
_LEAVES = ("BRA", "BRX", "BRXU", "CALL", "RET", "EXIT")
_NOP = 0x7918
_RESULT, _OPERAND_A = Field(16, 8), Field(24, 8)
_LINE = re.compile(r"^\s+/\*(\w+)\*/\s+(?:@(\S+) )?(\w+)(.*?);", re.MULTILINE)


@dataclass
class Line:
    offset: int
    word: int
    guard: str
    mnemonic: str
    rest: str
    reads: set[tuple[str, int]]
    writes: set[tuple[str, int]]

    def has_operand_a(self) -> bool:
        names = re.findall(r"\bR(?:\d+|Z)\b", self.rest)
        return self.mnemonic in _ARITHMETIC and names[1:2] == [f"R{_OPERAND_A.get(self.word)}"]


Fault = dict[int, int]
"""New words by their offsets."""


def _onward(lines: list[Line], start: int) -> Iterator[list[Line]]:
    """Ever longer runs after `start`, on the path that takes no branch."""
    for stop in range(start + 2, min(start + _FARTHEST, len(lines)) + 1):
        yield lines[start + 1 : stop]
        last = lines[stop - 1]
        if last.mnemonic in ("CALL", "DEPBAR") or (last.mnemonic in _LEAVES and not last.guard):
            return


def _waits(line: Line, barrier: int) -> bool:
    return bool(WAIT_MASK.get(line.word) >> barrier & 1)


def _without_waits(run: list[Line], barrier: int) -> Fault:
    return {one.offset: one.word & ~WAIT_MASK.put(0, 1 << barrier) for one in run if _waits(one, barrier)}


def _may_cover(run: list[Line], barrier: int, alike: Callable[[Line], bool]) -> bool:
    """Whether the run waits for a later instruction that may not be able to pass the first."""
    for place, one in enumerate(run):
        others = {WRITE_BARRIER.get(one.word), READ_BARRIER.get(one.word)} - {barrier, NO_BARRIER}
        if alike(one) and any(_waits(later, other) for later in run[place + 1 :] for other in others):
            return True
    return False


def _needs_barrier(lines: list[Line], index: int, field: Field, drop_wait: bool) -> Fault | None:
    first = lines[index]
    if (barrier := field.get(first.word)) == NO_BARRIER:
        return None
    is_result = field is WRITE_BARRIER
    registers = first.writes if is_result else {one for one in first.reads - first.writes if one[0] == "R"}
    run = next(
        (r for r in _onward(lines, index) if registers & (r[-1].writes | (r[-1].reads if is_result else set()))), None
    )
    if not run or run[-1].guard not in ("", first.guard) or (is_result and not registers & run[-1].reads):
        return None
    if not is_result:
        # A wait for its result covers its sources too, and one memory instruction cannot overtake another.
        done = WRITE_BARRIER.get(first.word)
        if any(one.mnemonic == "BAR" or (done != barrier and _waits(one, done)) for one in run):
            return None
        if run[-1].mnemonic not in (*_ARITHMETIC, "MOV", "LEA", "SHF", "SEL", "PRMT", "CS2R", "VIADD", "IADD"):
            return None
        if not drop_wait and done == barrier:
            return None
    alike = (lambda one: one.mnemonic == first.mnemonic) if first.mnemonic in ("LDG", "S2R") and is_result else bool
    if _may_cover(run, barrier if drop_wait else NO_BARRIER, alike):
        return None
    return _without_waits(run, barrier) if drop_wait else {first.offset: field.put(first.word, NO_BARRIER)}


def _is_plain_result(line: Line) -> bool:
    return WRITE_BARRIER.get(line.word) == NO_BARRIER and not line.guard and line.mnemonic not in _LEAVES


def _no_stall(lines: list[Line], index: int) -> Fault | None:
    """A result is read one or two instructions later, and the stalls between become 1."""
    first = lines[index]
    for run in (lines[index + 1 : index + 2], lines[index + 1 : index + 3])[: 1 if first.mnemonic[0] == "U" else 2]:
        between = [first, *run[:-1]]
        if not run or not all(map(_is_plain_result, between)):
            return None
        if first.writes & run[-1].reads:
            is_padded = sum(STALL.get(one.word) for one in between) >= 4 and not WAIT_MASK.get(run[-1].word)
            return {one.offset: STALL.put(one.word, 1) for one in between} if is_padded else None
    return None


def _one_cycle_short(lines: list[Line], index: int) -> Fault | None:
    """The compiler held back the very next instruction, which reads the result. It may have had other reasons too."""
    first, stall = lines[index], STALL.get(lines[index].word)
    if stall >= 4 and _is_plain_result(first) and any(first.writes & one.reads for one in lines[index + 1 : index + 2]):
        return {first.offset: STALL.put(first.word, stall - 1)}
    return None


def _reuse(lines: list[Line], index: int, stale: bool) -> Fault | None:
    first, following = lines[index], lines[index + 1 : index + 2]
    if not following or not first.has_operand_a() or first.guard or not 1 <= STALL.get(first.word) <= 11:
        return None
    kept = ("R", _OPERAND_A.get(first.word))
    if stale:
        taken = following[0].has_operand_a() and _OPERAND_A.get(following[0].word) == kept[1]
        is_fault = taken and kept in first.writes
    else:
        is_fault = not any(kept in run[-1].reads for run in _onward(lines, index))
    return {first.offset: KEEP_ISSUING.put(first.word, 1) | REUSE.put(0, 1)} if is_fault else None


def _register(count: int, chance: random.Random, lines: list[Line], index: int) -> Fault | None:
    line = lines[index]
    if count > 250 or not line.has_operand_a() or any(one.mnemonic == "USETMAXREG" for one in lines[:200]):
        return None
    number = chance.choice([count + count % 2, chance.randrange(count + count % 2, 254, 2)])
    return {line.offset: chance.choice([_RESULT, _OPERAND_A]).put(line.word, number)}


def _without(field: Field, lines: list[Line], index: int) -> Fault | None:
    """A barrier is not set, or the lowest wait is dropped."""
    line, value = lines[index], field.get(lines[index].word)
    weaker = value & value - 1 if field is WAIT_MASK else NO_BARRIER
    return {line.offset: field.put(line.word, weaker)} if weaker != value else None


def _no_depbar(lines: list[Line], index: int) -> Fault | None:
    line = lines[index]
    return {line.offset: line.word & MASK | _NOP} if line.mnemonic == "DEPBAR" else None


_EDITS: dict[str, Callable[[list[Line], int], Fault | None]] = {
    "edit: any write barrier dropped": partial(_without, WRITE_BARRIER),
    "edit: any read barrier dropped": partial(_without, READ_BARRIER),
    "edit: any wait dropped": partial(_without, WAIT_MASK),
    "edit: a stall one cycle short": _one_cycle_short,
    "edit: a DEPBAR made a NOP": _no_depbar,
}


def _planters(function: Function, chance: random.Random) -> dict[str, Callable[[list[Line], int], Fault | None]]:
    """By the kind of hazard, and the way in which it is made."""
    return {
        "write-barrier: wait removed": partial(_needs_barrier, field=WRITE_BARRIER, drop_wait=True),
        "write-barrier: not set": partial(_needs_barrier, field=WRITE_BARRIER, drop_wait=False),
        "read-barrier: wait removed": partial(_needs_barrier, field=READ_BARRIER, drop_wait=True),
        "read-barrier: not set": partial(_needs_barrier, field=READ_BARRIER, drop_wait=False),
        "stall: cut to 1": _no_stall,
        "stall: one cycle short": _one_cycle_short,
        "reuse: of an overwritten register": partial(_reuse, stale=True),
        "reuse: that nothing takes": partial(_reuse, stale=False),
        "register: beyond the count": partial(_register, function.resources.registers, chance),
    }


def _listings(image: Image) -> dict[str, str]:
    with tempfile.NamedTemporaryFile() as file:
        file.write(image.data)
        file.flush()
        nvdisasm = oracle.tool("nvdisasm", architectures.number(image.arch))
        done = subprocess.run([nvdisasm, "-c", "-plr", "-lrm", "narrow", file.name], capture_output=True, text=True)
    parts = re.split(r"^//-+ \.text\.(\S+) -+$", done.stdout, flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def _lines(function: Function, listing: str) -> list[Line]:
    drawn = accesses.read_drawing(listing, len(function))
    lines = []
    for (place, guard, mnemonic, rest), marks in zip(_LINE.findall(listing), drawn, strict=False):
        marks = marks or {}
        # Under a guard nvdisasm also draws a result as read, since the old value may stay.
        reads = {register for register, mark in marks.items() if mark == "v" or (mark == "x" and not guard)}
        writes = {register for register, mark in marks.items() if mark in "^x"}
        lines.append(Line(int(place, 16), function._load(int(place, 16)), guard, mnemonic, rest, reads, writes))
    return lines


def _is_refused(new: Function, old: Function) -> bool:
    try:
        checks.check_edit(new, old)
    except IllegalEdit:
        return True
    return False


class Trial:
    def __init__(self, seed: int, each: int) -> None:
        self._chance, self._each = random.Random(seed), each
        self.planted, self.caught = Counter[str](), Counter[str]()
        self.missed: list[str] = []

    def cubin(self, image: Image) -> None:
        listings = _listings(image)
        for function in SassModule.lift(image).functions:
            if function.is_kernel and function.name in listings and len(function) <= _LONGEST_FUNCTION:
                self._function(function, _lines(function, listings[function.name]))

    def meets_the_target(self) -> bool:
        """For each kind of hazard, over all the ways of making it."""
        spare: dict[str, float] = {}
        for name, planted in self.planted.items():
            kind = name.partition(":")[0]
            spare[kind] = spare.get(kind, 0) + self.caught[name] - _TARGET * planted
        return min(spare.values(), default=-1) >= 0

    def _function(self, function: Function, lines: list[Line]) -> None:
        had = set(audit.of_function(function)[0])
        for name, plant in (_planters(function, self._chance) | _EDITS).items():
            faults = filter(None, (plant(lines, at) for at in self._chance.sample(range(len(lines)), len(lines))))
            for _, fault in zip(range(self._each), faults, strict=False):
                faulty = function._copy()
                for offset, word in fault.items():
                    faulty._store(offset, word)
                if name in _EDITS:
                    is_caught = _is_refused(faulty, function)
                else:
                    is_caught = name.partition(":")[0] in {one.kind for one in set(audit.of_function(faulty)[0]) - had}
                self.planted[name] += 1
                self.caught[name] += is_caught
                if not is_caught:
                    self.missed.append(f"{name}: {function.arch} {function.name}: {function._quote(min(fault))}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", nargs="+")
    parser.add_argument("--cubins", type=int, default=20, help="how many to draw from each library")
    parser.add_argument("--each", type=int, default=1, help="the faults of each sort in each kernel")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", action="store_true", help="with the places of those that were missed")
    options = parser.parse_args()
    trial, chance = Trial(options.seed, options.each), random.Random(options.seed)
    drawn: list[tuple[float, Image]] = []

    def see(image: Image, _: Place) -> None:
        fits = image.kind == "cubin" and len(image.data) <= _LARGEST_CUBIN and b".text." in image.data
        if fits and not architectures.why_uneditable(image.arch):
            drawn[:] = sorted([*drawn, (chance.random(), image)], key=lambda pair: pair[0])[: options.cubins]

    for path in options.libraries:
        walk.scan(path, see)
        while drawn:
            trial.cubin(drawn.pop()[1])
    if options.json:
        print(json.dumps({"planted": trial.planted, "caught": trial.caught, "missed": trial.missed}))
    else:
        for name, planted in sorted(trial.planted.items()):
            print(f"{name:36} {trial.caught[name]:6,} of {planted:6,}  {trial.caught[name] / planted:.1%}")
    return not trial.meets_the_target()


if __name__ == "__main__":
    sys.exit(main())
