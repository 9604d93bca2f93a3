"""Where passes come from: built in, installed as entry points, or Python files that a config names."""

from __future__ import annotations

import dataclasses
import importlib
import os
import sys
import traceback
import types
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from sasswrap import files
from sasswrap.config.schema import BLOCK_KEYS
from sasswrap.engine.options import options_of
from sasswrap.engine.passes import FunctionPass, ImagePass, Pass
from sasswrap.errors import Error
from sasswrap.ir.kinds import KINDS

ENTRY_POINT_GROUP = "sasswrap.passes"


class Registry:
    def __init__(self) -> None:
        self._built_in: dict[str, str] = importlib.import_module("sasswrap_passes").PASSES
        self._loaded: dict[str, type[Pass]] = {}
        self.plugin_files: list[str] = []

    @cached_property
    def _installed(self) -> dict[str, str]:
        from importlib.metadata import entry_points  # Slow, so only for a name that is not found otherwise.

        return {point.name: point.value for point in entry_points(group=ENTRY_POINT_GROUP)}

    def names(self) -> list[str]:
        return sorted({*self._built_in, *self._loaded, *self._installed})

    def get(self, name: str) -> type[Pass] | None:
        if name in self._loaded:
            return self._loaded[name]
        if not (target := self._built_in.get(name) or self._installed.get(name)):
            return None
        module, _, attribute = target.partition(":")
        with _blame(target):
            return _prepared(getattr(importlib.import_module(module), attribute))

    def load(self, path: str) -> None:
        """Take the passes from a Python file, or from every one in a folder."""
        if os.path.isdir(path):
            for name in sorted(os.listdir(path)):
                if name.endswith((".py", ".so")) and not name.startswith("."):
                    self.load(os.path.join(path, name))
        elif not os.path.exists(path):
            raise Error(f"the plugin {path} does not exist. Build it first, or correct the path.")
        elif not path.endswith(".py"):
            raise Error(f"the plugin {path} is not a Python file, and this version loads no other kind.")
        elif path not in self.plugin_files:
            self.plugin_files.append(path)
            with _blame(path):
                for cls in _passes_in(path):
                    if cls.name in self._built_in or cls.name in self._loaded:
                        raise TypeError(f"the pass name {cls.name!r} is taken")
                    self._loaded[cls.name] = cls


def describe_exception(error: BaseException) -> str:
    """One line for an exception from code that is not ours, with the place that raised it."""
    frames = traceback.extract_tb(error.__traceback__)
    place = f" (at {frames[-1].filename}:{frames[-1].lineno})" if frames[1:] else ""
    return " ".join(f"{type(error).__name__}: {error}{'' if isinstance(error, SyntaxError) else place}".split())


@contextmanager
def _blame(plugin: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise Error(f"cannot load the plugin {plugin}: {describe_exception(error)}.") from error


def _passes_in(path: str) -> list[type[Pass]]:
    """Runs the source itself, because a .pyc is trusted by its time stamp alone and would litter the project."""
    module = types.ModuleType(f"sasswrap_plugin_{files.digest(os.fsencode(path))}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    if os.path.dirname(path) not in sys.path:
        sys.path.append(os.path.dirname(path))
    sys.dont_write_bytecode = True
    exec(compile(files.read(path), path, "exec", dont_inherit=True), vars(module))
    classes = dict.fromkeys(item for item in vars(module).values() if isinstance(item, type))
    own = [cls for cls in classes if issubclass(cls, Pass) and cls.__module__ == module.__name__]
    return [_prepared(cls) for cls in own if "name" in vars(cls)]


def _prepared(cls: type) -> type[Pass]:
    if not issubclass(cls, (FunctionPass, ImagePass)):
        raise TypeError(f"{cls.__name__} is neither a FunctionPass nor an ImagePass")
    if cls.kind not in KINDS:
        raise TypeError(f"{cls.__name__} is for {cls.kind!r} images, and the kinds are {', '.join(KINDS)}")
    if "__dataclass_fields__" not in vars(cls):
        dataclasses.dataclass(frozen=True)(cls)
    if reserved := sorted(set(options_of(cls)) & set(BLOCK_KEYS)):
        raise TypeError(f"{cls.__name__} cannot have an option named {reserved[0]!r}: every block has that key")
    return cls
