"""The verbs' names, and how a word that is none is told from a program to launch."""

from __future__ import annotations

import os

from sasswrap import programs
from sasswrap.compilers import registry

GROUPS = {
    "set up and build": {
        "init": "write a first config, and tell how to build with it",
        "env": "print the settings for a build system or a JIT compiler",
        "doctor": "show the tools and config in force, and try them",
        "report": "show what the last build did",
        "cache": "show what the cache did and why, or trim, check or empty it",
        "completion": "print the completion script for bash, zsh or fish",
    },
    "guard kernels": {
        "inspect": "list kernels with their registers, spills and occupancy",
        "diff": "show what changed between two files or builds",
    },
    "make a kernel faster": {
        "passes": "list the passes and their options",
        "sweep": "show what each compiler setting would do, with no GPU",
        "tune": "find the passes or the schedule that speed up a benchmark",
        "bisect": "find the block and the kernel whose edit breaks a test",
    },
    "patch finished code": {
        "apply": "run the passes on a finished file, or check that they ran",
        "lift": "write SASS as MLIR text",
        "lower": "put MLIR text, with its hand edits, back into a file",
        "verify": "check SASS for hazards, or prove that an edit keeps its meaning",
        "roundtrip": "check that lifting and lowering give the same bytes",
        "crosscheck": "check that each instruction encodes from its fields alone",
        "harvest": "write each function's code to a file of its own",
    },
}
VERBS = {name: summary for verbs in GROUPS.values() for name, summary in verbs.items()}


def names_a_program(args: list[str]) -> bool:
    """A launcher is often set for every language, so it takes any program that has arguments."""
    first = args[0]
    if first in VERBS or first == "help" or first.startswith("-"):
        return False
    is_found = bool(args[1:] and programs.find(first, os.environ.get("PATH", "")))
    return os.sep in first or is_found or bool(registry.name_of(first))
