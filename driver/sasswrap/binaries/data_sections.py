"""Fatbins that a host file keeps among its data, as cuFFT does, and that only their magic number marks."""

from __future__ import annotations

import re
from collections.abc import Callable

from sasswrap import files
from sasswrap.containers import elf, fatbin, walk
from sasswrap.containers.image import Image, Place
from sasswrap.errors import Damaged

_HEADER = re.compile(re.escape(fatbin.MAGIC) + rb"\x01\x00\x10\x00(.{8})", re.DOTALL)
_DATA = re.compile(r"\.l?(ro)?data(\..*)?")


def scan(path: str, see: Callable[[Image, Place], object]) -> None:
    """As `walk.scan`, and then those images too."""
    walk.scan(path, see)
    buffer = files.load(path)
    if not walk.is_host_file(bytes(buffer[:64])):
        return
    host = elf.Elf(memoryview(buffer))
    for section in host.sections:
        data = host.contents(section) if section.type == elf.SHT_PROGBITS and _DATA.fullmatch(section.name) else b""
        end = 0
        while header := _HEADER.search(data, end):
            stop = header.end() + int.from_bytes(header[1], "little")
            label = f"{path} {section.name}+{header.start():#x}"
            images = _images(memoryview(data)[header.start() : stop], Place(label))
            end = stop if images else header.end()
            files.release(buffer)
            for image, place in images:
                see(image, place)


def _images(view: memoryview, place: Place) -> list[tuple[Image, Place]]:
    found: list[tuple[Image, Place]] = []
    try:
        fatbin.rewrite_section(view, place, lambda image, where: found.append((image, where)))
    except Damaged:  # The magic number is also among the constants of code that reads fatbins.
        return []
    return found
