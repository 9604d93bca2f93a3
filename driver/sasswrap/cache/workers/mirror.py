"""The part of this machine's file system that a worker gets. Each path leads there where it leads here."""

from __future__ import annotations

import os
import stat
from contextlib import suppress

from sasswrap.watch import harmless

_MOST_LINKS = 40


class Mirror:
    """It is keyed by real paths."""

    def __init__(self) -> None:
        self.cwd = os.getcwd()
        self.folders: dict[str, os.stat_result] = {"/": os.stat("/")}
        """Each comes after its parent."""
        self.links: dict[str, str] = {}
        self.files: dict[str, os.stat_result] = {}
        self.with_contents: set[str] = set()
        """The other files are empty there, as only their presence has counted."""
        self.listed: set[str] = set()
        self.add(self.cwd)

    def add(self, path: str, with_contents: bool = False) -> None:
        """Take what is at `path`, and the folders and links on the way, as far as there is one."""
        if (real := self.resolve(path, adds=True)) in self.files and with_contents:
            self.with_contents.add(real)

    def add_listing(self, folder: str) -> None:
        if (real := self.resolve(folder, adds=True)) in self.folders:
            with suppress(OSError):
                if all([self._take(os.path.join(real, name)) for name in os.listdir(real)]):  # noqa: C419
                    self.listed.add(real)

    def resolve(self, path: str, adds: bool = False) -> str:
        """The real path of what a worker finds at `path`, or nothing."""
        names, real, links = os.path.join(self.cwd, path).split("/")[::-1], "/", 0
        while names:
            if real not in self.folders or links > _MOST_LINKS:
                return ""
            if (name := names.pop()) in ("", ".", ".."):
                real = os.path.dirname(real) if name == ".." else real
            elif not (self._has(inside := os.path.join(real, name)) or (adds and self._take(inside))):
                return ""
            elif (target := self.links.get(inside)) is None:
                real = inside
            else:
                names += target.split("/")[::-1]
                real, links = "/" if target.startswith("/") else real, links + 1
        return real

    def _has(self, path: str) -> bool:
        return path in self.folders or path in self.files or path in self.links

    def _take(self, path: str) -> bool:
        if self._has(path):
            return True
        if harmless.is_no_file(path) and path != "/dev/shm":
            return False
        with suppress(OSError, ValueError):
            status = os.lstat(path)
            if stat.S_ISLNK(status.st_mode):
                self.links[path] = os.readlink(path)
            elif stat.S_ISDIR(status.st_mode):
                self.folders[path] = status
            elif stat.S_ISREG(status.st_mode):
                self.files[path] = status
        return self._has(path)
