"""SPIR-V that is spelled out as a list of numbers, bare or in a C header."""

from __future__ import annotations

import re
from dataclasses import dataclass

from sasswrap.containers import spirv
from sasswrap.containers.image import Place, Visitor
from sasswrap.errors import Damaged

# The magic number, in items of 8, 4, 2 and 1 bytes.
_STARTS = {
    8: rb"0x[0-9a-f]{8}07230203",
    4: rb"0x07230203",
    2: rb"0x0203,\s*0x0723",
    1: rb"(?:0x03,\s*0x02,\s*0x23,\s*0x07|3,\s*2,\s*35,\s*7)",
}
_NUMBER = rb"(?:0x[0-9a-f]+|\d+)"
_START = re.compile(
    rb"(?:\A|\{|^[ \t]*//.*\n)\s*(?=%b\s*,)" % b"(?:%b)" % b"|".join(b"(%b)" % s for s in _STARTS.values()), re.I | re.M
)
_LIST = re.compile(rb"%b(?:\s*,\s*%b)*" % (_NUMBER, _NUMBER), re.IGNORECASE)
_GAP = re.compile(rb"\s*,\s*")
_SIZE = re.compile(rb"(?<=_sizeInBytes = )\d+")
_LISTING = re.compile(rb"\A#if 0\r?\n.*?\n#endif\r?\n\s*", re.DOTALL)  # dxc starts a header with the disassembly.


@dataclass(frozen=True)
class Embedded:
    data: bytes
    _before: bytes
    _list: bytes
    _after: bytes
    _width: int

    def holding(self, data: bytes) -> bytes:
        """The text with another module in it, laid out as the old one was."""
        width, gaps = self._width, _GAP.findall(self._list, 0, 4096)
        per_line = next((count for count, gap in enumerate(gaps, 1) if b"\n" in gap), len(data))
        spelling = b"0x%%0%dx" % (2 * width) if self._list[:2].lower() == b"0x" else b"%d"
        items = [spelling % int.from_bytes(data[i : i + width], "little") for i in range(0, len(data), width)]
        lines = (gaps[0].join(items[start : start + per_line]) for start in range(0, len(items), per_line))
        body = next((gap for gap in gaps if b"\n" in gap), b"").join(lines)
        return _LISTING.sub(b"", self._before) + body + _SIZE.sub(b"%d" % len(data), self._after, count=1)


def find(text: bytes, start: int = 0) -> Embedded | None:
    """The first module in the text. Raises `Damaged`."""
    if not (found := _START.search(text, start)) or not (numbers := _LIST.match(text, found.end())):
        return None
    width = next(width for width, group in zip(_STARTS, found.groups(), strict=True) if group)
    try:
        data = b"".join(int(item, 0).to_bytes(width, "little") for item in _GAP.split(numbers[0]))
    except (ValueError, OverflowError):
        raise Damaged(f"its list of numbers has one that is no {8 * width}-bit number") from None
    before, after = text[: numbers.start()], text[numbers.end() :]
    if size := _SIZE.search(after):
        data = data[: int(size[0])]
    return Embedded(data, before, numbers[0], after, width)


def starts(text: bytes) -> list[int]:
    return [found.end() for found in _START.finditer(text)]


def is_embedded(data: bytes | memoryview) -> bool:
    return b"\0" not in bytes(data[:4096]) and bool(_START.search(data))


def rewrite(text: bytes, place: Place, visit: Visitor) -> bytes | None:
    """Visits each module in the text."""
    new, rest = text, len(text)
    while True:
        try:
            if not (found := find(new, len(new) - rest)):
                return None if new is text else new
            image = spirv.read_image(found.data)
        except Damaged as cause:
            raise place.damaged(cause) from None
        if (data := visit(image, place)) is not None:
            new = found.holding(data)
        rest = len(found._after) - 1
