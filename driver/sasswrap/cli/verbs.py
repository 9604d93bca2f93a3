"""The verbs' names, and how a word that is none is told from a program to launch."""

from __future__ import annotations

import os

from sasswrap import programs
from sasswrap.compilers import registry

VERBS = {
    "apply": "run the passes on a finished file, or check that they have been run",
    "inspect": "list the images in a file, their functions and their resources",
    "diff": "show what changed between two files, or save it as a patch",
    "lift": "write SASS as MLIR text",
    "lower": "put MLIR text, with its hand edits, back into a file",
    "roundtrip": "check that lifting and lowering give the same bytes",
    "crosscheck": "check that each instruction can be encoded from its fields alone",
    "verify": "check SASS for scheduling hazards, or prove that an edit keeps its meaning",
    "harvest": "write each function's code to a file of its own",
    "passes": "list the passes and their options",
    "init": "write a first config for a project",
    "env": "print the settings for a build system or a JIT compiler",
    "doctor": "show the tools and the config in force, and prove that a compile is intercepted",
    "report": "show what the last build did",
    "sweep": "show what each compiler setting would do to a kernel, with no GPU",
    "tune": "find the passes or the schedule that make a benchmark faster",
    "bisect": "find the block and the kernel whose edit breaks a test",
    "cache": "show what the cache did and why, or trim, check or empty it",
    "completion": "print the script that completes sasswrap's commands in bash, zsh or fish",
}


def names_a_program(args: list[str]) -> bool:
    """A launcher is often set for every language, so it takes any program that has arguments."""
    first = args[0]
    if first in VERBS or first == "help" or first.startswith("-"):
        return False
    is_found = bool(args[1:] and programs.find(first, os.environ.get("PATH", "")))
    return os.sep in first or is_found or bool(registry.name_of(first))
