"""Remembers what a tool answered, such as nvcc's dry run, so that a call whose steps are all known starts nothing.

An answer can hold commands, and the cache is never trusted with those. Before any program runs, each remembered
answer is asked for again.
"""

from __future__ import annotations

import os
from functools import partial

from sasswrap.cache import key
from sasswrap.cache.memo import Memo, Slot
from sasswrap.plan.recipe import Outdated, Question


class Answers:
    def __init__(self, memo: Memo, variables: tuple[str, ...], recalls: bool) -> None:
        self._memo, self._recalls = memo, recalls
        self._env = key.variables(os.environ, (*key.FOR_PROGRAMS, *variables))
        self._unconfirmed: list[tuple[Question, str | None]] = []

    def ask(self, words: list[str], question: Question) -> str | None:
        search_path = os.environ.get("PATH", os.defpath)
        spelling = self._memo.spelling.with_names({"path": f":{search_path}\n"})
        facts = list(map(spelling.loosen_word, [*words, *(f"{name}={value}" for name, value in self._env.items())]))
        slot = Slot(self._memo, ["answer", facts], spelling, search_path)

        def decode(parts: list[bytes]) -> list[str | None]:
            return [os.fsdecode(spelling.tighten(parts[1])) if parts[0] else None]

        if self._recalls and (found := slot.find(decode)):
            self._unconfirmed.append((question, answer := found[0][0]))
            return answer
        answer, reads = question()
        text = spelling.loosen(os.fsencode(answer or ""))
        self._memo.later(partial(slot.keep, [b"" if answer is None else b"1", text], reads, spelling.left_in(text), 0))
        return answer

    def confirm(self) -> None:
        while self._unconfirmed:
            question, remembered = self._unconfirmed.pop()
            if question()[0] != remembered:
                raise Outdated
