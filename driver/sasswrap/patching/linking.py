"""At a device link: which config, and which compile, each function answers to."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from sasswrap.call import Call
from sasswrap.config import find
from sasswrap.config.document import Document
from sasswrap.config.selectors import Origin, Subject
from sasswrap.engine import run
from sasswrap.engine.pipeline import Pipeline
from sasswrap.errors import Error
from sasswrap.patching import notes
from sasswrap.patching.notes import Note


class NotedUnits:
    def __init__(self, call: Call, load: Callable[[Document], Pipeline]) -> None:
        self._call, self._load = call, load
        self._by_file: dict[str, list[tuple[Note, str]]] = {}
        self._runtime: set[str] | None = None

    def read(self, inputs: Sequence[str]) -> list[tuple[Note, str]]:
        for path in inputs:
            if path not in self._by_file and os.path.isfile(path):
                self._by_file[path] = list(notes.read([path]))
        return [found for path in dict.fromkeys(inputs) for found in self._by_file.get(path, ())]

    def configs(self) -> set[str]:
        """Those that the notes read so far name."""
        return {note.config for found in self._by_file.values() for note, _ in found}

    def pipelines(self, inputs: Sequence[str]) -> list[Pipeline]:
        return [self._load(self._config_of(note, holder)) for note, holder in self.read(inputs)]

    def claims(self, inputs: Sequence[str], symbols: list[str]) -> Iterator[tuple[Pipeline, dict[str, list[Origin]]]]:
        """For each noted config, the symbols that its units define, with those units. A template has several."""
        present: dict[str, list[str]] = {}
        for symbol in symbols:
            present.setdefault(notes.fingerprint(symbol), []).append(symbol)
        documents: dict[str, Document] = {}
        claims: dict[str, dict[str, list[Origin]]] = {}
        skipped: dict[str, set[str]] = {}
        for note, holder in self.read(inputs):
            if not (mine := note.functions & present.keys()):
                continue
            if note.config not in documents:
                documents[note.config] = self._config_of(note, holder)
            document = documents[note.config]
            origin = _moved(note.origin, os.path.dirname(note.config), document.folder)
            skipped[document.path] = skipped.get(document.path, set(note.skipped)) & set(note.skipped)
            for symbol in (symbol for fingerprint in mine for symbol in present[fingerprint]):
                claims.setdefault(document.path, {}).setdefault(symbol, []).append(origin)
        for path, document in {document.path: document for document in documents.values()}.items():
            yield self._load(document).without(sorted(skipped[path])), claims[path]

    def runtime_functions(self, inputs: Sequence[str], loaded: Pipeline, arch: str, symbols: set[str]) -> set[str]:
        """Those of `symbols` that the toolkit's own libraries define. They are slow to read, so only if it matters."""
        if not any(stage.block.selector(Subject(arch, [symbol])) for stage in loaded.stages for symbol in symbols):
            return set()
        if self._runtime is None:
            from sasswrap.containers import walk

            paths = {path for path in inputs if os.path.basename(path) in self._call.invocation.runtime_libraries}
            images = [(image, place) for path in paths for image, place in walk.images(path) if image.kind == "cubin"]
            self._runtime = {notes.fingerprint(f.name) for found in images for f in run.lift(*found).functions}
        return {symbol for symbol in symbols if notes.fingerprint(symbol) in self._runtime}

    def _config_of(self, note: Note, holder: str) -> Document:
        own = self._call.configs.get(None)
        if own and (own.path == note.config or (own.explicit and not os.path.exists(note.config))):
            return own
        if not os.path.exists(note.config):
            raise Error(
                f"{holder} was compiled to be patched at the link by {note.config}, which is gone. "
                f"Compile it again, or name the config's new place with {find.ARGUMENT}=FILE."
            )
        document = Document(note.config)
        # An object can come from anywhere, so the config that it names is not trusted on its word.
        if not note.config.endswith(".toml") and not find.is_trusted(document):  # It could be another object.
            raise Error(
                f"{holder} names {note.config} as its config, which is no .toml file, and a config can run code. "
                f"If you trust it, give the link {find.ARGUMENT}={note.config}"
            )
        if {os.lstat(note.config).st_uid, os.stat(note.config).st_uid} != {os.geteuid()}:
            find.check_trust(document, note.origin.source)
        return document


def _moved(origin: Origin, old: str, new: str) -> Origin:
    """The same compile, in a project whose config has moved from the folder `old` to `new`."""
    if old == new:
        return origin
    source, output = (
        os.path.normpath(os.path.join(new, os.path.relpath(p, old))) for p in (origin.source, origin.output)
    )
    return replace(origin, source=source, output=output)
