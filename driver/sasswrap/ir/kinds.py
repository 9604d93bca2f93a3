"""The kinds of image that passes can work on. A new kind is one package and one row."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sasswrap.containers import cubin
from sasswrap.containers.image import Image
from sasswrap.ir.module import Module
from sasswrap.ir.sass import architectures
from sasswrap.ir.sass.module import SassModule


@dataclass(frozen=True)
class Kind:
    read: Callable[[bytes], Image]
    lift: Callable[[bytes], Module]
    same_but_for_code: Callable[[bytes, bytes], bool]
    """Whether two images differ in instructions alone, so that one can take the other's place in any container."""
    editable_architectures: Sequence[str]
    lost_at_link: Callable[[Image], bool]
    """Whether a link that is still to come would undo edits to this image."""
    linkable_for: Callable[[list[str], bool], list[str]]
    """The other architectures that a link can make from code for these, given whether that is machine code."""


KINDS = {
    "cubin": Kind(
        cubin.read_image,
        SassModule.lift,
        cubin.same_but_for_code,
        architectures.EDITABLE_NAMES,
        architectures.lost_at_link,
        architectures.linkable_for,
    )
}
