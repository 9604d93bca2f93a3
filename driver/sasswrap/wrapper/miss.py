"""A call that the cache cannot answer whole: plan it, put the patch steps in, and run the steps that are not known."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from sasswrap import counters, files, process
from sasswrap.compilers import locate
from sasswrap.errors import Error
from sasswrap.plan import runner
from sasswrap.plan.model import Forward, Plan, Unfamiliar
from sasswrap.plan.recipe import Outdated, ask_afresh
from sasswrap.wrapper import account, journal, record, scratch
from sasswrap.wrapper.caching import Caching
from sasswrap.wrapper.call import Call

if TYPE_CHECKING:
    from sasswrap.wrapper.patcher import Patcher


def run(call: Call) -> int:
    before = {path: files.signature_of(path) for path in call.invocation.outputs}
    try:
        status = _attempt(call, before, trusts_answers=call.invocation.replays_its_plan)
    except Outdated:
        status = _attempt(call, before, trusts_answers=False)
    if status is None:
        process.become(call.invocation.command(call.tool), locate.environment_for(call.tool))
    return status


def _attempt(call: Call, before: dict[str, str], trusts_answers: bool) -> int | None:
    with scratch.folder(call.invocation.inputs) as folder:
        return _Miss(call, folder, before, trusts_answers).run()


class _Miss:
    def __init__(self, call: Call, folder: str, before: dict[str, str], trusts_answers: bool) -> None:
        self._call, self._scratch, self._before = call, folder, before
        has_steps_to_keep = call.why_uncacheable() in (None, *counters.OF_SOME_STEPS)
        self._caching = caching = Caching(call, folder, trusts_answers) if has_steps_to_keep else None
        # A link is sure to run a program, and a native target can change with no trace on disk.
        self._ask = caching.answers.ask if caching and not call.why_uncacheable() else ask_afresh
        self._patcher: Patcher | None = None
        self._config_files: list[str] = []

    def _configure(self, plan: Plan | None) -> bool:
        """Load the configs, and put their passes into the plan. False if that leaves it as it was."""
        if self._call.disabled or not (self._call.config or self._call.invocation.links):
            return False
        from sasswrap.wrapper.patcher import Patcher

        self._patcher = Patcher(self._call, self._caching.memo if self._caching else None, self._ask)
        self._config_files += self._patcher.files
        if self._caching:
            self._caching.read_ahead(self._patcher)
        return bool(plan and self._patcher.add_steps(plan))

    def run(self) -> int | None:
        """The exit status, or None if there is nothing to do that the real tool would not."""
        try:
            return self._run()
        except (Outdated, Forward):
            raise
        except Exception as error:
            self._confirm_answers()
            # An older output would pass for this build's. The real tool's failures leave what they leave.
            self._remove_outputs(old_too=isinstance(error, Error))
            self._publish("failed")
            raise
        except process.Interrupted:
            self._remove_outputs(old_too=False)
            raise

    def _confirm_answers(self) -> None:
        if self._caching:
            self._caching.answers.confirm()

    def _remove_outputs(self, old_too: bool) -> None:
        inputs = set(map(os.path.realpath, self._call.invocation.inputs))
        for path, signature in self._before.items():
            if os.path.realpath(path) not in inputs and (old_too or files.signature_of(path) != signature):
                files.remove(path if not os.path.islink(path) or path.startswith("/dev/") else os.path.realpath(path))

    def _run(self) -> int | None:
        call, caching = self._call, self._caching
        try:
            plan = call.invocation.plan(call.tool, self._scratch, self._config_files, self._ask)
        except Unfamiliar:
            self._confirm_answers()
            self._configure(None)
            return self._run_unplanned()
        if caching is None or plan.uncacheable:
            self._confirm_answers()
            reason = call.why_uncacheable() or plan.uncacheable or "disabled"
            return self._run_uncached(plan, reason, self._configure(plan))
        transcript: runner.Transcript = []
        if status := runner.run(plan, transcript, caching.steps(plan), lambda: self._configure(plan)):
            return self._publish("failed", status)
        outcome = caching.conclude(self._patcher, transcript, *self._report())
        return self._publish(outcome, has_history=True)

    def _run_uncached(self, plan: Plan, reason: str, patches: bool) -> int | None:
        call = self._call
        # The real tool would put its process id in the object, and a build without the cache should equal one with it.
        must_repeat = reason == "disabled" and not call.disabled
        if plan.verbatim and not (patches or must_repeat or (call.config and call.invocation.depfiles)):
            self._publish(reason)
            return None
        status = runner.run(plan)
        return self._publish("failed" if status else reason, status)

    def _run_unplanned(self) -> int | None:
        if self._patcher is None:
            self._publish("unfamiliar_plan")
            return None
        from sasswrap.wrapper import fallback

        status = fallback.run(self._call, self._patcher, self._scratch)
        return self._publish("failed" if status else "unfamiliar_plan", status)

    def _publish(self, outcome: str, status: int = 0, has_history: bool = False) -> int:
        lines, text = self._report()
        sums, more_lines = self._caching.close() if self._caching else ({}, b"")
        reused = self._caching.memo.tally.reused if self._caching and outcome != counters.HIT else []
        remark = f" (reused: {', '.join(dict.fromkeys(reused))})" if reused else ""
        if self._call.why_uncacheable() != "disabled":
            if not has_history:
                journal.note_history(self._call, outcome, b"", None)
            if outcome != counters.HIT:
                account.note_miss(self._call)
        journal.publish(self._call, outcome, lines + more_lines, text, sums, remark)
        return status

    def _report(self) -> tuple[bytes, bytes]:
        return record.of(self._call, self._patcher, self._caching.memo.tally if self._caching else None)
