"""What watched programs did to the file system."""

from __future__ import annotations

import os

from sasswrap.counters import Uncacheable
from sasswrap.watch import harmless


class Changes:
    """It is told of the events in their order. What happens under `scratch` harms nobody."""

    def __init__(self, scratch: str) -> None:
        self._scratch = scratch
        self.written: dict[str, str] = {}
        """The files that were created and not removed, from the absolute path to the path as it was spelled."""
        self.also_made: dict[str, str] = {}
        """The hard links that were made and the empty files that were added to, in the same form."""
        self.cut: list[str] = []
        self._finished: dict[str, str] = {}
        self._own: set[str] = set()
        self._own_names: set[str] = set()
        self._read: dict[str, list[str]] = {}
        self._removed: set[str] = set()
        self._folders: set[str] = set()
        self._altered: set[str] = set()
        self._rewritten: set[str] = set()

    @property
    def side_effect(self) -> Uncacheable | None:
        """Why writing the files in `written` again would not do all that the programs did."""
        if devices := [path for path in self.written if harmless.is_no_file(path)]:
            return Uncacheable("special_file", devices[0])
        others = self._altered | self._rewritten | self._folders | (self._removed - self.written.keys())
        lasting = sorted(path for path in others if not path.startswith(self._scratch))
        return Uncacheable("side_outputs", lasting[0]) if lasting else None

    def is_own(self, path: str) -> bool:
        """Whether the programs have made this file or folder by now."""
        return path.rpartition("/")[2] in self._own_names and os.path.abspath(path) in self._own

    def were_made_to(self, path: str) -> bool:
        return self.is_own(path) or os.path.abspath(path) in self._altered

    def have_left(self, path: str, signature: str) -> bool:
        """False if something else has written the file since they finished it. Only its ctime may differ."""
        left = self._finished.get(os.path.realpath(path), signature)
        return left.rpartition(":")[0] == signature.rpartition(":")[0]

    def note_read(self, path: str) -> None:
        self._read.setdefault(path.rpartition("/")[2], []).append(path)

    def note(self, kind: str, subject: str, detail: str) -> None:
        path = os.path.abspath(subject)
        if kind in "WME" and self._finished:
            self._finished.pop(os.path.realpath(path), None)
        if kind == "C":
            self.cut.append(subject)
        elif kind == "w":
            if not path.startswith(self._scratch):
                self._finished[os.path.realpath(path.removesuffix(" (deleted)"))] = detail[1:]
        elif harmless.is_path(path):
            return
        elif kind == "W":
            self._make(path)
            self.written[path] = subject
        elif kind == "F":
            self._make(path)
            self._folders.add(path)
        elif kind in "UN":
            self.written.pop(path, None)
            for inner in (
                [inner for inner in self.written if inner.startswith(f"{path}/")] if path in self._folders else ()
            ):
                self.note(kind, inner, detail + inner.removeprefix(path))
            self._folders.discard(path)
            self._altered -= {path} & self._own
            self._removed |= {path} - self._own
            if kind == "N":
                self.note("W", detail, "")
        elif kind == "E":  # It is a link, or has a time of the program's choosing.
            self._make(path)
            self._altered.add(path)
            self.also_made |= {path: subject} if detail.startswith("link") else {}
        elif path not in self._own:
            self._altered.add(path)
            self.also_made |= {path: subject} if detail == "empty" else {}

    def _make(self, path: str) -> None:
        name = os.path.basename(path)
        if path not in self._own and path in map(os.path.abspath, self._read.get(name, ())):
            self._rewritten.add(path)
        self._own.add(path)
        self._own_names.add(name)
