"""Finds the functions worth decoding by their bytes, as decoding all of a library would take minutes."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator

from sasswrap.ir.host.program import Program, Region, Span

# A call, a jump, or a lea, mov, cmp or indirect branch on [rip + ...]. A 32-bit distance follows.
_RELATIVE = re.compile(
    rb"(?:[\xe8\xe9]|(?<=\x0f)[\x80-\x8f]|(?<=[\x39\x3b\x7e\x8b\x8d\xff])[\x05\x0d\x15\x1d\x25\x2d\x35\x3d])(?=.{4})",
    re.DOTALL,
)
_CALL = re.compile(rb"(?:\xe8|\x8d[\x05\x0d\x15\x35\x3d])(?=.{4})", re.DOTALL)
_ENDING = re.compile(rb"([\x90\xc3\xcc]|\x0f\x1f[\x40\x44\x80\x84]?\0+|\xe9.{4})\Z", re.DOTALL)  # nop, ret, int3, jmp
_SHORT_JUMP = 130
_DATA = (".data", ".rodata")


def holding(program: Program, pattern: re.Pattern[bytes]) -> set[Span]:
    places = (region.start + match.start() for region in _code(program) for match in pattern.finditer(region.data))
    return set(filter(None, map(program.function_at, places)))


def may_refer(program: Program, targets: set[int]) -> set[Span]:
    """All the functions that refer to any of `targets`, and a few that do not."""
    places = [place for target in targets for place in _around(program, target)]
    for region in _code(program) if targets else ():
        places += [place for place, target in _distances(region, _RELATIVE) if target in targets]
        for shift in range(4) if program.has_fixed_addresses else ():
            words = region.data[shift:]
            words = words[: len(words) // 4 * 4].cast("I")
            if not targets.isdisjoint(words):
                places += [region.start + shift + 4 * index for index, word in enumerate(words) if word in targets]
    return set(filter(None, map(program.function_at, places)))


def in_data(program: Program, targets: set[int]) -> dict[int, list[int]]:
    """By target, the variables that point to it."""
    found: dict[int, list[int]] = {}
    pointers = program.pointers.copy()
    for region in program.regions:  # Without a relocation, or with a packed one, the address is in the file.
        if program.is_linked and region.name.startswith(_DATA) and region.start % 8 == 0:
            words = region.data[: len(region.data) // 8 * 8].cast("Q")
            if (program.has_fixed_addresses or region.name != ".rodata") and not targets.isdisjoint(words):
                pointers |= {region.start + 8 * index: word for index, word in enumerate(words) if word in targets}
    for place, target in sorted(pointers.items()):
        if target in targets and (home := program.region_at(place)) and home.name.startswith(_DATA):
            found.setdefault(target, []).append(place)
    return found


def likely_starts(program: Program) -> set[int]:
    """Code that seems to be called or to have its address taken, and that follows the end of other code."""
    targets = {target for region in _code(program) for at, target in _distances(region, _CALL) if abs(target - at) > 5}
    return {at for at in targets if program.is_code(at) and _ENDING.search(program.read(at - 8, 8))}


def _code(program: Program) -> list[Region]:
    return [region for region in program.regions if region.is_code and not region.name.startswith(".plt")]


def _distances(region: Region, pattern: re.Pattern[bytes]) -> Iterator[tuple[int, int]]:
    data, start, unpack = region.data, region.start, struct.Struct("<i").unpack_from
    for match in pattern.finditer(data):
        end = match.end()
        yield start + end, start + end + 4 + unpack(data, end)[0]


def _around(program: Program, target: int) -> Iterator[int]:
    """The bytes that read as a short jump to `target`."""
    if (region := program.region_at(target)) and region.is_code:
        start = max(region.start, target - _SHORT_JUMP)
        code = program.read(start, target + _SHORT_JUMP - start)
        for match in re.finditer(rb"[\x70-\x7f\xeb](?=(.))", code, re.DOTALL):
            if start + match.end() + 1 + int.from_bytes(match[1], "little", signed=True) == target:
                yield start + match.start()
