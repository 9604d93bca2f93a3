"""Makes pass classes of users' files, and describes them to the process that does not run their code."""

from __future__ import annotations

import dataclasses
import json
import os
import sys
import types
from typing import Any, NamedTuple

from sasswrap import files
from sasswrap.config.schema import BLOCK_KEYS
from sasswrap.engine.options import Option, options_of
from sasswrap.engine.own_code import BUILT_IN_PACKAGE
from sasswrap.engine.passes import ConfiguredPass, FunctionPass, GraftPass, ImagePass, ModulePass, Pass, kinds_of
from sasswrap.ir.kinds import KINDS

_BASES = (ConfiguredPass, FunctionPass, ModulePass, ImagePass)


class Description(NamedTuple):
    handle: int
    base: type[Pass]
    members: dict[str, Any]
    options: dict[str, Option]


def passes_in(path: str) -> list[type[Pass]]:
    module = types.ModuleType(f"sasswrap_plugin_{files.digest(os.fsencode(path))}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    if os.path.dirname(path) not in sys.path:
        sys.path.append(os.path.dirname(path))
    exec(compile(files.read(path), path, "exec", dont_inherit=True), vars(module))
    classes = dict.fromkeys(item for item in vars(module).values() if isinstance(item, type))
    own = [cls for cls in classes if issubclass(cls, Pass) and cls.__module__ == module.__name__]
    return [prepared(cls) for cls in own if "name" in vars(cls)]


def prepared(cls: type) -> type[Pass]:
    if not issubclass(cls, (*_BASES, GraftPass) if cls.__module__.startswith(f"{BUILT_IN_PACKAGE}.") else _BASES):
        raise TypeError(f"{cls.__name__} is no FunctionPass, ModulePass or ImagePass")
    if not set(kinds_of(cls)) <= set(KINDS):
        raise TypeError(f"{cls.__name__} is for {cls.kind!r} images, and the kinds are {', '.join(KINDS)}")
    if "__dataclass_fields__" not in vars(cls):
        dataclasses.dataclass(frozen=True)(cls)
    if reserved := sorted(set(options_of(cls)) & set(BLOCK_KEYS)):
        raise TypeError(f"{cls.__name__} cannot have an option named {reserved[0]!r}: every block has that key")
    return cls


def members_of(pass_: Pass | type[Pass]) -> dict[str, Any]:
    """What the engine reads of a pass without calling it."""
    cls = pass_ if isinstance(pass_, type) else type(pass_)
    return {
        "name": str(pass_.name),
        "kind": tuple(map(str, kinds_of(pass_))),
        "idempotent": bool(pass_.idempotent),
        "edits": bool(pass_.edits),
        "undoes": tuple(map(str, pass_.undoes)),
        "option_names": getattr(pass_, "option_names", None) if issubclass(cls, ConfiguredPass) else None,
        "is_choosy": cls.wants is not Pass.wants,
    }


def describe(cls: type[Pass], handle: int) -> Description:
    def plain(option: Option) -> Option:
        """A default of the plugin's own class would load the plugin wherever it was unpickled."""
        default = json.loads(json.dumps(option.default, default=repr))
        return dataclasses.replace(option, default=tuple(default) if isinstance(option.default, tuple) else default)

    base = next(base for base in _BASES if issubclass(cls, base))
    options = {name: plain(option) for name, option in options_of(cls).items()}
    return Description(handle, base, members_of(cls) | {"__doc__": cls.__doc__}, options)
