"""Which entry of the new build is which of the old."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence

from sasswrap.inventory import symbols
from sasswrap.inventory.entries import Entry

Pair = tuple[Entry | None, Entry | None]
Key = Callable[[Entry], Hashable]
Sides = tuple[list[Entry], list[Entry]]
_MAX_CANDIDATES = 40_000


def pairs(old: Sequence[Entry], new: Sequence[Entry]) -> list[Pair]:
    """Entries pair by their symbols, then by their signatures, and last by their names without the parameters.

    If nothing else fits, sm_90 and sm_90a count as one target.
    """
    found: list[Pair] = []
    left: Sides = (list(old), list(new))
    keys: tuple[Key, ...] = (
        lambda entry: (entry.kind, entry.arch, entry.name),
        lambda entry: (entry.kind, entry.arch, symbols.signature(entry.name)),
        lambda entry: _key(entry, symbols.signature(entry.name)),
    )
    for key in keys:
        if all(left):
            left = _pair_by_name(left, key, found)
    left = _pair_across_versions(left, found) if all(left) else left
    groups = _groups(left, lambda entry: _key(entry, symbols.without_parameters(entry.name))) if all(left) else [left]
    for olds, news in groups:
        if len(olds) == len(news) == 1:
            found.append((olds[0], news[0]))
        else:
            found += [*((entry, None) for entry in olds), *((None, entry) for entry in news)]
    return found


def _key(entry: Entry, name: str) -> Hashable:
    return entry.kind, entry.arch.rstrip("af") if entry.kind in ("cubin", "ptx") else entry.arch, name


def _groups(sides: Sides, key: Key) -> Iterator[Sides]:
    groups: dict[Hashable, Sides] = {}
    for side, entries in enumerate(sides):
        for entry in entries:
            if (group := groups.get(name := key(entry))) is None:
                group = groups[name] = ([], [])
            group[side].append(entry)
    return iter(groups.values())


def _pair_by_name(sides: Sides, key: Key, found: list[Pair]) -> Sides:
    left: Sides = ([], [])
    namesakes = []
    for olds, news in _groups(sides, key):
        if len(olds) == len(news) == 1:
            found.append((olds[0], news[0]))
        elif olds and news:
            namesakes.append((olds, news))
        else:
            left[0].extend(olds)
            left[1].extend(news)
    moves = _moves(found) if namesakes else {}
    for group in namesakes:
        for rest, more in zip(left, _pair_namesakes(group, moves, found), strict=True):
            rest += more
    return left


def _pair_across_versions(sides: Sides, found: list[Pair]) -> Sides:
    """CUB and Thrust rework their kernels' template arguments in each release, so there the most alike pair."""
    paired: set[int] = set()
    own = [[entry for entry in side if symbols.library_version(entry.name)] for side in sides]
    for olds, news in _groups((own[0], own[1]), lambda e: _key(e, symbols.template(e.name).rpartition("::")[2])):
        versions = [{symbols.library_version(entry.name) for entry in side} for side in (olds, news)]
        if not 0 < len(olds) * len(news) <= _MAX_CANDIDATES or versions[0] == versions[1]:
            continue
        from rapidfuzz.distance import Indel

        words = {entry.name: symbols.words(entry.name) for entry in (*olds, *news)}
        candidates = [
            (
                Indel.distance(words[a.name], words[b.name]),
                a.file != b.file,
                abs(_size(a) - _size(b)),
                a.name,
                b.name,
                i,
                j,
            )
            for i, a in enumerate(olds)
            for j, b in enumerate(news)
        ]
        for *_, i, j in sorted(candidates):
            if paired.isdisjoint(pair := (id(olds[i]), id(news[j]))):
                paired.update(pair)
                found.append((olds[i], news[j]))
    return [e for e in sides[0] if id(e) not in paired], [e for e in sides[1] if id(e) not in paired]


def _size(entry: Entry) -> int:
    return entry.figures.get("size") or 0


def _moves(found: list[Pair]) -> dict[str, str]:
    """For each old file, the new file that has most of its kernels."""
    votes = Counter((old.file, new.file) for old, new in found if old and new and old.is_kernel)
    return {old: new for (old, new), _ in reversed(votes.most_common())}


def _pair_namesakes(sides: Sides, moves: dict[str, str], found: list[Pair]) -> Sides:
    """The file counts for more than the code, or a kernel that became like its namesake would seem unchanged."""
    olds = set(map(id, sides[0]))

    def file(entry: Entry) -> str:
        return moves.get(entry.file, entry.file) if id(entry) in olds else entry.file

    keys: tuple[Key, ...] = (
        lambda entry: (entry.file, entry.code, entry.attributes),
        lambda entry: entry.file,
        lambda entry: (file(entry), entry.code, entry.attributes),
        file,
        lambda entry: (os.path.basename(entry.file), entry.code, entry.attributes),
        lambda entry: os.path.basename(entry.file),
        lambda entry: (entry.code, entry.attributes),
        lambda entry: None,
    )
    for key in keys:
        left: Sides = ([], [])
        for group in _groups(sides, key):
            shared = min(map(len, group))
            if shared and max(map(len, group)) > 1:  # A baseline does not keep the order in a file.
                for some in group:
                    some.sort(key=_size)
            found += zip(*group, strict=False)
            for rest, some in zip(left, group, strict=True):
                rest += some[shared:]
        if not all(sides := left):
            break
    return sides
