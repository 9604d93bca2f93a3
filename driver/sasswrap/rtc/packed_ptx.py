"""The PTX that nvJitLink takes out of a fatbin, an object or an archive, where it finds no other code to use."""

from __future__ import annotations

import re
from typing import NamedTuple

from sasswrap.containers import walk
from sasswrap.containers.image import Image, Place


class Packed(NamedTuple):
    ptx: list[tuple[Image, Place]]
    is_all: bool
    """Whether the link takes nothing else from this input."""


def find(data: bytes, place: Place, arch: str, has_lto: bool) -> Packed:
    fatbins: dict[str, list[tuple[Image, Place]]] = {}

    def see(image: Image, where: Place) -> None:
        if _fits(image, arch) and (has_lto or image.kind != "lto"):
            fatbins.setdefault(where.label.rpartition(" entry ")[0], []).append((image, where))

    try:
        walk.scan_buffer(bytearray(data), place, see)
    except walk.UnknownFormat:
        return Packed([], False)
    only_ptx = [entries for entries in fatbins.values() if all(image.kind == "ptx" for image, _ in entries)]
    newest = [max(entries, key=lambda entry: (_number(entry[0].arch), entry[0].arch)) for entries in only_ptx]
    return Packed(newest, len(only_ptx) == len(fatbins))


def _number(arch: str) -> int:
    return int(re.sub(r"\D", "", arch) or 0)


def _fits(image: Image, arch: str) -> bool:
    """Machine code serves one major version, and code for a target such as sm_90a serves that chip alone."""
    own, wanted = _number(image.arch), _number(arch)
    if image.arch.endswith("a"):
        return own == wanted
    is_for_a_family = image.kind == "cubin" or image.arch.endswith("f")
    return own <= wanted and (own // 10 == wanted // 10 or not is_for_a_family)
