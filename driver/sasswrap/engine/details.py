"""What a report shows of a function beside its finding: its resources before and after a block, and a bounded diff."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, cast

from sasswrap.engine.findings import Detail
from sasswrap.ir.kinds import KINDS
from sasswrap.ir.module import Module, Routine, TextRoutine

if TYPE_CHECKING:
    from sasswrap.ir.sass.function import Function

# A record is written again on every cache hit, so it has to stay small.
_ROWS_PER_IMAGE = 512
_ROWS_PER_FUNCTION = (4, 128)
_MAX_COMPARED_LINES = 300  # difflib takes quadratic time.
_MAX_LINE = 160


class Details:
    """Of one block on one image. `changes` has the changed offsets, by the index in `before`."""

    def __init__(self, kind: str, before: Module, after: Module, changes: Mapping[int, Sequence[int]]) -> None:
        self._kind, self._before, self._changes = kind, before.functions, changes
        self._after: Sequence[Routine | None] = after.functions
        if not KINDS[kind].keeps_functions:
            found = dict(zip(identities(after), after.functions, strict=True))
            self._after = list(map(found.get, identities(before)))
        least, most = _ROWS_PER_FUNCTION
        self._rows = max(least, min(most, _ROWS_PER_IMAGE // max(1, len(changes))))

    def of(self, index: int) -> Detail:
        old, new = self._before[index], self._after[index]
        detail = Detail(kind=self._kind, before=self._figures(old))
        if old.caller:
            detail["caller"] = old.caller
        if new is None:
            detail["removed"] = True
            return detail
        if new is not old and (figures := self._figures(new)) != detail["before"]:
            detail["after"] = figures
        if index in self._changes and self._kind == "cubin":
            sides = cast("tuple[Function, Function]", (old, new))
            offsets = self._changes[index][: self._rows]
            detail["words"] = [[offset, *(_word(side, offset) for side in sides)] for offset in offsets]
        elif index in self._changes:
            lines = _changed_lines(cast(TextRoutine, old).text, cast(TextRoutine, new).text)
            detail["lines"] = [line[:_MAX_LINE] for line in islice(lines, self._rows)]
            if next(lines, None):
                detail["lines"].append("...")
        return detail

    def _figures(self, function: Routine) -> dict[str, int | None]:
        figures: dict[str, int | None] = {"instructions": len(function)}
        if self._kind != "cubin":
            return figures | dict(cast(TextRoutine, function).figures)
        # A private copy's resources are its kernel's.
        return figures if function.caller else figures | vars(cast("Function", function).resources)


def identities(module: Module) -> Iterator[tuple[str | None, str, int]]:
    """What tells each function from the others when a pass has deleted or moved some."""
    seen: dict[tuple[str | None, str], int] = {}
    for function in module.functions:
        name = (function.caller, function.name)
        seen[name] = seen.get(name, 0) + 1
        yield (*name, seen[name])


def _word(function: Function, offset: int) -> str:
    """Not decoded, which is left to whoever looks at it. Empty past the function's end."""
    return f"{function._load(offset):032x}" if offset in function._span else ""


def _changed_lines(old_text: str, new_text: str) -> Iterator[str]:
    """A unified diff with a line of context, and `...` where lines are left out."""
    import difflib

    old, new = old_text.splitlines(), new_text.splitlines()
    differing = (n for n, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1])
    start = max(0, next(differing, min(len(old), len(new))) - 1)
    stop = start + _MAX_COMPARED_LINES
    for line in islice(difflib.unified_diff(old[start:stop], new[start:stop], n=1, lineterm=""), 3, None):
        yield "..." if line.startswith("@@") else line
    if old[stop:] != new[stop:]:
        yield "..."
