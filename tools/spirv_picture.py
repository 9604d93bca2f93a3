"""Render examples/shaders on lavapipe, before and after its passes, to docs/images/shaders.png."""

from __future__ import annotations

import struct
import subprocess
import sys
import tempfile
import zlib
from importlib import import_module
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SIZE, GAP = 280, 8
LIGHT, FOG = struct.pack("4f", -0.6, 0.8, -0.5, 0), struct.pack("4f", 0.7, 0.73, 0.78, 0.11)
STATE = {0: False, 1: 128}


def build(folder: Path) -> tuple[bytes, bytes]:
    example = ROOT / "examples" / "shaders"
    subprocess.run(["make", "-s", "-C", folder, "-f", example / "Makefile", f"VPATH={example}"], check=True)
    return (folder / "before.spv").read_bytes(), (folder / "after.spv").read_bytes()


def render(before: bytes, after: bytes, size: int) -> list[bytes]:
    """The original; the original as the driver specializes it; and the patched one, which needs no fog bound."""
    draw, both = import_module("support.lavapipe").render, {0: LIGHT, 1: FOG}
    return [draw(before, size, both), draw(before, size, both, STATE), draw(after, size, {0: LIGHT})]


def png(panels: list[bytes]) -> bytes:
    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    def row(panel: bytes, y: int) -> bytes:
        return bytes(min(255, round(255 * value)) for value in struct.unpack_from(f"{4 * SIZE}f", panel, 16 * SIZE * y))

    rows = b"".join(b"\0" + bytes(4 * GAP).join(row(panel, y) for panel in panels) for y in range(SIZE))
    header = struct.pack(">IIBBBBB", len(panels) * (SIZE + GAP) - GAP, SIZE, 8, 6, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, (b"IHDR" + header, b"IDAT" + zlib.compress(rows, 9), b"IEND")))


def main() -> None:
    sys.path.append(str(ROOT / "tests"))
    with tempfile.TemporaryDirectory() as folder:
        panels = render(*build(Path(folder)), SIZE)
    if panels[1] != panels[2]:
        sys.exit("The patched shader differs from the driver's own specialization.")
    (ROOT / "docs" / "images" / "shaders.png").write_bytes(png(panels))


if __name__ == "__main__":
    main()
