"""Static libraries in the GNU and BSD `ar` formats."""

from __future__ import annotations

import os
from collections.abc import Iterator

from sasswrap import files
from sasswrap.containers.image import Place

MAGIC = b"!<arch>\n"
THIN_MAGIC = b"!<thin>\n"

_HEADER_SIZE = 60
_SYMBOL_TABLES = (b"/", b"/SYM64/")
_LONG_NAMES = b"//"


def members(view: memoryview, place: Place) -> Iterator[tuple[str, memoryview]]:
    """The name and contents of each member. A thin archive's members are files elsewhere, and come empty."""
    thin, position, long_names = view[:8] == THIN_MAGIC, len(MAGIC), b""
    index, starts = b"", set()
    while position < len(view):
        header = bytes(view[position : position + _HEADER_SIZE])
        name, size_text = header[:16].rstrip(), header[48:58].strip()
        if header[58:] != b"`\n" or not size_text.isdigit():
            raise place.damaged(f"there is no member header at byte {position:,}")
        size = 0 if thin and name not in (*_SYMBOL_TABLES, _LONG_NAMES) else int(size_text)
        body = view[position + _HEADER_SIZE : position + _HEADER_SIZE + size]
        if len(body) < size:
            raise place.damaged(f"the member at byte {position:,} has {len(body):,} of its {size:,} bytes")
        starts.add(position)
        position += _HEADER_SIZE + size + size % 2
        if name == _LONG_NAMES:
            long_names = bytes(body)
        elif name == b"/":
            index = bytes(body)
        elif name not in _SYMBOL_TABLES:
            if name[:1] == b"/" and name[1:].isdigit():
                name = long_names[int(name[1:]) :].partition(b"\n")[0]
            elif name[:3] == b"#1/" and name[3:].isdigit():
                name, body = bytes(body[: int(name[3:])]).rstrip(b"\0"), body[int(name[3:]) :]
            yield os.fsdecode(name.removesuffix(b"/")), body
    # An archive cut between two members looks whole, but for its index: a u32 count, then u32 offsets.
    offsets = index[4 : 4 + 4 * int.from_bytes(index[:4], "big")]
    if any(int.from_bytes(offsets[i : i + 4], "big") not in starts for i in range(0, len(offsets), 4)):
        raise place.damaged("its index lists a member that is not there")


def outside_members(path: str) -> list[str]:
    """The files that a thin archive stands for. Any other file has none."""
    data = files.load(path)
    if data[:8] != THIN_MAGIC:
        return []
    named = (os.path.join(os.path.dirname(path), name) for name, _ in members(memoryview(data), Place(path)))
    return [member for member in named if os.path.isfile(member) and not os.path.samefile(member, path)]
