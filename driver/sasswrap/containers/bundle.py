"""clang's offload bundles, plain and compressed."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from sasswrap.containers import amdgpu, compression, spool
from sasswrap.containers.image import MAX_UNPACKED_BYTES, Image, Place, Visitor
from sasswrap.errors import Damaged, Error

if TYPE_CHECKING:
    from sasswrap.files import Buffer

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
        new, size = _rewrite_plain(view, place, visit)
        return None if new is None else spool.to_bytes(new), size
    try:
        stated = _header(view)[2]
        if stated and not (inside := place.entered()):
            return None, stated
        version, method, size, plain = _unpack(view)
    except Damaged as cause:
        raise place.damaged(cause) from None
    # Version 1 does not state its size, so it has to be unpacked to be skipped.
    new, _ = _rewrite_plain(memoryview(plain), inside if stated and inside else place, visit)
    return None if new is None else _pack(version, method, new, size), size


def _rewrite_plain(view: memoryview, place: Place, visit: Visitor) -> tuple[Buffer | None, int]:
    try:
        entries, size = _entries(view)
    except Damaged as cause:
        raise place.damaged(cause) from None
    new: dict[int, list[bytes | memoryview]] = {}
    for number, (target, body) in enumerate(entries):
        if not (here := place.within(f" entry {number + 1}").entered()):
            continue
        if amdgpu.is_code_object(body):
            if parts := _visit_code_object(body, here, visit):
                new[number] = parts
        elif body and not target.startswith(b"host-"):
            kind = "lto" if bytes(body[:2]) == b"BC" else "unknown"
            visit(Image(kind, arch_of(target.decode(errors="replace")), b"", stored=body), here)
    return _join([(target, new.get(n, [body])) for n, (target, body) in enumerate(entries)]) if new else None, size


def _visit_code_object(body: memoryview, place: Place, visit: Visitor) -> list[bytes | memoryview] | None:
    """The changed code object, with what follows it."""
    old, rest = spool.split_elf(body)
    try:
        image = amdgpu.read_image(old)
    except Damaged as cause:
        raise place.damaged(cause) from None
    return None if (new := visit(image, place)) is None else [new, rest]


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


def _join(entries: list[tuple[bytes, list[bytes | memoryview]]]) -> Buffer:
    head = bytearray(MAGIC + len(entries).to_bytes(8, "little"))
    body: list[bytes | memoryview] = []
    end = len(head) + sum(_ENTRY.size + len(target) for target, _ in entries)
    for target, parts in entries:
        padding, size = -end % _ALIGNMENT, sum(map(len, parts))
        head += _ENTRY.pack(end + padding, size, len(target)) + target
        body += [bytes(padding), *parts]
        end += padding + size
    return spool.collect([bytes(head), *body])


def _header(view: memoryview) -> tuple[Any, ...]:
    """The version, the method, the whole size or 0, the unpacked size, the hash, and the header's own size."""
    if not (header := _HEADERS.get(int.from_bytes(view[4:6], "little"))) or len(view) < header.size:
        raise Damaged("it is compressed in a way that this sasswrap does not know")
    _, version, method, size, plain_size, digest = header.unpack_from(view)
    return version, method, size or 0, plain_size, digest, header.size


def _unpack(view: memoryview) -> tuple[int, int, int, Buffer]:
    """The version, the method, the packed size with its header, and the plain bundle."""
    import zlib

    import zstandard

    version, method, size, plain_size, digest, start = _header(view)
    if plain_size > MAX_UNPACKED_BYTES:
        raise Damaged(f"it unpacks to {plain_size:,} bytes, over the limit of 1 GiB")
    packed, used = view[start : size or len(view)], 0
    stream = zlib.decompressobj() if method == _ZLIB else zstandard.ZstdDecompressor().decompressobj()

    def unpacked() -> Iterator[bytes]:
        """A little at a time, so that a frame cannot take much more room than the header asked for."""
        nonlocal used
        made = 0
        while not stream.eof and used < len(packed) and made <= plain_size:
            yield (result := stream.decompress(piece := packed[used : used + 1024]))
            used, made = used + len(piece), made + len(result)

    try:
        plain = spool.collect(unpacked())
    except (zlib.error, zstandard.ZstdError):
        plain = b""
    if method not in (_ZLIB, _ZSTD) or not stream.eof or len(plain) != plain_size or _hash(plain) != digest:
        raise Damaged(f"its compressed data does not unpack to the {plain_size:,} bytes promised")
    return version, method, size or start + used - len(stream.unused_data), plain


def _pack(version: int, method: int, plain: Buffer, room: int) -> bytes:
    """It fills `room` if it can, as clang-offload-bundler takes nothing after the data."""
    import zlib

    header = _HEADERS[version]
    for level in (9, 19, 22):
        packed = zlib.compress(plain, 9) if method == _ZLIB else compression.pack_zstd(plain, level)
        if (spare := room - header.size - len(packed) - _SKIPPED.size) >= 0:
            if method == _ZSTD and version > 1:
                packed += _SKIPPED.pack(_SKIPPABLE, spare) + bytes(spare)
            break
    size = header.size + len(packed) if version > 1 else b""
    return header.pack(_COMPRESSED, version, method, size, len(plain), _hash(plain)) + packed


def _hash(plain: Buffer) -> bytes:
    import hashlib

    hasher = hashlib.md5(usedforsecurity=False)
    for piece in spool.pieces(plain):
        hasher.update(piece)
    return hasher.digest()[:8]
