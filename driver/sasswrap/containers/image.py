"""One piece of device code, and where in a file it was found."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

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
    stored: bytes | memoryview = field(default=b"", compare=False, repr=False, kw_only=True)
    """For a kind that is not read, its bytes as the file holds them, by which two such images can be compared."""
    max_registers: int | None = None
    """For PTX, the limit on the command line of the ptxas that will compile it."""
    toolchain: str | None = None
    """For LLVM IR, the program that made it, beside which are LLVM's other tools. For PTX, the build's ptxas."""
    llvm_options: tuple[str, ...] = ()
    """What that program was given for LLVM itself, or the flags of ptxas."""


@dataclass(frozen=True)
class Place:
    """The way from a file to an image in it, such as `libx.a(k.o) fatbin 1 entry 2`."""

    label: str
    gate: Callable[[], bool] | None = field(default=None, compare=False, repr=False)
    """It is asked once for each part of the file that is unpacked as a whole, and a False skips that part."""

    def within(self, step: str) -> Place:
        return Place(self.label + step, self.gate)

    def entered(self) -> Place | None:
        """This place as a part that is to be read, or None if the gate skips it."""
        return self if self.gate is None else Place(self.label) if self.gate() else None

    def damaged(self, cause: Damaged | str) -> Damaged:
        return Damaged(f"{self.label} is truncated or damaged: {cause}. Rebuild it or fetch it again.")


Visitor = Callable[[Image, Place], bytes | None]
"""Called for each image. It returns new bytes for the image, or None to leave it."""
