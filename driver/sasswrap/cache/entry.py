"""The one format of every store: a list of byte strings, compressed and checksummed.

An entry holds data alone. Whatever is wrong with one, it is a miss.
"""

from __future__ import annotations

import lz4.block

from sasswrap import files

FAMILY = b"sasswrap cache "
HEADER = FAMILY + b"1\n"
MAX_BYTES = 1 << 30
_START = len(HEADER) + 40
_MAX_PARTS = 1 << 16


def pack(key: str, parts: list[bytes]) -> bytes:
    """Raises OSError for what `unpack` would refuse."""
    if sum(map(len, parts)) + 8 * len(parts) > MAX_BYTES or len(parts) > _MAX_PARTS:
        raise OSError("too large for the cache")
    body = lz4.block.compress(b"".join(piece for part in parts for piece in (len(part).to_bytes(8, "little"), part)))
    packed: bytes = HEADER + _checksum(key, body) + body
    return packed


def unpack(key: str, data: bytes) -> list[bytes] | None:
    body = memoryview(data)[_START:]
    if data[:_START] != HEADER + _checksum(key, body) or int.from_bytes(body[:4], "little") > MAX_BYTES:
        return None
    try:
        data = lz4.block.decompress(body)
    except (lz4.block.LZ4BlockError, ValueError):
        return None
    parts: list[bytes] = []
    position = 0
    while position < len(data) and len(parts) < _MAX_PARTS:
        end = position + 8 + int.from_bytes(data[position : position + 8], "little")
        parts.append(data[position + 8 : end])
        position = end
    return parts if position == len(data) else None


def _checksum(key: str, body: bytes | memoryview) -> bytes:
    """It covers the key too, so that an entry under the wrong name is a miss."""
    return files.digest(key.encode(), body).encode()
