"""How a call can end, as far as the cache goes. Every reason not to cache has a name, and is counted."""

from __future__ import annotations

HIT = "hit"
MISS = "miss"

REASONS = {
    "query": "a query such as -E, -M or --version, a probe by CMake, or a compile with no device code",
    "link": "a host link or an archive; the actions before it are cached",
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
    # Version 0.1.0 counted these three, and its counters and records are still read.
    "computed_probe": "the operand of a __has_include is a macro",
    "shell_expansion": "the shell expands a variable or a command in an argument",
    "unknown_host_compiler": "the host compiler does not tell its header search path",
}
OF_SOME_ACTIONS = ("link", "this_machine")
"""A command line that has one of these reasons still has actions that are cached."""

# These are sums, kept beside the count of each outcome.
MILLISECONDS_SAVED = "milliseconds_saved"
STEPS_REUSED = "steps_reused"
STEPS_RUN = "steps_run"
REMOTE_HITS = "remote_hits"
REMOTE_WRITES = "remote_writes"
REMOTE_ERRORS = "remote_errors"


class Uncacheable(Exception):
    def __init__(self, reason: str, cause: str = "") -> None:
        assert reason in REASONS, reason
        self.reason = reason
        self.cause = cause
        """The file or the program that is to blame, for `cache explain`."""
