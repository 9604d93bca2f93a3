"""sasswrap's own code, which the results of passes depend on too."""

from __future__ import annotations

import functools
import importlib
import os

from sasswrap import files

BUILT_IN_PACKAGE = "sasswrap_passes"
_HOME = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_ENGINE = ("api", "config", "containers", "engine", "ir")


def folders() -> tuple[str, ...]:
    return _HOME, *importlib.import_module(BUILT_IN_PACKAGE).__path__


@functools.cache
def paths() -> list[str]:
    """The built-in passes, and all that reads, checks and writes for them, tables included. Much is loaded late."""
    found = []
    for root in (*(os.path.join(_HOME, name) for name in _ENGINE), *folders()[1:]):
        for folder, below, names in os.walk(root):
            below[:] = sorted(name for name in below if name != "__pycache__")
            found += [os.path.join(folder, name) for name in sorted(names)]
    return found


@functools.cache
def digest() -> str:
    """By its contents, as a checkout changes with no new version, and each machine has it in another place."""
    return files.digest(*map(files.read, paths()))
