"""The SCons tool: builders for CUDA, HIP and shaders that compile through sasswrap and follow its config.

It runs sasswrap's commands and imports none of its code, so SCons may be installed anywhere.
"""

from __future__ import annotations

import os
from typing import Any

from SCons.Util import CLVar

from sasswrap_scons import device, patch, settings, shaders
from sasswrap_scons.action import VARIABLES, add_variables

__all__ = ["exists", "generate"]


def generate(env: Any, **variables: Any) -> None:
    env.Replace(**variables)
    settings.prepare(env)
    env.AppendENVPath("PATH", os.get_exec_path())
    env.SetDefault(**{variable: f"{env['SASSWRAP']}-{tool}" for tool, variable in VARIABLES.items()})
    env.SetDefault(**{flags: CLVar() for flags in (*device.FLAGS, *shaders.FLAGS)})
    add_variables(env)
    device.add_builders(env)
    shaders.add_builders(env)
    patch.add_builder(env)


def exists(env: Any) -> bool:
    return bool(env.get("SASSWRAP") or settings.command())
