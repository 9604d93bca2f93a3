"""The Python code that has been loaded, which results depend on too."""

from __future__ import annotations

import functools
import importlib
import os
import sys
import sysconfig

from sasswrap import files

BUILT_IN_PACKAGE = "sasswrap_passes"
_ENGINE = ("api", "config", "containers", "engine", "ir")

in_children: dict[str, str] = {}
"""The files of the modules that only a plugin's child process has imported, by name."""


def plugins_code() -> list[str]:
    """The modules that plugins have imported, but for installed packages."""
    standard = os.path.join(sysconfig.get_path("stdlib"), "")
    return [
        path
        for name, path in loaded_modules().items()
        if name.partition(".")[0] not in ("sasswrap", BUILT_IN_PACKAGE, "sitecustomize", "usercustomize")
        and not path.startswith(standard)
        and not {"site-packages", "dist-packages"} & set(path.split(os.sep))
    ]


@functools.cache
def own_code() -> list[str]:
    """The built-in passes, and all that reads, checks and writes for them, tables included. Much is loaded late."""
    home = os.path.dirname(os.path.dirname(__file__))
    roots = [*(os.path.join(home, name) for name in _ENGINE), *importlib.import_module(BUILT_IN_PACKAGE).__path__]
    found = []
    for folder, below, names in (entry for root in roots for entry in os.walk(root)):
        below[:] = sorted(name for name in below if name != "__pycache__")
        found += [os.path.join(folder, name) for name in sorted(names)]
    return found


@functools.cache
def own_digest() -> str:
    """By its contents, as a checkout changes with no new version, and each machine has it in another place."""
    return files.digest(*map(files.read, own_code()))


def loaded_modules() -> dict[str, str]:
    paths = {name: getattr(module, "__file__", None) for name, module in list(sys.modules.items())}
    return in_children | {name: path for name, path in paths.items() if path and name != "__main__"}
