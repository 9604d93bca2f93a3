"""LLVM's offload binaries, which clang's new driver puts in `.llvm.offloading` sections."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator

from sasswrap.containers import amdgpu, bundle, cubin, fatbin, llvm, ptx, spool
from sasswrap.containers.image import Image, Place, Visitor
from sasswrap.errors import Damaged, Error

MAGIC = b"\x10\xff\x10\xad"
# The version, the whole size, where the entries are, and their size in version 1 or their number in version 2.
_HEADER = struct.Struct("<4xIQQQ")
# Where an entry's strings are and their number, then where its image is and its size.
_ENTRY = struct.Struct("<8x4Q")
_STRINGS = {1: struct.Struct("<QQ"), 2: struct.Struct("<QQ8x")}
_READERS = (
    (cubin.is_cubin, cubin.read_image),
    (amdgpu.is_code_object, amdgpu.read_image),
    (ptx.is_ptx, ptx.read_image),
)
_NOT_PADDING = re.compile(rb"[^\0]")
_STRING = re.compile(rb"[^\0]*")


def rewrite_section(view: memoryview, place: Place, visit: Visitor) -> bool:
    """The binaries of a linked file follow each other, and the host code knows where each image starts and ends."""
    try:
        entries = list(_entries(view))
    except Damaged as cause:
        raise place.damaged(cause) from None
    places = (place.within(f" image {number}") for number in range(1, len(entries) + 1))
    changed = [_rewrite(arch, body, here, visit) for (arch, body), here in zip(entries, places, strict=True)]
    return any(changed)


def _entries(view: memoryview) -> Iterator[tuple[str | None, memoryview]]:
    """Each image with its architecture, which is None if the image is for a processor that is no GPU."""
    position = 0
    while start := _NOT_PADDING.search(view, position):
        rest = view[start.start() :]
        if rest[:4] != MAGIC or len(rest) < _HEADER.size:
            raise Damaged("it does not start as an offload binary does")
        version, size, first, count = _HEADER.unpack_from(rest)
        if version not in _STRINGS:
            yield "", rest
            return
        if size < _HEADER.size:
            raise Damaged("an offload binary is shorter than its header")
        whole, strings = _part(rest, 0, size), _STRINGS[version]
        table = _part(whole, first, _ENTRY.size * (1 if version == 1 else count))
        for strings_at, number, image_at, image_size in _ENTRY.iter_unpack(table):
            pairs = strings.iter_unpack(_part(whole, strings_at, number * strings.size))
            facts = {_string(whole, key): _string(whole, value) for key, value in pairs}
            is_for_a_gpu = llvm.is_for_a_gpu(facts.get("triple", "").encode())
            yield facts.get("arch", "") if is_for_a_gpu else None, _part(whole, image_at, image_size)
        position = start.start() + size


def _part(view: memoryview, offset: int, size: int) -> memoryview:
    if offset + size > len(view):
        raise Damaged(f"a part of an offload binary ends at byte {offset + size:,} of {len(view):,}")
    return view[offset : offset + size]


def _string(view: memoryview, offset: int) -> str:
    found = _STRING.match(view, min(offset, len(view)))
    return found[0].decode(errors="replace") if found else ""


def _rewrite(arch: str | None, body: memoryview, place: Place, visit: Visitor) -> bool:
    if body[:4] == fatbin.MAGIC:
        return fatbin.rewrite_section(body, place, visit)
    if bundle.is_bundle(body):
        return bundle.rewrite_section(body, place, visit)
    if arch is None or not body or not (inside := place.entered()):
        return False
    if not (read := next((read for recognises, read in _READERS if recognises(body)), None)):
        visit(Image("lto" if body[:4] == llvm.BITCODE else "unknown", arch, b"", stored=body), inside)
        return False
    try:
        image = read(spool.to_bytes(body))
    except Damaged as cause:
        raise place.damaged(cause) from None
    if (new := visit(image, inside)) is None:
        return False
    if len(new) > len(body):
        raise Error(
            f"{place.label} has room for {len(body):,} bytes, and the patched image takes {len(new):,}. "
            "Build through sasswrap-clang, which makes room."
        )
    body[:] = new.ljust(len(body), b"\n" if image.kind == "ptx" else b"\0")
    return True
