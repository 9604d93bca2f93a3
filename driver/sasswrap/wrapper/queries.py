"""Calls that make nothing to patch. They go straight through, unless an outer cache keys on the answer."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sasswrap import process
from sasswrap.cache import stats
from sasswrap.cache.store import Store
from sasswrap.compilers import locate
from sasswrap.compilers.invocation import Invocation
from sasswrap.config import find, settings
from sasswrap.config.document import Document
from sasswrap.environment import switch
from sasswrap.errors import Error

if TYPE_CHECKING:
    from sasswrap.compilers.invocation import Passes


def run(name: str, invocation: Invocation, launched: str | None, named_config: str | None) -> int:
    document, broken = None, False
    try:
        document = find.find(named_config, next(iter(invocation.sources), None))
        configured = settings.tools(document).get(name)
        if not switch("SASSWRAP_DISABLE") and not switch("SASSWRAP_NO_CACHE"):
            stats.add(Store(settings.CacheSettings(document)), {"query": 1})
    except Error:
        # The compile will report it. If `--version` failed, Triton would quietly use a ptxas of its own.
        configured, broken = None, True
    tool = locate.find(name, launched, configured)
    if (document or broken) and not switch("SASSWRAP_DISABLE"):
        status = invocation.answer(tool, lambda: _passes_in_force(document))
        if status is not None:
            return status
    return process.become(invocation.command(tool), locate.environment_for(tool))


def _passes_in_force(document: Document | None) -> Passes:
    """A digest of all that decides the patches, and the files behind it. None if no pass applies."""
    from sasswrap.engine import pipeline

    try:
        loaded = pipeline.load(document) if document else None
    except Error:
        loaded = None
    if loaded is None:
        return "broken", [document.path] if document else []
    return (loaded.digest(), loaded.files) if loaded.applies else None
