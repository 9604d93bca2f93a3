"""Builds a manifest after a compile, and refuses to if anything changed while that ran."""

from __future__ import annotations

import os
import re
import stat

from sasswrap import files, programs
from sasswrap.cache import manifest
from sasswrap.counters import Uncacheable

_SECOND = 1_000_000_000
_MISSING = frozenset({"/"})  # In place of the listing of a folder that does not exist.


class Observer:
    def __init__(self, started_ns: int, scratch: str) -> None:
        self._started_ns, self._scratch = started_ns, scratch
        self._seen: dict[tuple[str, str], tuple[str, str]] = {}
        self._listings: dict[str, frozenset[str] | None] = {}
        self._absent: dict[str, tuple[str, set[str]]] = {}

    def encode(self) -> bytes:
        observations = [(*subject, *facts) for subject, facts in self._seen.items()]
        for folder, (signature, names) in self._absent.items():
            if names:
                observations.append((manifest.ABSENT, folder, signature, "/".join(sorted(names))))
        return manifest.encode(sorted(observations))

    def _is_settled(self, status: os.stat_result) -> bool:
        """Last changed before the call began. Some file systems count in steps of up to two seconds."""
        step = 0 if status.st_ctime_ns % _SECOND else 2 * _SECOND
        return status.st_ctime_ns + step < self._started_ns

    def _signature(self, path: str, status: os.stat_result) -> str:
        if not (self._is_settled(status) and self._is_settled(os.lstat(path))):
            raise Uncacheable("input_changed")
        return files.signature(status)

    def file(self, path: str) -> bytes:
        """Depend on the contents of a file, and return them."""
        try:
            if not os.path.isfile(path):
                raise Uncacheable("special_file" if os.path.exists(path) else "input_changed")
            with open(path, "rb") as file:
                data = file.read()
                if not path.startswith(self._scratch):
                    self._seen[manifest.FILE, path] = (
                        self._signature(path, os.fstat(file.fileno())),
                        files.digest(data),
                    )
        except OSError:
            raise Uncacheable("hidden_inputs") from None
        return data

    def knows(self, path: str) -> bool:
        return (manifest.FILE, path) in self._seen

    def tool(self, path: str) -> None:
        """Depend on a file too big to hash, or on its absence."""
        signature = self._signature(path, os.stat(path)) if os.path.exists(path) else ""
        self._seen[manifest.TOOL, path] = signature, ""

    def program(self, name: str, search_path: str) -> None:
        """Depend on which program a name leads to, and on what a script in its place visibly uses."""
        for path in programs.candidates(name, search_path):
            is_new = (manifest.TOOL, path) not in self._seen
            self.tool(path)
            if programs.is_program(path):
                if is_new:
                    self._follow_script(path, search_path)
                return

    def _follow_script(self, path: str, search_path: str) -> None:
        text = os.fsdecode(programs.script_text(path))
        for variable in re.findall(r"\$\{?([A-Za-z]\w*)", text):
            self.variable(variable)
        for named in re.findall(r"(?<![\w}$)])/[\w./+-]+", text):
            if os.path.isfile(named) and os.stat(named).st_mode & stat.S_IXUSR:
                self.program(named, search_path)
        for named in re.findall(r"\bexec\s+([\w.+-]+)\s", text):
            self.program(named, search_path)

    def variable(self, name: str) -> None:
        self._seen[manifest.VARIABLE, name] = "", manifest.variable_digest(name)

    def glob(self, pattern: str, digest: str) -> None:
        """`digest` is what `manifest.glob_digest` gave before the matches were used."""
        self._seen[manifest.GLOB, pattern] = "", digest

    def look_up(self, folder: str, name: str) -> str | None:
        """The path of the file `name` in `folder`. If there is none, depend on that."""
        path = os.path.join(folder, name)
        if path.startswith(self._scratch):
            return None
        parent = "/" if name.startswith("/") else folder or "."
        for part in filter(None, name.split("/")):
            if part not in (".", "..") and self._lacks(parent, part):
                return None
            parent = f"{parent}/{part}"
        if os.path.isfile(path):
            return path
        self._seen[manifest.NOT_A_FILE, path] = "", ""
        return None

    def absent_or_refuse(self, folder: str, name: str) -> None:
        """Depend on there being no file or folder of that name."""
        path = os.path.join(folder, name)
        if self.look_up(folder, name) or os.path.isdir(path):
            raise Uncacheable("hidden_inputs")

    def _lacks(self, folder: str, name: str) -> bool:
        if folder not in self._listings:
            self._listings[folder] = self._list(folder)
        if (listing := self._listings[folder]) is _MISSING:
            return True
        if listing is None or name.lower() in listing:
            return False
        self._absent[folder][1].add(name)
        return True

    def _list(self, folder: str) -> frozenset[str] | None:
        """The names in a folder, in lower case as some file systems ignore it. None if it cannot be read."""
        try:
            status = os.stat(folder)
            names = frozenset(name.lower() for name in os.listdir(folder))
        except FileNotFoundError:
            self.tool(folder)
            return _MISSING
        except OSError:
            return None
        self._absent[folder] = files.signature(status) if self._is_settled(status) else "", set()
        return names
