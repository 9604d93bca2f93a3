"""All that decides what a config's passes do. Cache keys, depfiles, notes to the link and digests come from this."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

from sasswrap import __version__, files
from sasswrap.engine import own_code
from sasswrap.engine.plugin_host import PluginHost, build_path, installed_folders
from sasswrap.watch.trace import Trace

_SYSTEM = (
    "/bin/",
    "/etc/",
    "/lib/",
    "/lib64/",
    "/usr/bin/",
    "/usr/lib/",
    "/usr/lib64/",
    "/usr/libexec/",
    "/usr/share/",
)


@dataclass
class PassInputs:
    host: PluginHost
    files: list[str] = field(default_factory=list)
    """The config, each file that it names, and the users' modules that its passes import or may come to."""
    libraries: list[str] = field(default_factory=list)
    """The modules of installed packages that they import."""
    absent: list[str] = field(default_factory=list)
    """Files that a pass would read if they were there."""
    globs: list[str] = field(default_factory=list)
    """Patterns whose list of matches is an input too."""
    read_late: set[str] = field(default_factory=set)
    """The users' files that the passes were seen to read as they ran."""

    def add_imports(self) -> None:
        """Call this once the passes are loaded, and their files named."""
        loaded, packages, search_path = self.host.call("modules") if self.host.has_started else ([], [], [])
        if not (scripts := [path for path in (*self.files, *packages) if path.endswith(".py")]) and not loaded:
            return
        from sasswrap.engine import imports

        def is_users(path: str) -> bool:
            return path in packages or not path.startswith(_not_the_users())

        folders = [*search_path, *dict.fromkeys(map(os.path.dirname, scripts)), *build_path()]
        found = dict.fromkeys([*imports.reachable([*scripts, *filter(is_users, loaded)], folders, is_users), *loaded])
        others = sorted(path for path in found.keys() - set(self.files) if not path.startswith(_part_of_sasswrap()))
        self.files += filter(is_users, others)
        self.libraries += [path for path in others if not is_users(path)]

    @cached_property
    def digests(self) -> dict[str, str]:
        return {path: files.digest(files.read(path)) for path in (*self.files, *self.libraries)}

    def digest(self, blocks: Sequence[str]) -> str:
        """`blocks` are the ids of those in force. It does not vary with the checkout's place."""
        facts = [__version__, own_code.digest(), list(blocks), list(self.digests.values())]
        return files.digest(ascii(facts).encode())

    def seen(self) -> Trace | None:
        """What plugins and commands have been seen to depend on so far. None if none has started."""
        if trace := self.host.trace(_part_of_sasswrap()):
            self.note_read(path for path in trace.contents if trace.types.get(path) != "x" and os.path.isfile(path))
        return trace

    def note_read(self, paths: Iterable[str]) -> None:
        own = (os.path.abspath(path) for path in paths)
        self.read_late.update(path for path in own if not path.startswith((*_not_the_users(), *_SYSTEM)))

    def dependencies(self) -> list[str]:
        """The files that a build must watch."""
        named = set(map(os.path.realpath, self.files))
        return [*self.files, *sorted(path for path in self.read_late if os.path.realpath(path) not in named)]


@cache
def _part_of_sasswrap() -> tuple[str, ...]:
    """Python's own library is counted with it, by Python's version."""
    standard = os.path.dirname(os.__file__)
    below = (os.path.join(standard, name) for name in os.listdir(standard) if not name.endswith("-packages"))
    return *(os.path.join(folder, "") for folder in own_code.folders()), *below


@cache
def _not_the_users() -> tuple[str, ...]:
    python = [
        os.path.join(prefix, name)
        for prefix in (sys.prefix, sys.base_prefix)
        for name in ("bin/", "lib/", "pyvenv.cfg")
    ]
    return *_part_of_sasswrap(), *installed_folders(), *python
