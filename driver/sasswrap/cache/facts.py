"""What a result depends on, as facts that can be checked on any machine."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import chain

from sasswrap import files, programs
from sasswrap.cache.disk import Disk
from sasswrap.cache.path_map import PathMap
from sasswrap.counters import Uncacheable
from sasswrap.watch.trace import Trace

Fact = tuple[str, str, str]
"""A kind, a subject and a value."""

FILE = "f"  # The value is the digest of the contents.
DATE = "d"  # The value is the file's time and size.
TYPE = "t"
ABSENT = "a"  # The subject is a folder, and the value is names that are not in it, joined by slashes.
LISTING = "l"  # The subject is a folder and a pattern for names. The value is the sum of the digests of those.
LINK = "k"
REAL_PATH = "r"
SEARCH = "s"  # The subject is a program's name, and the value is what a search of PATH finds.
VARIABLE = "v"  # The value is the digest of its value, or after a star of the names that start so.
UNSET = "u"  # The value is names of variables, joined by equals signs.
HOST = "h"


def encode(facts: Iterable[Fact]) -> bytes:
    return os.fsencode("\0".join(chain.from_iterable(facts)))


def decode(data: bytes) -> list[Fact]:
    """Raises ValueError."""
    fields = os.fsdecode(data).split("\0") if data else []
    return list(zip(fields[::3], fields[1::3], fields[2::3], strict=True))


class Surroundings:
    """The files and the variables as one action finds them."""

    def __init__(self, disk: Disk, env: Mapping[str, str], paths: PathMap) -> None:
        self.disk, self.env, self._paths = disk, env, paths

    def measure(self, kind: str, subject: str) -> str:
        """Raises `Uncacheable`, and ValueError for a kind that has no measure."""
        disk = self.disk
        if kind == FILE:
            return disk.digest(subject)
        if kind == LINK:
            return os.readlink(subject) if disk.status(subject).is_link else ""
        if kind == REAL_PATH:
            return disk.real_path(subject)
        if kind == TYPE:
            return disk.status(subject).type
        if kind == DATE:
            return ":".join(disk.status(subject).signature.split(":")[1:3])
        if kind == LISTING:
            return _listing(*os.path.split(subject))
        if kind == SEARCH:
            return ":".join(path for path in self.search(subject) if disk.status(path).type)
        if kind == VARIABLE and subject.endswith("*"):
            return files.digest(os.fsencode("=".join(names_like(subject, self.env))))
        if kind == VARIABLE:
            return files.digest(self._paths.normalise(os.fsencode(self.env[subject]))) if subject in self.env else ""
        if kind == HOST:
            return " ".join(os.uname())
        raise ValueError(kind)

    def fact(self, kind: str, subject: str) -> Fact:
        return kind, subject, self.measure(kind, subject)

    def search(self, name: str) -> Iterator[str]:
        """The places on PATH, up to the first that has the program."""
        for path in programs.candidates(name, self.env.get("PATH", "")):
            yield path
            if self.disk.status(path).type == "x":
                return

    def holds(self, fact: Fact) -> bool:
        kind, subject, value = fact
        try:
            if kind == ABSENT:
                return self.disk.lacks(subject, value.split("/"))
            if kind == UNSET:
                return self.env.keys().isdisjoint(value.split("="))
            return self.measure(kind, subject) == value
        except (Uncacheable, OSError, ValueError):
            return False

    def absent(self, paths: Iterable[str]) -> list[Fact]:
        """A missing folder stands for all that was looked for in it."""
        names: dict[str, set[str]] = {}
        for path in paths:
            folder, name = os.path.split(path.rstrip("/"))
            while folder and not (found := self.disk.status(folder).type):
                folder, name = os.path.split(folder)
            if folder and found != "d":
                names.setdefault(folder, set())
            else:
                names.setdefault(folder or ".", set()).add(name)
        return [(ABSENT, f, "/".join(sorted(some))) if some else self.fact(TYPE, f) for f, some in names.items()]

    def presence(self, paths: Collection[str]) -> list[Fact]:
        """For each path, what is there or that nothing is."""
        present = {path for path in paths if self.disk.status(path).type}
        return [self.fact(TYPE, path) for path in present] + self.absent(set(paths) - present)

    def variables(self, names: Iterable[str]) -> list[Fact]:
        names = set(names)
        unset = {name for name in names - self.env.keys() if not name.endswith("*")}
        return [*(self.fact(VARIABLE, name) for name in names - unset), (UNSET, "", "=".join(sorted(unset)))]

    def facts_of(self, trace: Trace, searched: Iterable[str] = (), keyed: Collection[str] = ()) -> list[Fact]:
        """All that was seen, if it is still so. The contents of `keyed` are left out. Raises `Uncacheable`."""
        if trace.refusal:
            raise trace.refusal
        for path, signature in (*trace.contents.items(), *trace.listings.items()):
            if self.disk.status(path).signature != signature or (
                path in trace.contents and self.disk.has_changed(path)
            ):
                raise Uncacheable("input_changed", path)
        searches, absent = self._searches(trace, searched)
        real_paths = self._real_paths(trace)
        seen = [
            *self.absent(absent),
            *((TYPE, path, letter) for path, letter in trace.types.items() if path != self.env.get("PWD")),
            *((LINK, path, target) for path, target in trace.links.items()),
        ]
        if changed := next((fact for fact in seen if not self.holds(fact)), None):
            raise Uncacheable("input_changed", changed[1])
        measured = [
            *(self.fact(FILE, path) for path in trace.contents if path not in keyed),
            *(self.fact(DATE, path) for path in trace.dated),
            *(self.fact(LISTING, os.path.join(folder, "*")) for folder in trace.listings),
            *self.presence(trace.guessed),
            *self.variables(trace.variables),
            *[self.fact(HOST, "")] * trace.asked_for_host,
        ]
        for folder, signature in trace.listings.items():
            if files.signature_of(folder) != signature:
                raise Uncacheable("input_changed", folder)
        return sorted({*searches, *real_paths, *seen, *measured})

    def _searches(self, trace: Trace, searched: Iterable[str]) -> tuple[list[Fact], set[str]]:
        """A search of PATH counts by what it found, so machines with other folders on theirs can share a result."""
        first = os.path.dirname(programs.candidates("-", self.env.get("PATH", ""))[0]) + "/"
        probed = (path.removeprefix(first) for path in (*trace.absent, *trace.types) if path.startswith(first))
        names = {name for name in (*searched, *probed) if name and "/" not in name}
        absent = set(trace.absent)
        for name in names:
            absent.difference_update(path for path in self.search(name) if not self.disk.status(path).type)
        return [self.fact(SEARCH, name) for name in names], absent

    def _real_paths(self, trace: Trace) -> Iterator[Fact]:
        """gcc resolves each system header. That holds while its folder resolves alike, and it is no link itself."""
        for path, real in trace.real_paths.items():
            folder, name = os.path.split(path)
            beside = os.path.join(self.disk.real_path(folder or "."), name)
            if beside == real and not self.disk.status(real).is_link:
                yield from ((REAL_PATH, folder or ".", os.path.dirname(real)), (LINK, real, ""))
            elif self.disk.real_path(path) == real:
                yield REAL_PATH, path, real
            else:
                raise Uncacheable("input_changed", path)


def names_like(pattern: str, env: Mapping[str, str]) -> list[str]:
    return sorted(name for name in env if name.startswith(pattern.removesuffix("*")))


def _listing(folder: str, pattern: str) -> str:
    with suppress(OSError):
        names = (name for name in os.listdir(folder) if fnmatchcase(name, pattern))
        return str(sum(int(files.digest(os.fsencode(name))[:12], 16) for name in names) % 2**64)
    return ""
