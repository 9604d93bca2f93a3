"""Picks, from real libraries, a few words for every way in which an opcode is used."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

import numpy as np

from sasswrap.containers import cubin, walk
from sasswrap.containers.image import Image, Place
from sasswrap.ir.sass import architectures

Samples = dict[int, Counter[int]]
"""For each architecture, words with the number of instructions that they stand for."""

_MIX = np.uint64(0x9E3779B97F4A7C15)


def collect(paths: Iterable[str]) -> Samples:
    words: dict[int, dict[int, int]] = {}
    found: Samples = {}

    def see(image: Image, _: Place) -> None:
        if image.kind != "cubin" or architectures.why_uneditable(image.arch):
            return
        sm = architectures.number(image.arch)
        code = b"".join(image.data[f.offset : f.offset + f.size] for f in cubin.parse(image.data).functions())
        halves = np.frombuffer(code, dtype="<u8").reshape(-1, 2)
        keys, places, counts = np.unique(_keys(halves), return_index=True, return_counts=True)
        known, counter = words.setdefault(sm, {}), found.setdefault(sm, Counter())
        for key, place, count in zip(keys.tolist(), places.tolist(), counts.tolist(), strict=True):
            if key not in known:
                known[key] = int.from_bytes(code[place * 16 : place * 16 + 16], "little")
            counter[known[key]] += count

    for path in paths:
        walk.scan(path, see)
    return found


def _keys(halves: np.typing.NDArray[np.uint64]) -> np.typing.NDArray[np.uint64]:
    """Words with one key differ, as a rule, only in their guards, registers, immediates and control codes."""
    octets = halves.view(np.uint8)
    key = halves[:, 0] & np.uint64(0xFFF) | (halves[:, 1] & np.uint64(0x1FFFFFFFF00)) << np.uint64(4)
    for place, octet in enumerate((2, 3, 4, 8)):
        is_zero_register = (octets[:, octet] == 255) | (octets[:, octet] == 63)
        key |= is_zero_register.astype(np.uint64) << np.uint64(48 + place)
    key |= (halves[:, 0] >> np.uint64(40) == 0).astype(np.uint64) << np.uint64(52)
    key |= (halves[:, 0] >> np.uint64(58)) << np.uint64(53)
    # Textures, barriers and the like have options where others have immediates.
    has_low_options = (halves[:, 0] & np.uint64(0x1E0) == 0x160) | (halves[:, 0] & np.uint64(0x1F0) == 0x110)
    options = (halves[:, 0] >> np.uint64(38)) * _MIX
    return np.asarray(np.where(has_low_options, key ^ options, key), dtype=np.uint64)
