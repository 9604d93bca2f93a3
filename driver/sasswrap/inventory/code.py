"""The instructions that differ between two entries. The images that hold them are read a second time for that."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeVar, cast

from sasswrap.binaries import selection
from sasswrap.binaries.selection import Filter
from sasswrap.containers import amdgpu, cubin, spool
from sasswrap.engine import run as engine
from sasswrap.inventory import alignment, builds, entries, fingerprints, symbols
from sasswrap.inventory.builds import Build
from sasswrap.inventory.changes import Change, Comparison, Value
from sasswrap.inventory.entries import OUTSIDE, UNREAD, Entry
from sasswrap.inventory.scanning import Address, Found, Scan
from sasswrap.ir.module import TextModule, TextRoutine
from sasswrap.ir.sass import listing
from sasswrap.ir.sass.function import Function
from sasswrap.ir.source_lines import Line, LineTable

T = TypeVar("T")
Spills = list[dict[str, object]]
_OWN_NAMES = {"registers": "vgprs", "stack": "scratch", "spills": "vgpr_spills", "allocated_vgprs": "vgprs"}


class Row(NamedTuple):
    sign: str
    offset: int | None
    text: str
    source: Line | None = None


@dataclass
class Body:
    """The code of one function, or the text that stands for what is outside the functions."""

    name: str
    places: range
    """The offset of each instruction of SASS, or the number of each line of anything else."""
    text: Callable[[int], str]
    resources: Mapping[str, int | None] = field(default_factory=dict)
    words: bytes | None = None
    source: Callable[[int], Line | None] = lambda place: None
    function: Function | None = None

    def row(self, sign: str, place: int) -> Row:
        return Row(sign, None if self.words is None else place, self.text(place), self.source(place))


@dataclass
class Difference:
    """Of one function. A kernel's private copies of other functions have their own."""

    change: Change
    name: str
    old: Body | None = None
    new: Body | None = None
    is_own: bool = True

    @property
    def status(self) -> str:
        return (
            self.change.status
            if self.is_own
            else "changed"
            if self.old and self.new
            else "added"
            if self.new
            else "removed"
        )

    @cached_property
    def resources(self) -> dict[str, tuple[Value, Value]]:
        """Under the names that the kind of code has for them, and then the common figures that those do not tell."""
        found: dict[str, tuple[Value, Value]] = {}
        if self.old and self.new:
            old, new = self.old.resources, self.new.resources
            found = {name: (old[name], new[name]) for name in old if old[name] != new[name]}
        for name, pair in self.change.figures.items() if self.is_own else ():
            twins = (_OWN_NAMES.get(name),) if name != "static_shared" else ("shared", "lds")
            if not any(found.get(twin or "") == pair for twin in twins):
                found[name] = pair
        return found

    @cached_property
    def rows(self) -> list[Row]:
        old, new = self.old, self.new
        if old is None or new is None:
            return []
        if old.words is not None and new.words is not None and len(old.words) == len(new.words):
            step = new.places.step
            starts = range(0, len(new.words), step) if old.words != new.words else ()
            changed = [at // step for at in starts if old.words[at : at + step] != new.words[at : at + step]]
            return [row for n in changed for row in (old.row("-", old.places[n]), new.row("+", new.places[n]))]
        found = []
        for left, right in alignment.hunks(*([body.text(place) for place in body.places] for body in (old, new))):
            found += [old.row("-", old.places[n]) for n in left] + [new.row("+", new.places[n]) for n in right]
        return found

    @cached_property
    def data_flow(self) -> str | None:
        """How an edit of SASS in place changes what the function computes, if it does."""
        from sasswrap.ir.sass import equivalence

        old, new = (body.function if body else None for body in (self.old, self.new))
        return None if old is None or new is None else equivalence.change_of_meaning(new, old)

    @property
    def count(self) -> int:
        return max(Counter(row.sign for row in self.rows).values(), default=0)

    @property
    def size(self) -> int:
        """In what `count` counts."""
        return max((len(body.places) for body in (self.old, self.new) if body), default=0)


def differences(comparison: Comparison, chosen: Filter, with_code: bool) -> list[Difference]:
    """One for each change. `with_code` needs both builds' files, and gives one for each function that differs."""
    if not with_code:
        return [Difference(change, change.entry.symbol or change.entry.name) for change in comparison.changes]
    paired = [change for change in comparison.changes if change.old and change.new]
    olds, news = (
        _revisit(build, [cast(Entry, getattr(change, side)) for change in paired], _bodies)
        for side, build in (("old", comparison.old), ("new", comparison.new))
    )
    found: list[Difference] = []
    for change in comparison.changes:
        found += _of_change(change, olds.get(id(change.old), []), news.get(id(change.new), []), chosen)
    return found


def _of_change(change: Change, olds: list[Body], news: list[Body], chosen: Filter) -> Iterator[Difference]:
    name = change.entry.symbol
    own = Difference(change, name, *(olds[0], news[0]) if olds and news else ())
    sides: list[dict[tuple[str, int], Body]] = [{}, {}]
    for side, bodies in zip(sides, (olds, news), strict=True):
        seen: Counter[str] = Counter()
        for body in bodies[1:]:
            seen[key := symbols.stable(body.name, with_file=False)] += 1
            side[key, seen[key]] = body
    bodies_by_key = (sides[0] | sides[1]).items()
    parts = [Difference(change, body.name, sides[0].get(key), sides[1].get(key), False) for key, body in bodies_by_key]
    parts = [part for part in parts if not (part.old and part.new and part.old.words == part.new.words)]
    is_chosen = chosen.wants_symbols([name])
    if is_chosen and (not parts or own.rows or own.resources or change.differences != ["code"]):
        yield own
    yield from (part for part in parts if is_chosen or chosen.wants_symbols([part.name]))


def spill_lines(build: Build, kernels: Sequence[Entry]) -> dict[int, Spills]:
    """The source lines at which each of these kernels spills, by the `id` of its entry."""

    def of_image(found: Found) -> Callable[[str, int], Spills]:
        parsed = cubin.parse(found.image.data)
        table, codes = LineTable(parsed), {code.name: code for code in parsed.functions()}
        return lambda symbol, _: table.spills(codes[symbol], range(codes[symbol].size))

    return _revisit(build, [k for k in kernels if k.kind == "cubin" and k.figures.get("spills")], of_image)


def _revisit(build: Build, wanted: Sequence[Entry], opened: Callable[[Found], Callable[[str, int], T]]) -> dict[int, T]:
    """`opened` gives a function of a symbol and of the number of its namesakes before it in the image."""
    ids, seen = set(map(id, wanted)), Counter[object]()
    by_image: dict[Address, list[tuple[Entry, int]]] = {}
    for entry in build.entries if wanted else ():
        if entry.address and id(entry) in ids:
            by_image.setdefault(entry.address, []).append((entry, seen[entry.address, entry.symbol]))
        seen[entry.address, entry.symbol] += 1

    def work(found: Found) -> dict[int, T] | None:
        if found.address not in by_image:
            return None
        take = opened(found)
        return {id(entry): take(entry.symbol, number) for entry, number in by_image[found.address]}

    results: dict[int, T] = {}
    scan = Scan(build.sources, work, {address[:2] for address in by_image})
    scan.run(results.update, parallel=False)
    builds.fail_on([problem for problem in scan.problems if problem not in build.problems])
    return results


def _bodies(found: Found) -> Callable[[str, int], list[Body]]:
    """For a symbol, its own body and then those of its private copies of other functions."""
    image = found.image
    if not entries.is_readable(image):
        return lambda symbol, _: [_of_lines(UNREAD, [])]
    if image.kind == "cubin":
        return _sass_bodies(found)
    if image.kind == "ptx":
        return _ptx_bodies(found)
    module = cast(TextModule, engine.lift(image, found.place))
    functions = _by_name(module.functions)

    def bodies(symbol: str, number: int) -> list[Body]:
        if symbol != OUTSIDE:
            return [_of_routine(functions[symbol][number])]
        is_amd = image.kind == "amdgpu"
        lines = fingerprints.amd_data_lines(amdgpu.parse(image.data)) if is_amd else module.preamble.splitlines()
        return [_of_lines(OUTSIDE, lines)]

    return bodies


def _by_name(functions: Iterable[TextRoutine]) -> dict[str, list[TextRoutine]]:
    found: dict[str, list[TextRoutine]] = {}
    for function in functions:
        found.setdefault(function.name, []).append(function)
    return found


def _of_lines(name: str, lines: Sequence[str], resources: Mapping[str, int | None] | None = None) -> Body:
    return Body(name, range(len(lines)), lines.__getitem__, resources or {})


def _of_routine(function: TextRoutine) -> Body:
    return _of_lines(function.name, function.text.splitlines(), function.figures)


def _ptx_bodies(found: Found) -> Callable[[str, int], list[Body]]:
    module = fingerprints.PtxDigests(found.image.data)
    places = {span.name: module.body(span) for span in module.spans} | {OUTSIDE: module.outside}
    functions = _by_name(cast(TextModule, engine.lift(found.image, found.place)).functions)

    def bodies(symbol: str, _: int) -> list[Body]:
        resources = functions[symbol][0].figures if symbol in functions else {}
        return [_of_lines(symbol, module.lines(places[symbol]), resources)]

    return bodies


def _sass_bodies(found: Found) -> Callable[[str, int], list[Body]]:
    module = selection.lift(found.image, found.place)
    table, sections = LineTable(module._cubin), dict[str, list[Function]]()
    for function in module.functions:
        sections.setdefault(function.caller or function.name, []).append(function)

    def body(function: Function) -> Body:
        made = Body(
            function.name,
            function._span,
            lambda offset: listing.line(function, offset, function._load(offset), not module.uneditable),
            {} if function.caller else vars(function.resources),
            function.code,
            lambda offset: table.at(function._section, offset),
            function,
        )
        if len(found.image.data) > spool.LARGE:  # The image must be gone from memory before the other side's is read.
            rows = {offset: made.row("", offset) for offset in made.places}
            made.text, made.source, made.function = lambda at: rows[at].text, lambda at: rows[at].source, None
        return made

    def bodies(symbol: str, _: int) -> list[Body]:
        if symbol == OUTSIDE:
            return [_of_lines(OUTSIDE, list(fingerprints.CubinDigests(module._cubin).data_lines()))]
        return list(map(body, sections[symbol]))

    return bodies
