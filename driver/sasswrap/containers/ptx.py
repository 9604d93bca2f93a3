"""PTX text as an image."""

from __future__ import annotations

import re

from sasswrap.containers.image import Image
from sasswrap.errors import Damaged

_GAP = rb"(?:\s|//[^\n]*\n|/\*(?:[^*]|\*(?!/))*\*/)"
_START = re.compile(rb"%b*\.version\s+[\d.]+(?:%b+\.target\s[^\n]*?\b(?:sm|compute)_(\d+[af]?))?" % (_GAP, _GAP))
_HEAD_SIZE = 1 << 16


def is_ptx(data: bytes | memoryview) -> bool:
    return bool(_START.match(bytes(data[:_HEAD_SIZE])))


def read_image(data: bytes) -> Image:
    if not (start := _START.match(data)) or not start[1]:
        raise Damaged("it does not start with PTX's .version and .target")
    return Image("ptx", f"sm_{start[1].decode()}", data)
