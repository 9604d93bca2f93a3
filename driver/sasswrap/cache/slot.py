"""Finds and keeps the results of one action, in the local store and in a remote one.

An action's key leads to an index: a few candidates, each a list of facts with a result. A result that is pinned to
some names is in another index, whose key has their values, and the first index says which names.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

from sasswrap.cache import facts, key
from sasswrap.cache.facts import Fact, Surroundings
from sasswrap.cache.path_map import PathMap
from sasswrap.cache.session import SCRATCH, Session
from sasswrap.counters import Uncacheable

if TYPE_CHECKING:
    from sasswrap.cache.remote.client import Remote

T = TypeVar("T")
Result = dict[str, Any]
"""It is JSON. `blobs` has the digests of the files that it needs, and `local` says that no server may give it."""
_MAX_CANDIDATES = 8
_NOT_OURS = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)


class _Readable(Protocol):
    def get(self, key: str) -> list[bytes] | None: ...


class _Writable(_Readable, Protocol):
    def put(self, key: str, parts: list[bytes]) -> None: ...


class _Candidate(NamedTuple):
    facts: bytes
    """In a pointer to another index, the labels of the names that it is pinned to."""
    result: bytes
    """This is empty in a pointer."""


class Slot:
    """`identity` must be normalised already. `anonymous` has more names by their labels, which are only pinned to."""

    def __init__(
        self,
        session: Session,
        identity: object,
        paths: PathMap,
        env: Mapping[str, str],
        anonymous: Mapping[str, str] | None = None,
    ) -> None:
        self._session, self.paths = session, paths
        self.surroundings = Surroundings(session.disk, env, session.paths)
        self._values = {**session.pins, **paths.values, **(anonymous or {})}
        loader = {name: paths.normalise_word(value) for name, value in key.loader_variables(env).items()}
        self._key = key.of(identity, loader, session.places, paths.style())

    def _pinned_key(self, labels: bytes) -> str:
        return key.of(self._key, [(label, self._values.get(label)) for label in os.fsdecode(labels).split()])

    def find(self, use: Callable[[Result], T | None]) -> tuple[T, float] | None:
        """What `use` makes of a result that holds, and the seconds that it took. None from `use` refuses a result."""
        session = self._session
        for remote in [None, *filter(None, [session.remote])] if session.doubts < 2 else []:
            for labels, candidate in self._candidates(remote or session.store):
                with suppress(*_NOT_OURS):
                    if found := self._try(remote, labels, candidate, use):
                        return found
        return None

    def _candidates(self, tier: _Readable) -> Iterator[tuple[bytes, _Candidate]]:
        for first in _index(tier, self._key):
            if first.result:
                yield b"", first
            else:
                pinned = _index(tier, self._pinned_key(first.facts))
                yield from ((first.facts, candidate) for candidate in pinned if candidate.result)

    def _try(
        self, remote: Remote | None, labels: bytes, candidate: _Candidate, use: Callable[[Result], T | None]
    ) -> tuple[T, float] | None:
        session, result = self._session, json.loads(candidate.result)
        seconds, stated = min(max(0, float(result["seconds"])), 1e6), facts.decode(self.paths.restore(candidate.facts))
        if (remote and result.get("local")) or not all(map(self.surroundings.holds, stated)):
            return None
        if not all(session.has_blob(name, remote) for name in result["blobs"]) or (value := use(result)) is None:
            return None
        if remote:
            session.tally.from_remote += 1
            with suppress(OSError):
                self._add(labels, candidate, {}, session.store)
        else:
            session.store.touch(self._key)
            session.store.touch(self._pinned_key(labels))
        session.later(partial(session.depend_on, stated, self.surroundings))
        session.tally.entries += [self._key, self._pinned_key(labels), *result["blobs"]]
        return value, seconds

    def keep(self, result: Result, blobs: dict[str, bytes], found: list[Fact], pinned: Iterable[str]) -> None:
        """`pinned` are the labels of the names that are left in the result. Raises `Uncacheable`."""
        session = self._session
        session.depend_on(found, self.surroundings)
        # Where temporary files lie can reach debug info, as with the real tool. It means nothing there.
        labels = " ".join(sorted(set(pinned) - {SCRATCH})).encode()
        text = json.dumps(result | {"blobs": list(blobs)}).encode()
        candidate = _Candidate(self.paths.normalise(facts.encode(found)), text)
        session.tally.entries += [self._key, self._pinned_key(labels), *blobs]
        if session.remote and not result.get("local"):
            session.remote.send(partial(self._add, labels, candidate, blobs))
        try:
            for name, data in blobs.items():
                session.put_blob(name, data)
            self._add(labels, candidate, {}, session.store)
        except OSError:
            raise Uncacheable("store_failed") from None

    def _add(self, labels: bytes, candidate: _Candidate, blobs: dict[str, bytes], tier: _Writable) -> None:
        for name, data in blobs.items():
            tier.put(name, [data])
        if labels:
            _put_first(tier, self._pinned_key(labels), candidate)
            candidate = _Candidate(labels, b"")
        _put_first(tier, self._key, candidate)


def _index(tier: _Readable, name: str) -> list[_Candidate]:
    parts = iter(tier.get(name) or [])
    return list(map(_Candidate, parts, parts))[:_MAX_CANDIDATES]


def _put_first(tier: _Writable, name: str, new: _Candidate) -> None:
    others = [old for old in _index(tier, name) if old.facts != new.facts]
    tier.put(name, [part for candidate in [new, *others][:_MAX_CANDIDATES] for part in candidate])
