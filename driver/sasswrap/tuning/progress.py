"""Tells on stderr how a long search is going."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress, TextColumn, TimeElapsedColumn

from sasswrap import files
from sasswrap.engine.findings import printable


class Narrator:
    def __init__(self, meter: Progress) -> None:
        self._meter, self._task = meter, meter.add_task("", total=None)
        self.runs = 0

    def say(self, text: str) -> None:
        line = f"sasswrap: {printable(text)}"
        if self._meter.disable:
            files.emit(2, files.encode(f"{line}\n"))
        else:
            self._meter.console.out(line, highlight=False)

    def count_run(self) -> None:
        self.runs += 1
        self._meter.update(self._task, completed=self.runs, refresh=True)

    def stop_counting(self) -> None:
        """Before results go to the same terminal."""
        self._meter.live.stop()


@contextmanager
def narrator() -> Iterator[Narrator]:
    """On a terminal it also counts the runs. It draws only between them, so as to disturb none."""
    columns = TextColumn("{task.completed:.0f} runs in"), TimeElapsedColumn()
    console = Console(stderr=True)
    meter = Progress(*columns, console=console, auto_refresh=False, transient=True, disable=not os.isatty(2))
    meter.start()
    try:
        yield Narrator(meter)
    finally:
        meter.live.stop()
