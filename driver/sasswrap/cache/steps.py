"""Stands in for the programs of a plan.

The cache holds unpatched results. Where a step only copies patched code along, its key and its result are taken
with the patch undone, and the patch is put back into what is restored. So a new patch needs no new compile.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from importlib import import_module
from itertools import groupby
from operator import itemgetter

from sasswrap import files
from sasswrap.cache import key, results
from sasswrap.cache.memo import VOICE, Memo, Patches, Slot
from sasswrap.cache.observer import Observer
from sasswrap.cache.spelling import has_labels
from sasswrap.containers import splice
from sasswrap.counters import Uncacheable
from sasswrap.errors import Error
from sasswrap.plan.model import Plan, Step
from sasswrap.plan.recipe import Recipe
from sasswrap.plan.runner import Transcript

_Outputs = dict[str, tuple[int, bytes]]
"""The form and the stored bytes of each."""
_AS_WRITTEN, _LOOSE, _UNWRITTEN = range(3)


class StepCache:
    def __init__(
        self,
        memo: Memo,
        plan: Plan,
        env: dict[str, str],
        mask: Callable[[bytes], bytes],
        before_running: Callable[[], None],
    ) -> None:
        """`env` has the variables that matter. `mask` blanks out what a link ignores in its inputs."""
        self.memo, self.env, self.mask = memo, env, mask
        self.search_path = plan.env.get("PATH", os.defpath)
        self.loose: dict[str, tuple[str, dict[str, str]]] = {}
        """For each output that had names taken out: the digest of the rest, and those names by their labels."""
        self._before_running = before_running
        self._meanwhile: list[Callable[[], object]] = [
            *plan.meanwhile,
            partial(import_module, "sasswrap.cache.headers"),
        ]
        self._running: dict[Step, _Attempt] = {}
        self.use_spare_time = memo.use_spare_time

    def recall(self, step: Step) -> Transcript | None:
        if step.recipe:
            try:
                attempt = _Attempt(self, step.recipe())
                if found := attempt.restore():
                    self.memo.count(step.name, found[1], reused=True)
                    return found[0]
                self._running[step] = attempt
                step.work = attempt.recipe.work or step.work
            except Uncacheable as refusal:
                self.memo.refuse(refusal.reason)
            except (OSError, Error):  # The program will say what is wrong.
                self.memo.refuse("hidden_inputs")
        else:
            self.memo.refuse("link")
        self._before_running()
        while self._meanwhile:
            self.memo.later(self._meanwhile.pop())
        return None

    def remember(self, step: Step, said: Transcript, seconds: float) -> None:
        attempt = self._running.pop(step, None)
        self.memo.count(step.name, seconds, reused=False)
        try:
            if attempt and attempt.recipe.has_strays():
                self.memo.refuse("side_outputs")
            elif attempt:
                attempt.keep(said, seconds)
        except OSError:
            self.memo.refuse("side_outputs")


class _Attempt:
    def __init__(self, cache: StepCache, recipe: Recipe) -> None:
        self._cache, self._memo, self.recipe = cache, cache.memo, recipe
        self._spelling = self._memo.spelling.with_names({f"name{n}": name for n, name in enumerate(recipe.names)})
        self._watched = {f"file{n}": os.path.basename(path) for n, path in enumerate(recipe.anonymous)}
        self._seen = Observer(self._memo.disk)
        contents = {path: self._contents(path) for path in recipe.inputs}
        patched = {
            path: self._memo.patches[path] for path in recipe.inputs if recipe.embeds and path in self._memo.patches
        }
        undone = {path: _undo(files.read(path), patches) for path, patches in patched.items()}
        self._patches = [patch for patches in patched.values() for patch in patches]
        self._as_it_is, self._unpatched = self._slot(contents), None
        if undone and all(undone.values()):
            self._unpatched = self._slot(contents | {path: files.digest(data) for path, data in undone.items()})

    def _is_temporary(self, path: str) -> bool:
        return path.startswith(self._memo.disk.scratch)

    def _contents(self, path: str) -> object:
        disk, mask = self._memo.disk, self._cache.mask if self.recipe.links else None
        if path in self._cache.loose:
            digest, names = self._cache.loose[path]
            return digest, {label: self._spelling.loosen_word(name) for label, name in names.items()}
        if self._is_temporary(path):
            return files.digest(mask(files.read(path)) if mask else files.read(path))
        self._seen.file(path)
        return disk.digest(path, disk.status(path), mask)

    def _slot(self, contents: dict[str, object]) -> Slot:
        recipe, loosen = self.recipe, self._spelling.loosen_word
        words = [recipe.anonymous.index(word) if word in recipe.anonymous else loosen(word) for word in recipe.words]
        endings = [os.path.splitext(name)[1] for name in recipe.names + recipe.anonymous]
        env = {name: loosen(value) for name, value in self._cache.env.items()}
        # What is left of a folder after a mapped one is taken off could not be told from any other text.
        folders = self._spelling.folders.values()
        rests = [folder[len(start) :] for folder in folders for start in recipe.mapped if folder.startswith(start)]
        facts = [words, endings, env, rests, list(contents.values())]
        return Slot(self._memo, facts, self._spelling, self._cache.search_path, self._watched)

    def restore(self) -> tuple[Transcript, float] | None:
        for slot, patches in ((self._unpatched, self._patches), (self._as_it_is, [])):
            if slot and (found := slot.find(partial(self._decode, patches))):
                (stored, outputs, said), seconds = found
                for path, data in outputs.items():
                    (_write_in_place if self._is_temporary(path) else files.write)(path, data)
                self._pass_on(stored, patches)
                self._memo.everything.absorb(self._seen)
                return said, seconds
        return None

    def _decode(self, patches: Patches, parts: list[bytes]) -> tuple[_Outputs, dict[str, bytes], Transcript] | None:
        """The parts are a form for each output, each output, and the messages."""
        forms, *rest = parts
        stored = dict(zip(self.recipe.outputs, zip(forms, rest, strict=False), strict=True))
        outputs = {}
        for path, (form, data) in stored.items():
            if path.endswith(".toml"):  # A forged object could then name it to the link as its config.
                return None
            if form == _UNWRITTEN and self._is_temporary(path):
                continue
            tight = self._spelling.tighten(data) if form == _LOOSE else data
            if form == _UNWRITTEN or (patched := splice.swap(tight, patches) if patches else tight) is None:
                return None
            outputs[path] = patched
        return stored, outputs, results.decode_transcript(list(map(self._spelling.tighten, rest[len(forms) :])))

    def _pass_on(self, stored: _Outputs, patches: Patches) -> None:
        """Tell the later steps what their inputs are made of."""
        for path, (form, data) in stored.items():
            if form == _LOOSE:
                self._cache.loose[path] = files.digest(data), self._spelling.taken_from(data)
            if patches:
                self._memo.patches[path] = patches

    def keep(self, said: Transcript, seconds: float) -> None:
        """The outputs are read now, before a later step adds to them. Raises OSError."""
        slot, patches, stored = self._as_it_is, [], {path: self._stored(path) for path in self.recipe.outputs}
        if self._unpatched:
            undone = {path: (form, _undo(data, self._patches)) for path, (form, data) in stored.items()}
            if all(data for _, data in undone.values()):
                slot, patches, stored = self._unpatched, self._patches, undone
        self._pass_on(stored, patches)
        self._memo.later(partial(self._store, slot, stored, said, seconds))

    def _stored(self, path: str) -> tuple[int, bytes]:
        if self._is_temporary(path) and not os.path.exists(path):
            return _UNWRITTEN, b""
        data = files.read(path)
        lines = self.recipe.mere_spelling(path, data, list(map(os.fsencode, self._spelling.folders.values())))
        if lines is None or has_labels(data):
            return _AS_WRITTEN, data
        return _LOOSE, self._spelling.loosen_within(data, lines)

    def _store(self, slot: Slot, stored: _Outputs, said: Transcript, seconds: float) -> None:
        recipe, spelling = self.recipe, self._spelling
        self._memo.everything.absorb(self._seen)
        lasting = [path for path in recipe.inputs if not self._is_temporary(path)]
        if self._seen.changed or not all(self._memo.disk.status(path).settled for path in lasting):
            raise Uncacheable("input_changed")
        reads = recipe.reads(b"".join(data for _, data in said))
        outputs = [data for _, data in stored.values()]
        by_stream = [(stream, b"".join(data for _, data in run)) for stream, run in groupby(said, itemgetter(0))]
        messages = list(map(spelling.loosen, results.encode_transcript(by_stream)))
        pinned = {VOICE} if said else set()
        for data in (*(map(splice.plain, outputs) if recipe.embeds else outputs), *messages):
            pinned |= spelling.left_in(data)
            pinned |= {label for label, name in self._watched.items() if os.fsencode(name) in data}
        slot.keep([bytes(form for form, _ in stored.values()), *outputs, *messages], reads, pinned, seconds)


def variables_for(plan: Plan, prefixes: tuple[str, ...], ignored: tuple[str, ...]) -> dict[str, str]:
    found = key.variables(plan.env, (*key.FOR_PROGRAMS, *prefixes))
    return {name: value for name, value in found.items() if name not in ignored}


def _undo(data: bytes, patches: Patches) -> bytes:
    """Empty if that cannot be done."""
    return splice.swap(data, [(new, old) for old, new in patches]) or b""


def _write_in_place(path: str, data: bytes) -> None:
    with open(path, "wb") as file:
        file.write(data)
