"""The differences between two files as a saved patch, for `diff --patch`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from sasswrap.errors import Error
from sasswrap.ir.module import IllegalEdit
from sasswrap.ir.sass import saved_patch
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.saved_patch import Entry, SavedPatch


def between(
    old_path: str,
    new_path: str,
    changes: Sequence[tuple[str, str, object, object]],
    originals: Iterable[tuple[str, tuple[str, str], str]],
) -> SavedPatch:
    """`changes` has the name, the architecture and both sides of each function that differs; an absent side is None.

    `originals` has the architecture, the `saved_patch.key` and the digest of each SASS function of the old file.
    """
    if not changes:
        raise Error(f"no function differs between {old_path} and {new_path}, so there is no edit to save.")
    entries: list[Entry] = []
    for name, arch, old, new in changes:
        try:
            if not isinstance(old, Function) or not isinstance(new, Function):
                raise IllegalEdit("it is in only one of them" if old is None or new is None else "it is not SASS")
            entries.append(Entry.between(old, new))
        except IllegalEdit as cause:
            raise Error(
                f"the change to {name} ({arch}) from {old_path} to {new_path} cannot be a patch: {cause}. "
                "A patch is an edit of instructions in place, as `sasswrap lower` makes."
            ) from None
    # A namesake with other code, in another unit, must not pass for the compiler's having changed this one.
    edited = {(entry.arch, saved_patch.key(entry.name, entry.caller)): entry for entry in entries}
    pinned = {(entry.arch, entry.name, entry.before) for entry in entries}
    for arch, key, digest in originals:
        if (model := edited.get((arch, key))) and (model.arch, model.name, digest) not in pinned:
            entries.append(Entry(model.name, model.caller, model.arch, digest, digest, []))
            pinned.add((model.arch, model.name, digest))
    return SavedPatch({(e.arch, e.name, e.caller, e.before): e for e in entries}.values())
