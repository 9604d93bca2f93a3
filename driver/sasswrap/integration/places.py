"""Where this installation keeps its commands and the files that it ships for other tools."""

from __future__ import annotations

import importlib.util
import os
import shutil
import sys
import sysconfig

import sasswrap
from sasswrap.errors import Error


def shared(*names: str) -> str:
    return os.path.join(os.path.dirname(os.path.abspath(sasswrap.__file__)), "share", *names)


def scons_site() -> str:
    spec = importlib.util.find_spec("sasswrap_scons")
    if not (spec and spec.origin):
        raise Error("the package sasswrap_scons is missing. Install sasswrap again.")
    return os.path.join(os.path.dirname(spec.origin), "site")


def native(name: str) -> str:
    return os.path.join(os.path.dirname(os.path.abspath(sasswrap.__file__)), "native", name)


def wrapper(tool: str) -> str:
    return command(f"sasswrap-{tool}")


def command(name: str) -> str:
    """The full path of one of sasswrap's commands, by preference the one beside the running command."""
    folders = [os.path.dirname(os.path.abspath(sys.argv[0])), sysconfig.get_path("scripts"), *os.get_exec_path()]
    if not (path := shutil.which(name, path=os.pathsep.join(folders))):
        raise Error(f"cannot find {name} beside sasswrap or on PATH. Install sasswrap with pip.")
    return os.path.abspath(path)
