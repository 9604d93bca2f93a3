"""The Python code that this process has loaded, which results depend on too."""

from __future__ import annotations

import os
import sys
import sysconfig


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


def loaded_modules() -> dict[str, str]:
    paths = {name: getattr(module, "__file__", None) for name, module in list(sys.modules.items())}
    return {name: path for name, path in paths.items() if path and name != "__main__"}
