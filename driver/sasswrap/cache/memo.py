"""Finds and keeps the results of steps, in the local store and in a remote one.

A step's key leads to an index: a few candidates, each a list of observations with the key of a result. A result
that is pinned to some names is in another index, whose key has their values, and the first index says which names.
"""

from __future__ import annotations

import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar

from sasswrap import files
from sasswrap.cache import key
from sasswrap.cache.disk import Disk
from sasswrap.cache.manifest import DATE, IS_FILE, VARIABLE
from sasswrap.cache.observer import Observer
from sasswrap.cache.spelling import Spelling
from sasswrap.cache.store import Store
from sasswrap.counters import Uncacheable
from sasswrap.plan.recipe import Reads

if TYPE_CHECKING:
    from sasswrap.cache.headers import Scans
    from sasswrap.cache.remote.client import Remote

SCRATCH = "scratch"
VOICE = "voice"
CALL = "call"
_MAX_CANDIDATES = 8
T = TypeVar("T")

Patches = list[tuple[bytes, bytes]]
"""Runs of bytes as the cache has them, each with what is in its place now."""


class Tier(Protocol):
    def get(self, key: str) -> list[bytes] | None: ...

    def put(self, key: str, parts: list[bytes]) -> None: ...


class _Candidate(NamedTuple):
    observations: bytes
    """In a pointer to another index, the labels of the names that it is pinned to."""
    result: bytes
    """Empty in a pointer."""
    milliseconds: bytes


@dataclass
class Tally:
    """What became of a call's steps."""

    ran: list[str] = field(default_factory=list)
    reused: list[str] = field(default_factory=list)
    seconds: float = 0
    """What all of them take to run."""
    seconds_reused: float = 0
    timings: list[tuple[str, float, bool]] = field(default_factory=list)
    """Each step's name, what it takes to run, and whether it was reused."""
    from_remote: int = 0
    refusal: str | None = None
    """The first reason why one could not be kept."""
    results: list[str] = field(default_factory=list)
    """The keys of their results."""


class Memo:
    """The step cache as one call sees it."""

    def __init__(self, store: Store, remote: Remote | None, disk: Disk, spelling: Spelling, call: str) -> None:
        self.store, self.remote, self.disk = store, remote, disk
        self.spelling = spelling.with_names({SCRATCH: disk.scratch})
        self.pins = {VOICE: ascii(key.voice()), CALL: call}
        self.tally = Tally()
        self.everything = Observer(disk)
        """What the steps so far depended on."""
        self.patches: dict[str, Patches] = {}
        """For each file, the edits that can be spliced into whatever copies it."""
        self.scans: Scans = {}
        self._waiting: deque[Callable[[], object]] = deque()

    def refuse(self, reason: str) -> None:
        self.tally.refusal = self.tally.refusal or reason

    def count(self, name: str, seconds: float, reused: bool) -> None:
        (self.tally.reused if reused else self.tally.ran).append(name)
        self.tally.timings.append((name, seconds, reused))
        self.tally.seconds += seconds
        self.tally.seconds_reused += seconds * reused
        if self.remote:
            self.remote.allow_for(seconds)

    def later(self, work: Callable[[], object]) -> None:
        """Put off what need not hold up the next step. If it raises `Uncacheable`, that is noted."""
        self._waiting.append(work)

    def use_spare_time(self) -> bool:
        if not self._waiting:
            return False
        try:
            self._waiting.popleft()()
        except Uncacheable as refusal:
            self.refuse(refusal.reason)
        except OSError:
            self.refuse("input_changed")
        return True

    def catch_up(self) -> None:
        while self.use_spare_time():
            pass


class Slot:
    """The place of one step's results. `facts` must be loosened already."""

    def __init__(
        self, memo: Memo, facts: object, spelling: Spelling, search_path: str, watched: dict[str, str] | None = None
    ) -> None:
        self._memo, self._spelling, self._search_path = memo, spelling, search_path
        self._values = memo.pins | spelling.values | (watched or {})
        self._paths = [*spelling.folders, *(watched or {})]
        self._key = key.of(facts, list(map(spelling.loosen_word, key.working_folders())), spelling.style())

    def _pinned_key(self, labels: bytes) -> str:
        return key.of(self._key, [(label, self._values.get(label)) for label in os.fsdecode(labels).split()])

    def find(self, use: Callable[[list[bytes]], T | None]) -> tuple[T, float] | None:
        """What `use` makes of a result that holds, and the seconds that it took. None from `use` refuses a result."""
        tiers: list[Store | Remote | None] = [self._memo.store, self._memo.remote]
        for tier in filter(None, tiers):
            for labels, candidate in self._candidates(tier):
                with suppress(ValueError, LookupError, TypeError, ArithmeticError, RecursionError):  # Not ours.
                    if found := self._try(tier, labels, candidate, use):
                        return found
        return None

    def _candidates(self, tier: Store | Remote) -> Iterator[tuple[bytes, _Candidate]]:
        for first in _index(tier, self._key):
            if first.result:
                yield b"", first
            else:
                pinned = _index(tier, self._pinned_key(first.observations))
                yield from ((first.observations, candidate) for candidate in pinned if candidate.result)

    def _try(
        self, tier: Store | Remote, labels: bytes, candidate: _Candidate, use: Callable[[list[bytes]], T | None]
    ) -> tuple[T, float] | None:
        memo, name, seconds = self._memo, candidate.result.decode(), int(candidate.milliseconds[:9]) / 1e3
        observer = Observer(memo.disk, self._search_path)
        fields = iter(os.fsdecode(self._spelling.tighten(candidate.observations)).split("\0"))
        # The name becomes a file's, and a part of a URL.
        if not (re.fullmatch("[0-9a-f]{40}", name) and observer.confirms(zip(fields, fields, fields, strict=False))):
            return None
        parts = tier.get(name)
        if not parts or (tier is memo.remote and _name_of(parts) != name) or (value := use(parts)) is None:
            return None
        if tier is memo.remote:
            memo.tally.from_remote += 1
            with suppress(OSError):
                self._add(labels, candidate, parts, memo.store)
        else:
            memo.store.touch(self._key, self._pinned_key(labels), name)
        memo.everything.absorb(observer)
        memo.tally.results.append(name)
        return value, max(0, seconds)

    def keep(self, parts: list[bytes], reads: Reads, pinned: Iterable[str], seconds: float) -> None:
        """`pinned` are the labels of the names that are left in the result. Raises `Uncacheable`."""
        from sasswrap.cache import headers

        memo, labels = self._memo, set(pinned)
        observer = Observer(memo.disk, self._search_path)
        for program in reads.programs:
            observer.program(program)
        exposed = reads.exposed + headers.observe(observer, memo.scans, reads.searches, self._spelling)
        for path in reads.files:
            observer.file(path)
        for kind, subjects in ((IS_FILE, reads.probed), (DATE, reads.dated), (VARIABLE, reads.variables)):
            for subject in subjects:
                observer.measure(kind, subject)
        observer.changed |= not all(memo.disk.status(path).settled for path in reads.dated)
        memo.everything.absorb(observer)
        if observer.changed:
            raise Uncacheable("input_changed")
        labels.update(*map(self._spelling.labels_in, exposed))
        labels.update(self._paths if reads.opaque else ())
        labels |= {CALL} if reads.unique else set()
        # Where temporary files lie can reach debug info, as with the real tool. It means nothing there.
        pins = " ".join(sorted(labels - {SCRATCH})).encode()
        observations = os.fsencode("\0".join(field for row in observer.for_a_step() for field in row))
        name = _name_of(parts)
        candidate = _Candidate(self._spelling.loosen(observations), name.encode(), b"%d" % (seconds * 1e3))
        memo.tally.results.append(name)
        if memo.remote:
            memo.remote.send(partial(self._add, pins, candidate, parts))
        try:
            self._add(pins, candidate, parts, memo.store)
        except OSError:
            memo.refuse("store_failed")

    def _add(self, labels: bytes, candidate: _Candidate, parts: list[bytes], tier: Tier) -> None:
        tier.put(candidate.result.decode(), parts)
        if labels:
            _put_first(tier, self._pinned_key(labels), candidate)
            candidate = _Candidate(labels, b"", b"")
        _put_first(tier, self._key, candidate)


def _name_of(parts: list[bytes]) -> str:
    return files.digest(ascii(list(map(len, parts))).encode(), *parts)


def _index(tier: Tier | Remote, name: str) -> list[_Candidate]:
    parts = iter(tier.get(name) or [])
    return list(map(_Candidate, parts, parts, parts))[:_MAX_CANDIDATES]


def _put_first(tier: Tier, name: str, new: _Candidate) -> None:
    others = [old for old in _index(tier, name) if old.observations != new.observations]
    tier.put(name, [part for candidate in [new, *others][:_MAX_CANDIDATES] for part in candidate])
