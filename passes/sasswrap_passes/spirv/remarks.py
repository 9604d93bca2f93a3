"""Running an edit on each selected function, and the words for what it did."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from sasswrap.api import Decline, PassError, Selection
from sasswrap.api.spirv import SpirvFunction

Remarks = Iterator[tuple[SpirvFunction | None, str | Decline]]


def edit_each(selection: Selection, edit: Callable[[SpirvFunction], str]) -> Remarks:
    """`edit` may decline, before it changes anything."""
    for function in selection.functions:
        try:
            if reason := function.uneditable:
                raise Decline(reason)
            yield function, edit(function) if function.blocks else ""
        except Decline as declined:
            yield function, declined
        except LookupError as error:
            raise PassError(
                f"an id or index in {function.name} leads nowhere. Check the module with spirv-val"
            ) from error


def counts(*parts: tuple[int, str, str, str]) -> str:
    """Each part is a number, the noun for one and for several, and what was done to them. Zeros are left out."""
    return ", ".join(f"{n:,} {one if n == 1 else several} {done}" for n, one, several, done in parts if n)
