"""LLVM IR as an image, in bitcode or as text."""

from __future__ import annotations

import re

from sasswrap.containers.image import Image

BITCODE = b"BC\xc0\xde"
_TEXT = re.compile(
    rb"(?:\s|;[^\n]*\n)*(?:source_filename\s*=|target\s+(?:datalayout|triple)\b|define\s|declare\s|[@%$][^\n]*=)"
)
_HEAD_SIZE = 1 << 16
_FOR_A_LINK = b".llvm.offloading"


def is_llvm(data: bytes | memoryview) -> bool:
    return data[:4] == BITCODE or bool(_TEXT.match(bytes(data[:_HEAD_SIZE])))


def is_for_a_gpu(data: bytes) -> bool:
    """Bitcode has its target as plain text in its table of symbols."""
    return bool(re.search(rb"amdgcn-|nvptx(64)?-|spirv?(32|64)?-", data))


def embeds_finished_code(data: bytes) -> bool:
    """Whether it is the host IR of a unit whose device code needs no more linking."""
    return (b"__hip_fatbin" in data or b"__cuda_fatbin" in data) and _FOR_A_LINK not in data


def read_image(data: bytes) -> Image:
    """The architecture is in the functions' attributes, and takes LLVM's tools to read."""
    return Image("llvm", "", data)


def as_device_code(image: Image) -> Image | None:
    """A host compiler writes LLVM IR too, and that may have device code inside."""
    if image.kind != "llvm":
        return image
    if embeds_finished_code(image.data) or _FOR_A_LINK in image.data:
        return Image("host-lto", "", b"")
    return image if is_for_a_gpu(image.data) else None
