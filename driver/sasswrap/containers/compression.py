"""The two codecs of fatbin entries."""

from __future__ import annotations

from sasswrap.containers.image import MAX_UNPACKED_BYTES
from sasswrap.errors import Damaged

LZ4 = 0x2000
ZSTD = 0x8000
MOST_EFFORT = 3
_LZ4_LEVELS = (2, 6, 9, 12)
_ZSTD_LEVELS = (9, 16, 19, 22)


def unpack(flags: int, packed: bytes, size: int) -> bytes:
    if size > MAX_UNPACKED_BYTES:
        raise Damaged(f"it unpacks to {size:,} bytes, over the limit of 1 GiB")
    data = _unpack_lz4(packed, size) if flags & LZ4 else _unpack_zstd(packed, size)
    if data is None or len(data) != size:
        raise Damaged(f"its compressed data does not unpack to the {size:,} bytes promised")
    return data


def pack(flags: int, data: bytes, effort: int) -> bytes:
    """Each step of `effort`, from 0 to `MOST_EFFORT`, saves a few percent and takes several times as long."""
    if flags & LZ4:
        import lz4.block

        return bytes(lz4.block.compress(data, "high_compression", compression=_LZ4_LEVELS[effort], store_size=False))
    import zstandard

    return zstandard.compress(data, _ZSTD_LEVELS[effort])


def _unpack_lz4(packed: bytes, size: int) -> bytes | None:
    import lz4.block

    try:
        return bytes(lz4.block.decompress(packed, uncompressed_size=size))
    except (lz4.block.LZ4BlockError, ValueError):
        return None


def _unpack_zstd(packed: bytes, size: int) -> bytes | None:
    import zstandard

    try:  # A stream, so that a frame cannot ask for more memory than the entry's header did.
        return zstandard.ZstdDecompressor().stream_reader(packed).read(size + 1)
    except zstandard.ZstdError:
        return None
