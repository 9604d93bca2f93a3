"""A call's way down: the adapter's graph, the passes put in, the run, coverage, and the record."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from sasswrap import counters, files, process
from sasswrap.cache.actions import ActionCache
from sasswrap.cache.questions import Questions
from sasswrap.cache.session import Outdated, Session
from sasswrap.call import Call
from sasswrap.compilers import invocation as invocations
from sasswrap.compilers import locate
from sasswrap.errors import Error
from sasswrap.graph.actions import Command
from sasswrap.graph.child import Child, ask_afresh
from sasswrap.graph.model import Answer, Forward, Graph, Question, Unfamiliar
from sasswrap.graph.runner import Executor, Runner
from sasswrap.watch.trace import Trace
from sasswrap.wrapper.bookkeeping import Bookkeeper

if TYPE_CHECKING:
    from sasswrap.patching.patcher import Patcher


class Attempt:
    """`doubts` counts the earlier attempts, which found something from the cache to be wrong."""

    def __init__(self, call: Call, scratch: str, key: str, doubts: int) -> None:
        self._call, self._scratch = call, scratch
        self._session = self._questions = None
        if call.why_uncacheable() in (None, *counters.OF_SOME_ACTIONS) and not call.invocation.is_host_compile:
            words = [*call.words(), *(document.path for document in call.documents())]
            self._session = Session(call.store, scratch, words, doubts)
            self._questions = Questions(self._session)
        self._books = Bookkeeper(call, self._session, key)
        self._patcher: Patcher | None = None
        self._runner: Runner | None = None

    def _ask(self, question: Question) -> Answer:
        return self._questions.ask(question) if self._questions else ask_afresh(question, self._scratch)[0]

    def _confirm_answers(self) -> None:
        if self._questions:
            self._questions.confirm()

    def _load_configs(self) -> Patcher | None:
        if not self._call.disabled and (self._call.config or self._call.invocation.links):
            from sasswrap.patching.patcher import Patcher

            self._patcher = self._patcher or Patcher(self._call, self._session, self._ask)
        return self._patcher

    def run(self) -> int | None:
        """The exit status, or None if there is nothing to do that the real tool would not. Raises `Outdated`."""
        try:
            return self._run()
        except Outdated:
            process.stop_children()
            raise
        except Exception as error:
            process.stop_children()
            self._confirm_answers()
            if self._runner:
                self._runner.speak()
            # An older output would pass for this build's. The real tool's failures leave what they leave.
            self._remove_outputs(old_too=isinstance(error, Error))
            self._books.publish("failed", self._patcher, str(error) if isinstance(error, Error) else None)
            raise
        except process.Interrupted:
            self._remove_outputs(old_too=False)
            raise

    def _remove_outputs(self, old_too: bool) -> None:
        inputs = set(map(os.path.realpath, self._call.invocation.inputs))
        for path, signature in self._call.before.items():
            if os.path.realpath(path) not in inputs and (old_too or files.signature_of(path) != signature):
                files.remove(path if not os.path.islink(path) or path.startswith("/dev/") else os.path.realpath(path))

    def _graph(self) -> Graph:
        call = self._call
        if call.invocation.has_unread_options:
            raise Unfamiliar
        try:
            return call.invocation.graph(call.tool, self._scratch, self._ask)
        except Forward as forward:
            inner = Call(
                forward.name, invocations.parse(forward.name, forward.tool_args), forward.tool, call.named_config
            )
            if inner.invocation.is_query:
                raise Unfamiliar from None
            inner.launched, inner.tools_tried = call.launched, call.tools_tried + inner.tools_tried
            self._call = self._books.call = inner
            return self._graph()

    def _launcher(self) -> Callable[[Command], Child]:
        if not (self._session and self._session.store.settings.uses_workers):
            return Child
        from sasswrap.cache.workers.cluster import Cluster

        return Cluster(self._session, self._call.invocation.outputs).start

    def _run(self) -> int | None:
        try:
            graph = self._graph()
        except Unfamiliar:
            self._confirm_answers()
            return self._run_by_itself()
        call, session, outputs = self._call, self._session, self._call.invocation.outputs
        reason = call.why_uncacheable() or graph.uncacheable
        caching = None
        if session and not graph.uncacheable and reason in (None, *counters.OF_SOME_ACTIONS):
            caching = session, ActionCache(session, outputs, self._confirm_answers)
        else:
            self._confirm_answers()
            self._session = None
        if not graph.writes_only(outputs, self._scratch):  # A remembered answer may not choose a path.
            self._confirm_answers()
        runner = self._runner = Runner(
            caching[1] if caching else Executor(), self._scratch, outputs, not caching, self._launcher()
        )
        if caching:
            runner.begin(graph)  # The configs are loaded while the first command runs.
        patched, executor = graph, None
        if patcher := self._load_configs():
            from sasswrap.patching.executor import PatchingExecutor

            executor = runner.executor = PatchingExecutor(patcher, graph, self._scratch, caching)
            patched = executor.patched
        # The real tool would put its process id in the object, and a build without the cache should equal one with it.
        must_repeat = reason in ("disabled", "no_watcher") and not call.disabled
        if not (caching or must_repeat) and graph.verbatim and patched == graph and not (patcher and call.config):
            self._books.publish(reason or "disabled", patcher)
            return None
        if (status := runner.run(patched)) == 0 and executor:
            executor.check_coverage()
        runner.speak()
        if status or not caching:
            self._books.publish("failed" if status else reason or "disabled", patcher)
        else:
            self._books.conclude(patcher, runner.messages, caching[1].written)
        return status

    def _run_by_itself(self) -> int | None:
        call, invocation, self._session = self._call, self._call.invocation, None
        outcome = "query" if call.is_host_compile else "unfamiliar_plan"
        if call.disabled or not (call.config or (invocation.links and not call.is_host_compile)):
            self._books.publish(outcome, None)
            return None
        from sasswrap.patching import fallback

        # A host compile need not wait for the configs, unless it turns out to have made device code.
        if not call.is_host_compile and (patcher := self._load_configs()):
            fallback.refuse_if_it_runs(patcher)
        env = (*locate.variables_for(call.tool), ("TMPDIR", self._scratch))
        argv, outputs = tuple(invocation.command(call.tool)), tuple(invocation.outputs)
        child = Child(
            Command(
                name=call.name,
                argv=argv,
                env=env,
                outputs=outputs,
                interactive=True,
                watched=not invocation.runs_its_output,
            )
        )
        child.finish()
        if not child.status:
            child.refuse_cut_files(self._scratch)
        trace = child.trace(self._scratch)
        made = trace.changes.written | trace.changes.also_made if trace else {}
        seen = [path for whole, path in made.items() if not whole.startswith(self._scratch)]
        named = list(filter(call.has_written, invocation.products))
        written = list({os.path.realpath(path): path for path in (*filter(os.path.isfile, seen), *named)}.values())
        call.before |= {path: "" for path in written if path not in call.before}
        holders = (path for path in written if fallback.holds_device_code(path, path in named))
        if child.status:
            outcome = "query" if call.is_host_compile else "failed"
            self._patch_what_a_failure_left(list(holders), trace)
        elif self._patcher or any(holders):
            patcher, outcome = self._load_configs(), "unfamiliar_plan"
            assert patcher
            fallback.patch(patcher, written, trace)
        self._books.publish(outcome, self._patcher)
        return child.status

    def _patch_what_a_failure_left(self, holders: list[str], trace: Trace | None) -> None:
        """The next build takes these files to be up to date, so each is patched or goes."""
        from sasswrap.patching import fallback

        try:
            if holders and (patcher := self._load_configs()):
                fallback.patch(patcher, holders, trace)
        except Error:
            for path in holders:
                files.remove(os.path.realpath(path))
