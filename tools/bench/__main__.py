"""Prints the tables in docs/cache.md. Arguments name the parts to run; with none, all run."""

from __future__ import annotations

import sys

from bench import one_compile, targets, whole_build

PARTS = {"compile": one_compile.main, "targets": targets.main, "build": whole_build.main}

if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"There is no part named {min(unknown)}. The parts are {', '.join(PARTS)}.")
for name in sys.argv[1:] or PARTS:
    PARTS[name]()
