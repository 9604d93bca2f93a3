"""Writes down a finished call for the launcher: what must still hold, and what to do then.

Both are rows of four strings. `native/checks.c` and `native/effects.c` read them.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain

from sasswrap import files
from sasswrap.cache import facts
from sasswrap.cache.disk import BIG
from sasswrap.cache.session import Session
from sasswrap.cache.store import Store
from sasswrap.counters import Uncacheable

Row = tuple[str, str, str, str]
_MAX_REPLAYS = 8
_MAX_PARTS = 64
_NEVER_EQUAL = "?"


@dataclass
class Replay:
    """The paths of `programs` count by their signatures alone, and those of `modes` by their permissions."""

    session: Session
    programs: list[str] = field(default_factory=list)
    modes: list[str] = field(default_factory=list)
    _checks: list[Row] = field(default_factory=list)
    _effects: list[Row] = field(default_factory=list)
    _parts: list[bytes] = field(default_factory=list)

    def write_output(self, path: str, signature: str) -> None:
        """Raises `Uncacheable` if the file is no longer the one with this signature, and OSError."""
        data, status = files.read(path), os.lstat(path)
        if files.signature(status) != signature:
            raise Uncacheable("special_file" if os.path.islink(path) else "input_changed", path)
        self.session.put_blob(name := files.digest(data), data)
        self.session.tally.entries.append(name)
        self._checks.append(("o", path, "", ""))
        self._effects += [("w", path, name, "+777" if status.st_mode & 0o100 else "+666"), ("u", name, "", "")]

    def _add(self, kind: str, subject: str, data: bytes, mode: int | None = None) -> None:
        self._effects.append((kind, subject, str(len(self._parts) + 2), "+666" if mode is None else f"{mode:o}"))
        self._parts.append(data)

    def say(self, stream: int, data: bytes) -> None:
        """A failure to write stdout fails the call, as the output may be going there."""
        self._add("p" if stream == 1 else "2", "", data)

    def append(self, path: str, data: bytes) -> None:
        self._add("l", path, data)

    def write_record(self, path: str, rest: bytes, mode: int | None) -> None:
        """`rest` is what follows the outcome and the times."""
        self._checks.append(("t", os.path.dirname(path), "d", ""))
        self._add("r", path, rest, mode)

    def write_unless_there(self, path: str, data: bytes, mode: int | None) -> None:
        self._add("h", path, data, mode)

    def count(self, path: str, amounts: dict[str, int]) -> None:
        self._effects.append(("c", path, "".join(f"{name} {amount}\n" for name, amount in amounts.items()), ""))

    def touch(self, name: str) -> None:
        self._effects.append(("u", name, "", ""))

    def save(self, call_key: str) -> None:
        """Raises `Uncacheable` and OSError."""
        session, store = self.session, self.session.store
        if changed := next((fact for fact in session.facts if not session.surroundings.holds(fact)), None):
            raise Uncacheable("input_changed", changed[1])
        if len(self._parts) + 2 > _MAX_PARTS:
            return  # Its actions are still known one by one.
        checks = _encode(chain(self._variables(), self._checks, self._files()))
        name = files.digest(call_key.encode(), checks)
        self.touch(call_key)
        self.touch(name)
        store.put(name, [checks, _encode(self._effects), *self._parts])
        store.put(call_key, list(dict.fromkeys([name.encode(), *(store.get(call_key) or [])]))[:_MAX_REPLAYS])
        session.tally.entries += [call_key, name]

    def _variables(self) -> Iterator[Row]:
        env, names = self.session.surroundings.env, self.session.variables
        yield from (("v", name, files.digest(os.fsencode(env[name])), "") for name in sorted(names & env.keys()))
        for pattern in sorted(name for name in names if name.endswith("*")):
            like = facts.names_like(pattern, env)
            yield "p", pattern.removesuffix("*"), f"={'='.join(like)}=", str(len(like))
        yield "u", f"={'='.join(sorted(names - env.keys()))}=", "", ""

    def _signature(self, path: str) -> str:
        status = self.session.disk.status(path)
        return status.signature if status.is_settled else _NEVER_EQUAL

    def _absences(self, folder: str, names: list[str]) -> Iterator[Row]:
        """A dangling link comes to lead to a file with no change to its folder."""
        listed = self.session.disk.listed(folder, names)
        yield from (("t", os.path.join(folder, name), "", "") for name in listed)
        yield "a", folder, self._signature(folder), "/".join(sorted(set(names).difference(listed)))

    def _files(self) -> Iterator[Row]:
        disk, found = self.session.disk, defaultdict[str, dict[str, str]](dict)
        for kind, subject, value in sorted(self.session.facts):
            earlier = found[kind].get(subject) if kind == facts.ABSENT else None
            found[kind][subject] = "/".join(sorted({*earlier.split("/"), *value.split("/")})) if earlier else value
        digests = {path: "" if disk.status(path).size > BIG else digest for path, digest in found[facts.FILE].items()}
        digests |= dict.fromkeys(chain(found[facts.DATE], self.programs), "")
        yield from (("t", path, "", "") for path in digests if not disk.status(path).type)
        yield from (("m", path, str(os.stat(path).st_mode), "") for path in self.modes)
        yield from (("t", path, letter, "") for path, letter in found[facts.TYPE].items())
        for folder, names in found[facts.ABSENT].items():
            yield from self._absences(folder, names.split("/"))
        yield from (("l", *os.path.split(path), total) for path, total in found[facts.LISTING].items())
        yield from (("h", "", host, "") for host in found[facts.HOST].values())
        yield from (("r", path, real, "") for path, real in found[facts.REAL_PATH].items())
        yield from (("k", path, to, "") for path, to in found[facts.LINK].items() if to or path not in digests)
        by_folder: dict[str, list[Row]] = defaultdict(list)
        for path, digest in digests.items():
            if (status := disk.status(path)).type:
                folder, slash, name = path.rpartition("/")
                by_folder[folder or slash or "."].append(
                    ("F" if status.is_link else "f", name, self._signature(path), digest)
                )
        for folder in sorted(by_folder, key=os.path.isabs):  # The project's own files are likeliest to differ.
            yield from [("d", folder, "", ""), *by_folder[folder]]


def _encode(rows: Iterable[Row]) -> bytes:
    return os.fsencode("\0".join(chain.from_iterable(rows)) + "\0")


def point_to(store: Store, usual: Store) -> None:
    """The launcher reads no config. So the usual store tells it which one a config names for this folder."""
    name, parts = files.digest(os.getcwdb()), [os.fsencode(store.settings.dir)]
    if usual.get(name) != parts:
        usual.put(name, parts)
