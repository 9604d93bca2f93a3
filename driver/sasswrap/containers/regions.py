"""The text of the region IR as an image. It has no architecture."""

from __future__ import annotations

import re

from sasswrap.containers.image import Image

_START = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s|(?://|;|#)[^\n]*\n)*iridia-ir\b")
_HEAD_SIZE = 1 << 12


def is_regions(data: bytes | memoryview) -> bool:
    return bool(_START.match(bytes(data[:_HEAD_SIZE])))


def read_image(data: bytes) -> Image:
    return Image("regions", "", data)
