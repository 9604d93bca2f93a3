"""Judges a cubin with moved instructions against its original, by nvdisasm and pyelftools and none of sasswrap.

It works out from the two listings which instruction went where. Registers come from the life ranges that nvdisasm
draws, and control codes from the bits.
"""

from __future__ import annotations

import io
import re
import struct
import subprocess
import tempfile
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from elftools.elf.elffile import ELFFile

_LINE = re.compile(r"\s+/\*(\w+)\*/\s+(.*?) ?;")
_TURNS = re.compile(r"(BRA|BRX|JMP|CALL|RET|EXIT|BSYNC|BSSY|BREAK|WARPSYNC|YIELD|LEPC)")
_ORDERS_ALL = re.compile(r"(BAR|MEMBAR|ERRBAR|CCTL|FENCE|ATOM|RED\b|REDG|LDGSTS|LDGDEPBAR|DEPBAR|SYNCS|UTMA|UBLK|NOP)")
_ACCESS = re.compile(r"(LD|ST)(G|SM?|L|)\b")
_OFFSET_FIELDS = {0x1C: (4, 0), 0x28: (4, 0), 0x31: (4, 0), 0x46: (4, 0), 0x39: (16, 0), 0x44: (8, 0), 0x55: (8, 4)}
_SHORTEST_LATENCY = 4


@dataclass
class Line:
    offset: int
    text: str
    """Without reuse flags."""
    word: int
    block: int
    reads: set[tuple[str, int]]
    writes: set[tuple[str, int]]

    @property
    def operation(self) -> str:
        return re.sub(r"^@\S+ ", "", self.text).split()[0]

    def field(self, start: int, width: int) -> int:
        return self.word >> start & (1 << width) - 1


def problems(old: bytes, new: bytes, nvdisasm: Path) -> Iterator[str]:
    before, after = _sections(old), _sections(new)
    if len(old) != len(new) or list(before) != list(after):
        yield "the layout has changed"
        return
    for name in before:
        if before[name] != after[name] and not name.startswith((".text.", ".nv.info.")):
            yield f"{name} has changed"
    had, now = _listings(old, nvdisasm), _listings(new, nvdisasm)
    drawn = _listings(old, nvdisasm, "-plr", "-lrm", "narrow")
    for name in (section.removeprefix(".text.") for section in before if section.startswith(".text.")):
        code, info = f".text.{name}", f".nv.info.{name}"
        if (before[code], before.get(info)) == (after[code], after.get(info)):
            continue
        lines, moved = _lines(had[name], before[code]), _lines(now[name], after[code])
        for marked in _lines(drawn[name], before[code]):  # The drawing leaves out code that cannot be reached.
            lines[marked.offset // 16].reads, lines[marked.offset // 16].writes = marked.reads, marked.writes
        if (places := _places(lines, moved)) is None:
            yield f"{name}: a block no longer has the same instructions"
            continue
        found = [*_dependences(lines, moved, places), *_memory_order(lines, places)]
        if _with_moved_offsets(before.get(info, b""), places) != after.get(info, b""):
            found.append("its attributes do not have the offsets of the same instructions")
        yield from (f"{name}: {problem}" for problem in found)


def _sections(cubin: bytes) -> dict[str, bytes]:
    sections = ELFFile(io.BytesIO(cubin)).iter_sections()
    return {one.name: one.data() for one in sections if one["sh_type"] != "SHT_NOBITS"}


def _listings(cubin: bytes, nvdisasm: Path, *flags: str) -> dict[str, str]:
    with tempfile.NamedTemporaryFile() as file:
        file.write(cubin)
        file.flush()
        done = subprocess.run([nvdisasm, "-c", *flags, file.name], capture_output=True, text=True)
    if done.returncode or "INVALID" in done.stdout:
        raise ValueError(f"nvdisasm refuses it: {done.stderr[:200]}")
    parts = re.split(r"^//-+ \.text\.(\S+) +-+$", done.stdout, flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def _lines(listing: str, code: bytes) -> list[Line]:
    lines: list[Line] = []
    heading: list[str] = []
    columns: dict[int, tuple[str, int]] = {}
    block, targets = 0, set(re.findall(r"`\((\.L\w+)\)", listing))  # An offset in an attribute has a label too.
    for row in listing.splitlines():
        left, _, drawing = row.partition("// ")
        if not left.strip() and drawing.startswith("|"):
            heading.append(drawing)
            if "#" in drawing:
                columns, heading = _columns(heading), []
        elif found := _LINE.match(left):
            offset, text = int(found[1], 16), re.sub(r"\.L_x_\d+", "L", found[2].replace(".reuse", ""))
            marks = [(columns[mark.start()], mark[0]) for mark in re.finditer("[v^x]", drawing)]
            reads, writes = ({register for register, mark in marks if mark in kinds} for kinds in ("vx", "^x"))
            word = int.from_bytes(code[offset : offset + 16], "little")
            lines.append(line := Line(offset, text, word, block, reads, writes))
            if _TURNS.match(line.operation):  # It is a block of its own, so that it cannot move.
                line.block, block = block + 1, block + 2
        elif (label := left.strip()).endswith(":") and (label[:-1] in targets or not label.startswith(".L")):
            block += 1
    return lines


def _columns(heading: list[str]) -> dict[int, tuple[str, int]]:
    """The register file and the number above each column of the drawing."""
    files = {at: cell[0].strip() for cell in re.finditer(r"[^|]+", heading[0]) for at in range(*cell.span())}
    places = (digit.start() for digit in re.finditer(r"\d", heading[-1]))
    return {at: (files[at], int("".join(row[at] for row in heading[1:]))) for at in places}


def _places(old: list[Line], new: list[Line]) -> list[int] | None:
    """The new index of each old line. Lines that are alike keep their order."""
    waiting: dict[object, deque[int]] = defaultdict(deque)
    for index, line in enumerate(new):
        waiting[line.block, line.text, line.field(0, 105)].append(index)
    found = [some.popleft() for line in old if (some := waiting[line.block, line.text, line.field(0, 105)])]
    return found if len(found) == len(old) == len(new) else None


def _dependences(old: list[Line], new: list[Line], places: list[int]) -> Iterator[str]:
    """Each pair in a block that shares a written register keeps its order, its wait, and its first cycles."""
    had, now = ([0, *accumulate(line.field(105, 4) for line in lines)] for lines in (old, new))
    writer: dict[object, int] = {}
    readers: dict[object, list[int]] = defaultdict(list)
    for second, line in enumerate(old):
        if second and line.block != old[second - 1].block:
            writer, readers = {}, defaultdict(list)
        pairs = {(writer[register], 110) for register in line.reads | line.writes if register in writer}
        for register in line.writes:  # A predicate is read at issue, so it needs its order and no barrier.
            pairs |= {(first, 113 if "GPR" in register[0] else 0) for first in readers.pop(register, ())}
        for first, barrier_at in pairs:
            a, b, names = places[first], places[second], f"`{old[first].text}` and `{line.text}` at {line.offset:#x}"
            is_fixed = barrier_at == 110 and old[first].field(110, 3) == 7
            # Under a guard nvdisasm also draws a result as read, since the old value may stay.
            taken = old[first].writes & (line.reads - line.writes if line.text.startswith("@") else line.reads)
            is_read = is_fixed and any(file == "GPR" for file, _ in taken)
            if a > b:
                yield f"{names} have changed places"
            elif barrier_at and _is_awaited(old, first, second, barrier_at) and not _is_awaited(new, a, b, barrier_at):
                yield f"{names} have lost their wait"
            elif is_read and now[b] - now[a] < min(had[second] - had[first], _SHORTEST_LATENCY):
                yield f"{names} are too close"
        writer.update(dict.fromkeys(line.writes, second))
        for register in line.reads - line.writes:
            readers[register].append(second)


def _is_awaited(lines: list[Line], first: int, second: int, barrier_at: int) -> bool:
    barrier = lines[first].field(barrier_at, 3)
    return barrier != 7 and any(lines[index].field(116, 6) >> barrier & 1 for index in range(first + 1, second + 1))


def _memory_order(old: list[Line], places: list[int]) -> Iterator[str]:
    accesses = [
        (index, access, bool(_ORDERS_ALL.match(line.operation)) or ".STRONG" in line.operation)
        for index, line in enumerate(old)
        if (access := _ACCESS.match(line.operation)) or _ORDERS_ALL.match(line.operation)
    ]
    for number, (first, a, a_orders) in enumerate(accesses):
        for second, b, b_orders in accesses[number + 1 :]:
            if old[second].block != old[first].block:
                break
            may_alias = a and b and (a[2][:1] == b[2][:1] or "" in (a[2], b[2])) and "ST" in (a[1], b[1])
            if places[first] > places[second] and (a_orders or b_orders or may_alias):
                yield f"`{old[first].text}` and `{old[second].text}` at {old[second].offset:#x} have changed places"


def _with_moved_offsets(info: bytes, places: list[int]) -> bytes:
    wanted, position = bytearray(info), 0
    while position < len(info):
        form, attribute, size = struct.unpack_from("<BBH", info, position)
        start, position = position + 4, position + 4 + size * (form == 4)
        stride, field = _OFFSET_FIELDS.get(attribute, (0, 0))
        for at in range(start + field, position, stride) if stride else ():
            struct.pack_into("<I", wanted, at, 16 * places[struct.unpack_from("<I", info, at)[0] // 16])
    return bytes(wanted)
