"""How a call can end, as far as the cache goes. Every reason not to cache has a name, and is counted."""

from __future__ import annotations

HIT = "hit"
MISS = "miss"

REASONS = {
    "query": "a query such as -E, -M or --version, or a probe by CMake",
    "link": "a host link or an archive; the steps before it are cached",
    "failed": "the compiler or a pass failed",
    "disabled": "SASSWRAP_NO_CACHE is set",
    "unfamiliar_plan": "the compiler's steps were not understood, so it ran by itself",
    "verbose": "-v prints the steps as they run",
    "side_outputs": "more files are written than the outputs, as with --keep or --coverage",
    "hidden_inputs": "a tool reads files that cannot be listed, such as profiles, plugins or .incbin",
    "special_file": "a source or an output is not a plain file",
    "this_machine": "the target is this machine's own CPU or GPU",
    "time_macro": "a source uses __DATE__, __TIME__ or __TIMESTAMP__",
    "computed_probe": "the operand of a __has_include is a macro",
    "shell_expansion": "the shell expands a variable or a command in an argument",
    "unknown_host_compiler": "the host compiler does not tell its header search path",
    "input_changed": "an input changed during the compile",
    "store_failed": "the cache could not be written",
}
OF_SOME_STEPS = ("link", "this_machine")
"""A command line that has one of these reasons still has steps that are cached."""

# Sums, beside the count of each outcome.
MILLISECONDS_SAVED = "milliseconds_saved"
STEPS_REUSED = "steps_reused"
STEPS_RUN = "steps_run"
REMOTE_HITS = "remote_hits"
REMOTE_WRITES = "remote_writes"
REMOTE_ERRORS = "remote_errors"


class Uncacheable(Exception):
    def __init__(self, reason: str) -> None:
        assert reason in REASONS, reason
        self.reason = reason
