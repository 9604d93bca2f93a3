"""A progress bar on stderr, for work that takes a while, and only on a terminal."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, TypeVar

from sasswrap.cli import terminal
from sasswrap.engine.findings import printable

if TYPE_CHECKING:
    from rich.progress import Progress

    from sasswrap.containers.image import Place

T = TypeVar("T")

_QUIET_SECONDS = 0.5
_SECONDS_A_FRAME = 0.1
_FATBIN_HEADER = b"\x50\xed\x55\xba\x01\x00\x10\x00"


class _Bar:
    """It is drawn by the work itself. A thread would not mix with the forks that isolate plugins."""

    def __init__(self) -> None:
        self._shown: Progress | None = None
        self._due = time.monotonic() + _QUIET_SECONDS
        self._owner = os.getpid()

    def is_due(self) -> bool:
        return time.monotonic() >= self._due and os.getpid() == self._owner and terminal.is_live(2)

    def draw(self, title: str, done: int, total: int | None) -> None:
        if self._shown is None:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

            self._shown = Progress(
                TextColumn("{task.description}", markup=False),
                BarColumn(),
                TaskProgressColumn(),
                console=Console(stderr=True, color_system="standard" if terminal.has_colour(2) else None),
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._shown.add_task("", total=None)
        self._shown.update(self._shown.task_ids[0], description=printable(title), completed=done, total=total)
        self._shown.start()
        self._shown.refresh()
        self._due = time.monotonic() + _SECONDS_A_FRAME

    def clear(self) -> None:
        if self._shown:
            self._shown.stop()
        self._shown, self._due = None, time.monotonic() + _QUIET_SECONDS


_BAR = _Bar()


def make_way() -> None:
    """Before printing to the terminal. The bar comes back if the work goes on in silence."""
    _BAR.clear()


def tracker(title: str) -> Callable[[Sequence[T]], Iterator[T]]:
    def track(items: Sequence[T]) -> Iterator[T]:
        for done, item in enumerate(items):
            if _BAR.is_due():
                _BAR.draw(title, done, len(items))
            yield item

    return track


def meter(title: str) -> Callable[[int, int], None]:
    """It takes the amount done so far, and the total."""
    return lambda done, total: _BAR.draw(title, done, total) if _BAR.is_due() else None


class _Walk:
    """Follows a verb through the files that it was given, by the images that it lifts. A fatbin is the unit."""

    def __init__(self, args: list[str]) -> None:
        self._paths = sorted(filter(os.path.isfile, args), key=len, reverse=True)
        self._totals: dict[str, int] = {}
        self._path = self._fatbin = ""
        self._passed: set[str] = set()

    def see(self, place: Place) -> None:
        fatbin = place.label.partition(" entry ")[0]
        if fatbin != self._fatbin:
            path = next((path for path in self._paths if place.label.startswith(path)), "")
            if path != self._path or fatbin in self._passed:
                self._passed.clear()
            self._path, self._fatbin = path, fatbin
            self._passed.add(fatbin)
        if self._path and _BAR.is_due():
            if self._path not in self._totals:
                self._totals[self._path] = _count_fatbins(self._path)
            total = self._totals[self._path]
            _BAR.draw(os.path.basename(self._path), len(self._passed) - 1, total if total > 1 else None)


def _count_fatbins(path: str) -> int:
    total = 0
    with suppress(OSError), open(path, "rb") as file:
        while piece := file.read(1 << 20):  # One that straddles two pieces is missed, which a bar can bear.
            total += piece.count(_FATBIN_HEADER)
    return total


@contextmanager
def following(args: list[str]) -> Iterator[None]:
    """Around a verb. `args` is its command line."""
    if terminal.is_live(2):
        from sasswrap.engine import run

        run.onlookers.append(_Walk(args).see)
    try:
        yield
    finally:
        _BAR.clear()
