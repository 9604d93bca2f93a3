"""The functions of the file that another is compared with. Its cubins wait on disk, so a library needs no memory."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import IO, NamedTuple

from sasswrap.containers import cubin
from sasswrap.containers.image import Place
from sasswrap.ir.sass import saved_patch
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.module import SassModule


class Stored(NamedTuple):
    start: int
    size: int
    number: int
    """The function's place in its cubin."""
    name: str
    arch: str
    label: str


class Originals:
    def __init__(self, scratch: IO[bytes]) -> None:
        self._scratch = scratch
        self._waiting: dict[object, deque[Stored]] = defaultdict(deque)
        self._loaded: tuple[int, SassModule] | None = None

    def add(self, module: SassModule, functions: list[Function], place: Place) -> None:
        numbers = {id(function): number for number, function in enumerate(module.functions)}
        start = self._scratch.tell()
        size = self._scratch.write(module.lower()) if functions else 0
        for one in functions:
            self._waiting[_key(one)].append(Stored(start, size, numbers[id(one)], one.name, one.arch, place.label))

    def take(self, namesake: Function) -> Function | None:
        """Functions of one name and architecture are paired in their order."""
        if not (waiting := self._waiting.get(_key(namesake))):
            return None
        stored = waiting.popleft()
        if not self._loaded or self._loaded[0] != stored.start:
            self._scratch.seek(stored.start)
            self._loaded = stored.start, SassModule.lift(cubin.read_image(self._scratch.read(stored.size)))
        return self._loaded[1].functions[stored.number]

    def not_taken(self) -> Iterator[Stored]:
        return (stored for waiting in self._waiting.values() for stored in waiting)


def _key(function: Function) -> object:
    return function.arch, saved_patch.key(function.name, function.caller)
