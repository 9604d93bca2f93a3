"""The launcher form with a program that sasswrap does not wrap."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable

from sasswrap import process
from sasswrap.config.settings import TOOLS
from sasswrap.errors import Error, suggest

_HOST_COMPILERS = ("cc", "c++", "gcc", "g++", "clang", "clang++")


def other(args: list[str], verbs: Iterable[str]) -> None:
    """A launcher is often set for every language. A host compiler with no device code to make runs as it is."""
    name = os.path.basename(args[0])
    is_host_compiler = any(word in _HOST_COMPILERS for word in name.split("-"))
    makes_device_code = any(
        word.endswith((".cu", ".hip")) or word in ("cuda", "hip", "-xcuda", "-xhip") for word in args[1:]
    )
    if is_host_compiler and not makes_device_code:
        if not shutil.which(args[0]):
            raise Error(f"cannot find {args[0]}. Check the path.")
        process.become(args, dict(os.environ))
    if is_host_compiler or os.sep in args[0] or (name.endswith(("cc", "glslc")) and shutil.which(name)):
        raise Error(f"cannot wrap {args[0]} here: it is none of {', '.join(TOOLS)}. Run it by itself.")
    raise Error(f"unknown verb or compiler {name!r}. {suggest(name, [*verbs, *TOOLS])}")
