"""What is left to do when a call has run: its replay for the launcher, its history, its record and its counts."""

from __future__ import annotations

import json
import os
import sys
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING

from sasswrap import counters, files
from sasswrap.cache import entry, facts, replay, stats
from sasswrap.cache.replay import Replay
from sasswrap.cache.session import Session, Tally
from sasswrap.cache.store import Store
from sasswrap.call import Call
from sasswrap.compilers.registry import TOOLS
from sasswrap.config.settings import CacheSettings
from sasswrap.counters import Uncacheable
from sasswrap.graph.child import Messages
from sasswrap.records import explanation, history
from sasswrap.records.call_record import CallRecord
from sasswrap.records.explanation import MissExplanation
from sasswrap.records.history import History, Latest
from sasswrap.watch import report

if TYPE_CHECKING:
    from sasswrap.patching.patcher import Patcher


class Bookkeeper:
    """`key` is where the launcher looks for this call's replay."""

    def __init__(self, call: Call, session: Session | None, key: str) -> None:
        self.call, self._session, self._key = call, session, key
        self._explanation = session and MissExplanation(call, session)

    def _record(self, patcher: Patcher | None, error: str | None = None) -> CallRecord:
        tally = self._session.tally if self._session else Tally()
        if not patcher:
            return CallRecord(self.call, timings=tally.timings, error=error, placements=tally.placements)
        pipelines, ptx = list(patcher.configs.loaded.values()), {}
        if "ptx" in self.call.invocation.kinds and any(pipeline.applies for pipeline in pipelines):
            from sasswrap.patching import embedded_ptx

            ptx = {
                path: embedded_ptx.unpatched(patcher, path)
                for path in self.call.invocation.products
                if os.path.isfile(path)
            }
        return CallRecord(
            self.call, pipelines, patcher.findings, tally.timings, ptx, error, tally.placements, patcher.ledger.images
        )

    def publish(self, outcome: str, patcher: Patcher | None, error: str | None = None) -> None:
        """For a call that is not kept as a whole."""
        if outcome == "query" and self.call.why_uncacheable() != "disabled":
            stats.add(self.call.store, {outcome: 1})
        elif outcome != "query" and not self.call.disabled:
            self._publish(self._record(patcher, error), Latest(outcome.encode()))

    def conclude(self, patcher: Patcher | None, messages: Messages, written: dict[str, str]) -> None:
        """For a graph that has run through the cache, and succeeded."""
        call, session = self.call, self._session
        assert session and self._explanation
        session.catch_up()
        record, tally = self._record(patcher), session.tally
        latest = Latest(counters.HIT.encode(), b"", history.target(call.invocation.outputs))
        if not call.store.settings.read_only:
            try:
                self._depend_on_our_own_reads(session, patcher)
                latest = latest._replace(snapshot=self._explanation.name(record.pipelines).encode())
                if self._key and not (tally.refusal or call.why_uncacheable() or call.invocation.piped):
                    self._leave_replay(session, record, latest, messages, written)
            except Uncacheable as doubt:
                session.refuse(doubt)
            except OSError:
                session.refuse(Uncacheable("store_failed"))
        ran, refusal = tally.names(reused=False), tally.refusal
        outcome = call.why_uncacheable() or ((refusal.reason if refusal else counters.MISS) if ran else counters.HIT)
        explains = ran and not call.store.settings.read_only
        reasons = self._explanation.reasons(record.pipelines, outcome == counters.MISS) if explains else []
        cause = refusal.cause if refusal and refusal.reason == outcome else ""
        details = {"reasons": reasons, "ran": ran, "reused": tally.names(reused=True), "cause": cause}
        if latest.snapshot:
            self._explanation.save(record.pipelines, latest.snapshot.decode())
        self._publish(record, latest._replace(outcome=outcome.encode(), details=json.dumps(details).encode()))

    def _depend_on_our_own_reads(self, session: Session, patcher: Patcher | None) -> None:
        """The watcher sees the tools. This adds what sasswrap read to choose the tool, the configs and the passes."""
        call, surroundings = self.call, session.surroundings
        noted = patcher.configs.noted.configs() if patcher else set()
        for pipeline in patcher.configs.loaded.values() if patcher else ():
            from sasswrap.patching import pass_cache

            session.depend_on(pass_cache.of_the_call(session, pipeline.inputs), surroundings)
        present = [path for path in (*call.configs_tried, *call.invocation.option_files) if os.path.isfile(path)]
        session.facts.update(
            [(facts.FILE, document.path, document.digest) for document in call.documents()],
            [surroundings.fact(facts.FILE, path) for path in present],
            [surroundings.fact(facts.REAL_PATH, path) for path in call.invocation.sources],
            surroundings.presence({*call.configs_tried, *call.tools_tried, *noted}),
        )
        session.variables.update(("HOME", "XDG_CACHE_HOME", *TOOLS[call.name].toolkit.variables))

    def _leave_replay(
        self, session: Session, record: CallRecord, latest: Latest, messages: Messages, written: dict[str, str]
    ) -> None:
        call, store = self.call, self.call.store
        own = [
            m.__file__ for name, m in list(sys.modules.items()) if name.partition(".")[0] == "sasswrap" and m.__file__
        ]
        if any(pipeline.stages for pipeline in record.pipelines):
            from sasswrap.engine import own_code

            own += own_code.paths()
        programs = [*own, report.LIBRARY, sys.executable, *filter(os.path.isfile, call.tools_tried)]
        plan = Replay(session, programs, [document.folder for document in call.documents() if not document.explicit])
        # Depfiles come first: if the launcher is stopped in between, an old object must not look up to date.
        for path in sorted(written, key=call.invocation.products.__contains__):
            plan.write_output(path, written[path])
        for stream, data in messages:
            plan.say(stream, data)
        record.publish_again(plan, session.tally.milliseconds())
        for path in call.subjects():
            name = History(store, path).key
            plan.write_unless_there(store.path(name), entry.pack(name, list(latest)), store.mode(0o666))
        plan.touch(latest.snapshot.decode())
        plan.save(self._key)
        if not os.environ.get("SASSWRAP_CACHE_DIR") and (usual := CacheSettings(None)).dir != store.settings.dir:
            with suppress(OSError):
                replay.point_to(store, Store(usual))

    def _publish(self, record: CallRecord, latest: Latest) -> None:
        call, session, outcome = self.call, self._session, latest.outcome.decode()
        sums, remark, trouble = {}, "", ""
        if session:
            session.catch_up()
            sums, trouble = _sums(session), _finish_with_the_remote(session)
            sums |= _remote_sums(session)
            if (reused := session.tally.names(reused=True)) and outcome != counters.HIT:
                remark = f" (reused: {', '.join(dict.fromkeys(reused))})"
        if call.why_uncacheable() != "disabled":
            with suppress(OSError):
                for path in call.subjects():
                    History(call.store, path).add(latest)
            if outcome != counters.HIT:
                explanation.note_miss(call)
        record.publish(outcome, sums, remark, trouble)


def _sums(session: Session) -> dict[str, int]:
    tally = session.tally
    return {
        counters.MILLISECONDS_SAVED: tally.milliseconds(only_reused=True),
        counters.STEPS_REUSED: len(tally.names(reused=True)),
        counters.STEPS_RUN: len(tally.names(reused=False)),
    }


def _finish_with_the_remote(session: Session) -> str:
    """A line for the log, if the server is being left alone."""
    if not (remote := session.remote):
        return ""
    remote.finish(was_useful=bool(session.tally.from_remote))
    subject = f"the remote cache {session.store.settings.remote_shown}"
    if remote.warning:
        files.tell(files.encode(f"sasswrap: warning: {subject} {remote.warning}.\n"))
    return f"{subject} {remote.trouble}" if remote.trouble else ""


def _remote_sums(session: Session) -> dict[str, int]:
    if not (remote := session.remote):
        return {}
    hits, reasons = session.tally.from_remote, [placement.why_local for placement in session.tally.placements]
    places = Counter(counters.LOCAL + reason if reason else counters.REMOTE_RUNS for reason in reasons)
    return {
        **places,
        counters.REMOTE_HITS: hits,
        counters.REMOTE_WRITES: remote.writes,
        counters.REMOTE_ERRORS: remote.errors,
    }
