"""Calls that make nothing to patch. They go straight through, unless an outer cache keys on the answer."""

from __future__ import annotations

from contextlib import suppress

from sasswrap import files, process
from sasswrap.cache import stats
from sasswrap.cache.store import Store
from sasswrap.call import find_leniently
from sasswrap.compilers import locate
from sasswrap.compilers.invocation import Invocation
from sasswrap.config import settings
from sasswrap.config.document import Document
from sasswrap.environment import switch
from sasswrap.errors import Error

_BROKEN = "broken"  # As a digest, it makes an outer cache miss, and the compile then reports the config.


def run(name: str, invocation: Invocation, launched: str | None, named_config: str | None) -> int:
    # If `--version` failed on a broken config, Triton would quietly use a ptxas of its own.
    document, tools, broken = find_leniently(named_config, invocation)
    tool = locate.find(name, launched, tools.get(name))
    if not switch("SASSWRAP_DISABLE"):
        if not broken and not switch("SASSWRAP_NO_CACHE"):
            with suppress(Error):
                stats.add(Store(settings.CacheSettings(document)), {"query": 1})
        status = invocation.answer(tool, lambda: _BROKEN if broken else _digest(document))
        if status is not None:
            return status
    return process.become(invocation.command(tool), locate.environment_for(tool))


def _digest(document: Document | None) -> str | None:
    if document is None:
        return None
    from sasswrap.engine import pipeline

    try:
        loaded = pipeline.load(document)
    except Error:
        return _BROKEN
    facts = [loaded.digest()]
    if locate.OUTER_CACHES.intersection(process.callers()):
        # They keep the depfile too. It must name this config, or an edit from report to apply would rebuild nothing.
        facts.append(document.path)
    elif not loaded.applies:
        return None
    return files.digest(ascii(facts).encode())
