"""One call's use of the cache: its stores, what it has depended on so far, and the work that it has put off."""

from __future__ import annotations

import os
import re
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sasswrap import files
from sasswrap.cache import facts, key, path_map
from sasswrap.cache.disk import Disk
from sasswrap.cache.facts import Fact, Surroundings
from sasswrap.cache.path_map import PathMap
from sasswrap.cache.store import Store
from sasswrap.counters import Placement, Uncacheable

if TYPE_CHECKING:
    from sasswrap.cache.remote.client import Remote

SCRATCH = "scratch"
MESSAGE_STYLE = "style"
CALL = "call"


class Outdated(Exception):
    """What the cache gave has turned out wrong or lost. The call must start again without it."""


@dataclass
class Tally:
    """What became of a call's actions."""

    timings: list[tuple[str, float, bool]] = field(default_factory=list)
    """Each action's name, what it takes to run, and whether it was reused."""
    from_remote: int = 0
    placements: list[Placement] = field(default_factory=list)
    refusal: Uncacheable | None = None
    """The first reason why one could not be kept."""
    entries: list[str] = field(default_factory=list)
    """The keys under which their results are."""

    def names(self, reused: bool) -> list[str]:
        return [name for name, _, was_reused in self.timings if was_reused == reused]

    def milliseconds(self, only_reused: bool = False) -> int:
        return int(1e3 * sum(seconds for _, seconds, reused in self.timings if reused or not only_reused))


class Session:
    """`words` are the call's, with the paths of its configs. `doubts` counts the times that it has started again."""

    def __init__(self, store: Store, scratch: str, words: list[str], doubts: int) -> None:
        self.store, self.scratch, self.doubts, self.disk = store, scratch, doubts, Disk(store)
        self.remote: Remote | None = None
        if store.settings.remote:
            from sasswrap.cache.remote import client

            self.remote = client.Remote(store)
            self.remote.prolong_pauses()
        folders = PathMap(path_map.movable_folders(store.settings.base_dir, words), {})
        self.paths = folders.with_names({SCRATCH: scratch})
        self.places = list(map(folders.normalise_word, key.working_folders()))
        identity = key.of([folders.normalise_word(word) for word in (os.getcwd(), *words)])
        self.pins = {MESSAGE_STYLE: key.message_style(), CALL: identity}
        self.surroundings = Surroundings(self.disk, dict(os.environ), self.paths)
        self.tally = Tally()
        self.facts: set[Fact] = set()
        """These are about files. What the call depends on in the caller's environment is in `variables`."""
        self.variables = {"PATH", "PWD", *key.LOADER, *key.message_variables()}
        self.confirm_answers: Callable[[], None] = lambda: None
        """This must be called before a program starts that a remembered answer has named. Raises `Outdated`."""
        self._blobs: dict[str, bytes] = {}
        self._stored: set[str] = set()
        self._waiting: deque[Callable[[], object]] = deque()

    def depend_on(self, found: Iterable[Fact], surroundings: Surroundings) -> None:
        for fact in found:
            kind, subject, value = fact
            if kind == facts.SEARCH:
                self.facts.update(surroundings.presence(list(surroundings.search(subject))))
            elif kind in (facts.VARIABLE, facts.UNSET):
                self.variables.update([subject] if subject else value.split("="))
            else:
                self.facts.add(fact)

    def refuse(self, refusal: Uncacheable) -> None:
        self.tally.refusal = self.tally.refusal or refusal

    def count(self, name: str, seconds: float, reused: bool) -> None:
        self.tally.timings.append((name, seconds, reused))
        if self.remote:
            self.remote.allow_for(seconds)

    def has_blob(self, name: str, remote: Remote | None) -> bool:
        """A blob is the contents of a file, under their digest. One from `remote` is kept here from then on."""
        if not re.fullmatch("[0-9a-f]{40}", name):  # The name becomes a file's, and a part of a URL.
            return False
        if name in self._blobs or self.store.touch(name):
            return True
        if not (remote and (parts := remote.get(name)) and files.digest(parts[0]) == name):
            return False
        self._blobs[name] = parts[0]
        with suppress(OSError):
            self.put_blob(name, parts[0])
        return True

    def blob(self, name: str) -> bytes:
        """Raises `Outdated`."""
        if name in self._blobs:
            return self._blobs[name]
        if not (parts := self.store.get(name)):
            raise Outdated
        self._stored.add(name)
        return parts[0]

    def put_blob(self, name: str, data: bytes) -> None:
        """Raises OSError."""
        if name not in self._stored:
            self.store.put(name, [data])
            self._stored.add(name)

    def later(self, work: Callable[[], object]) -> None:
        """Put off what need not hold up the next action. If it raises `Uncacheable`, that is noted."""
        self._waiting.append(work)

    def use_spare_time(self) -> bool:
        if not self._waiting:
            return False
        try:
            self._waiting.popleft()()
        except Uncacheable as refusal:
            self.refuse(refusal)
        except OSError as error:
            self.refuse(Uncacheable("input_changed", error.filename or ""))
        return True

    def catch_up(self) -> None:
        while self.use_spare_time():
            pass
