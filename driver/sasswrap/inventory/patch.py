"""The functions that differ between two files, as a saved patch."""

from __future__ import annotations

from collections.abc import Sequence

from sasswrap.binaries import patches, selection
from sasswrap.binaries.selection import Filter
from sasswrap.errors import Error
from sasswrap.inventory.code import Difference
from sasswrap.ir.sass import saved_patch
from sasswrap.ir.sass.moves import records
from sasswrap.ir.sass.saved_patch import SavedPatch


def between(old: str, new: str, differences: Sequence[Difference], chosen: Filter) -> SavedPatch:
    changes = []
    for one in differences:
        is_paired = one.status == "changed"
        sides = [(body and body.function) or (one.name if is_paired else None) for body in (one.old, one.new)]
        changes.append((one.name, one.change.entry.arch, sides[0], sides[1]))
    originals: list[tuple[str, tuple[str, str], str]] = []
    if any(one.old and one.old.function for one in differences):
        selection.each_cubin(
            old,
            chosen,
            lambda module, functions, _: originals.extend(
                (module.arch, saved_patch.key(f.name, f.caller), SavedPatch.digest(f)) for f in functions
            ),
        )
    patch = patches.between(old, new, changes, originals)
    for one in differences:
        if one.is_own and one.change.differences != ["code"] and not _has_moved_records(one):
            raise Error(
                f"the change to {one.name} ({one.change.entry.arch}) from {old} to {new} cannot be a patch: "
                "its attributes or its constants differ. A patch is an edit of instructions alone."
            )
    return patch


def _has_moved_records(one: Difference) -> bool:
    """The attributes list the offsets of some instructions, which a patch updates when it moves those."""
    old, new = (body.function if body else None for body in (one.old, one.new))
    if old is None or new is None or set(one.change.differences) != {"code", "attributes"}:
        return False
    return records.differ_in_offsets_alone(new, old)
