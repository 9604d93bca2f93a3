"""Makes a build that is up to date compile its device code again, before its outputs are known for sure."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from sasswrap import files
from sasswrap.cache.store import REPORTS
from sasswrap.config.document import Document
from sasswrap.config.settings import CacheSettings
from sasswrap.tuning import records
from sasswrap.tuning.records import Record

_SOURCE = re.compile(
    r"\.(cu|ptx|hip|[gh]lsl|slang|vert|frag|comp|geom|tes[ce]|mesh|task|r(gen|int|[ac]hit|miss|call))$"
)
_NOT_THE_PROJECT = ("site-packages", "node_modules")
_ASIDE = ".sasswrap-aside"


def earlier_records(document: Document | None) -> list[Record]:
    """Of calls with this config, or from here. Some may have been no part of this build."""
    here, folders = os.getcwd(), [os.path.join(CacheSettings(document).dir, REPORTS), os.getenv("SASSWRAP_REPORT_DIR")]
    return [
        record
        for folder in filter(None, folders)
        for record in records.read(folder)
        if os.path.commonpath([here, record.directory]) == here or (document and record.config == document.path)
    ]


def likely_inputs(document: Document | None, earlier: list[Record]) -> set[str]:
    """The config, the device sources below it or below here, and those of earlier builds."""
    found = {path for record in earlier for path in record.sources} | ({document.path} if document else set())
    for top in {os.getcwd(), document.folder if document else os.getcwd()}:
        for folder, children, names in os.walk(top):
            children[:] = [name for name in children if name[0] != "." and name not in _NOT_THE_PROJECT]
            found |= {os.path.join(folder, name) for name in filter(_SOURCE.search, names)}
    return found


@contextmanager
def set_aside(paths: Iterable[str]) -> Iterator[None]:
    """The files are missing for a while, for a build that goes by contents. Each that is not made anew comes back."""
    moved = []
    try:
        for path in paths:
            if not files.is_special(path):
                with suppress(OSError):
                    os.rename(path, path + _ASIDE)
                    moved.append(path)
        yield
    finally:
        for path in moved:
            with suppress(OSError):
                if os.path.lexists(path):
                    os.unlink(path + _ASIDE)
                else:
                    os.rename(path + _ASIDE, path)


@contextmanager
def touched(paths: Iterable[str]) -> Iterator[None]:
    """The files look new for a while. Each gets its time back, unless it was written meanwhile."""
    stamps = {}
    try:
        for path in filter(os.path.isfile, set(map(os.path.realpath, paths))):
            with suppress(OSError):
                before = os.stat(path)
                os.utime(path)
                stamps[path] = before, os.stat(path).st_mtime_ns
        yield
    finally:
        for path, (before, ours) in stamps.items():
            with suppress(OSError):
                if os.stat(path).st_mtime_ns == ours:
                    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
