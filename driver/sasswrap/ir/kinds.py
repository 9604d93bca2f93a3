"""The kinds of image that passes can work on. A new kind is one package and one row."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sasswrap.containers import cubin, ptx
from sasswrap.containers.image import Image
from sasswrap.ir.module import Module
from sasswrap.ir.ptx.module import PtxModule
from sasswrap.ir.sass import architectures
from sasswrap.ir.sass.module import SassModule


@dataclass(frozen=True)
class Kind:
    read: Callable[[bytes], Image]
    lift: Callable[[Image], Module]
    same_but_for_code: Callable[[bytes, bytes], bool] = lambda old, new: False
    """Whether two images differ in instructions alone, so that one can take the other's place in any container."""
    editable_architectures: Sequence[str] | None = None
    """None for all."""
    lost_at_link: Callable[[Image], bool] = lambda image: False
    """Whether a link that is still to come would undo edits to this image."""
    linkable_for: Callable[[list[str], bool], list[str]] = lambda targets, is_machine_code: []
    """The other architectures that a link can make from code for these, given whether that is machine code."""
    made_from: str | None = None
    """The kind that it is compiled from. It is too late for a pass on that."""


KINDS = {
    "cubin": Kind(
        cubin.read_image,
        SassModule.lift,
        cubin.same_but_for_code,
        architectures.EDITABLE_NAMES,
        architectures.lost_at_link,
        architectures.linkable_for,
        made_from="ptx",
    ),
    "ptx": Kind(ptx.read_image, PtxModule.lift),
}
