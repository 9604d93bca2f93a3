"""The hazards that an edit adds. It is judged against the code from before, which is taken to be right."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import compress, count
from operator import ne

from sasswrap.ir.sass.analysis import registers, unwritten
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.hazards import barriers, latencies, reuse, spacing, stalls, units, verify, waits
from sasswrap.ir.sass.hazards.code import Code, Hazard, Kind
from sasswrap.ir.sass.hazards.versions import Versions
from sasswrap.ir.sass.legality import LocatedEdit


class NewHazard(LocatedEdit):
    def __init__(self, added: list[Hazard], function: Function) -> None:
        more = f" (and {len(added) - 1} more)" if added[1:] else ""
        article = "an" if added[0].kind is Kind.UNWRITTEN else "a"
        super().__init__(f"it adds {article} {added[0].describe(function)}{more}", added[0].first, added[0].second)


def added(new: Code, old: Code, origins: Sequence[int]) -> list[Hazard]:
    """What the model shows to be wrong, or else what the compiler's code was protected from and this is not.

    `origins` has the index in `old` of each instruction.
    """
    differing = map(new.offsets.index, new.function._changes_since(old.function))
    changed = sorted({*differing, *compress(count(), map(ne, origins, count()))})
    pairs = ((index, new.facts[index].word, old.facts[origins[index]].word) for index in changed)
    rewritten = {index for index, a, b in pairs if a != b and not units.are_scheduled_alike(new.sm, a, b)}
    versions = Versions(new, old, origins, changed, rewritten)
    too_close = list(spacing.hazards(versions))
    found = [
        *barriers.hazards_since(new, old, origins),
        *_not_in_both(versions, partial(_flags_and_registers, changed)),
    ]
    if rewritten or too_close:  # Else no dependence is new, and none has come closer than is safe.
        found += _not_in_both(versions, _stalls)
    found = found or [*waits.hazards(versions), *too_close]
    return verify.in_order([*found, *(_unwritten(versions) if rewritten else ())])


def added_by_other_code(new: Code, old: Code) -> list[Hazard]:
    """For code that was compiled anew, and is no edit of `old`: the hazards that are not at the same place there."""
    return _excused(
        verify.examine(new, strict=True).hazards, lambda: verify.examine(old, strict=True).hazards, new, old
    )


def _flags_and_registers(changed: list[int], code: Code) -> list[Hazard]:
    flags = reuse.hazards(code, idle_flags=True, changed=changed)
    return [*stalls.barriers_not_yet_set(code), *flags, *verify.registers_beyond(code)]


def _stalls(code: Code) -> list[Hazard]:
    table = latencies.load(code.sm)
    return list(stalls.hazards(code, table, table.slow_shapes(code)))


def _not_in_both(versions: Versions, find: Callable[[Code], list[Hazard]]) -> list[Hazard]:
    return _excused(find(versions.new), lambda: find(versions.old), versions.new, versions.old, versions.origins)


def _excused(
    found: list[Hazard], find_old: Callable[[], list[Hazard]], new: Code, old: Code, origins: Sequence[int] = ()
) -> list[Hazard]:
    """`found` without the hazards that `old` has too, and no less badly."""

    def key(hazard: Hazard, code: Code, origins: Sequence[int]) -> tuple[object, ...]:
        first, second = (code.offsets.index(offset) for offset in (hazard.first, hazard.second))
        ends = (origins[first], origins[second]) if origins else (first, second)
        # An idle flag is reported with whatever follows it, and a stale one with its taker.
        return hazard.kind, hazard.register, ends[0], hazard.reason if hazard.kind is Kind.REUSE else ends[1]

    had: dict[tuple[object, ...], int] = {}
    for hazard in sorted(find_old() if found else (), key=lambda hazard: hazard.missing):
        had[key(hazard, old, ())] = hazard.missing
    return [hazard for hazard in found if had.get(key(hazard, new, origins), -1) < hazard.missing]


def _unwritten(versions: Versions) -> Iterator[Hazard]:
    new, old = versions.new, versions.old
    found = unwritten.reads(new.function, new.flow)
    had = unwritten.reads(old.function, old.flow) if found else {}
    for index, bits in found.items():
        if fresh := bits & ~had.get(versions.origins[index], 0):
            register = registers.names(fresh)[0]
            yield new.hazard(Kind.UNWRITTEN, index, index, register, f"it reads {register}, which no path has written")
