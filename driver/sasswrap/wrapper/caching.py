"""The cache's side of a call that is not a whole hit: it serves the steps, keeps the results and does the books."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING

from sasswrap import counters, files
from sasswrap.cache import key, manifest, spelling, steps
from sasswrap.cache.answers import Answers
from sasswrap.cache.disk import Disk
from sasswrap.cache.memo import Memo
from sasswrap.cache.observer import Observer
from sasswrap.cache.results import Result
from sasswrap.counters import Uncacheable
from sasswrap.plan.model import Plan
from sasswrap.plan.runner import Transcript
from sasswrap.wrapper import account, journal, recorder
from sasswrap.wrapper.call import Call

if TYPE_CHECKING:
    from sasswrap.wrapper.patcher import Patcher


class Caching:
    def __init__(self, call: Call, scratch: str, trusts_answers: bool) -> None:
        self._call, settings, remote = call, call.store.settings, None
        if settings.remote:
            from sasswrap.cache.remote.client import Remote

            remote = Remote(call.store)
            remote.prolong_pauses()
        words = [*call.words(), *(document.path for document in call.configs.values() if document)]
        names = spelling.Spelling(spelling.movable_folders(settings.base_dir, words), {})
        identity = key.of([names.loosen_word(word) for word in (os.getcwd(), *call.words())])
        self.memo = Memo(call.store, remote, Disk(call.store, call.started_ns, scratch), names, identity)
        self._earlier = account.earlier(call)
        for parts in filter(None, self._earlier.values()):  # Its files need not be read again while they are unchanged.
            self.memo.disk.digests.update(manifest.digests(account.manifest_in(parts)).items())
        self.answers = Answers(self.memo, call.invocation.variables, trusts_answers)

    def steps(self, plan: Plan) -> steps.StepCache:
        invocation = self._call.invocation
        if plan.unlisted_outputs:
            self.memo.refuse("side_outputs")
        env = steps.variables_for(plan, invocation.variables, invocation.own_variables)
        return steps.StepCache(self.memo, plan, env, _without_note_digests, self.answers.confirm)

    def read_ahead(self, patcher: Patcher) -> None:
        """While a compiler runs, load what the passes will want, and hash the files that `conclude` will."""
        self.memo.later(patcher.prepare)
        self.memo.later(lambda: recorder.observe(self._call, Observer(self.memo.disk), patcher))

    def conclude(self, patcher: Patcher | None, transcript: Transcript, lines: bytes, record: bytes) -> str:
        """After a plan that succeeded. Returns the outcome."""
        call, memo, tally = self._call, self.memo, self.memo.tally
        memo.catch_up()
        if call.store.settings.read_only:
            return self._outcome()
        current, name = account.Account(call, patcher), None
        details = {
            "reasons": current.reasons(self._earlier) if tally.ran else [],
            "ran": tally.ran,
            "reused": tally.reused,
        }
        try:
            observations = recorder.observe(call, memo.everything, patcher)
        except Uncacheable as refusal:
            memo.refuse(refusal.reason)
        else:
            name = current.name(observations)
            self._keep_whole(observations, Result([], transcript, lines, record, int(tally.seconds * 1e3), name))
            current.save(observations, tally.results)
        journal.note_history(call, outcome := self._outcome(), json.dumps(details).encode(), name)
        return outcome

    def _outcome(self) -> str:
        tally = self.memo.tally
        return self._call.why_uncacheable() or ((tally.refusal or counters.MISS) if tally.ran else counters.HIT)

    def _keep_whole(self, observations: list[bytes], result: Result) -> None:
        memo = self.memo
        if memo.everything.changed:
            memo.refuse("input_changed")
        try:
            if not (memo.tally.refusal or self._call.why_uncacheable()):
                memo.tally.results.append(recorder.save(self._call, observations, result))
        except Uncacheable as refusal:
            memo.refuse(refusal.reason)

    def close(self) -> tuple[dict[str, int], bytes]:
        """Finish what was put off. Returns the sums for the counters, and lines for the log."""
        self.memo.catch_up()
        tally, remote, lines = self.memo.tally, self.memo.remote, ""
        sums = {
            counters.MILLISECONDS_SAVED: int(tally.seconds_reused * 1e3),
            counters.STEPS_REUSED: len(tally.reused),
            counters.STEPS_RUN: len(tally.ran),
        }
        if remote:
            remote.finish(was_useful=bool(tally.from_remote))
            sums[counters.REMOTE_HITS], sums[counters.REMOTE_WRITES] = tally.from_remote, remote.writes
            sums[counters.REMOTE_ERRORS] = remote.errors
            subject = f"the remote cache {self._call.store.settings.remote_shown}"
            if remote.warning:
                files.emit(2, files.encode(f"sasswrap: warning: {subject} {remote.warning}.\n"))
            lines = f"sasswrap: {subject} {remote.trouble}\n" if remote.trouble else ""
        return sums, files.encode(lines)


def _without_note_digests(data: bytes) -> bytes:
    from sasswrap.wrapper import notes

    return notes.without_digests(data)
