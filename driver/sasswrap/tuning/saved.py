"""The figures of a search, saved as they come, so that it can go on after it was stopped."""

from __future__ import annotations

import json
import math
import os
import secrets
from collections import deque
from typing import Any

from sasswrap import files
from sasswrap.errors import Error

FORMAT = 1
_KIND = "sasswrap tune"
_FINISHED = {"finished": True}


def check(path: str, restart: bool) -> list[dict[str, Any]]:
    """The header and the rows at `path`. Refuses a file that must not be written over."""
    lines = files.read(path).splitlines() if os.path.exists(path) else []
    rows = []
    for line in lines:
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            break  # A kill can cut the last line.
        if not isinstance(row, dict):
            break
        rows.append(row)
    if lines and (not rows or rows[0].get("kind") != _KIND):
        raise Error(f"{path} holds no results of tune. Delete it, or name another file with --state.")
    if rows and rows[0].get("format") != FORMAT and not restart:
        raise Error(
            f"{path} is in format {rows[0].get('format')!r}, and this sasswrap reads format {FORMAT}. "
            "Go on with the version that wrote it, or start again with --restart."
        )
    return [] if restart else rows


class Saved:
    """JSON lines: a header, then a row for each run with its `blocks` and `seconds`, and its `figure` or `verdict`."""

    def __init__(self, path: str, experiment: str, restart: bool) -> None:
        """`experiment` is a digest of all that the figures depend on."""
        self._path = path
        header, *rows = check(path, restart) or [{}]
        is_open = bool(rows) and _FINISHED not in rows
        is_same = header.get("experiment") == experiment and type(header.get("seed")) is int
        self.is_outdated = is_open and not is_same
        self._pending = deque(rows if is_open and is_same else ())
        self.resumed = len(self._pending)
        self.seed: int = header["seed"] if self._pending else secrets.randbits(32)
        self._rows = [{"kind": _KIND, "format": FORMAT, "experiment": experiment, "seed": self.seed}]
        self._is_written = False

    @property
    def is_replaying(self) -> bool:
        return bool(self._pending)

    def recall(self, blocks: list[str]) -> dict[str, Any] | None:
        """The saved row of the next run."""
        if self._pending and self._pending[0].get("blocks") == blocks and _is_whole(self._pending[0]):
            self._rows.append(self._pending.popleft())
            return self._rows[-1]
        self.resumed -= len(self._pending)
        self._pending.clear()
        return None

    def add(self, row: dict[str, Any]) -> None:
        if not self._is_written:
            files.write(self._path, "".join(f"{json.dumps(kept)}\n" for kept in self._rows).encode())
            self._is_written = True
        with open(self._path, "a") as file:
            file.write(f"{json.dumps(row)}\n")

    def finish(self) -> None:
        self.add(_FINISHED)


def _is_whole(row: dict[str, Any]) -> bool:
    figure = row.get("figure")
    return 0 < figure < math.inf if isinstance(figure, float) else {"verdict", "reason"} <= row.keys()
