"""Works on every image of many files, on all cores, and hands over the results in the files' order."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from importlib import import_module
from itertools import count
from typing import Any, Generic, NamedTuple, TypeVar

from sasswrap import files
from sasswrap.containers import walk
from sasswrap.containers.image import Image, Place
from sasswrap.inventory import sources, workers
from sasswrap.inventory.sources import Source

T = TypeVar("T")
Address = tuple[int, int, int]
"""An image's place in a scan: the number of its source, of its part of that, and its own number in the part."""
Meter = Callable[[int, int], None]
"""It is told the bytes done so far, and their total."""

_TASK_BYTES = 4 << 20
_TASK_FILES = 64
_USED_BY_WORKERS = ("zstandard", "lz4.block", "msgpack", "pydemumble", "tempfile")
"""Each worker would otherwise import these anew."""


class Found(NamedTuple):
    image: Image
    place: Place
    address: Address
    file: str
    """The name of its source, with the member if that is an archive."""


class _Share(NamedTuple):
    """Every `of`th part of a source, from part `first` on."""

    number: int
    first: int = 0
    of: int = 1
    unpacked: str | None = None
    """The temporary file that holds a wheel's member."""


@dataclass
class Scan(Generic[T]):
    sources: Sequence[Source]
    work: Callable[[Found], T | None]
    """It runs in another process, and gives a result that can be pickled."""
    only: Collection[tuple[int, int]] | None = None
    """The parts to read, as the start of an `Address`. None is all."""
    problems: list[str] = field(default_factory=list)
    """A message for each source that could not be read to its end."""

    def run(self, see: Callable[[T], object], meter: Meter | None = None, parallel: bool = True) -> None:
        """If it is not `parallel`, each result is seen at once, and need not be fit to pickle."""
        wanted = {number for number, _ in self.only} if self.only is not None else range(len(self.sources))
        numbers = sorted(wanted)
        total, done = sum(self.sources[number].size for number in numbers), 0
        cores = len(os.sched_getaffinity(0))
        if parallel and cores > 1 and (total > _TASK_BYTES or len(numbers) > _TASK_FILES):
            self._run_on(cores, numbers, see, lambda done: meter and meter(done, total))
            return
        for number in numbers:
            if meter and len(numbers) > 1:
                meter(done, total)
            with sources.noting(self.problems, self.sources[number].label):
                self._read(_Share(number), lambda _, result: see(result))
            done += self.sources[number].size

    def _read(self, share: _Share, keep: Callable[[Address, T], object]) -> None:
        source, parts = self.sources[share.number], count()
        part, images = 0, count()

        def gate() -> bool:
            nonlocal part, images
            part, images = next(parts), count()
            return part % share.of == share.first and (self.only is None or (share.number, part) in self.only)

        def see(image: Image, place: Place) -> None:
            inside = place.label[len(source.label) :]
            member = inside[: inside.rfind(")") + 1]
            address = (share.number, part, next(images))
            if (result := self.work(Found(image, place, address, source.name + member))) is not None:
                keep(address, result)

        if share.of == 1 and not sources.is_worth_reading(source):
            return
        with ExitStack() as stack:
            path = share.unpacked or (source.path if source.member is None else _unpack(source, stack))
            try:
                walk.scan_buffer(files.load(path), Place(source.label, gate), see, in_data=True)
            except walk.UnknownFormat:
                if sources.must_hold_code(source):
                    raise

    def _do(self, task: list[_Share]) -> list[tuple[list[tuple[Address, T]], list[str]]]:
        outcomes: list[tuple[list[tuple[Address, T]], list[str]]] = []
        for share in task:
            outcomes.append(([], []))
            with sources.noting(outcomes[-1][1], self.sources[share.number].label):
                self._read(share, lambda *pair: outcomes[-1][0].append(pair))
        return outcomes

    def _tasks(self, numbers: list[int], cores: int, temporary: dict[int, ExitStack]) -> Iterator[list[_Share]]:
        """Small files are read several to a task, and a large one by several tasks."""
        batch: list[_Share] = []
        size = 0
        most = max(_TASK_FILES, len(numbers) // (8 * cores))
        for number in numbers:
            source = self.sources[number]
            shares = min(source.size // _TASK_BYTES, max(32, 4 * cores))
            batch += [_Share(number)] * (shares < 2)
            size += source.size * (shares < 2)
            if batch and (shares >= 2 or size >= _TASK_BYTES or len(batch) >= most):
                yield batch
                batch, size = [], 0
            if shares >= 2:
                with sources.noting(self.problems, source.label):
                    if sources.is_worth_reading(source):
                        stack = temporary[number] = ExitStack()
                        path = None if source.member is None else _unpack(source, stack)
                        yield from ([_Share(number, first, shares, path)] for first in range(shares))
        yield from [batch] * bool(batch)

    def _run_on(self, cores: int, numbers: list[int], see: Callable[[T], object], meter: Callable[[int], Any]) -> None:
        for name in _USED_BY_WORKERS:
            import_module(name)
        temporary: dict[int, ExitStack] = {}
        results: list[tuple[Address, T]] = []
        problems: list[str] = []
        done = 0
        try:
            for task, outcomes in workers.in_order(self._do, self._tasks(numbers, cores, temporary), cores):
                for share, (found, errors) in zip(task, outcomes, strict=True):
                    results, problems = results + found, problems + errors
                    done += self.sources[share.number].size // share.of
                    if share.first == share.of - 1:
                        temporary.pop(share.number, ExitStack()).close()
                        for _, result in sorted(results, key=lambda pair: pair[0]):
                            see(result)
                        self.problems += problems[:1]
                        results, problems = [], []
                meter(done)
        finally:
            for stack in temporary.values():
                stack.close()


def _unpack(source: Source, stack: ExitStack) -> str:
    """The path of a copy of a wheel's member. The copy has no name, so nothing can leave it behind."""
    import tempfile

    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    with sources.opened(source) as member:
        shutil.copyfileobj(member, copy, 1 << 20)
    copy.flush()
    return f"/proc/self/fd/{copy.fileno()}"
