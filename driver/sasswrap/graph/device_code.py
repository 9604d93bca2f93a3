"""The actions that mark where device code passes. By themselves they change nothing; `patching` replaces them."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from enum import Enum

from sasswrap import files
from sasswrap.containers.image import Image
from sasswrap.graph.actions import Action


@dataclass(frozen=True, kw_only=True)
class Assembling:
    """A run of ptxas on one file, as far as it takes to repeat it with other flags."""

    program: str
    arch: str | None
    flags: tuple[str, ...]
    """These lack the chip, the input and the output."""
    env: tuple[tuple[str, str], ...]
    ptx: str
    edited_ptx: str
    """It reads this file instead, if a pass has written it."""


@dataclass(frozen=True, kw_only=True)
class Handover(Action):
    """Its first input holds an image. If a pass changes that, the new one goes to its output, often the same file."""

    kind: str
    source: str | None
    """None for a device link, whose finished inputs are then in `link_inputs`."""
    link_inputs: tuple[str, ...] = ()
    arch: str | None = None
    """The next four are as an `Image` has them, where its bytes do not tell."""
    max_registers: int | None = None
    toolchain: str | None = None
    llvm_options: tuple[str, ...] = ()
    assembled_by: Assembling | None = None
    """For a cubin, how it was made from PTX."""

    def obstacle(self) -> str | None:
        """Why the image cannot be had, as it has turned out. It follows the words `cannot reach FILE:`."""
        return None

    def take(self) -> bytes | None:
        """The image, or None if the tool wrote none. A tool may not have, as for `-Xptxas --help`."""
        return files.read(self.inputs[0]) if self.inputs and os.path.isfile(self.inputs[0]) else None

    def described(self, image: Image, arch: str | None = None) -> Image:
        """The image with what is known here of its compile."""
        return replace(
            image,
            arch=arch or self.arch or image.arch,
            max_registers=self.max_registers,
            toolchain=self.toolchain,
            llvm_options=self.llvm_options,
        )

    def give(self, data: bytes) -> None:
        files.write(self.outputs[0], data)


class Link(Enum):
    """Where a unit's relocatable code will be linked."""

    HERE = "by this same command"
    BY_DRIVER = "by a later call of the same compiler"
    ELSEWHERE = "by any tool, or at run time"


@dataclass(frozen=True, kw_only=True)
class Unit(Action):
    """The device code of one source file is complete here. Its output is the file that can carry a note to the link."""

    source: str
    architectures: tuple[str, ...] = ()
    relocatable: bool = False
    link: Link = Link.ELSEWHERE
    kinds: tuple[str, ...] = ("cubin",)
    """These are of the images that the link will make."""
    bypasses: str | None = None
    """A kind of image that the link makes anew and out of sight, as with PTX under link-time optimisation."""

    def images(self) -> list[Image]:
        """Its relocatable code, as far as no `Handover` has shown it."""
        return []

    def functions(self) -> set[str]:
        """The symbols that it defines, as far as no image tells."""
        return set()

    def attach(self, note: bytes) -> None:
        path = self.outputs[0]
        files.write(path, (files.read(path) if os.path.exists(path) else b"") + note)


@dataclass(frozen=True, kw_only=True)
class Depfile(Action):
    """Its output is a depfile that the compiler has just written, and that must also list what the passes read."""

    every_rule: bool = False
