"""A shared library as a pass."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from sasswrap.engine.native.accessors import Accessors
from sasswrap.engine.native.moves import CONSENT
from sasswrap.engine.passes import ConfiguredPass, PassError, Remark
from sasswrap.errors import Error
from sasswrap.ir.sass.function import Function

ABI_VERSION = 1
_ENTRY_POINTS = ("sass_pass_abi_version", "sass_pass_name", "sass_pass_run")
_SYSTEM_FOLDERS = ("/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/")


class _Result(ctypes.Structure):
    _fields_ = (("rewritten", ctypes.c_int32), ("message", ctypes.c_char_p))


class _Description(NamedTuple):
    name: str
    options: list[str] | None
    idempotent: bool
    libraries: list[str]


def load(path: str) -> tuple[type[NativePass], list[str]]:
    """The pass, and the other libraries of the user's that it links to."""
    found = _describe(path)
    members = {"name": found.name, "path": path, "option_names": found.options, "idempotent": found.idempotent}
    return type("NativePass", (NativePass,), members | {"__doc__": f"The plugin {path}."}), found.libraries


def _mapped_files() -> set[str]:
    with open("/proc/self/maps", errors="surrogateescape") as maps:
        return {line[line.index("/") :].rstrip("\n") for line in maps if "/" in line}


def _describe(path: str) -> _Description:
    before = _mapped_files()
    try:
        library = ctypes.CDLL(path, os.RTLD_NOW)
    except OSError as error:
        raise Error(f"cannot load the plugin {path}: {str(error).removeprefix(f'{path}: ')}. Build it again.") from None

    def ask(name: str, result: Any) -> Any:
        return ctypes.CFUNCTYPE(result)((name, library))() if hasattr(library, name) else None

    if (version := ask("sass_pass_abi_version", ctypes.c_uint32)) not in (None, ABI_VERSION):
        raise Error(
            f"the plugin {path} is for ABI version {version}, and this sasswrap has version {ABI_VERSION}. "
            "Build it again with the header in `sasswrap env include`."
        )
    if missing := [name for name in _ENTRY_POINTS if not hasattr(library, name)]:
        raise Error(
            f"the plugin {path} does not export {' or '.join(missing)}. Include <sasswrap/plugin.h> and define it."
        )
    if not (name := (ask("sass_pass_name", ctypes.c_char_p) or b"").decode(errors="replace").strip()):
        raise Error(f"the plugin {path} gives no name from sass_pass_name.")
    options = ask("sass_pass_options", ctypes.c_char_p)
    others = _mapped_files() - before - {os.path.realpath(path)}
    return _Description(
        name,
        None if options is None else [*options.decode(errors="replace").replace(",", " ").split(), CONSENT],
        bool(ask("sass_pass_idempotent", ctypes.c_int)),
        sorted(other for other in others if os.path.isfile(other) and not other.startswith(_SYSTEM_FOLDERS)),
    )


@dataclass(frozen=True)
class NativePass(ConfiguredPass):
    path: ClassVar[str]

    options: Mapping[str, object]
    applies: bool

    @cached_property
    def _loaded(self) -> tuple[Any, Accessors]:
        prototype = ctypes.CFUNCTYPE(_Result, ctypes.c_void_p, ctypes.c_void_p)
        return prototype(("sass_pass_run", ctypes.CDLL(self.path, os.RTLD_NOW))), Accessors(self.options, self.applies)

    def run(self, function: Function) -> Remark:
        entry, accessors = self._loaded
        accessors.start(function)
        result = entry(accessors.handle, accessors.handle)
        if accessors.trouble:
            raise accessors.trouble
        message = (result.message or b"").decode(errors="replace")
        if result.rewritten < 0:
            raise PassError(message or f"it returned {result.rewritten}")
        return Remark(message) if self.applies else Remark(message, result.rewritten, sorted(accessors.flagged))
