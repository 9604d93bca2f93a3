"""Enters CUDA and HIP compiles in SCons's compilation database, which knows only of C, C++ and assembly."""

from __future__ import annotations

from typing import Any

import SCons.Tool

_COMMANDS = {".cpp": "CXXCOM", ".c": "CCCOM"}


def enter(command: str, target: Any, source: Any, env: Any) -> None:
    """The tool keeps its entries private, so its emitter for a host language is called with this command instead."""
    emitters = SCons.Tool.createObjBuilders(env)[0].emitter
    for suffix, variable in _COMMANDS.items():
        for emitter in env.Flatten(emitters.get(suffix, [])):
            if getattr(emitter, "__module__", "").endswith("compilation_db"):
                emitter(target, source, env.Override({variable: command}))
                return
