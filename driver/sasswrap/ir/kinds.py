"""The kinds of image that passes can work on. A new kind is one package and one row."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module

from sasswrap.containers.image import Image
from sasswrap.ir.module import Module

_HOMES = {
    "cubin": "sass.module",
    "ptx": "ptx.module",
    "amdgpu": "amdgpu.module",
    "llvm": "llvm.module",
    "spirv": "spirv.module",
    "regions": "regions.module",
}
"""The module under `ir` that has each kind's `KIND`. It is imported when it is first needed."""
TITLES = {
    "cubin": "SASS",
    "ptx": "PTX",
    "amdgpu": "AMD machine code",
    "llvm": "LLVM IR",
    "spirv": "SPIR-V",
    "regions": "region IR",
}
VENDORS = {
    "cubin": ("NVIDIA",),
    "ptx": ("NVIDIA",),
    "amdgpu": ("AMD",),
    "llvm": ("AMD", "NVIDIA"),
    "spirv": ("any",),
    "regions": ("any",),
}
"""Whose chips each kind is compiled for. A shader's architecture is its stage."""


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
    programs: Callable[[Image], list[str]] = lambda image: []
    """Those that may read and rewrite an image for the engine. They enter cache keys."""
    prepare: Callable[[], object] = lambda: None
    """Loads what checking an edit will need. It is called while the compiler runs."""
    keeps_functions: bool = False
    """Whether every edit leaves a module the same functions in the same order."""


class _Kinds(Mapping[str, Kind]):
    def __getitem__(self, name: str) -> Kind:
        kind: Kind = import_module(f"sasswrap.ir.{_HOMES[name]}").KIND
        return kind

    def __contains__(self, name: object) -> bool:
        return name in _HOMES

    def __iter__(self) -> Iterator[str]:
        return iter(_HOMES)

    def __len__(self) -> int:
        return len(_HOMES)


KINDS = _Kinds()


def runs_on(kind: str, pattern: str, vendors: Sequence[str] = ()) -> bool:
    """Whether code of this kind can be for an architecture that the pattern names. One that starts with a glob may."""
    vendor = "NVIDIA" if pattern.startswith("sm") else "AMD" if pattern.startswith(("gfx", "amd")) else "any"
    return pattern.startswith(("*", "?", "[", "s*", "g*")) or vendor in (vendors or VENDORS[kind])
