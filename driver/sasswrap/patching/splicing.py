"""Lets the cache hold results for unpatched code, so that a new patch needs no new compile.

Where a command only copies patched code along, its key and its result are taken with the edits undone, and the edits
are swapped into what is restored. That takes the old bytes being there exactly once.
"""

from __future__ import annotations

from functools import partial

from sasswrap import files
from sasswrap.cache.actions import ActionCache
from sasswrap.containers import splice
from sasswrap.graph.actions import Command
from sasswrap.graph.child import Child, Messages
from sasswrap.patching import notes

Edits = list[tuple[bytes, bytes]]
"""Runs of bytes as the cache has them, each with what is in its place now."""


class Splicer:
    def __init__(self, cache: ActionCache) -> None:
        self._cache = cache
        self._edits: dict[str, Edits] = {}

    def note(self, path: str, old: bytes, new: bytes) -> None:
        self._edits.setdefault(path, []).append((old, new))

    def _unpatched(self, command: Command) -> tuple[dict[str, str], Edits]:
        """The digests that its edited inputs had before, and all their edits. Nothing if one cannot be undone."""
        edited = {path: self._edits[path] for path in command.inputs if command.embeds and path in self._edits}
        undone = {path: _undo(files.read(path), edits) for path, edits in edited.items()}
        digests = {path: files.digest(data) for path, data in undone.items() if data is not None}
        return (
            (digests, [edit for edits in edited.values() for edit in edits])
            if len(digests) == len(edited)
            else ({}, [])
        )

    def splice(self, command: Command) -> Messages | None:
        digests, edits = self._unpatched(command)
        messages = self._cache.find(command, digests, partial(splice.swap, pairs=edits)) if edits else None
        if messages is not None:
            self._edits |= {path: list(edits) for path in command.outputs}
        return messages

    def recall(self, command: Command) -> Messages | None:
        if (messages := self._cache.find(command, _without_notes(command))) is None:
            self._cache.make_ready()
        return messages

    def remember(self, child: Child) -> None:
        digests, edits = self._unpatched(child.command)
        if edits and self._cache.keep(child, digests, partial(_undo, edits=edits)):
            self._edits |= {path: list(edits) for path in child.command.outputs}
        else:
            self._cache.keep(child, _without_notes(child.command))


def _undo(data: bytes, edits: Edits) -> bytes | None:
    return splice.swap(data, [(new, old) for old, new in edits])


def _without_notes(command: Command) -> dict[str, str]:
    """A note changes with the config, and a link makes the same of its inputs whatever their notes say."""
    noted = [path for path in command.inputs if command.links and notes.is_in(path)]
    return {path: files.digest(notes.without_digests(files.read(path))) for path in noted}
