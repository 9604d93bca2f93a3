"""Repeats the first steps of a recorded compile, to get the PTX or LLVM IR of a source as the build has it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import count

from sasswrap.cache.actions import ActionCache
from sasswrap.cache.session import Outdated, Session
from sasswrap.call import Call
from sasswrap.compilers import invocation as invocations
from sasswrap.containers.image import Image, Place
from sasswrap.counters import OF_SOME_ACTIONS
from sasswrap.errors import Error
from sasswrap.graph.actions import Action, Command
from sasswrap.graph.child import Child, ask_afresh
from sasswrap.graph.device_code import Handover
from sasswrap.graph.model import Answer, Graph, Question, Unfamiliar
from sasswrap.graph.runner import Executor, Runner
from sasswrap.ir.kinds import KINDS
from sasswrap.patching.patcher import Patcher
from sasswrap.reporting.records import Compile
from sasswrap.wrapper import scratch

_ALREADY_IN_THE_RECORD = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "HIPCC_COMPILE_FLAGS_APPEND")
_KEEP_FILES = ("-keep", "-save-temps", "--save-temps")


@dataclass(frozen=True)
class Compiled:
    assembled: list[Image]
    """The PTX that ptxas gets, each with its chip."""
    others: list[Image]
    """All the PTX with its own target, and LLVM IR."""


Choose = Callable[[Compiled], list[Image]]


def images(path: str, recorded: Compile, config: str | None, choose: Choose) -> list[Image] | None:
    """The chosen images as the config's passes leave them. None if the compile shows none. The build is not touched."""
    real = os.path.realpath(path)
    with _as_in_the_build(recorded.directory):
        given = invocations.parse(recorded.name, recorded.args).options
        args = [word for option in given if option.name.split("=")[0] not in _KEEP_FILES for word in option.words]
        call = Call(recorded.name, invocations.parse(recorded.name, args), recorded.tool, config)
        source = next((name for name in call.invocation.sources if os.path.realpath(name) == real), None)
        for doubts in count() if source else ():
            with suppress(Outdated), scratch.folder(call.invocation.inputs) as folder:
                return _Repetition(call, source or "", folder, doubts).images(choose)
    return None


@contextmanager
def _as_in_the_build(directory: str) -> Iterator[None]:
    here, hidden = os.getcwd(), {name: os.environ.pop(name) for name in _ALREADY_IN_THE_RECORD if name in os.environ}
    try:
        os.chdir(directory)
        yield
    finally:
        os.chdir(here)
        os.environ.update(hidden)


class _ReadOnlyCache(ActionCache):
    def remember(self, child: Child) -> None:
        pass


class _Repetition:
    def __init__(self, call: Call, source: str, folder: str, doubts: int) -> None:
        self._call, self._source, self._folder = call, source, folder
        self._cache = None
        if call.why_uncacheable() in (None, *OF_SOME_ACTIONS):
            self._cache = _ReadOnlyCache(Session(call.store, folder, call.words(), doubts), [], lambda: None)

    def _ask(self, question: Question) -> Answer:
        return ask_afresh(question, self._folder)[0]

    def images(self, choose: Choose) -> list[Image] | None:
        try:
            graph = self._call.invocation.graph(self._call.tool, self._folder, self._ask)
        except Unfamiliar:
            return None
        actions = [part for a in graph.actions for part in (isinstance(a, Command) and a.split) or [a]]
        own = [a for a in actions if isinstance(a, Handover) and a.source == self._source and a.inputs]
        wanted = [handover for handover in own if handover.kind in ("ptx", "llvm")]
        needed = _leading_to(wanted, actions)
        if not wanted or not all(path.startswith(self._folder) for action in needed for path in action.outputs):
            return None
        self._run(needed, graph.jobs)
        read_by_ptxas = {handover.assembled_by.edited_ptx for handover in own if handover.assembled_by}
        compiled = Compiled([], [])
        for handover in wanted:
            if self._cache:
                self._cache.supply(*handover.inputs)
            if data := handover.take():
                image = KINDS[handover.kind].read(data)
                compiled.others.append(handover.described(image, image.arch if image.kind == "ptx" else None))
                if handover.outputs[0] in read_by_ptxas:
                    compiled.assembled.append(handover.described(image))
        patcher, place = Patcher(self._call, None, self._ask), Place(self._source)
        return [replace(image, data=patcher.patch_compiled(image, place, self._source)) for image in choose(compiled)]

    def _run(self, actions: list[Action], jobs: int) -> None:
        runner = Runner(self._cache or Executor(), self._folder, [])
        if runner.run(Graph(tuple(actions), jobs)):
            runner.speak()
            raise Error(f"{self._source} does not compile with the command of the last build. Build it again.")


def _leading_to(wanted: Sequence[Action], actions: list[Action]) -> list[Action]:
    """The actions that make the inputs of `wanted`, in their order."""
    read, found = set[str](), []
    for action in reversed(actions):
        if action in wanted:
            read.update(action.inputs)
        elif read.intersection(action.outputs):
            read.update(action.inputs)
            found.append(action)
    return found[::-1]
