"""Puts kernels from one cubin in the place of their namesakes in another.

Both must come from one ptxas and the whole of one module. Only then do variables have the same addresses in both, and
a kernel carries a copy of each function that it calls.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from sasswrap.containers.grafting import attributes, reader, writer
from sasswrap.containers.grafting.layout import NotUnderstood
from sasswrap.containers.grafting.records import Module, Part, Record

_Item = TypeVar("_Item", Part, Record)
_EICOMPAT_ISA_CLASS = 2
_COMMAND_LINE = ".note.nv.tkinfo"


def graft(base: bytes, donor: bytes, kernels: Collection[str], aliases: Mapping[str, str] | None = None) -> bytes:
    """`aliases` has the true names of kernels that the donor was assembled with under others.

    Raises `NotUnderstood` if the result might not be sound.
    """
    old, new, moved = reader.read(base), reader.read(donor, aliases), set(kernels)
    if missing := moved - (old.functions & new.functions):
        raise NotUnderstood(f"one of the two cubins lacks {min(missing)}")
    if (old.layout.identity, old.layout.flags) != (new.layout.identity, new.layout.flags):
        raise NotUnderstood("the ELF header would change")
    for kernel in sorted(moved):
        if _launch_interface(old, kernel) != _launch_interface(new, kernel):
            raise NotUnderstood(f"the parameters or the launch bounds of {kernel} would change")
    if moved == old.functions:
        return writer.write(new)
    for module in (old, new):
        _require_self_contained(module, moved)
    parts = _merge(old.parts, new.parts, moved)
    return writer.write(replace(old, parts=[part if part.owner else _shared(part, old, new, moved) for part in parts]))


def _launch_interface(module: Module, kernel: str) -> list[bytes]:
    part = module.by_name.get(f".nv.info.{kernel}")
    return sorted(item.data for item in part.records if item.data[1] in attributes.LAUNCH_INTERFACE) if part else []


def _require_self_contained(module: Module, moved: set[str]) -> None:
    """Code that refers to another function's may depend on how that was compiled."""
    owners = {(part.key, item.key): item.owner for part in module.parts for item in part.records}
    for item in (item for part in module.parts for item in part.records if item.owner):
        for field in item.fields:
            other = owners.get((field.target.section, field.target.key))
            if other and (other in moved) != (item.owner in moved):
                raise NotUnderstood(f"{item.owner} refers to {other}, which is compiled apart from it")


def _merge(old: Sequence[_Item], new: Sequence[_Item], moved: set[str]) -> list[_Item]:
    """`old`, with what belongs to the moved kernels from `new`. What `old` lacks follows what it follows in `new`."""
    kept = {item.key for item in old if item.owner not in moved}
    incoming: dict[Hashable, _Item] = {i.key: i for i in new if i.owner in moved or not (i.owner or i.key in kept)}
    anchors = kept | ({item.key for item in old} & incoming.keys())
    after: dict[Hashable, list[_Item]] = {}
    anchor: Hashable = None
    for item in new:
        if item.key in anchors:
            anchor = item.key
        elif item.key in incoming:
            after.setdefault(anchor, []).append(item)
    merged = after.get(None, [])
    for item in old:
        if item.key in anchors:
            merged.append(incoming.get(item.key, item))
            merged += after.get(item.key, [])
    return merged


def _shared(part: Part, old: Module, new: Module, moved: set[str]) -> Part:
    """A section that serves the whole module. What belongs to no function must be the same in both cubins."""
    role = reader.role(part.header, None)
    if role == _COMMAND_LINE or role.startswith(reader.PTX_TEXT):
        return part
    mine, theirs = (module.by_name.get(part.key) for module in (old, new))
    ours, donated = (side.records if side else () for side in (mine, theirs))
    if role == ".nv.compat":
        ours, donated = _with_highest_class(ours, donated)
    first, second = ({item.key: item for item in side if not item.owner} for side in (ours, donated))
    if role in reader.NAMES:
        return replace(part, records=_renumbered(_merge(ours, donated, moved)))
    if role == ".symtab":  # Either may name a function of the driver, or a section, that the other has no use for.
        differs = any(first[key] != second[key] for key in first.keys() & second.keys())
    else:
        differs = first != second or _reserved_bytes(mine) != _reserved_bytes(theirs)
    if differs:
        raise NotUnderstood(f"the section {part.key} would change, which the other kernels use too")
    return replace(part, records=_merge(ours, donated, moved))


def _reserved_bytes(part: Part | None) -> int:
    return part.header.size if part and not part.header.has_contents else 0


def _with_highest_class(*sides: Sequence[Record]) -> list[list[Record]]:
    """A module's ISA class is the highest of its kernels'."""
    classes = [item for side in sides for item in side if item.data[1] == _EICOMPAT_ISA_CLASS]
    return [[max(classes, key=lambda one: one.data) if item in classes else item for item in side] for side in sides]


def _renumbered(strings: list[Record]) -> list[Record]:
    numbers = itertools.count()

    def renumber(item: Record) -> Record:
        text = reader.INTERNAL.sub(lambda _: f"$__internal_{next(numbers)}_$", item.data.decode("latin-1"))
        return replace(item, data=text.encode("latin-1"))

    return list(map(renumber, strings))
