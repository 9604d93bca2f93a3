"""The two codecs of fatbin entries."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sasswrap import files
from sasswrap.containers import spool
from sasswrap.containers.image import MAX_UNPACKED_BYTES
from sasswrap.errors import Damaged

if TYPE_CHECKING:
    from sasswrap.files import Buffer

LZ4 = 0x2000
ZSTD = 0x8000
MOST_EFFORT = 3
_LZ4_LEVELS = (2, 6, 9, 12)
_ZSTD_LEVELS = (9, 16, 19, 22)


def unpack(flags: int, packed: bytes | memoryview, size: int) -> Buffer:
    if size > MAX_UNPACKED_BYTES:
        raise Damaged(f"it unpacks to {size:,} bytes, over the limit of 1 GiB")
    data = _unpack_lz4(packed, size) if flags & LZ4 else _unpack_zstd(packed, size)
    if data is None or len(data) != size:
        raise Damaged(f"its compressed data does not unpack to the {size:,} bytes promised")
    return data


def pack(flags: int, data: Buffer, effort: int) -> bytes:
    """Each step of `effort`, from 0 to `MOST_EFFORT`, saves a few percent and takes several times as long."""
    if flags & LZ4:
        import lz4.block

        packed = lz4.block.compress(data, "high_compression", compression=_LZ4_LEVELS[effort], store_size=False)
        files.release(data)
        return bytes(packed)
    return pack_zstd(data, _ZSTD_LEVELS[effort])


def pack_zstd(data: Buffer, level: int) -> bytes:
    import zstandard

    if isinstance(data, bytes):
        return zstandard.compress(data, level)
    stream = zstandard.ZstdCompressor(level).compressobj(len(data))
    return b"".join([*map(stream.compress, spool.pieces(data)), stream.flush()])


def _unpack_lz4(packed: bytes | memoryview, size: int) -> Buffer | None:
    if size > spool.LARGE:
        import cramjam  # The lz4 package holds its result twice, and cannot write to a buffer.

        try:
            whole = cramjam.lz4.decompress_block_into(packed, data := spool.blank(size), size) == size
        except cramjam.DecompressionError:
            return None
        files.release(data)
        return data if whole else None
    import lz4.block

    try:
        return bytes(lz4.block.decompress(packed, uncompressed_size=size))
    except (lz4.block.LZ4BlockError, ValueError):
        return None


def _unpack_zstd(packed: bytes | memoryview, size: int) -> Buffer | None:
    import zstandard

    try:  # A stream, so that a frame cannot ask for more memory than the entry's header did.
        stream = zstandard.ZstdDecompressor().stream_reader(packed)
        if size <= spool.LARGE:
            return stream.read(size + 1)
        return spool.collect(stream.read(spool.PIECE) for _ in range(size // spool.PIECE + 1))
    except zstandard.ZstdError:
        return None
