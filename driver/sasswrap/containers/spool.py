"""Large contents wait in nameless temporary files, so that an image at the size limit is in memory only once."""

from __future__ import annotations

import io
import mmap
import os
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING

from sasswrap import files
from sasswrap.containers.elf import Elf
from sasswrap.errors import Damaged

if TYPE_CHECKING:
    from sasswrap.files import Buffer

LARGE = 64 << 20
PIECE = 8 << 20


def blank(size: int) -> mmap.mmap:
    import tempfile

    with tempfile.TemporaryFile() as file:
        os.posix_fallocate(file.fileno(), 0, size)  # A full disk is an error here, and would be a signal later.
        return mmap.mmap(file.fileno(), size)


def collect(parts: Iterable[bytes | memoryview]) -> bytes | mmap.mmap:
    """The parts in a row: in memory, or in a file if they are large."""
    held, size = [], 0
    rest = (piece for part in parts for piece in pieces(part))
    for piece in rest:
        held.append(piece)
        if (size := size + len(piece)) > LARGE:
            import tempfile

            with tempfile.TemporaryFile() as file:
                file.writelines(chain(held, rest))
                file.flush()
                return mmap.mmap(file.fileno(), 0)
    return b"".join(held)


def pieces(data: Buffer | memoryview) -> Iterator[memoryview]:
    """The contents a little at a time. The pages of a mapped file are given back on the way."""
    view = memoryview(data)
    for start in range(0, len(view), PIECE):
        yield view[start : start + PIECE]
        if isinstance(view.obj, mmap.mmap) and len(view) > PIECE:
            files.release(view.obj)


def to_bytes(data: Buffer | memoryview) -> bytes:
    if isinstance(data, bytes) or len(data) <= LARGE:
        return bytes(data)
    copy = io.BytesIO()  # Its value is its own buffer, and not a second copy.
    copy.writelines(pieces(data))
    return copy.getvalue()


def split_elf(data: Buffer | memoryview) -> tuple[bytes, memoryview]:
    """An ELF image, and what follows it if that is too large to carry along."""
    view = memoryview(data)
    try:
        end = Elf(view).extent() if len(view) > LARGE else len(view)
    except Damaged:  # The image's own reader tells why.
        end = LARGE
    return (to_bytes(view[:end]), view[end:]) if len(view) - end > LARGE else (to_bytes(data), memoryview(b""))


def without_final_zeros(data: Buffer | memoryview) -> bytes:
    end = start = 0
    for piece in pieces(data):
        end = start + kept if (kept := len(bytes(piece).rstrip(b"\0"))) else end
        start += len(piece)
    return to_bytes(memoryview(data)[:end])
