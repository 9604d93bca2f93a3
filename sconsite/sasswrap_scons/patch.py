"""The Patch builder: the passes on a file that is built already."""

from __future__ import annotations

import os
import shutil
from typing import Any

from SCons.Action import Action
from SCons.Builder import Builder

from sasswrap_scons import device
from sasswrap_scons.action import WrappedAction, original


def add_builder(env: Any) -> None:
    apply = WrappedAction("$SASSWRAP apply $_SASSWRAP_OPTION $_SASSWRAP_SOURCE -o $TARGET", None, "$PATCHCOMSTR")
    actions = [Action(_remove, None), apply, Action(_copy_if_unwritten, None)]
    env["BUILDERS"]["Patch"] = Builder(action=actions, emitter=_emit, suffix=_suffix, single_source=True)


def _suffix(env: Any, sources: Any) -> str:
    return f".patched{sources[0].get_suffix()}"


def _emit(target: Any, source: Any, env: Any) -> tuple[Any, Any]:
    """A patched object or archive is linked as the original would be."""
    if source[0].has_builder():
        vars(target[0].attributes).update(vars(source[0].attributes))
    elif source[0].get_suffix() in (".o", ".os", ".a"):
        target[0].attributes.shared = True
        is_hip = b"__CLANG_OFFLOAD_BUNDLE__" in original(source[0]).get_contents()
        device.mark(target, device.HIP if is_hip else device.CUDA, env)
    return target, source


def _remove(target: Any, source: Any, env: Any) -> None:
    """SCons leaves a Precious target in place, and it would pass for this run's."""
    if os.path.lexists(target[0].abspath):
        os.unlink(target[0].abspath)


def _copy_if_unwritten(target: Any, source: Any, env: Any) -> None:
    """With only report blocks, `apply` writes nothing."""
    if not os.path.exists(target[0].abspath):
        shutil.copy(original(source[0]).abspath, target[0].abspath)
