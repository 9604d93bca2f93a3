"""A call's way down where the code is in memory and no compiler is to run: the cache, the passes and the record."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count
from typing import TypeVar

from sasswrap import counters
from sasswrap.cache.session import Outdated, Session
from sasswrap.call import Call
from sasswrap.errors import Error
from sasswrap.graph.child import ask_afresh
from sasswrap.patching.patcher import Patcher
from sasswrap.wrapper import scratch
from sasswrap.wrapper.bookkeeping import Bookkeeper

T = TypeVar("T")
Work = Callable[[Patcher, str], T]
"""It gets a folder for temporary files too. It runs again if something from the cache turns out wrong."""


def run(call: Call, work: Work[T]) -> T:
    doubts = count()
    while True:
        try:
            with scratch.folder([call.name]) as folder:
                return _attempt(call, work, folder, next(doubts))
        except Outdated:
            continue


def _attempt(call: Call, work: Work[T], folder: str, doubts: int) -> T:
    reason, words = call.why_uncacheable(), [document.path for document in call.documents()]
    session = None if reason else Session(call.store, folder, words, doubts)
    books, patcher = Bookkeeper(call, session, ""), None
    try:
        patcher = Patcher(call, session, lambda question: ask_afresh(question, folder)[0])
        result = work(patcher, folder)
        if session:
            session.catch_up()
        books.publish(reason or _outcome(session), patcher)
        return result
    except Error as error:
        books.publish("failed", patcher, str(error))
        raise
    finally:
        for pipeline in patcher.configs.loaded.values() if patcher else ():
            pipeline.inputs.host.close()


def _outcome(session: Session | None) -> str:
    assert session
    if session.tally.names(reused=True) and not session.tally.names(reused=False):
        return counters.HIT
    return session.tally.refusal.reason if session.tally.refusal else counters.MISS
