"""What went into a call, kept so that the next miss can be explained by what differs."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from sasswrap import files
from sasswrap.cache import key, manifest
from sasswrap.cache.history import History
from sasswrap.cache.store import Store
from sasswrap.wrapper.call import Call

if TYPE_CHECKING:
    from sasswrap.wrapper.patcher import Patcher

Reason = tuple[str, str, str]
"""A kind of thing, its name, and what happened to it."""

_LAST_MISS = key.of("last miss")


class Account:
    def __init__(self, call: Call, patcher: Patcher | None) -> None:
        self._call = call
        pipelines = list(patcher.loaded.values()) if patcher else []
        stages = [(pipeline, stage) for pipeline in pipelines for stage in pipeline.stages]
        blocks: dict[str, str] = {}
        for pipeline, stage in stages:
            table = pipeline.document.root["pass"][stage.block.where[-1]]
            blocks[stage.block.id] = key.of(blocks.get(stage.block.id), sorted(table.items()))
        self._facts: dict[str, Any] = {
            "flag": [" ".join(option.words) for option in call.invocation.options if option.name != "-o"],
            "output": dict.fromkeys(call.invocation.outputs, ""),
            # A variable's value can be a secret.
            "variable": {name: key.of(value) for name, value in key.environment(call.invocation.variables).items()},
            "tool": {call.tool: ""},
            "directory": {os.getcwd(): ""},
            "config": {document.path: document.digest for document in call.configs.values() if document},
            "pass": blocks,
        }
        self._roles = {
            **{path: "pass file" for pipeline in pipelines for path in pipeline.files},
            **{path: f"code of {stage.title}" for _, stage in stages for path in stage.modules()},
            **dict.fromkeys(call.invocation.option_files, "option file"),
            **dict.fromkeys(call.invocation.inputs, "input"),
            **dict.fromkeys(call.invocation.sources, "source"),
            **dict.fromkeys(self._facts["config"], "config"),
        }

    def reasons(self, earlier: dict[str, list[bytes] | None]) -> list[Reason]:
        """How the call differs from the last of the same file."""
        store, found = self._call.store, []
        for path, parts in earlier.items():
            if parts:
                found += [*self._in_the_call(json.loads(parts[0])), *self._on_disk(manifest_in(parts))]
            else:
                found.append(("history", path, "has no earlier compile on record"))
        return list(dict.fromkeys(found)) or [("cache", store.settings.dir, "no longer had the result")]

    def _in_the_call(self, earlier: dict[str, Any]) -> Iterator[Reason]:
        old, new = Counter(earlier["flag"]), Counter(self._facts["flag"])
        yield from (("flag", flag, "was added") for flag in new - old)
        yield from (("flag", flag, "was removed") for flag in old - new)
        if old == new and earlier["flag"] != self._facts["flag"]:
            yield "flag", "order", "changed"
        for kind, now in self._facts.items():
            before = earlier[kind]
            for name in () if kind == "flag" else sorted({*before, *now}):
                if before.get(name) != now.get(name):
                    change = "is new" if name not in before else "changed" if name in now else "is gone"
                    yield (kind, name, change) if name else ("terminal", "stdout or stderr", change)

    def _on_disk(self, observations: list[bytes]) -> Iterator[Reason]:
        for kind, subject in manifest.changes(observations):
            if kind == manifest.VARIABLE:
                yield "variable", subject, "changed"
            elif kind == manifest.GLOB:
                yield "pass file", subject, "has other matches"
            else:
                is_tool = kind == manifest.TOOL or (os.path.isfile(subject) and os.access(subject, os.X_OK))
                usual = "code" if subject.endswith(".py") else "tool" if is_tool else "header"
                appeared = kind in (manifest.ABSENT, manifest.IS_FILE)
                change = "is gone" if not os.path.exists(subject) else "appeared" if appeared else "changed"
                yield self._roles.get(subject, usual), os.path.normpath(subject), change

    def name(self, observations: list[bytes]) -> str:
        return files.digest(json.dumps(self._facts).encode(), *observations)

    def save(self, observations: list[bytes], results: list[str]) -> None:
        """`results` are the keys of the entries that the outputs came from."""
        with suppress(OSError):
            parts = [json.dumps(self._facts).encode(), " ".join(results).encode(), *observations]
            self._call.store.put(self.name(observations), parts)


def earlier(call: Call) -> dict[str, list[bytes] | None]:
    """The account of the last compile of each of the call's files."""
    names = {path: History(call.store, path).account_for(call.invocation.outputs) for path in call.subjects()}
    entries = {name: call.store.get(name) for name in set(names.values()) if name}
    return {path: entries.get(name or "") for path, name in names.items()}


def manifest_in(parts: list[bytes]) -> list[bytes]:
    return parts[-manifest.PARTS :]


def results_in(store: Store, account: str) -> list[str]:
    parts = store.get(account)
    return parts[1].decode().split() if parts else []


def note_miss(call: Call) -> None:
    with suppress(OSError):
        call.store.put(_LAST_MISS, [os.fsencode(os.path.abspath(path)) for path in call.subjects()[:1]])


def last_miss(store: Store) -> str | None:
    return next(map(os.fsdecode, store.get(_LAST_MISS) or []), None)
