"""LLVM IR as an image, in bitcode or as text."""

from __future__ import annotations

import re

from sasswrap.containers.image import Image

BITCODE = b"BC\xc0\xde"
_TEXT = re.compile(
    rb"(?:\s|;[^\n]*\n)*(?:source_filename\s*=|target\s+(?:datalayout|triple)\b|define\s|declare\s|[@%$][^\n]*=)"
)
_HEAD_SIZE = 1 << 16


def is_llvm(data: bytes | memoryview) -> bool:
    return data[:4] == BITCODE or bool(_TEXT.match(bytes(data[:_HEAD_SIZE])))


def is_for_a_gpu(data: bytes) -> bool:
    """Bitcode has its target as plain text in its table of symbols."""
    return bool(re.search(rb"amdgcn-|nvptx(64)?-|spirv?(32|64)?-", data))


def read_image(data: bytes) -> Image:
    """The architecture is in the functions' attributes, and takes LLVM's tools to read."""
    return Image("llvm", "", data)
