"""The kinds of image that passes can work on. A new kind is one package and one row."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sasswrap.containers.image import Image
from sasswrap.ir.module import Module
from sasswrap.ir.sass import architectures
from sasswrap.ir.sass.module import SassModule


@dataclass(frozen=True)
class Kind:
    lift: Callable[[bytes], Module]
    editable_architectures: Sequence[str]
    lost_at_link: Callable[[Image], bool]
    """Whether a link that is still to come would undo edits to this image."""


KINDS = {"cubin": Kind(SassModule.lift, architectures.EDITABLE_NAMES, architectures.lost_at_link)}
