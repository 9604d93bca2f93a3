"""A module's functions, each made when it is first asked for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar, overload

T = TypeVar("T")


class OnDemand(Sequence[T], Generic[T]):
    """Each block edits a copy of the module. With this, that copy costs only the functions that the block looks at."""

    def __init__(self, count: int, make: Callable[[int], T]) -> None:
        self._indexes, self._make = range(count), make
        self.made: dict[int, T] = {}

    def __len__(self) -> int:
        return len(self._indexes)

    @overload
    def __getitem__(self, index: int) -> T: ...

    @overload
    def __getitem__(self, index: slice) -> list[T]: ...

    def __getitem__(self, index: int | slice) -> T | list[T]:
        if isinstance(index, slice):
            return [self[one] for one in self._indexes[index]]
        if (index := self._indexes[index]) not in self.made:
            self.made[index] = self._make(index)
        return self.made[index]

    def __setitem__(self, index: int, item: T) -> None:
        self.made[self._indexes[index]] = item
