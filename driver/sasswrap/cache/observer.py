"""Notes what a result depends on: by content for a step, which may be reused anywhere, and by signature for a call."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator

from sasswrap import files, programs
from sasswrap.cache import manifest
from sasswrap.cache.disk import BIG, Disk, Status
from sasswrap.cache.manifest import ABSENT, FILE, GLOB, IS_FILE, MEASURES, REAL_PATH, TOOL, VARIABLE
from sasswrap.counters import Uncacheable

PROGRAM = "p"
"""The detail is the real path that a name leads to. A call's manifest has the files along the way instead."""

Observation = tuple[str, str, str]
_NEVER_EQUAL = "?"


class Observer:
    def __init__(self, disk: Disk, search_path: str = os.defpath) -> None:
        self._disk, self._search_path = disk, search_path
        self.scratch = disk.scratch
        self._facts: dict[tuple[str, str], str] = {}
        self._absent: dict[str, set[str]] = {}
        self._statuses: dict[str, Status] = {}
        self._by_signature: set[str] = set()
        self.changed = False
        """A file changed since the call began, so a step may have seen something else."""

    def _status(self, path: str) -> Status:
        if path not in self._statuses:
            self._statuses[path] = self._disk.status(path)
        return self._statuses[path]

    def _depend(self, path: str, digest: str) -> None:
        self._facts[FILE, path] = digest
        self.changed |= not self._status(path).settled

    def text(self, path: str) -> tuple[bytes, str]:
        """Depend on a file that must be there. Returns its contents and their digest."""
        data = self._disk.read(path, self._status(path))
        digest = files.digest(data)
        if not path.startswith(self.scratch):
            self._depend(path, digest)
        return data, digest

    def file(self, path: str) -> str:
        """Depend on the contents of a file, or on its absence."""
        if (FILE, path) not in self._facts and not path.startswith(self.scratch):
            status = self._status(path)
            self._depend(path, status.signature and self._disk.digest(path, status))
        return self._facts.get((FILE, path), "")

    def measure(self, kind: str, subject: str) -> str:
        self._facts[kind, subject] = MEASURES[kind](subject)
        return self._facts[kind, subject]

    def program(self, name: str) -> str:
        """Depend on which program a name leads to, and on what a script in its place visibly uses."""
        if (PROGRAM, name) not in self._facts:
            self._facts[PROGRAM, name] = ""
            for path in programs.candidates(name, self._search_path):
                self._by_signature.add(path)
                self.changed |= not self._status(path).settled
                if programs.is_program(path):
                    real = self._facts[PROGRAM, name] = os.path.realpath(path)
                    self.file(real)
                    self._follow_script(path)
                    break
        return self._facts[PROGRAM, name]

    def _follow_script(self, path: str) -> None:
        text = os.fsdecode(programs.script_text(path))
        for variable in re.findall(r"\$\{?([A-Za-z]\w*)", text):
            self.measure(VARIABLE, variable)
        for named in filter(programs.is_program, re.findall(r"(?<![\w}$)])/[\w./+-]+", text)):
            self.program(named)
        for named in re.findall(r"\bexec\s+([\w.+-]+)\s", text):
            self.program(named)

    def look_up(self, folder: str, names: Iterable[str]) -> Iterator[str]:
        """The path of each of the files `names` that is in `folder`. Depend on the absence of the others."""
        if folder.startswith(self.scratch):
            return
        below: dict[str, list[str]] = {}
        for name in names:
            first, slash, rest = name.partition("/")
            below.setdefault(first + slash, []).append(rest.lstrip("/"))
        parent = folder.rstrip("/") or folder or "."
        present = self._disk.listing(parent, self._status(parent))
        for start, rests in below.items():
            first = start.rstrip("/")
            if first not in ("", ".", "..") and present is not None and first.lower() not in present:
                self._absent.setdefault(parent, set()).add(first)
            elif start.endswith("/"):
                yield from self.look_up(os.path.join(folder, start), rests)
            elif self._status(path := os.path.join(folder, first)).is_file:
                yield path
            else:
                self._facts[IS_FILE, path] = ""

    def for_a_step(self) -> list[Observation]:
        absent = [(ABSENT, folder, "/".join(sorted(names))) for folder, names in self._absent.items()]
        return sorted([(*subject, detail) for subject, detail in self._facts.items()] + absent)

    def confirms(self, observations: Iterable[Observation]) -> bool:
        """Whether a step's observations are true here and now. If so, they are this observer's too."""
        try:
            return all(self._confirms(*observation) for observation in observations)
        except (Uncacheable, OSError, ValueError):
            return False

    def _confirms(self, kind: str, subject: str, detail: str) -> bool:
        if kind == FILE:
            return self.file(subject) == detail
        if kind == PROGRAM:
            return self.program(subject) == detail
        if kind == ABSENT:
            present = self._disk.listing(subject, self._status(subject))
            self._absent.setdefault(subject, set()).update(detail.split("/"))
            return present is not None and present.isdisjoint(detail.lower().split("/"))
        return kind in MEASURES and kind != GLOB and self.measure(kind, subject) == detail

    def absorb(self, other: Observer) -> None:
        self.changed |= other.changed or any(
            self._facts.get(s, d) != d for s, d in other._facts.items() if s[0] != PROGRAM
        )
        self._facts |= other._facts
        self._statuses = other._statuses | self._statuses
        self._by_signature |= other._by_signature
        for folder, names in other._absent.items():
            self._absent.setdefault(folder, set()).update(names)

    def for_a_call(self) -> list[bytes]:
        signed = [(TOOL, path, "", self._signature(path)) for path in self._by_signature]
        measured = []
        for kind, subject, detail in self.for_a_step():
            if kind == FILE and (not detail or self._status(subject).size > BIG):
                signed.append((TOOL, subject, "", self._signature(subject)))
            elif kind in (FILE, ABSENT):
                signed.append((kind, subject, detail, self._signature(subject)))
            elif kind != PROGRAM and not (kind == REAL_PATH and _is_plain_folder(subject, detail)):
                measured.append((kind, subject, detail))
        return manifest.encode(sorted(set(signed), key=lambda row: row[1]), measured)

    def _signature(self, path: str) -> str:
        status = self._status(path)
        return status.signature if status.settled else _NEVER_EQUAL


def _is_plain_folder(path: str, real: str) -> bool:
    """Its files are checked by this very path, so a hit need not resolve it."""
    return real == os.path.abspath(path) and "/../" not in path and not os.path.isfile(path)
