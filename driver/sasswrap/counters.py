"""How a call can end, as far as the cache goes. Every reason not to cache has a name, and is counted."""

from __future__ import annotations

from typing import NamedTuple

HIT = "hit"
MISS = "miss"

RETIRED = {
    "computed_probe": "the operand of a __has_include is a macro",
    "shell_expansion": "the shell expands a variable or a command in an argument",
    "unknown_host_compiler": "the host compiler does not tell its header search path",
}
"""Version 0.1.0 counted these reasons, and its counters and records are still read."""
REASONS = {
    "query": "a query such as -E, -M or --version, a probe by CMake, or a compile with no device code",
    "link": "a host link or an archive; the steps before it are cached",
    "failed": "the compiler or a pass failed",
    "disabled": "SASSWRAP_NO_CACHE is set",
    "unfamiliar_plan": "the compiler's steps were not understood, so it ran by itself",
    "verbose": "-v prints the steps as they run",
    "side_outputs": "more files are written than a cache can restore, as with --keep or a log that is appended to",
    "hidden_inputs": "a tool read something that cannot be checked again",
    "special_file": "a source or an output is not a plain file",
    "this_machine": "the target is this machine's own CPU or GPU",
    "time_macro": "the date was used, as by __DATE__, __TIME__ or __TIMESTAMP__",
    "unwatched": "a program could not be watched: it is static, cleared its environment or talked to a server",
    "no_watcher": "sasswrap was installed with no C compiler, so it cannot watch a compile",
    "incomplete_output": "a tool left an output cut short, as on a full disk",
    "input_changed": "an input changed during the compile",
    "store_failed": "the cache could not be written",
    **RETIRED,
}
OF_SOME_ACTIONS = ("link", "this_machine")
"""A command line that has one of these reasons still has actions that are cached."""

LOCAL_REASONS = {
    "server": "the cluster could not be used",
    "worker_failed": "a worker failed, or its result was lost or damaged",
    "failed": "it failed, and its messages should be this machine's",
    "differs": "it looked for a file or a variable that is not the same on a worker",
    "file_time": "it uses a file's time",
    "this_machine": "it depends on this machine, or on the date",
    "script": "a script or a static program is involved",
    "unwatched": "what it reads cannot all be seen",
    "side_outputs": "it writes more files than its outputs",
    "messages": "its messages could read otherwise here",
}
"""Why a step that `remote_execute` would send to a worker has run here. Each is counted as `LOCAL` and its name."""
LOCAL = "local_"

# These are sums, kept beside the count of each outcome.
MILLISECONDS_SAVED = "milliseconds_saved"
STEPS_REUSED = "steps_reused"
STEPS_RUN = "steps_run"
REMOTE_HITS = "remote_hits"
REMOTE_WRITES = "remote_writes"
REMOTE_ERRORS = "remote_errors"
REMOTE_RUNS = "remote_runs"


class Uncacheable(Exception):
    def __init__(self, reason: str, cause: str = "") -> None:
        assert reason in REASONS, reason
        self.reason = reason
        self.cause = cause
        """The file or the program that is to blame, for `cache explain`."""


class StaysLocal(Exception):
    def __init__(self, reason: str, cause: str = "") -> None:
        assert reason in LOCAL_REASONS, reason
        self.reason, self.cause = reason, cause


class Placement(NamedTuple):
    """Where a heavy step has run under `remote_execute`."""

    name: str
    why_local: str | None = None
    """A key of `LOCAL_REASONS`, or None if a worker ran it."""
    cause: str = ""

    def __str__(self) -> str:
        if self.why_local is None:
            return f"{self.name} ran on a worker"
        why = LOCAL_REASONS.get(self.why_local, self.why_local)
        return f"{self.name} ran here, as {why}" + f" ({self.cause})" * bool(self.cause)
