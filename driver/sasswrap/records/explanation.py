"""A snapshot of what went into a call, kept so that the next miss can be explained by what differs."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from sasswrap import files
from sasswrap.cache import facts, key
from sasswrap.cache.session import Session
from sasswrap.cache.store import Store
from sasswrap.call import Call
from sasswrap.records.history import History

if TYPE_CHECKING:
    from sasswrap.engine.pipeline import Pipeline

Reason = tuple[str, str, str]
"""A kind of thing, its name, and what happened to it."""

_LAST_MISS = key.of("last miss")


class Snapshot(NamedTuple):
    call: bytes
    """This is JSON: the flags, variables, configs and the like."""
    entries: bytes
    """The keys of the entries that the outputs came from."""
    facts: bytes
    digests: bytes
    """Each file's path, signature and digest. The next call need not read those that are unchanged."""

    @classmethod
    def load(cls, store: Store, name: str) -> Snapshot | None:
        parts = store.get(name) if name else None
        return cls(*parts) if parts and len(parts) == len(cls._fields) else None


class MissExplanation:
    def __init__(self, call: Call, session: Session) -> None:
        self._call, self._session = call, session
        self.histories = {path: History(call.store, path) for path in call.subjects()}
        names = {path: history.snapshot_for(call.invocation.outputs) for path, history in self.histories.items()}
        loaded = {name: Snapshot.load(call.store, name) for name in set(names.values())}
        self._earlier = {path: loaded[name] for path, name in names.items()}
        for snapshot in filter(None, loaded.values()):
            session.disk.digests |= {(path, signature): d for path, signature, d in facts.decode(snapshot.digests)}

    def _described(self, pipelines: Sequence[Pipeline]) -> dict[str, Any]:
        call, blocks = self._call, dict[str, str]()
        for pipeline in pipelines:
            for stage in pipeline.stages:
                table = pipeline.document.root["pass"][stage.block.where[-1]]
                blocks[stage.block.id] = key.of(blocks.get(stage.block.id), sorted(table.items()))
        named = sorted(self._session.variables.intersection(os.environ) - {"PWD"})
        return {
            "flag": [" ".join(option.words) for option in call.invocation.options if option.name != "-o"],
            "output": dict.fromkeys(call.invocation.outputs, ""),
            "variable": {name: key.of(os.environ[name]) for name in named},  # A variable's value can be a secret.
            "terminal": {"stdout or stderr": ascii([os.isatty(1), os.isatty(2)])},
            "tool": {call.tool: ""},
            "directory": {os.getcwd(): ""},
            "config": {document.path: document.digest for document in call.documents()},
            "pass": blocks,
        }

    def reasons(self, pipelines: Sequence[Pipeline], is_miss: bool) -> list[Reason]:
        """How the call differs from the last of the same file."""
        found: list[Reason] = []
        for path, snapshot in self._earlier.items():
            if snapshot:
                found += _differences(json.loads(snapshot.call), self._described(pipelines))
                found += self._on_disk(facts.decode(snapshot.facts), pipelines)
            else:
                found.append(("history", path, "has no earlier compile on record"))
        first: dict[tuple[str, str], Reason] = {}
        for kind, name, change in found:
            first.setdefault((kind, os.path.abspath(name)), (kind, name, change))
        return list(first.values()) or [("cache", self._call.store.settings.dir, "no longer had the result")] * is_miss

    def _on_disk(self, earlier: list[facts.Fact], pipelines: Sequence[Pipeline]) -> Iterator[Reason]:
        session, invocation = self._session, self._call.invocation
        roles = {
            **{path: "pass file" for pipeline in pipelines for path in pipeline.inputs.dependencies()},
            **{s.source: f"code of {s.title}" for pipeline in pipelines for s in pipeline.stages if s.source},
            **dict.fromkeys(invocation.option_files, "option file"),
            **dict.fromkeys(invocation.inputs, "input"),
            **dict.fromkeys(invocation.sources, "source"),
            **{document.path: "config" for document in self._call.documents()},
        }
        roles = {os.path.abspath(path): role for path, role in roles.items()}
        read = [subject for kind, subject, _ in session.facts if kind == facts.FILE]
        for kind, subject, value in (fact for fact in earlier if not session.surroundings.holds(fact)):
            paths = [subject]
            if kind == facts.ABSENT:
                new = (os.path.normpath(os.path.join(subject, name)) for name in value.split("/"))
                # Of a folder that has appeared, name the files that were found in it.
                paths = [
                    p for n in filter(os.path.exists, new) for p in [f for f in read if f.startswith(f"{n}/")] or [n]
                ]
            for path in paths:
                is_tool = session.disk.status(path).type == "x" or ".so" in os.path.basename(path)
                role = roles.get(
                    os.path.abspath(path), "code" if path.endswith(".py") else "tool" if is_tool else "header"
                )
                change = "appeared" if kind == facts.ABSENT else "changed" if os.path.exists(path) else "is gone"
                yield (
                    ("folder", path, "has other matches")
                    if kind == facts.LISTING
                    else (role, os.path.normpath(path), change)
                )

    def name(self, pipelines: Sequence[Pipeline]) -> str:
        """The key of the call's own snapshot."""
        return files.digest(json.dumps(self._described(pipelines)).encode(), facts.encode(sorted(self._session.facts)))

    def save(self, pipelines: Sequence[Pipeline], name: str) -> None:
        session, disk = self._session, self._session.disk
        read = ((path, disk.status(path), d) for kind, path, d in session.facts if kind == facts.FILE)
        known = [
            (path, status.signature, d) for path, status, d in read if disk.digests.get((path, status.signature)) == d
        ]
        snapshot = Snapshot(
            json.dumps(self._described(pipelines)).encode(),
            " ".join(session.tally.entries).encode(),
            facts.encode(fact for fact in session.facts if fact[0] != facts.LINK),
            facts.encode(known),
        )
        with suppress(OSError):
            self._call.store.put(name, list(snapshot))


def _differences(earlier: dict[str, Any], now: dict[str, Any]) -> Iterator[Reason]:
    old, new = Counter(earlier["flag"]), Counter(now["flag"])
    yield from (("flag", flag, "was added") for flag in new - old)
    yield from (("flag", flag, "was removed") for flag in old - new)
    if old == new and earlier["flag"] != now["flag"]:
        yield "flag", "order", "changed"
    for kind in (kind for kind in now if kind != "flag"):
        before, after = earlier[kind], now[kind]
        for name in sorted({*before, *after}):
            # A variable that nothing asked for this time may be as it was.
            is_same = kind == "variable" and name in os.environ and before.get(name) == key.of(os.environ[name])
            if before.get(name) != after.get(name) and not is_same:
                yield kind, name, "is new" if name not in before else "changed" if name in after else "is gone"


def entries_of(store: Store, history: History) -> list[str]:
    snapshots = (Snapshot.load(store, name.decode()) for name in history.snapshots.values())
    return list(dict.fromkeys(name for snapshot in snapshots if snapshot for name in snapshot.entries.decode().split()))


def note_miss(call: Call) -> None:
    with suppress(OSError):
        call.store.put(_LAST_MISS, [os.fsencode(os.path.abspath(path)) for path in call.subjects()[:1]])


def last_miss(store: Store) -> str | None:
    return next(map(os.fsdecode, store.get(_LAST_MISS) or []), None)
