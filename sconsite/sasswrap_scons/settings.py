"""What an Environment needs before it can run sasswrap's commands."""

from __future__ import annotations

import os
import shutil
import sysconfig
from typing import Any

from SCons.Errors import UserError

# SCons gives commands a bare environment. These say where the config, the cache and the real tools are.
_INHERITED = ("HOME", "XDG_CACHE_HOME", "TMPDIR", "PYTHONPATH", "CUDA_HOME", "CUDA_PATH", "ROCM_PATH", "VULKAN_SDK")
_INHERITED_PREFIXES = ("SASSWRAP_", "HIP_")


def prepare(env: Any) -> None:
    if not env.get("SASSWRAP"):
        env["SASSWRAP"] = command()
    if not env["SASSWRAP"]:
        raise UserError("cannot find the command sasswrap. Put it on PATH, or set SASSWRAP in the Environment.")
    for name, value in os.environ.items():
        if name in _INHERITED or name.startswith(_INHERITED_PREFIXES):
            env["ENV"].setdefault(name, value)


def command() -> str | None:
    """By preference the one that was installed with this package."""
    prefix = os.path.realpath(os.path.join(os.path.dirname(__file__), "..", "..", "..", ".."))
    folders = [os.path.join(prefix, "bin")] * ("-packages" in __file__)
    folders += [sysconfig.get_path("scripts"), *os.get_exec_path()]
    found = shutil.which("sasswrap", path=os.pathsep.join(folders))
    return found and os.path.abspath(found)
