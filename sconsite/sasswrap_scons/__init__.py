"""The SCons tool: builders for CUDA, HIP and shaders that compile through sasswrap and follow its config.

It runs sasswrap's commands and imports none of its code, so SCons may be installed anywhere.
"""

from __future__ import annotations

import os
import shutil
import sysconfig
from typing import Any

from SCons.Errors import UserError
from SCons.Util import CLVar

from sasswrap_scons import device, patch, shaders
from sasswrap_scons.action import VARIABLES, add_variables

__all__ = ["exists", "generate"]

# SCons gives commands a bare environment. These say where the config, the cache and the real tools are.
_INHERITED = ("HOME", "XDG_CACHE_HOME", "TMPDIR", "PYTHONPATH", "CUDA_HOME", "CUDA_PATH", "ROCM_PATH", "VULKAN_SDK")
_INHERITED_PREFIXES = ("SASSWRAP_", "HIP_")


def generate(env: Any, **variables: Any) -> None:
    env.Replace(**variables)
    if not env.get("SASSWRAP"):
        env["SASSWRAP"] = _command()
    if not env["SASSWRAP"]:
        raise UserError("cannot find the command sasswrap. Put it on PATH, or set SASSWRAP in the Environment.")
    for name, value in os.environ.items():
        if name in _INHERITED or name.startswith(_INHERITED_PREFIXES):
            env["ENV"].setdefault(name, value)
    env.AppendENVPath("PATH", os.get_exec_path())
    env.SetDefault(**{variable: f"{env['SASSWRAP']}-{tool}" for tool, variable in VARIABLES.items()})
    env.SetDefault(**{flags: CLVar() for flags in (*device.FLAGS, *shaders.FLAGS)})
    add_variables(env)
    device.add_builders(env)
    shaders.add_builders(env)
    patch.add_builder(env)


def exists(env: Any) -> bool:
    return bool(env.get("SASSWRAP") or _command())


def _command() -> str | None:
    """By preference the one that was installed with this package."""
    prefix = os.path.realpath(os.path.join(os.path.dirname(__file__), "..", "..", "..", ".."))
    folders = [os.path.join(prefix, "bin")] * ("-packages" in __file__)
    folders += [sysconfig.get_path("scripts"), *os.get_exec_path()]
    found = shutil.which("sasswrap", path=os.pathsep.join(folders))
    return found and os.path.abspath(found)
