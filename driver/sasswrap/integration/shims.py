"""Folders of stand-ins, for programs that take a compiler only by its name, or two compilers of one kind."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping
from contextlib import suppress

from sasswrap import environment, files
from sasswrap.errors import Error
from sasswrap.integration import places
from sasswrap.programs import script_text


def script(tool: str, real: str) -> str:
    """The wrapper of `tool`, bound to one real program."""
    setting = f"SASSWRAP_{tool.upper()}={shlex.quote(real)}"
    return f'#!/bin/sh\n{setting} exec {shlex.quote(places.wrapper(tool))} "$@"\n'


def real_behind(path: str) -> str:
    """The program that one of our scripts is bound to, nothing for a bare wrapper, and any other path as it is."""
    if path.startswith(_home()) and (text := os.fsdecode(script_text(path))):
        return shlex.split(text)[1].partition("=")[2]
    return "" if os.path.basename(path).startswith("sasswrap-") else path


def _home() -> str:
    """Not in the cache, which may be deleted at any time: Triton would then take its own ptxas without a word."""
    return os.path.join(environment.data_folder(), "shims")


def folder(scripts: Mapping[str, str], links: Mapping[str, str]) -> str:
    """A folder with these scripts and links at their relative paths. Its name is a digest of them."""
    root = os.path.join(_home(), files.digest(ascii([sorted(scripts.items()), sorted(links.items())]).encode())[:16])
    try:
        for name in (*scripts, *links):
            os.makedirs(os.path.dirname(os.path.join(root, name)), exist_ok=True)
        for name, text in scripts.items():
            files.replace(os.path.join(root, name), os.fsencode(text), 0o755)
        for name, target in links.items():
            with suppress(FileExistsError):
                os.symlink(target, os.path.join(root, name))
    except OSError as error:
        raise Error(
            f"cannot write {root}: {error.strerror}. Set XDG_DATA_HOME to a folder that you can write."
        ) from None
    return root


def first_on_path(root: str) -> str:
    """PATH with the `bin` of a folder of stand-ins in front."""
    folder = os.path.join(root, "bin")
    return os.pathsep.join([folder, *(entry for entry in os.get_exec_path() if entry != folder)])
