"""Makes a build that goes by time stamps compile its device code again, before its outputs are known."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from sasswrap.cache.store import REPORTS
from sasswrap.config.document import Document
from sasswrap.config.settings import CacheSettings
from sasswrap.tuning import records

_SOURCE = re.compile(
    r"\.(cu|ptx|hip|[gh]lsl|slang|vert|frag|comp|geom|tes[ce]|mesh|task|r(gen|int|[ac]hit|miss|call))$"
)
_NOT_THE_PROJECT = ("site-packages", "node_modules")


def likely_inputs(document: Document | None) -> set[str]:
    """The config, the device sources near it or here, and what earlier builds with it or from here compiled."""
    here = os.getcwd()
    found = {document.path} if document else set()
    for top in {here, document.folder if document else here}:
        for folder, children, names in os.walk(top):
            children[:] = [name for name in children if name[0] != "." and name not in _NOT_THE_PROJECT]
            found |= {os.path.join(folder, name) for name in filter(_SOURCE.search, names)}
    for folder in filter(None, [os.path.join(CacheSettings(document).dir, REPORTS), os.getenv("SASSWRAP_REPORT_DIR")]):
        for record in records.read(folder):
            if os.path.commonpath([here, record.directory]) == here or (document and record.config == document.path):
                found.update(record.sources)
    return found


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
