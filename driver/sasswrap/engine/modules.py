"""The Python code that has been loaded, which results depend on too."""

from __future__ import annotations

import os
import sys
import sysconfig

in_children: dict[str, str] = {}
"""The files of the modules that only a plugin's child process has imported, by name."""


def plugins_code() -> list[str]:
    """The modules that plugins have imported, but for installed packages."""
    standard = os.path.join(sysconfig.get_path("stdlib"), "")
    return [
        path
        for name, path in loaded_modules().items()
        if name.partition(".")[0] not in ("sasswrap", "sasswrap_passes", "sitecustomize", "usercustomize")
        and not path.startswith(standard)
        and not {"site-packages", "dist-packages"} & set(path.split(os.sep))
    ]


def tables() -> list[str]:
    """The decoder's data, and the verifier's latencies."""
    folder = os.path.join(os.path.dirname(os.path.dirname(__file__)), "ir", "sass", "tables")
    return [os.path.join(folder, name) for name in sorted(os.listdir(folder))]


def loaded_modules() -> dict[str, str]:
    paths = {name: getattr(module, "__file__", None) for name, module in list(sys.modules.items())}
    return in_children | {name: path for name, path in paths.items() if path and name != "__main__"}
