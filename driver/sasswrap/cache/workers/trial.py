"""Has a worker run a program that does nothing, for `doctor`."""

from __future__ import annotations

import copy
import tempfile

from sasswrap.cache.session import Session
from sasswrap.cache.store import Store
from sasswrap.cache.workers.cluster import Cluster
from sasswrap.config.settings import CacheSettings
from sasswrap.counters import Placement
from sasswrap.graph.actions import Command, Portable
from sasswrap.graph.model import Graph
from sasswrap.graph.runner import Executor, Runner

_LONGEST_SECONDS = 60


class _Trial(Command):
    def portable(self) -> Portable:
        return Portable()


def run(settings: CacheSettings) -> Placement:
    """It has a cache of its own, so it neither heeds nor begins a build's pause."""
    with tempfile.TemporaryDirectory() as scratch:
        own = copy.copy(settings)
        own.dir, own.read_only = scratch, False
        own.remote_execute_timeout = min(settings.remote_execute_timeout, _LONGEST_SECONDS)
        session = Session(Store(own), scratch, [], 0)
        runner = Runner(Executor(), scratch, [], launch=Cluster(session, []).start)
        runner.run(Graph((_Trial(name="a trial step", argv=("true",)),)))
    return session.tally.placements[0]
