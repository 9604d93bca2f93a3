"""One piece of device code, and where in a file it was found."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from sasswrap.errors import Damaged

MAX_UNPACKED_BYTES = 1 << 30


@dataclass(frozen=True)
class Image:
    kind: str
    """One of `ir.kinds.KINDS`, or a kind that is carried through unread: "lto", "host-lto" or "unknown"."""
    arch: str
    data: bytes
    final: bool = True
    """False while a device link is still to come."""
    max_registers: int | None = None
    """For PTX, the limit on the command line of the ptxas that will compile it."""
    toolchain: str | None = None
    """For LLVM IR, the program that made it. LLVM's other tools are beside that."""
    llvm_options: tuple[str, ...] = ()
    """What that program was given for LLVM itself."""


@dataclass(frozen=True)
class Place:
    """The way from a file to an image in it, such as `libx.a(k.o) fatbin 1 entry 2`."""

    label: str

    def within(self, step: str) -> Place:
        return replace(self, label=self.label + step)

    def damaged(self, cause: Damaged | str) -> Damaged:
        return Damaged(f"{self.label} is truncated or damaged: {cause}. Rebuild it or fetch it again.")


Visitor = Callable[[Image, Place], bytes | None]
"""Called for each image. It returns new bytes for the image, or None to leave it."""
