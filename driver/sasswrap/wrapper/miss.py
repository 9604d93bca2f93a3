"""A call that the cache cannot answer: plan it, put the patch steps in, run it, and keep the result."""

from __future__ import annotations

import json
import os
import shutil
import tempfile
from typing import TYPE_CHECKING

from sasswrap import counters, files, process
from sasswrap.cache import results
from sasswrap.compilers import locate
from sasswrap.counters import Uncacheable
from sasswrap.engine.findings import SCHEMA
from sasswrap.errors import Error
from sasswrap.plan import runner
from sasswrap.plan.model import Plan, Unfamiliar
from sasswrap.wrapper import journal
from sasswrap.wrapper.call import Call
from sasswrap.wrapper.recorder import Recorder

if TYPE_CHECKING:
    from sasswrap.wrapper.patcher import Patcher


def run(call: Call) -> int:
    status = _Miss(call).run()
    if status is None:
        process.become(call.invocation.command(call.tool), locate.environment_for(call.tool))
    return status


class _Miss:
    def __init__(self, call: Call) -> None:
        self._call = call
        self._patcher: Patcher | None = None
        self._before = {path: files.signature_of(path) for path in call.invocation.outputs}
        if not call.disabled and (call.config or call.invocation.links):
            from sasswrap.wrapper import patcher

            self._patcher = patcher.Patcher(call)

    def run(self) -> int | None:
        """The exit status, or None if there is nothing to do that the real tool would not."""
        scratch = _make_scratch()
        try:
            return self._run_in(scratch)
        except Exception as error:
            # An older output would pass for this build's. The real tool's failures leave what they leave.
            self._remove_outputs(old_too=isinstance(error, Error))
            self._publish("failed")
            raise
        except process.Interrupted:
            self._remove_outputs(old_too=False)
            raise
        finally:
            _remove_scratch(scratch)

    def _remove_outputs(self, old_too: bool) -> None:
        inputs = set(map(os.path.realpath, self._call.invocation.inputs))
        for path, signature in self._before.items():
            if os.path.realpath(path) not in inputs and (old_too or files.signature_of(path) != signature):
                files.remove(path if not os.path.islink(path) or path.startswith("/dev/") else os.path.realpath(path))

    def _run_in(self, scratch: str) -> int | None:
        call, patcher = self._call, self._patcher
        try:
            plan = call.invocation.plan(call.tool, scratch, patcher.files if patcher else [])
        except Unfamiliar:
            return self._run_unplanned(scratch)
        patches = bool(patcher and patcher.add_steps(plan))
        try:
            recorder = Recorder(call, plan, scratch, patcher)
        except Uncacheable as refusal:
            return self._run_uncached(plan, refusal.reason, patches)
        transcript: runner.Transcript = []
        if status := runner.run(plan, transcript):
            return self._publish("failed", status)
        lines, record = self._report()
        try:
            outcome, growth = counters.MISS, recorder.save(results.Result([], transcript, lines, record))
        except Uncacheable as refusal:
            outcome, growth = refusal.reason, 0
        journal.publish(call, outcome, lines, record, growth)
        return 0

    def _run_uncached(self, plan: Plan, reason: str, patches: bool) -> int | None:
        if plan.verbatim and not patches and not (self._call.config and self._call.invocation.depfiles):
            self._publish(reason)
            return None
        status = runner.run(plan)
        return self._publish("failed" if status else reason, status)

    def _run_unplanned(self, scratch: str) -> int | None:
        if self._patcher is None:
            self._publish("unfamiliar_plan")
            return None
        from sasswrap.wrapper import fallback

        status = fallback.run(self._call, self._patcher, scratch)
        return self._publish("failed" if status else "unfamiliar_plan", status)

    def _publish(self, outcome: str, status: int = 0) -> int:
        journal.publish(self._call, outcome, *self._report())
        return status

    def _report(self) -> tuple[bytes, bytes]:
        call, findings = self._call, self._patcher.findings if self._patcher else []
        record = {
            "schema": SCHEMA,
            "tool": call.tool,
            "directory": os.getcwd(),
            "sources": call.invocation.sources,
            "outputs": call.invocation.outputs,
            "config": call.config and call.config.path,
            "findings": [vars(finding) for finding in findings],
        }
        lines = "".join(f"sasswrap: {finding}\n" for finding in findings)
        return files.encode(lines), f"{json.dumps(record)}\n".encode()


def _make_scratch() -> str:
    """nvcc puts temporary paths in shell commands, in comma-separated lists and in C strings."""
    parent = os.path.abspath(tempfile.gettempdir())
    if not parent.isprintable() or set(parent) & set("\"'\\$`,"):
        parent = "/tmp"
    return tempfile.mkdtemp(prefix="sasswrap-", dir=parent)


def _remove_scratch(scratch: str) -> None:
    try:
        shutil.rmtree(scratch, ignore_errors=True)
    except process.Interrupted:  # Only the first signal is heeded, so this time it finishes.
        shutil.rmtree(scratch, ignore_errors=True)
        raise
