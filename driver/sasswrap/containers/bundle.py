"""clang's offload bundles, plain and compressed."""

from __future__ import annotations

import re
import struct

from sasswrap.containers import amdgpu
from sasswrap.containers.image import MAX_UNPACKED_BYTES, Image, Place, Visitor
from sasswrap.errors import Damaged, Error

MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
_COMPRESSED = b"CCOB"
# By version: the magic, the version, the method, the whole size (not in version 1), the unpacked size, a hash.
_HEADERS = {1: struct.Struct("<4sHH0sI8s"), 2: struct.Struct("<4sHHII8s"), 3: struct.Struct("<4sHHQQ8s")}
_ZLIB, _ZSTD = 0, 1
_SKIPPED, _SKIPPABLE = struct.Struct("<2I"), 0x184D2A50  # A frame that zstd passes over.
_ENTRY = struct.Struct("<3Q")
_ALIGNMENT = 4096
_NOT_PADDING = re.compile(rb"[^\0]")


def is_bundle(data: bytes | memoryview) -> bool:
    return data[: len(MAGIC)] == MAGIC or data[:4] == _COMPRESSED


def arch_of(target: str) -> str:
    """From an id such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+`."""
    return found[0] if (found := re.search(r"gfx.*", target)) else "amdgcn"


def rewrite_file(view: memoryview, place: Place, visit: Visitor) -> bytes | None:
    """A file that is one bundle can grow."""
    new, size = _rewrite(view, place, visit)
    return None if new is None else new + bytes(view[size:])


def rewrite_section(view: memoryview, place: Place, visit: Visitor) -> bool:
    """The bundles of a linked file follow each other, and the host code knows where each starts."""
    position, number, changed = 0, 0, False
    while start := _NOT_PADDING.search(view, position):
        number += 1
        here, rest = place.within(f" bundle {number}"), view[start.start() :]
        new, size = _rewrite(rest, here, visit)
        following = _NOT_PADDING.search(rest, size)
        room = following.start() if following else len(rest)
        if new is not None and len(new) > room:
            raise Error(
                f"{here.label} has room for {room:,} bytes, and the patched bundle takes {len(new):,}. "
                "Build through sasswrap-hipcc, which makes room."
            )
        if new is not None:
            rest[:room], changed = new.ljust(room, b"\0"), True
        position = start.start() + room
    return changed


def _rewrite(view: memoryview, place: Place, visit: Visitor) -> tuple[bytes | None, int]:
    """The new bundle, if there is one, and the size of the old."""
    if view[:4] != _COMPRESSED:
        return _rewrite_plain(view, place, visit)
    try:
        version, method, size, plain = _unpack(view)
    except Damaged as cause:
        raise place.damaged(cause) from None
    new, _ = _rewrite_plain(memoryview(plain), place, visit)
    return None if new is None else _pack(version, method, new, size), size


def _rewrite_plain(view: memoryview, place: Place, visit: Visitor) -> tuple[bytes | None, int]:
    try:
        entries, size = _entries(view)
    except Damaged as cause:
        raise place.damaged(cause) from None
    new = {}
    for number, (target, body) in enumerate(entries):
        here = place.within(f" entry {number + 1}")
        if amdgpu.is_code_object(body):
            try:
                image = amdgpu.read_image(bytes(body))
            except Damaged as cause:
                raise here.damaged(cause) from None
            if (data := visit(image, here)) is not None:
                new[number] = data
        elif body and not target.startswith(b"host-"):
            visit(
                Image("lto" if bytes(body[:2]) == b"BC" else "unknown", arch_of(target.decode(errors="replace")), b""),
                here,
            )
    return _join([(target, new.get(n, body)) for n, (target, body) in enumerate(entries)]) if new else None, size


def _entries(view: memoryview) -> tuple[list[tuple[bytes, memoryview]], int]:
    if view[: len(MAGIC)] != MAGIC:
        raise Damaged("it does not start as an offload bundle does")
    entries, position, end = [], len(MAGIC) + 8, 0
    for _ in range(int.from_bytes(view[len(MAGIC) : position], "little")):
        if position + _ENTRY.size > len(view):
            raise Damaged("it ends inside its list of entries")
        offset, size, length = _ENTRY.unpack_from(view, position)
        position += _ENTRY.size + length
        entries.append((bytes(view[position - length : position]), view[offset : offset + size]))
        if (end := max(end, offset + size, position)) > len(view):
            raise Damaged(f"entry {len(entries)} ends at byte {end:,} of {len(view):,}")
    if position > len(view):
        raise Damaged("it ends inside its header")
    return entries, max(end, position)


def _join(entries: list[tuple[bytes, bytes | memoryview]]) -> bytes:
    head, body = bytearray(MAGIC + len(entries).to_bytes(8, "little")), bytearray()
    start = len(head) + sum(_ENTRY.size + len(target) for target, _ in entries)
    for target, data in entries:
        body += bytes(-(start + len(body)) % _ALIGNMENT)
        head += _ENTRY.pack(start + len(body), len(data), len(target)) + target
        body += data
    return bytes(head + body)


def _unpack(view: memoryview) -> tuple[int, int, int, bytes]:
    """The version, the method, the packed size with its header, and the plain bundle."""
    import zlib

    import zstandard

    if not (header := _HEADERS.get(int.from_bytes(view[4:6], "little"))) or len(view) < header.size:
        raise Damaged("it is compressed in a way that this sasswrap does not know")
    _, version, method, size, plain_size, digest = header.unpack_from(view)
    if plain_size > MAX_UNPACKED_BYTES:
        raise Damaged(f"it unpacks to {plain_size:,} bytes, over the limit of 1 GiB")
    packed, plain, used = view[header.size : size or len(view)], bytearray(), 0
    stream = zlib.decompressobj() if method == _ZLIB else zstandard.ZstdDecompressor().decompressobj()
    try:  # A little at a time, so that a frame cannot take much more memory than the header asked for.
        while not stream.eof and used < len(packed) and len(plain) <= plain_size:
            plain += stream.decompress(piece := packed[used : used + 1024])
            used += len(piece)
    except (zlib.error, zstandard.ZstdError):
        plain.clear()
    if method not in (_ZLIB, _ZSTD) or not stream.eof or len(plain) != plain_size or _hash(bytes(plain)) != digest:
        raise Damaged(f"its compressed data does not unpack to the {plain_size:,} bytes promised")
    return version, method, size or header.size + used - len(stream.unused_data), bytes(plain)


def _pack(version: int, method: int, plain: bytes, room: int) -> bytes:
    """It fills `room` if it can, as clang-offload-bundler takes nothing after the data."""
    import zlib

    import zstandard

    header = _HEADERS[version]
    for level in (9, 19, 22):
        packed = zlib.compress(plain, 9) if method == _ZLIB else zstandard.compress(plain, level)
        if (spare := room - header.size - len(packed) - _SKIPPED.size) >= 0:
            if method == _ZSTD and version > 1:
                packed += _SKIPPED.pack(_SKIPPABLE, spare) + bytes(spare)
            break
    size = header.size + len(packed) if version > 1 else b""
    return header.pack(_COMPRESSED, version, method, size, len(plain), _hash(plain)) + packed


def _hash(plain: bytes) -> bytes:
    import hashlib

    return hashlib.md5(plain, usedforsecurity=False).digest()[:8]
