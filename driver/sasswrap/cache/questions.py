"""Remembers what a tool answered, such as nvcc's dry run, so that a call whose actions are all known starts nothing.

An answer can hold commands, and the cache is never trusted with those. Before any program runs, each remembered
answer is asked for again.
"""

from __future__ import annotations

import os
from functools import partial

from sasswrap.cache import unseen
from sasswrap.cache.session import Outdated, Session
from sasswrap.cache.slot import Result, Slot
from sasswrap.counters import Uncacheable
from sasswrap.graph.child import ask_afresh, environment_of
from sasswrap.graph.model import Answer, Question
from sasswrap.watch.trace import Trace


class Questions:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._unconfirmed: list[tuple[Question, Answer]] = []
        session.confirm_answers = self.confirm

    def ask(self, question: Question) -> Answer:
        session = self._session
        paths = session.paths.with_names({f"name{n}": name for n, name in enumerate(question.names)})
        identity = ["question", list(map(paths.normalise_word, question.argv))]
        slot = Slot(session, identity, paths, environment_of(question))

        def decode(result: Result) -> Answer:
            texts = (os.fsdecode(paths.restore(os.fsencode(result[name]))) for name in ("stdout", "stderr"))
            return Answer(int(result["status"]), *texts)

        if question.remembered and not session.doubts and (found := slot.find(decode)):
            self._unconfirmed.append((question, found[0]))
            return found[0]
        answer, trace = ask_afresh(question, session.scratch)
        session.later(partial(self._keep, slot, question, answer, trace))
        return answer

    def _keep(self, slot: Slot, question: Question, answer: Answer, trace: Trace | None) -> None:
        if not trace:
            raise Uncacheable("unwatched", question.argv[0])
        unseen.refuse_native_targets(trace)
        found = slot.surroundings.facts_of(trace, question.argv[:1])
        lasting = [path for path in trace.changes.written if not path.startswith(self._session.scratch)]
        if lasting or trace.changes.side_effect:
            raise trace.changes.side_effect or Uncacheable("side_outputs", lasting[0])
        if not question.remembered:
            self._session.depend_on(found, slot.surroundings)
            return
        stdout, stderr = (slot.paths.normalise_word(text) for text in answer[1:])
        pinned = slot.paths.left_in(os.fsencode(stdout + stderr))
        if slot.paths.folders and (question.reveals_paths(answer) or unseen.script_asks_for_its_folder(trace)):
            pinned.update(slot.paths.folders)
        slot.keep({"status": answer.status, "stdout": stdout, "stderr": stderr, "seconds": 0}, {}, found, pinned)

    def confirm(self) -> None:
        while self._unconfirmed:
            question, remembered = self._unconfirmed.pop()
            if ask_afresh(question, self._session.scratch)[0] != remembered:
                raise Outdated
