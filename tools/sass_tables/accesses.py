"""Finds which registers each operand reads and writes, from the life ranges that nvdisasm draws."""

from __future__ import annotations

import random
import re
import struct
import subprocess
import tempfile
from functools import cache
from itertools import islice, product
from pathlib import Path

from sass_tables import oracle
from sass_tables.draft import Draft, Table, bits_of, values_under
from sass_tables.oracle import Inquiry
from sasswrap.containers.elf import Elf
from sasswrap.ir.sass.form import GUARD_MASK, Form
from sasswrap.ir.sass.operand import LAST, slots

Marks = dict[tuple[str, int], str]
"""By file and number: `v` is read, `^` written, `x` both."""

# nvdisasm follows these, so they cannot stand among other probes. They read their operands; a code address is 64 bits.
_CHANGE_FLOW = {
    "BRA",
    "BRX",
    "BRXU",
    "JMP",
    "JMX",
    "JMXU",
    "CALL",
    "RET",
    "EXIT",
    "KILL",
    "BPT",
    "RTT",
    "LEPC",
    "ULEPC",
}
_CHANGE_FLOW |= {"BSSY", "BSYNC", "BREAK", "WARPSYNC", "NANOTRAP", "YIELD", "ENDCOLLECTIVE"}
_TAKE_AN_ADDRESS = {"BRX", "BRXU", "JMX", "JMXU", "CALL", "RET", "LEPC", "ULEPC"}
_FILES = {"GPR": "R", "PRED": "P", "UGPR": "UR", "UPRED": "UP"}
_BATCH = 3000  # The time grows with the square of a function's length.
_MOST_ENTRIES = 600


def learn(draft: Draft) -> Inquiry[Marks | None, None]:
    form, base = draft.form(), _with_spaced_registers(draft)
    if draft.mnemonic in _CHANGE_FLOW or any(operand.is_target for operand in form.operands):
        draft.accesses = Table(0, {0: _of_a_branch(draft)})
        return
    small = [f.mask for f in draft.all_fields if f.kind == "I" and f.mask.bit_count() <= 5]
    choices = [(t.mask, list(t.entries)) for t in (draft.modifiers, *draft.templates) if t.mask]
    choices += [(mask, list(values_under(mask))) for mask in small]
    chance = random.Random(draft.seed)
    words = [base, *(base ^ bit for mask, _ in choices for bit in bits_of(mask))]
    words += [base & ~draft.modifiers.mask | value for value in islice(draft.modifiers.entries, 8)]
    for _ in range(6 if choices else 0):
        words.append(_put(base, [(mask, chance.choice(values)) for mask, values in choices]))
    seen: dict[int, str] = {}
    mask = 0
    while words := [word for word in dict.fromkeys(words) if word not in seen and form.decode(word, 0)]:
        answers = yield words
        seen |= {word: _describe(form, word, marks) for word, marks in zip(words, answers, strict=True)}
        mask = _deciding_bits(seen, mask)
        distinct = [
            [(m, v) for v in {v & mask: v for v in reversed(values)}.values()] for m, values in choices if m & mask
        ]
        covered = {word & mask for word in seen}
        words = [_put(base, list(parts)) for parts in islice(product(*distinct), _MOST_ENTRIES)]
        words = [word for word in words if word & mask not in covered]
    draft.accesses = Table(mask, {word & mask: text for word, text in seen.items() if text})


def _put(word: int, parts: list[tuple[int, int]]) -> int:
    for mask, value in parts:
        word = word & ~mask | value
    return word


def _deciding_bits(seen: dict[int, str], mask: int) -> int:
    """Widens `mask` until words that agree under it have the same accesses. The closest pair goes first."""
    while True:
        groups: dict[int, list[int]] = {}
        for word in seen:
            groups.setdefault(word & mask, []).append(word)
        clashes = [a ^ b for group in groups.values() for a in group for b in group if seen[a] != seen[b]]
        if not clashes:
            return mask
        mask |= min(clashes, key=int.bit_count)


def _with_spaced_registers(draft: Draft) -> int:
    """So far apart that the marks of one operand cannot be taken for another's."""
    uniform = sum(field.kind == "UR" for field in draft.all_fields)
    step = 12 if uniform <= 4 else 8
    numbers = {"R": iter(range(8, 120, 24)), "UR": iter(range(8, 63, step)), "P": iter(range(7)), "UP": iter(range(7))}
    word, done = draft.with_(GUARD_MASK, 0x7000), 0
    for field in draft.all_fields:
        if field.kind in numbers and not field.mask & done:
            is_accumulator = field.kind == "R" and field.mask >> 64 == 0xFF  # It can be 128 registers wide.
            if (bits := field.put(120 if is_accumulator else next(numbers[field.kind]), draft.zero)) is not None:
                word, done = word & ~field.mask | bits, done | field.mask
    return word


def _of_a_branch(draft: Draft) -> str:
    wide = "w2" if draft.mnemonic.endswith("LEPC") else "r2" if draft.mnemonic in _TAKE_AN_ADDRESS else "r1"
    by_kind = {"R": wide, "UR": wide, "P": "r1", "UP": "r1"}
    return " ".join(",".join(by_kind.get(field.kind, "r0") for field in fields) for fields in draft.fields)


def _describe(form: Form, word: int, marks: Marks | None) -> str:
    statement = form.decode(word, 0)
    if marks is None or statement is None:
        return ""
    named = [list(zip(slots(operand._template), operand._atoms, strict=True)) for operand in statement.operands]
    starts = {pair for some in named for pair in some}

    def run(file: str, start: int, kinds: str) -> int:
        if not file.endswith("R"):
            return int(marks.get((file, start), " ") in kinds)
        if kinds == "^x" and marks.get((file, start - 1), " ") in kinds:
            return 0  # It lies inside a wide result.
        length = 0
        while marks.get((file, start + length), " ") in kinds and (
            kinds == "^x" or not length or (file, start + length) not in starts
        ):
            length += 1
        return length

    def access(file: str, atom: int | str) -> str:
        if file not in LAST:
            return "r0"
        if atom == LAST[file]:
            return "r1"
        read, written = run(file, int(atom), "vx"), run(file, int(atom), "^x")
        return f"{'x' if read and written else 'w' if written else 'r'}{max(read, written)}" if read or written else "?"

    return " ".join(",".join(access(*pair) for pair in some) for some in named)


def life_ranges(words: list[int], sm: int) -> list[Marks | None]:
    return [marks for start in range(0, len(words), _BATCH) for marks in _ask(words[start : start + _BATCH], sm)]


def _ask(words: list[int], sm: int) -> list[Marks | None]:
    with tempfile.NamedTemporaryFile() as file:
        file.write(_cubin_of(words, sm))
        file.flush()
        command = [str(oracle.tool("nvdisasm", sm)), "-c", "-plr", "-lrm", "narrow", file.name]
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"nvdisasm cannot draw the life ranges: {done.stderr[:400]}")
    return read_drawing(done.stdout, len(words))


# // |      GPR      |  PRED  |
# // |     000000011 |        |
# // |   # 012345601 | # 01   |
# /*0080*/ SHF.R.S32.HI R0, RZ, 0x1f, R6 ; // |   3 ^:    v   | 1 :    |
def read_drawing(text: str, count: int) -> list[Marks | None]:
    found: list[Marks | None] = [None] * count
    header: list[list[str]] = []
    columns: list[tuple[str, dict[int, int]]] = []
    for line in text.splitlines():
        code, _, drawing = line.partition("// |")
        cells = drawing.split("|")[:-1]
        if cells and not columns:
            header.append(cells)
            for index, cell in enumerate(cells if "#" in drawing else []):
                places = (match.start() for match in re.finditer(r"\d", cell))
                numbers = {at: int("".join(row[index][at] for row in header[1:])) for at in places}
                columns.append((_FILES.get(header[0][index].strip(), ""), numbers))
        elif cells and (place := re.match(r"\s+/\*(\w+)\*/", code)) and int(place[1], 16) // 16 < count:
            found[int(place[1], 16) // 16] = {
                (file, numbers[mark.start()]): mark[0]
                for (file, numbers), cell in zip(columns, cells, strict=True)
                for mark in re.finditer(r"[v^x]", cell)
            }
    return found


@cache
def _empty_kernel(sm: int) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        source, cubin = Path(folder, "k.ptx"), Path(folder, "k.cubin")
        source.write_text(".version 8.0\n.target sm_70\n.address_size 64\n.visible .entry k() { ret; }\n")
        subprocess.run([oracle.tool("ptxas", sm), f"-arch=sm_{sm}{oracle.suffix(sm)}", source, "-o", cubin], check=True)
        return cubin.read_bytes()


def _cubin_of(words: list[int], sm: int) -> bytes:
    """Life ranges need a function. This is an empty kernel with `words` put in front of its code."""
    data = bytearray(_empty_kernel(sm))
    sections = {section.name: (index, section) for index, section in enumerate(Elf(bytes(data)).sections)}
    (index, text), (_, symbols) = sections[".text.k"], sections[".symtab"]
    code = b"".join(word.to_bytes(16, "little") for word in words) + data[text.offset : text.offset + text.size]
    data += bytes(-len(data) % 128)
    struct.pack_into("<QQ", data, struct.unpack_from("<Q", data, 40)[0] + 64 * index + 24, len(data), len(code))
    for offset in range(symbols.offset, symbols.offset + symbols.size, 24):
        if data[offset + 4] & 15 == 2:  # STT_FUNC
            struct.pack_into("<Q", data, offset + 16, len(code))
    return bytes(data + code)
