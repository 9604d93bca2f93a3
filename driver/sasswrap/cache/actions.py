"""Stands in for the commands of a graph, and keeps what they did when they do run."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from sasswrap import files
from sasswrap.cache import facts, unseen
from sasswrap.cache.path_map import PathMap, has_labels
from sasswrap.cache.session import CALL, MESSAGE_STYLE, Session
from sasswrap.cache.slot import Result, Slot
from sasswrap.counters import Uncacheable
from sasswrap.graph.actions import Action, Command, Unseen, with_paths
from sasswrap.graph.child import Child, Messages, environment_of
from sasswrap.graph.runner import Executor
from sasswrap.watch.trace import Trace

Convert = Callable[[bytes], bytes | None]
"""Makes the contents of an output into others, on their way to or from the cache. None says that it cannot."""


class _Stored(NamedTuple):
    """A file as the cache has it."""

    blob: str
    labels: list[str] | None
    """The names that were taken out of it. None if it is as it was written."""
    is_program: bool = False


class ActionCache(Executor):
    """A temporary file from the cache is written only when something is about to read it."""

    def __init__(self, session: Session, outputs: list[str], before_running: Callable[[], None]) -> None:
        self._session, self._outputs, self._before_running = session, outputs, before_running
        self._edges: dict[str, tuple[_Stored, PathMap]] = {}
        self._unwritten: set[str] = set()
        self.written: dict[str, str] = {}
        """The files that the call has left outside the scratch folder, each with its signature."""
        self.use_spare_time = session.use_spare_time  # type: ignore[method-assign]

    def _is_temporary(self, path: str) -> bool:
        return path.startswith(self._session.scratch)

    def supply(self, *paths: str) -> None:
        """Make sure that these files are on disk."""
        for path in self._unwritten.intersection(paths):
            with open(path, "wb") as file:
                file.write(self._contents(*self._edges[path]))
            self._unwritten.remove(path)

    def _contents(self, stored: _Stored, paths: PathMap) -> bytes:
        data = self._session.blob(stored.blob)
        return paths.restore(data) if stored.labels else data

    def _note_written(self, paths: list[str]) -> None:
        lasting = [path for path in paths if not self._is_temporary(path)]
        self._session.disk.forget(lasting)
        self.written |= {path: files.signature_of(path) for path in lasting}

    def perform(self, action: Action, work: Callable[[], bytes | None] | None = None) -> Messages:
        """`work` is done in place of the action's own. Either may read the action's inputs and write its outputs."""
        if not work and type(action).perform is Action.perform:
            return []
        self.supply(*action.inputs)
        before = {path: files.signature_of(path) for path in action.destinations()}
        printed = (work or action.perform)()
        changed = [path for path, signature in before.items() if files.signature_of(path) != signature]
        for path in changed:
            self._edges.pop(path, None)
        self._note_written(changed)
        return [(1, printed or b"")]

    def _identity_of(self, path: str, paths: PathMap) -> tuple[str, dict[str, str]]:
        if path in self._edges:
            stored, theirs = self._edges[path]
            return stored.blob, {label: paths.normalise_word(theirs.values[label]) for label in stored.labels or ()}
        if self._is_temporary(path):
            return files.digest(files.read(path)) if os.path.isfile(path) else "", {}
        self._session.facts.add(fact := self._session.surroundings.fact(facts.FILE, path))
        return fact[2], {}

    def _slot(self, command: Command, digests: Mapping[str, str]) -> Slot:
        paths = self._session.paths.with_names({f"name{n}": name for n, name in enumerate(command.names)})
        numbers = {path: f"\0{n}" for n, path in enumerate(command.anonymous)}
        words = [paths.normalise_word(with_paths(word, numbers)) for word in command.argv]
        endings = [os.path.splitext(name)[1] for name in command.names + command.anonymous]
        inputs = [self._identity_of(path, paths) for path in command.inputs]
        inputs = [
            (digests[path], {}) if path in digests else own for path, own in zip(command.inputs, inputs, strict=True)
        ]
        # What is left of a folder after a mapped one is taken off could not be told from any other text.
        mapped = unseen.mapped_folders(command)
        rests = [
            folder[len(start) :] for folder in paths.folders.values() for start in mapped if folder.startswith(start)
        ]
        identity = [words, endings, rests, inputs, command.stdin, len(command.outputs)]
        return Slot(self._session, identity, paths, environment_of(command), _anonymous(command))

    def recall(self, command: Command) -> Messages | None:
        if (messages := self.find(command, {})) is None:
            self.make_ready()
        return messages

    def make_ready(self) -> None:
        """A program is about to run, and may read any temporary file."""
        self._before_running()
        self.supply(*self._unwritten)

    def find(self, command: Command, digests: Mapping[str, str], convert: Convert | None = None) -> Messages | None:
        """Supply the outputs of a known result. `digests` stand for the contents of some inputs."""
        # A forged object could name a restored config to the link.
        if command.uncacheable or any(path.endswith(".toml") for path in command.outputs):
            return None
        try:
            slot = self._slot(command, digests)
            if not (found := slot.find(partial(self._restore, command, slot.paths, convert))):
                return None
        except (Uncacheable, OSError):  # The program will say what is wrong.
            return None
        self._session.count(command.name, found[1], reused=True)
        return found[0]

    def _restore(self, command: Command, paths: PathMap, convert: Convert | None, result: Result) -> Messages | None:
        def restored(text: str) -> bytes:
            return paths.restore(os.fsencode(text))

        rows = list(zip(command.outputs, result["outputs"], strict=True))
        rows += [(os.fsdecode(restored(path)), row) for path, row in result.get("local", ())]
        outputs = {path: _Stored(*row) for path, row in rows if row}
        if not all(s.blob in result["blobs"] and paths.values.keys() >= set(s.labels or ()) for s in outputs.values()):
            return None
        messages = [(1 if stream == 1 else 2, restored(text)) for stream, text in result["messages"]]
        can_wait = [] if convert else [path for path in command.outputs if self._is_temporary(path) and path in outputs]
        contents = {path: self._contents(stored, paths) for path, stored in outputs.items() if path not in can_wait}
        converted = {path: new for path, data in contents.items() if (new := (convert or bytes)(data)) is not None}
        if len(converted) < len(contents):
            return None
        for path, data in reversed(converted.items()):  # If a side file cannot be written, no output looks finished.
            files.write_output(path, data, _program_mode() if outputs[path].is_program else None)
            self._edges.pop(path, None)
            self._unwritten.discard(path)
        self._edges |= {path: (outputs[path], paths) for path in can_wait}
        self._unwritten.update(can_wait)
        self._note_written(list(converted))
        return messages

    def remember(self, child: Child) -> None:
        self.keep(child, {})

    def keep(self, child: Child, digests: Mapping[str, str], convert: Convert | None = None) -> bool:
        """The outputs are read now, before a later action adds to them. Returns False if `convert` cannot be used."""
        session, command = self._session, child.command
        written = list(filter(child.wrote, command.outputs))
        try:
            if command.uncacheable:
                raise Uncacheable(command.uncacheable, command.name)
            if convert and (trace := child.trace(session.scratch, self._outputs)) and _side_paths(command, trace):
                return False
            slot = self._slot(command, digests)
            contents = {path: new for path in written if (new := (convert or bytes)(files.read(path))) is not None}
            if len(contents) < len(written):
                return False
            stored = {path: _as_stored(command, path, data, slot.paths) for path, data in contents.items()}
            signatures = {path: files.signature_of(path) for path in written}
            session.later(partial(self._store, child, slot, stored, signatures))
        except (Uncacheable, OSError) as refusal:
            session.refuse(refusal if isinstance(refusal, Uncacheable) else Uncacheable("input_changed"))
            stored = {}
        for path in written:
            self._edges.pop(path, None)
            if path in stored and self._is_temporary(path) and not convert:
                self._edges[path] = stored[path][0], slot.paths
        session.count(command.name, child.seconds, reused=False)
        self._note_written(written)
        others = (p for p in child.report.files_written() if p not in written) if child.report else ()
        if (child.is_local and not child.report) or not all(map(self._is_temporary, others)):
            session.catch_up()  # The next action may write the same side file.
        return True

    def _store(
        self, child: Child, slot: Slot, stored: dict[str, tuple[_Stored, bytes]], signatures: dict[str, str]
    ) -> None:
        from sasswrap.containers import integrity

        session, command, paths = self._session, child.command, slot.paths
        if not (trace := child.trace(session.scratch, self._outputs)):
            raise Uncacheable("unwatched", command.name)
        if cut := [*trace.changes.cut, *(path for path, (_, data) in stored.items() if integrity.is_cut_short(data))]:
            raise Uncacheable("incomplete_output", cut[0])
        side = self._side_files(command, trace, stored, paths)
        for path, signature in (signatures | {path: files.signature_of(path) for path in side}).items():
            if not trace.changes.have_left(path, signature):
                raise Uncacheable("input_changed", path)
        blobs = {row.blob: data for row, data in (*stored.values(), *side.values())}
        unseen.refuse_native_targets(trace)
        if (known := command.unseen()) == Unseen(is_unique=True):  # The source's time is only a seed for the random id.
            trace.dated.clear()
        trace.dated.update(unseen.dated_by_precompiling(command, trace, blobs.values()))
        for path in command.anonymous:
            for seen in (trace.types, trace.links, trace.real_paths):
                seen.pop(path, None)
        found = slot.surroundings.facts_of(trace, command.argv[:1], keyed=command.inputs)
        messages = [(stream, paths.normalise(data)) for stream, data in child.messages]
        result: Result = {
            "outputs": [stored[path][0] if path in stored else None for path in command.outputs],
            "local": [(paths.normalise_word(path), row) for path, (row, _) in side.items()],
            "messages": [(stream, os.fsdecode(data)) for stream, data in messages],
            "seconds": round(child.seconds, 3),
        }
        pinned = _pins(command, known, trace, paths, [*blobs.values(), *(data for _, data in messages)])
        pinned |= {MESSAGE_STYLE} if messages else set()
        pinned |= set(_anonymous(command)) if side else set()
        slot.keep(result, blobs, found, pinned)

    def _side_files(
        self, command: Command, trace: Trace, stored: Mapping[str, object], paths: PathMap
    ) -> dict[str, tuple[_Stored, bytes]]:
        """The files that it wrote beside its outputs. Raises `Uncacheable` unless all that it did is accounted for."""
        if refusal := trace.refusal or trace.changes.side_effect:
            raise refusal
        if unknown := {os.path.normpath(path) for path in trace.scratch_reads} - set(command.inputs):
            raise Uncacheable("hidden_inputs", min(unknown))
        seen = set(map(os.path.realpath, trace.changes.written))
        for path in command.outputs:
            # Something else wrote it, or a program did and was not seen.
            if path != command.stdout and (os.path.realpath(path) in seen) != (path in stored):
                raise Uncacheable("unwatched", path)
        side = _side_paths(command, trace)
        if odd := [path for path in side if files.is_special(path) or path.endswith(".toml")]:
            raise Uncacheable("side_outputs", odd[0])
        self._note_written(side)
        return {path: _as_stored(command, path, files.read(path), paths) for path in side}


def _side_paths(command: Command, trace: Trace) -> list[str]:
    outputs = set(map(os.path.realpath, command.outputs))
    written = trace.changes.written.items()
    return [spelled for path, spelled in written if os.path.realpath(path) not in outputs and os.path.lexists(path)]


def _anonymous(command: Command) -> dict[str, str]:
    return {f"file{n}": os.path.basename(path) for n, path in enumerate(command.anonymous)}


def _as_stored(command: Command, path: str, data: bytes, paths: PathMap) -> tuple[_Stored, bytes]:
    lines, labels = command.pasted_lines(path, data, list(map(os.fsencode, paths.folders.values()))), None
    if lines is not None and not has_labels(data):
        labels = list(paths.values_in(data := paths.normalise_lines(data, lines)))
    return _Stored(files.digest(data), labels, bool(os.stat(path).st_mode & 0o100)), data


def _pins(command: Command, known: Unseen, trace: Trace, paths: PathMap, contents: list[bytes]) -> set[str]:
    """The labels of the names and folders that the result depends on."""
    from sasswrap.containers import splice

    anonymous, pinned = _anonymous(command), set[str]()
    for data in map(splice.plain, contents) if command.embeds else contents:
        pinned |= paths.left_in(data) | {label for label, name in anonymous.items() if os.fsencode(name) in data}
    pinned.update(*map(paths.labels_in, unseen.computed_with(command, trace, paths)))
    if known.hides_paths or unseen.hides_paths(command, trace):
        pinned.update(paths.folders, anonymous)
    pinned.update(paths.folders if paths.folders and unseen.script_asks_for_its_folder(trace) else ())
    return pinned | ({CALL} if known.is_unique else set())


def _program_mode() -> int:
    os.umask(mask := os.umask(0o077))
    return 0o777 & ~mask
